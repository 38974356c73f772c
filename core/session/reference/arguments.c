#include "core/report/call.h"
#include "core/session/reference/internal.h"

enum {
    VALUE_WIDTH = 60,
};

/* By name; by place if the two runs, as two runtimes may, have not one name in common. */
static const ms_call_argument *find_counterpart(const ms_traced_call *good,
                                                const ms_traced_call *bad, size_t index)
{
    const ms_call_argument *found = NULL;
    bool share_names = false;
    for (size_t i = 0; i < bad->argument_count; i++) {
        for (size_t j = 0; j < good->argument_count; j++) {
            if (strcmp(bad->arguments[i].name, good->arguments[j].name) != 0)
                continue;
            share_names = true;
            found = i == index && (!found || j == i) ? &good->arguments[j] : found;
        }
    }
    bool are_alike = !share_names && good->argument_count == bad->argument_count;
    return are_alike ? &good->arguments[index] : found;
}

/* A long struct is shown from its first member that differs. */
static void format_values(ms_text *out, const char *good, const char *bad)
{
    size_t from = 0;
    bool is_long = strlen(good) > VALUE_WIDTH || strlen(bad) > VALUE_WIDTH;
    for (size_t i = 0; is_long && good[i] && good[i] == bad[i]; i++)
        from = good[i] == ',' ? i : from;
    const char *const values[] = {good + from, bad + from};
    for (size_t i = 0; i < 2; i++)
        ms_text_format(out, "%s%s%.*s%s", i ? " -> " : "", from ? "{..." : "", VALUE_WIDTH,
                       values[i], strlen(values[i]) > VALUE_WIDTH ? "..." : "");
}

static ms_error *compare_argument(const ms_call_pair *pair, const ms_call_argument *good,
                                  const ms_call_argument *bad)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    /* Where only one run knew its type, the two texts say nothing. */
    if (strcmp(good->value, MS_UNKNOWN_VALUE) == 0 || strcmp(bad->value, MS_UNKNOWN_VALUE) == 0 ||
        ms_starts_with(good->value, "0x") != ms_starts_with(bad->value, "0x")) {
        ms_text_format(&text, "%s  %.60s -> %.60s: this argument could not be compared", bad->name,
                       good->value, bad->value);
        return ms_pair_add_input(pair, (ms_input_difference){bad->name, MS_INPUT_UNKNOWN}, &text);
    }
    if (strcmp(good->value, bad->value) == 0)
        return NULL;
    if (bad->is_bytes && !ms_starts_with(bad->value, "0x")) {
        ms_text_format(&text, "%s: the bytes of this argument differ, perhaps only in padding",
                       bad->name);
    } else {
        ms_text_format(&text, "%s  ", bad->name);
        format_values(&text, good->value, bad->value);
        ms_text_add(&text, bad->is_bytes ? ": an argument's bytes, perhaps only its padding"
                                         : ": an argument from the host");
    }
    return ms_pair_add_input(
        pair, (ms_input_difference){bad->name, MS_INPUT_CALLER, .counts = !bad->is_bytes}, &text);
}

ms_error *ms_pair_compare_arguments(const ms_call_pair *pair)
{
    const ms_traced_call *good = &pair->good->id, *bad = &pair->bad->id;
    for (size_t i = 0; i < bad->argument_count; i++) {
        const ms_call_argument *counterpart = find_counterpart(good, bad, i);
        if (counterpart)
            MS_TRY(compare_argument(pair, counterpart, &bad->arguments[i]));
    }
    MS_AUTO(ms_text_free) ms_text text = {0}, grid = {0};
    ms_call_format_grid(&text, good);
    ms_call_format_grid(&grid, bad);
    if (!text.length || !grid.length || strcmp(text.data, grid.data) == 0)
        return NULL;
    ms_text_format(&text, " -> %s", grid.data);
    return ms_pair_add_input(pair, (ms_input_difference){"grid", MS_INPUT_CALLER, .counts = true},
                             &text);
}
