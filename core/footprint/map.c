/* From a linker map to a footprint: recognise the dialect, parse, and give each byte one owner. */
#include "core/footprint/map.h"

#include "core/base/scope.h"
#include "core/elf/source_names.h"

enum {
    HEADER_LIMIT = 4096, /* bytes to search for a dialect's heading */
    GUESSES_LISTED = 6,
};

static void map_free(ms_map *map)
{
    ms_array_free(&map->regions);
    ms_array_free(&map->sections);
    ms_array_free(&map->rows);
}

ms_error *ms_map_add_section(ms_map *map, ms_string_view name, uint64_t address, uint64_t size,
                             uint64_t load_address)
{
    ms_range range = {address, address + ms_min(size, UINT64_MAX - address)};
    return MS_APPEND(&map->sections,
                     (ms_map_section){name, {range}, load_address, map->rows.count});
}

ms_error *ms_map_add_row(ms_map *map, ms_map_row row)
{
    ms_map_section *section = &map->sections.items[map->sections.count - 1];
    if (row.range.end <= row.range.start ||
        !ms_range_has(section->placement.range, row.range.start))
        return NULL;
    /* Older linkers list what they removed at address 0, which may be inside flash. */
    if (!row.range.start && section->row_count)
        return NULL;
    section->row_count++;
    return MS_APPEND(&map->rows, row);
}

/* Whether the line starts with these words, however they are spaced. */
static bool has_heading(ms_string_view line, const char *heading)
{
    for (ms_string_view words = ms_string_of(heading); words.length;) {
        ms_string_view word = ms_string_take(&words, ' ');
        ms_string_skip_blanks(&line);
        if (line.length < word.length || memcmp(line.start, word.start, word.length) != 0)
            return false;
        line = ms_string_from(line, word.length);
    }
    return true;
}

static bool has_heading_line(ms_string_view text, const char *heading)
{
    text.length = ms_min(text.length, HEADER_LIMIT);
    while (text.length)
        if (has_heading(ms_string_take_line(&text), heading))
            return true;
    return false;
}

static ms_error *unsupported_map_error(ms_string_view text)
{
    const char *linker = NULL;
    if (has_heading_line(text, "VMA Size Align Out"))
        linker = "mold";
    else if (ms_string_find(text, "IAR ELF Linker") ||
             ms_string_find(text, "*** PLACEMENT SUMMARY"))
        linker = "IAR";
    else if (ms_string_find(text, "Tool: armlink") ||
             ms_string_find(text, "Image component sizes") ||
             ms_string_find(text, "Memory Map of the image"))
        linker = "armlink";
    if (linker)
        return ms_fail("it is a map from %s, which memsnap does not read; pass the ELF file%s",
                       linker,
                       *linker == 'I'   ? " (.out)"
                       : *linker == 'a' ? " (.axf)"
                                        : "");
    return ms_fail("it is neither an ELF file nor a map from GNU ld, gold or lld");
}

static ms_error *parse(ms_string_view text, ms_work *work, ms_map *map)
{
    bool is_lld = has_heading_line(text, "VMA LMA Size Align Out");
    MS_TRY((is_lld ? ms_map_parse_lld : ms_map_parse_gnu)(text, work, map));
    if (!map->is_recognised)
        return unsupported_map_error(text);
    if (!map->is_whole)
        return ms_fail("the map is cut short; link again, or pass the ELF file");
    return NULL;
}

typedef struct counter {
    ms_footprint *footprint;
    ms_map *map;
    ms_map_files files;
    struct ms_map_file **row_files; /* for each row; null where it is not an object's */
    ms_ranges taken;
    ms_size_unit *labels[MS_ROW_STRINGS + 1];
    ms_text symbol;
} counter;

static void counter_free(counter *state)
{
    ms_map_files_free(&state->files);
    free(state->row_files);
    ms_array_free(&state->taken);
    ms_text_free(&state->symbol);
}

/* By address, and in the map's order at equal addresses. */
static int compare_rows(const void *left, const void *right)
{
    const ms_map_row *a = left, *b = right;
    return a->range.start != b->range.start ? MS_ORDER(a->range.start, b->range.start)
                                            : MS_ORDER(a->name.start, b->name.start);
}

static ms_error *prepare_rows(counter *state, const ms_map_section *section)
{
    ms_map_row *rows = state->map->rows.items + section->first_row;
    for (size_t i = 1; i < section->row_count; i++)
        if (rows[i].range.start < rows[i - 1].range.start)
            qsort(rows, section->row_count, sizeof *rows, compare_rows);
    for (size_t i = 0; i < section->row_count; i++) {
        /* The size of a section that was merged away is stale, and runs into the next row. */
        uint64_t limit =
            i + 1 < section->row_count ? rows[i + 1].range.start : section->placement.range.end;
        rows[i].range.end = ms_min(rows[i].range.end, limit);
        if (rows[i].kind == MS_ROW_INPUT && ms_map_is_synthetic(rows[i].name))
            rows[i].kind = MS_ROW_LINKER;
        if (rows[i].kind == MS_ROW_INPUT)
            MS_TRY(ms_map_files_enter(&state->files, rows[i].file,
                                      &state->row_files[section->first_row + i]));
    }
    return NULL;
}

