#include "core/footprint/record.h"

#include <errno.h>
#include <inttypes.h>

#include "core/base/inputs.h"
#include "core/base/scope.h"

static bool take_figures(ms_string_view *line, uint64_t *bytes)
{
    for (unsigned i = 0; i < MS_MEASURE_COUNT; i++) {
        ms_string_view field = ms_string_take(line, '\t');
        bytes[i] = 0;
        if (!field.length || field.length > 18)
            return false;
        for (size_t at = 0; at < field.length; at++) {
            if (field.start[at] < '0' || field.start[at] > '9')
                return false;
            bytes[i] = bytes[i] * 10 + (uint64_t)(field.start[at] - '0');
        }
    }
    return bytes[MS_OVERLAID] <= bytes[MS_DATA] + bytes[MS_BSS] &&
           bytes[MS_UNLOADED] + bytes[MS_COPIED] <= bytes[MS_TEXT];
}

/* The unit being read, and what its parts have left of its figures. */
typedef struct reader {
    ms_footprint *footprint;
    ms_size_unit *unit;
    uint64_t left[MS_MEASURE_COUNT];
} reader;

static ms_error *finish_unit(reader *state)
{
    return state->unit ? ms_footprint_add(state->footprint, state->unit, NULL, state->left) : NULL;
}

static ms_error *parse_line(reader *state, ms_string_view line, bool *is_valid)
{
    ms_string_view tag = ms_string_take(&line, '\t');
    bool is_label = ms_string_is(tag, "label"), is_part = ms_string_is(tag, "part");
    uint64_t bytes[MS_MEASURE_COUNT];
    *is_valid = (is_part ? state->unit != NULL : is_label || ms_string_is(tag, "file")) &&
                take_figures(&line, bytes);
    if (!*is_valid)
        return NULL;
    MS_AUTO_FREE char *name = strndup(line.start, line.length);
    if (!name)
        return &ms_no_memory;
    if (!is_part) {
        MS_TRY(finish_unit(state));
        memcpy(state->left, bytes, sizeof bytes);
        return ms_footprint_unit(state->footprint, name, is_label, &state->unit);
    }
    for (unsigned i = 0; i < MS_MEASURE_COUNT; i++) {
        *is_valid &= bytes[i] <= state->left[i];
        state->left[i] -= bytes[i];
    }
    return ms_footprint_add(state->footprint, state->unit, name, bytes);
}

/* Keeps trailing spaces, which a name may have. */
static ms_string_view take_line(ms_string_view *text)
{
    ms_string_view line = ms_string_take(text, '\n');
    line.length -= line.length && line.start[line.length - 1] == '\r';
    return line;
}

ms_error *ms_record_parse(ms_string_view text, ms_footprint *out)
{
    ms_string_view header = take_line(&text);
    out->from_map = ms_string_is(header, MS_RECORD_MAGIC "1 map");
    if (!out->from_map && !ms_string_is(header, MS_RECORD_MAGIC "1 elf"))
        return ms_fail("it is a record from a newer memsnap; upgrade, or delete it to start again");
    reader state = {out};
    size_t number = 1;
    for (bool is_valid = true; is_valid; number++) {
        ms_string_view line = take_line(&text);
        if (ms_string_is(line, "end"))
            return finish_unit(&state);
        MS_TRY(parse_line(&state, line, &is_valid));
    }
    return ms_fail("the record is damaged at line %zu; delete it to start again", number);
}

ms_error *ms_record_load(const char *path, ms_work *work, ms_footprint *out, bool *found)
{
    *found = false;
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return NULL;
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_TRY(ms_inputs_read_text(path, work, &text));
    MS_TRY(ms_inputs_remember_path(path, MS_HOLDS_SIZE_RECORD));
    if (!text.length)
        return NULL;
    if (!ms_starts_with(text.data, MS_RECORD_MAGIC))
        return ms_fail("'%s' is not a record of memsnap's, and --previous would overwrite it; to "
                       "compare two builds, use: memsnap size OLD NEW",
                       path);
    *found = true;
    return ms_error_wrap(ms_record_parse((ms_string_view){text.data, text.length}, out),
                         "cannot use '%s'", path);
}

static void write_line(ms_sink *out, const char *tag, const uint64_t *bytes, const char *name)
{
    ms_sink_add(out, tag);
    for (unsigned i = 0; i < MS_MEASURE_COUNT; i++)
        ms_sink_format(out, "\t%" PRIu64, bytes[i]);
    ms_sink_format(out, "\t%s\n", name);
}

static int compare_units(const ms_size_unit *a, const ms_size_unit *b)
{
    return strcmp(a->path, b->path);
}

static int compare_shares(const void *left, const void *right)
{
    const ms_share *a = left, *b = right;
    return a->unit != b->unit ? compare_units(a->unit, b->unit) : strcmp(a->symbol, b->symbol);
}

void ms_record_write(ms_footprint *footprint, ms_sink *out)
{
    HASH_SORT(footprint->units, compare_units);
    MS_SORT(&footprint->shares, compare_shares);
    ms_sink_format(out, MS_RECORD_MAGIC "1 %s\n", footprint->from_map ? "map" : "elf");
    const ms_share *shares = footprint->shares.items;
    size_t next = 0;
    for (const ms_size_unit *unit = footprint->units; unit; unit = unit->hh.next) {
        write_line(out, unit->is_label ? "label" : "file", unit->bytes, unit->path);
        while (next < footprint->shares.count && shares[next].unit == unit) {
            ms_share sum = shares[next++];
            for (; next < footprint->shares.count && !compare_shares(&sum, &shares[next]); next++)
                for (unsigned i = 0; i < MS_MEASURE_COUNT; i++)
                    sum.bytes[i] += shares[next].bytes[i];
            write_line(out, "part", sum.bytes, sum.symbol);
        }
    }
    ms_sink_add(out, "end\n");
}
