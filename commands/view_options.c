/* The options of every command that shows a diff. */
#include <locale.h>
#include <math.h>

#include "commands/shared_options.h"
#include "core/report/growth.h"
#include "core/report/html/html.h"
#include "core/report/stat.h"

enum {
    SCREEN_LINES = 36, /* of changes; the headline and the footer come on top */
};

const ms_option ms_view_options[] = {
    {"raw", 'R', NULL, "exact runs of differing bytes, in hex; hides nothing"},
    {"stat", 0, NULL, "a table of changed bytes by module and section"},
    {"depth", 0, "N", "of that table: 1 module, 2 source directory, 3 file, 4 symbol"},
    {"growth", 0, NULL, "net heap blocks by type and owner, and which are unreachable"},
    {"json", 0, NULL, "write JSON"},
    {"csv", 0, NULL, "write CSV"},
    {"marks", 0, NULL, "add the columns guess and fresh to that CSV"},
    {"html", 0, NULL, "write one page, with a flame graph and heat maps; use it with -o"},
    {"replay", 0, NULL, "write record-and-replay lines: OFFSET LENGTH BYTE..."},
    {"output", 'o', "FILE", "write to FILE; scripts should, since debuggers echo commands"},
    {"count", 'c', "N", "list at most N changes; totals stay exact"},
    {"all", 'A', NULL, "list all changes, not only a screenful"},
    {"show", 0, "CLASS", "also list a hidden class, such as dead-stack, or all"},
    {"ignore", 0, "WHAT", "leave an object out, and count it"},
    {"ignore-changed", 0, "A..B", "leave out whatever changed between two snapshots"},
    {"only", 0, "WAY", "keep only values that increased, or decreased"},
    {"atol", 0, "X", "tolerate floats that moved by at most X"},
    {"rtol", 0, "X", "tolerate floats that moved by at most X times their old value"},
    {"ulp", 0, "N", "tolerate floats that moved by at most N representable values"},
    {"shape", 0, "RxC", "view a flat array as a matrix"},
    {0},
};

static ms_error *read_depth(const ms_args *args, ms_view *view)
{
    if (!ms_args_has(args, "depth"))
        return NULL;
    if (!ms_args_has(args, "stat") && !ms_args_has(args, "html"))
        return ms_fail("--depth is for the table by module; add --stat");
    uint64_t depth = MS_ROLLUP_DEPTH_LIMIT;
    if (strcmp(ms_args_value(args, "depth"), "all") != 0)
        MS_TRY(ms_args_count(args, "depth", &depth));
    view->depth = (unsigned)ms_min(depth, MS_ROLLUP_DEPTH_LIMIT);
    return depth ? NULL : ms_fail("--depth is a number from 1 up, or 'all'");
}

static ms_error *read_format(const ms_args *args, ms_view *view)
{
    static const struct {
        const char *option;
        ms_reporter *format, *as_stat, *as_growth;
    } formats[] = {{"json", ms_report_json, ms_report_stat_json, ms_report_growth_json},
                   {"csv", ms_report_csv, ms_report_stat_csv, ms_report_growth_csv},
                   {"html", ms_report_html, ms_report_html},
                   {"replay", ms_report_replay, NULL}};
    const char *chosen = NULL;
    bool is_stat = ms_args_has(args, "stat");
    bool is_growth = view->diff.is_for_growth = ms_args_has(args, "growth");
    if (is_growth && (is_stat || ms_args_has(args, "raw")))
        return ms_fail("--growth counts blocks, and --%s bytes; choose one",
                       is_stat ? "stat" : "raw");
    view->format = is_growth ? ms_report_growth_text
                   : is_stat ? ms_report_stat_text
                             : ms_report_text;
    for (size_t i = 0; i < MS_COUNT(formats); i++) {
        if (!ms_args_has(args, formats[i].option))
            continue;
        if (chosen)
            return ms_fail("--%s and --%s are both formats; choose one", chosen, formats[i].option);
        chosen = formats[i].option;
        view->format = is_growth ? formats[i].as_growth
                       : is_stat ? formats[i].as_stat
                                 : formats[i].format;
    }
    if (!view->format && is_growth)
        return ms_fail("--growth is written as text, --json or --csv; leave out --%s", chosen);
    if (!view->format)
        return ms_fail("--%s lists bytes and --stat counts them; choose one", chosen);
    if (view->format == ms_report_html &&
        !(view->page = ms_arena_alloc(&view->arena, sizeof *view->page)))
        return &ms_no_memory;
    view->has_marks = ms_args_has(args, "marks");
    if (view->has_marks && view->format != ms_report_csv)
        return ms_fail(
            "--marks is for --csv without --stat or --growth; the other formats always have them");
    view->is_text = !chosen;
    view->limit = MS_NO_LIMIT;
    MS_TRY(ms_args_count(args, "count", &view->limit));
    if (ms_args_has(args, "count") && ms_args_has(args, "all"))
        return ms_fail("-c limits the list and -A lists all; choose one");
    if (view->is_text && !ms_args_has(args, "count") && !ms_args_has(args, "all"))
        view->line_budget = SCREEN_LINES;
    return NULL;
}

