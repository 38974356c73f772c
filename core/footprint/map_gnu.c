/*
 * The maps of GNU ld and gold. Headings are translated, so only the shape of a line counts:
 *
 *     .text           0x00000100     0x2c4 load address 0x08000100     an output section
 *      .text.main     0x00000100      0x48 app/main.o                  an input row
 *                                     0x4c (size before relaxing)
 *                     0x00000100                main                   a symbol or an assignment
 *
 * A long name stands alone, with its figures on the next line.
 */
#include "core/footprint/map.h"

enum {
    ADDRESS_COLUMN = 16,
    POOL_SLACK = 8, /* alignment can add this much to an input section of strings */
};

typedef struct parser {
    ms_map *map;
    ms_string_view wrapped; /* the line before, if it may be a name that waits for its figures */
    bool wrapped_is_section;
    bool follows_row; /* the line before gave the latest row */
    bool has_regions, is_after_script;
} parser;

static bool take_figures(ms_string_view *line, uint64_t *address, uint64_t *size)
{
    ms_string_view rest = *line;
    if (!ms_string_take_hex(&rest, "0x", address) || !ms_string_take_hex(&rest, "0x", size))
        return false;
    ms_string_skip_blanks(&rest);
    *line = rest;
    return true;
}

/* Splits a line at its figures. Names may hold spaces, as gold's "** merge strings" does. */
static bool take_name(ms_string_view *line, ms_string_view *name, uint64_t *address, uint64_t *size)
{
    for (size_t at = 1; at + 2 < line->length; at++) {
        const char *x = memchr(line->start + at + 1, 'x', line->length - at - 1);
        if (!x)
            break;
        at = (size_t)(x - line->start) - 1;
        ms_string_view rest = ms_string_from(*line, at);
        if (ms_is_blank(x[-2]) && take_figures(&rest, address, size)) {
            *name = ms_string_trim_end((ms_string_view){line->start, at});
            *line = rest;
            return true;
        }
    }
    return false;
}

static ms_error *add_region(parser *state, uint64_t origin, uint64_t length,
                            ms_string_view attributes)
{
    ms_string_view allowed = ms_string_take(&attributes, '!');
    bool is_read_only = allowed.length && !memchr(allowed.start, 'w', allowed.length);
    ms_range range = {origin, origin + ms_min(length, UINT64_MAX - origin)};
    return MS_APPEND(&state->map->regions, (ms_map_region){range, is_read_only});
}

static ms_error *add_section(parser *state, ms_string_view name, uint64_t address, uint64_t size,
                             ms_string_view rest)
{
    ms_map *map = state->map;
    /*
     * The lines of memory regions look like those of sections. "*default*" is the last region, so
     * drop the sections that were parsed up to here.
     */
    if (ms_string_is(name, "*default*")) {
        map->sections.count = map->rows.count = 0;
        map->is_recognised = state->has_regions = true;
        map->is_whole = state->is_after_script = false;
        return NULL;
    }
    if (!map->is_recognised)
        MS_TRY(add_region(state, address, size, rest));
    if (!state->has_regions && ms_string_is(name, ".shstrtab"))
        map->is_whole = true;

    uint64_t load_address = address;
    const char *figure = ms_string_find(rest, "0x");
    if (figure) {
        rest = ms_string_from(rest, (size_t)(figure - rest.start));
        ms_string_take_hex(&rest, "0x", &load_address);
    }
    MS_TRY(ms_map_add_section(map, name, address, size, load_address));
    map->sections.items[map->sections.count - 1].is_after_script = state->is_after_script;
    return NULL;
}

static bool is_data_statement(ms_string_view rest)
{
    static const char *const statements[] = {"BYTE 0x", "SHORT 0x", "LONG 0x", "QUAD 0x",
                                             "SQUAD 0x"};
    for (size_t i = 0; i < MS_COUNT(statements); i++)
        if (ms_string_starts(rest, statements[i]))
            return true;
    return false;
}

