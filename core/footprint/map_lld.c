/*
 * The maps of lld, where indentation gives the level:
 *
 *      VMA      LMA     Size Align Out     In      Symbol
 *       c0       c0      5a8    64 .text
 *       c4       c4       48     4         app/main.o:(.text.main)
 *       c5       c5       48     1                 main
 */
#include "core/footprint/map.h"

enum {
    SECTION_INDENT = 1,
    INPUT_INDENT = 9,
};

static bool is_assignment(ms_string_view text)
{
    return ms_string_find(text, "= ") || ms_string_starts(text, "PROVIDE");
}

static ms_map_row parse_row(ms_string_view text)
{
    size_t split = text.length;
    while (split > 1 && memcmp(text.start + split - 2, ":(", 2) != 0)
        split--;
    if (split <= 1 || text.start[text.length - 1] != ')')
        return (ms_map_row){.kind = is_assignment(text) ? MS_ROW_FILL : MS_ROW_LINKER};

    ms_map_row row = {.file = {text.start, split - 2}};
    ms_string_view name = {text.start + split, text.length - split - 1};
    row.name = ms_string_take(&name, '+');
    if (ms_string_is(row.file, "<internal>"))
        row.kind = ms_string_starts(row.name, ".rodata") ? MS_ROW_STRINGS : MS_ROW_LINKER;
    return row;
}

static ms_error *parse_line(ms_map *map, ms_string_view line)
{
    uint64_t address, load_address, size, alignment;
    if (!ms_string_take_hex(&line, "", &address) || !ms_string_take_hex(&line, "", &load_address) ||
        !ms_string_take_hex(&line, "", &size) || !ms_string_take_hex(&line, "", &alignment))
        return NULL;
    size_t indent = ms_string_skip_blanks(&line);
    if (indent == SECTION_INDENT && !is_assignment(line)) {
        map->is_whole |= ms_string_is(line, ".shstrtab");
        return ms_map_add_section(map, line, address, size, load_address);
    }
    if (indent != INPUT_INDENT || !map->sections.count)
        return NULL;
    ms_map_row row = parse_row(line);
    row.range = (ms_range){address, address + size};
    return ms_map_add_row(map, row);
}

ms_error *ms_map_parse_lld(ms_string_view text, ms_work *work, ms_map *out)
{
    out->is_recognised = true;
    for (size_t lines = 0; text.length; lines++) {
        if (lines % MS_MAP_POLL_LINES == 0)
            MS_TRY(ms_work_poll(work));
        MS_TRY(parse_line(out, ms_string_take_line(&text)));
    }
    return NULL;
}