static ms_error *read_shown(const char *word, unsigned *shown)
{
    enum {
        HIDDEN_COUNT = MS_CLASS_COUNT - MS_FIRST_HIDDEN_CLASS,
    };
    const char *choices[HIDDEN_COUNT + 2] = {[HIDDEN_COUNT] = "all"};
    for (int i = 0; i < HIDDEN_COUNT; i++)
        choices[i] = ms_class_name((ms_class)(MS_FIRST_HIDDEN_CLASS + i));
    size_t chosen;
    MS_TRY(ms_option_choose("hidden class", word, choices, &chosen));
    *shown |= chosen == HIDDEN_COUNT ? ~0U : 1U << (MS_FIRST_HIDDEN_CLASS + chosen);
    return NULL;
}

static ms_error *read_bound(const ms_args *args, const char *option, double *out)
{
    const char *word = ms_args_value(args, option);
    if (!word)
        return NULL;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return &ms_no_memory;
    char *end;
    *out = strtod_l(word, &end, plain);
    freelocale(plain);
    if (end == word || *end || !isfinite(*out) || *out < 0)
        return ms_fail("--%s needs a number of 0 or more, such as 1e-6, not '%s'", option, word);
    return NULL;
}

static ms_error *read_shape(const char *word, ms_shape *shape)
{
    uint64_t size = 1;
    for (const char *at = word; shape->rank < MS_RANK_LIMIT && *at >= '1' && *at <= '9';) {
        char *end;
        uint64_t length = shape->lengths[shape->rank++] = strtoull(at, &end, 10);
        if (__builtin_mul_overflow(size, length, &size) || (*end && *end != 'x'))
            break;
        if (!*end)
            return NULL;
        at = end + 1;
    }
    return ms_fail("--shape needs up to %d lengths, as in 1024x768, not '%s'", MS_RANK_LIMIT, word);
}

static ms_error *keep_word(ms_view *view, const char *word, ms_words *list)
{
    const char *copy = ms_arena_string(&view->arena, word);
    return copy ? MS_APPEND(list, copy) : &ms_no_memory;
}

static ms_error *read_option(const ms_given_option *given, ms_view *view)
{
    static const char *const ways[] = {"increased", "decreased", NULL};
    size_t way;
    if (ms_option_is(given, "show"))
        return read_shown(given->value, &view->diff.shown);
    if (ms_option_is(given, "ignore"))
        return keep_word(view, given->value, &view->ignored);
    if (ms_option_is(given, "ignore-changed"))
        return keep_word(view, given->value, &view->ignored_changes);
    if (ms_option_is(given, "output") &&
        !(view->output = ms_arena_string(&view->arena, given->value)))
        return &ms_no_memory;
    if (ms_option_is(given, "only")) {
        MS_TRY(ms_option_choose("direction", given->value, ways, &way));
        view->diff.direction = way ? MS_DECREASED : MS_INCREASED;
    }
    return NULL;
}

ms_error *ms_view_from_args(const ms_args *args, ms_view *out)
{
    ms_diff_options *diff = &out->diff;
    out->ignore_option = "--ignore";
    MS_TRY(read_format(args, out));
    MS_TRY(read_depth(args, out));
    MS_EACH (given, &args->options)
        MS_TRY(read_option(given, out));
    MS_TRY(read_bound(args, "atol", &diff->tolerance.absolute));
    MS_TRY(read_bound(args, "rtol", &diff->tolerance.relative));
    MS_TRY(ms_args_count(args, "ulp", &diff->tolerance.ulps));
    if (ms_args_has(args, "shape"))
        MS_TRY(read_shape(ms_args_value(args, "shape"), &diff->shape));
    out->pairs_by_name = ms_args_has(args, "by-name");
    diff->raw = ms_args_has(args, "raw");
    if ((diff->raw || out->format == ms_report_replay) &&
        (diff->direction || !ms_tolerance_is_exact(&diff->tolerance)))
        return ms_fail(
            "--%s lists exact bytes, so --only and tolerances do not apply; leave one out",
            diff->raw ? "raw" : "replay");
    return NULL;
}