/* An input section's name, with any C++ name in it made readable. */
static const char *format_symbol(ms_text *out, ms_string_view name)
{
    ms_text_truncate(out, 0);
    ms_text_add_bytes(out, name.start, name.length);
    const char *mangled = strstr(ms_text_string(out), "._Z");
    MS_AUTO_FREE char *linkage = mangled ? strdup(mangled + 1) : NULL;
    if (linkage) {
        ms_text_truncate(out, (size_t)(mangled + 1 - out->data));
        ms_format_symbol(out, linkage);
    }
    return ms_text_string(out);
}

static ms_error *count_range(counter *state, const ms_map_section *section, ms_range range,
                             ms_size_unit *unit, ms_string_view name)
{
    if (!ms_range_size(range))
        return NULL;
    const char *symbol =
        state->footprint->wants_symbols ? format_symbol(&state->symbol, name) : NULL;
    return ms_footprint_place(state->footprint, &section->placement, &state->taken, range, unit,
                              symbol);
}

static ms_error *count_section(counter *state, const ms_map_section *section)
{
    ms_size_unit *fill = state->labels[MS_ROW_FILL];
    ms_range left = section->placement.range;
    for (size_t i = section->first_row; i < section->first_row + section->row_count; i++) {
        const ms_map_row *row = &state->map->rows.items[i];
        ms_size_unit *unit = state->labels[row->kind];
        if (row->kind == MS_ROW_INPUT)
            MS_TRY(ms_map_file_unit(state->row_files[i], state->footprint, &unit));
        MS_TRY(count_range(state, section, (ms_range){left.start, row->range.start}, fill,
                           section->name));
        MS_TRY(count_range(state, section, row->range, unit,
                           row->kind == MS_ROW_INPUT ? row->name : section->name));
        left.start = row->range.end;
    }
    MS_TRY(count_range(state, section, left, fill, section->name));
    return ms_placement_take(&section->placement, &state->taken);
}

static ms_error *count(ms_map *map, ms_work *work, ms_footprint *out)
{
    MS_AUTO(counter_free) counter state = {out, map};
    state.row_files = calloc(map->rows.count + 1, sizeof(struct ms_map_file *));
    if (!state.row_files)
        return &ms_no_memory;
    MS_TRY(ms_footprint_unit(out, MS_FILL_LABEL, true, &state.labels[MS_ROW_FILL]));
    MS_TRY(ms_footprint_unit(out, MS_MISC_LABEL, true, &state.labels[MS_ROW_LINKER]));
    MS_TRY(ms_footprint_unit(out, MS_STRINGS_LABEL, true, &state.labels[MS_ROW_STRINGS]));
    MS_EACH (section, &map->sections)
        if (section->is_allocated && section->row_count)
            MS_TRY(prepare_rows(&state, section));
    MS_EACH (section, &map->sections) {
        MS_TRY(ms_work_poll(work));
        if (section->is_allocated)
            MS_TRY(count_section(&state, section));
    }
    return ms_text_check(&state.symbol);
}

static ms_error *add_notes(const ms_map *map, ms_footprint *out)
{
    static const char *const kinds[] = {"text", "data", "bss"};
    MS_AUTO(ms_text_free) ms_text list = {0};
    size_t guesses = 0;
    MS_EACH (section, &map->sections)
        if (section->is_guessed && guesses++ < GUESSES_LISTED)
            ms_text_format(&list, "%s%.*s as %s", list.length ? ", " : "",
                           (int)ms_min(section->name.length, 80), section->name.start,
                           kinds[section->placement.kind]);
    if (guesses > GUESSES_LISTED)
        ms_text_format(&list, " and %zu more", guesses - GUESSES_LISTED);
    if (guesses)
        MS_TRY(ms_footprint_note(out, "guessed %s; the ELF file has the real section flags",
                                 ms_text_string(&list)));
    const ms_size_unit *lto;
    HASH_FIND_STR(out->units, MS_LTO_LABEL, lto);
    return lto ? ms_footprint_note(out,
                                   "the ELF file, if built with -g, splits [lto] by source file")
               : NULL;
}

ms_error *ms_footprint_from_map(ms_string_view text, ms_work *work, ms_footprint *out)
{
    MS_AUTO(map_free) ms_map map = {0};
    MS_TRY(parse(text, work, &map));
    ms_map_classify(&map);
    out->from_map = true;
    MS_TRY(count(&map, work, out));
    return add_notes(&map, out);
}