static ms_map_row_kind kind_of_gold_row(const ms_map *map, ms_string_view name)
{
    if (ms_string_starts(name, "** merge "))
        return MS_ROW_STRINGS;
    /* gold lists the contents of these sections as fill, though they are not. */
    ms_string_view section = map->sections.items[map->sections.count - 1].name;
    if (ms_string_is(section, ".interp") || ms_string_starts(section, ".note"))
        return MS_ROW_LINKER;
    return ms_string_is(name, "** fill") || ms_string_is(name, "** zero fill") ? MS_ROW_FILL
                                                                               : MS_ROW_LINKER;
}

static ms_error *add_row(parser *state, ms_string_view name, uint64_t address, uint64_t size,
                         ms_string_view rest)
{
    ms_map *map = state->map;
    bool is_gold = ms_string_starts(name, "** ");
    if (is_gold && !map->is_recognised) {
        map->is_recognised = true;
        map->regions.count = 0;
    }
    /* The list of discarded sections comes before any output section. */
    if (!map->sections.count)
        return NULL;
    ms_map_row row = {{address, address + size}, name, rest, MS_ROW_INPUT};
    if (is_gold)
        row.kind = kind_of_gold_row(map, name);
    else if (ms_string_is(name, "*fill*"))
        row.kind = MS_ROW_FILL;
    else if (is_data_statement(rest))
        row = (ms_map_row){row.range, .kind = MS_ROW_LINKER};
    else if (!rest.length || ms_string_is(rest, "linker stubs"))
        row.kind = MS_ROW_LINKER;
    size_t before = map->rows.count;
    MS_TRY(ms_map_add_row(map, row));
    state->follows_row = map->rows.count > before;
    return NULL;
}

/*
 * Marks a row that is really a pool of merged strings. Newer versions of ld list the whole pool
 * under the first object that contributes to it.
 */
static void check_for_pool(ms_map_row *row, uint64_t own_size)
{
    uint64_t size = ms_range_size(row->range);
    bool is_mergeable = ms_string_find(row->name, ".str") || ms_string_find(row->name, ".cst");
    bool far_exceeds = ms_string_find(row->name, "rodata") && size / 2 > own_size;
    if (size > own_size + POOL_SLACK && (is_mergeable || far_exceeds))
        row->kind = MS_ROW_STRINGS;
}

static ms_error *parse_line(parser *state, ms_string_view line)
{
    ms_string_view wrapped = state->wrapped, name;
    bool follows_row = state->follows_row;
    state->wrapped.length = 0;
    state->follows_row = false;
    uint64_t address, size;
    size_t indent = ms_string_skip_blanks(&line);

    if (indent && ms_string_starts(line, "0x")) {
        if (take_figures(&line, &address, &size))
            return wrapped.length && state->wrapped_is_section
                       ? add_section(state, wrapped, address, size, line)
                       : add_row(state, wrapped, address, size, line);
        if (follows_row && indent > ADDRESS_COLUMN && ms_string_take_hex(&line, "0x", &size))
            check_for_pool(&state->map->rows.items[state->map->rows.count - 1], size);
        return NULL;
    }
    if (!indent && ms_string_starts(line, "OUTPUT(")) {
        state->map->is_whole = state->is_after_script = true;
        return NULL;
    }
    if (indent > 1)
        return NULL;
    if (take_name(&line, &name, &address, &size))
        return indent ? add_row(state, name, address, size, line)
                      : add_section(state, name, address, size, line);
    /* An empty section has no figures, and what follows its name is not its own. */
    state->wrapped = line;
    state->wrapped_is_section = !indent;
    return NULL;
}

ms_error *ms_map_parse_gnu(ms_string_view text, ms_work *work, ms_map *out)
{
    parser state = {out, ms_string_of("")};
    for (size_t lines = 0; text.length; lines++) {
        if (lines % MS_MAP_POLL_LINES == 0)
            MS_TRY(ms_work_poll(work));
        MS_TRY(parse_line(&state, ms_string_take_line(&text)));
    }
    return NULL;
}
