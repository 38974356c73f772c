/* From an ELF file to a footprint: by source file where it has DWARF, and else by symbol. */
#include "core/footprint/footprint.h"
#include "core/footprint/source_paths.h"

typedef struct counter {
    ms_footprint *footprint;
    ms_ownership ownership;
    ms_size_unit **units; /* for each source */
    ms_size_unit *fill, *misc, *unsourced;
    ms_ranges taken;
    ms_text symbol;
    ms_arena arena;
} counter;

static void counter_free(counter *state)
{
    ms_ownership_free(&state->ownership);
    ms_array_free(&state->taken);
    ms_text_free(&state->symbol);
    ms_arena_free(&state->arena);
}

static ms_error *make_units(counter *state)
{
    ms_footprint *footprint = state->footprint;
    size_t count = state->ownership.sources.count;
    ms_source_path *paths;
    MS_TRY(ms_source_paths(&state->ownership, &state->arena, &paths));
    state->units = ms_arena_alloc(&state->arena, (count + 1) * sizeof(ms_size_unit *));
    if (!state->units)
        return &ms_no_memory;
    for (size_t i = 0; i < count; i++)
        MS_TRY(ms_footprint_unit(footprint, paths[i].path, paths[i].is_label, &state->units[i]));
    MS_TRY(ms_footprint_unit(footprint, MS_FILL_LABEL, true, &state->fill));
    MS_TRY(ms_footprint_unit(footprint, MS_MISC_LABEL, true, &state->misc));
    return ms_footprint_unit(footprint, MS_NO_SOURCE_LABEL, true, &state->unsourced);
}

/* With no DWARF at all, symbols are the only rows that there can be. */
static ms_error *make_symbol_unit(counter *state, const ms_stretch *stretch, ms_size_unit **out)
{
    ms_text_add(&state->symbol, "[symbols]/");
    size_t start = state->symbol.length;
    ms_stretch_format(&state->symbol, stretch);
    MS_TRY(ms_text_check(&state->symbol));
    for (char *slash = state->symbol.data + start; (slash = strchr(slash, '/'));)
        *slash = '|';
    return ms_footprint_unit(state->footprint, state->symbol.data, true, out);
}

static ms_error *count_stretch(counter *state, const ms_owned_section *section,
                               const ms_placement *placement, const ms_stretch *stretch)
{
    ms_size_unit *unit = stretch->source != MS_UNKNOWN_SOURCE ? state->units[stretch->source]
                         : stretch->symbol                    ? state->unsourced
                         : stretch->is_padding                ? state->fill
                                                              : state->misc;
    const char *symbol = NULL;
    ms_text_truncate(&state->symbol, 0);
    if (stretch->symbol && !state->ownership.sources.count) {
        MS_TRY(make_symbol_unit(state, stretch, &unit));
    } else if (state->footprint->wants_symbols) {
        ms_stretch_format(&state->symbol, stretch);
        symbol = stretch->symbol ? ms_text_string(&state->symbol) : section->name;
    }
    return ms_footprint_place(state->footprint, placement, &state->taken, stretch->range, unit,
                              symbol);
}

static ms_error *count_sections(counter *state)
{
    bool runs_in_place = false;
    MS_EACH (section, &state->ownership.sections)
        runs_in_place |= section->executable && !section->is_relocated;
    MS_EACH (section, &state->ownership.sections) {
        ms_placement placement = {
            .range = section->range,
            .kind = section->executable || !section->writable ? MS_TEXT
                    : section->has_contents                   ? MS_DATA
                                                              : MS_BSS,
            .is_unloaded = !section->has_contents,
            .is_copied = section->is_relocated && runs_in_place,
            .is_template =
                !state->ownership.is_linked || (section->is_tls && !section->has_contents),
        };
        MS_EACH (stretch, &section->stretches)
            MS_TRY(count_stretch(state, section, &placement, stretch));
        MS_TRY(ms_placement_take(&placement, &state->taken));
    }
    return ms_text_check(&state->symbol);
}

/* `objcopy --only-keep-debug` leaves the sections' sizes, but makes them all look like bss. */
static ms_error *check_has_code(const ms_ownership *ownership)
{
    bool has_code = false;
    MS_EACH (section, &ownership->sections) {
        if (section->executable && section->has_contents)
            return NULL;
        has_code |= section->executable;
    }
    return has_code ? ms_fail("it holds only debug info; pass the program itself") : NULL;
}

ms_error *ms_footprint_from_elf(const char *path, ms_work *work, ms_footprint *out)
{
    MS_AUTO(ms_module_set_drop) ms_module_set *module_set = NULL;
    ms_module *module;
    MS_TRY(ms_module_set_create(&module_set));
    MS_TRY(ms_module_set_open(module_set, path, NULL, &module));
    MS_AUTO(counter_free) counter state = {out};
    MS_TRY(ms_module_ownership(module, work, &state.ownership));
    MS_TRY(check_has_code(&state.ownership));
    MS_TRY(make_units(&state));
    MS_TRY(count_sections(&state));
    if (state.ownership.sources.count || !state.ownership.is_linked)
        return NULL;
    return ms_footprint_note(out, "the file %s; for rows by module, build with -g or pass its map",
                             state.ownership.has_symbols ? "has no debug info" : "is stripped");
}
