#include "core/diff/stat.h"

#include "core/footprint/source_paths.h"

_Static_assert((int)MS_STAT_COLUMNS <= (int)MS_ROLLUP_COLUMNS, "the columns must fit");

enum {
    SYMBOL_DEPTH = 4,
    OBJECT_LIMIT = 100000, /* beyond that many, objects count in their area alone */
};

/* A module with changes, and whose its bytes are. */
typedef struct module_detail {
    const ms_module *module;
    ms_ownership ownership; /* empty if its file is gone */
    ms_source_path *paths;
    UT_hash_handle hh;
} module_detail;

typedef struct builder {
    ms_diff *diff;
    ms_rollup *rollup;
    module_detail *modules;
    size_t objects;
    ms_text scratch;
    ms_arena arena;
} builder;

static void builder_free(builder *state)
{
    for (module_detail *detail = state->modules; detail; detail = detail->hh.next)
        ms_ownership_free(&detail->ownership);
    HASH_CLEAR(hh, state->modules);
    ms_text_free(&state->scratch);
    ms_arena_free(&state->arena);
}

static ms_error *detail_module(builder *state, ms_module *module)
{
    module_detail *detail;
    HASH_FIND_PTR(state->modules, &module, detail);
    if (detail)
        return NULL;
    if (!(detail = ms_arena_alloc(&state->arena, sizeof *detail)))
        return &ms_no_memory;
    detail->module = module;
    HASH_ADD_PTR(state->modules, module, detail);
    MS_TRY(ms_hash_check(&detail->hh));
    MS_TRY(ms_error_except(ms_module_ownership(module, state->diff->work, &detail->ownership),
                           MS_ERROR_NOT_FOUND));
    MS_TRY(ms_source_paths(&detail->ownership, &state->arena, &detail->paths));
    ms_source_paths_shorten(detail->paths, detail->ownership.sources.count);
    return NULL;
}

static ms_error *enter_format(builder *state, ms_rollup_node **node, const char *format, ...)
    MS_PRINTF(3, 4);

static ms_error *enter_format(builder *state, ms_rollup_node **node, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ms_text_truncate(&state->scratch, 0);
    ms_text_vformat(&state->scratch, format, args);
    va_end(args);
    return ms_rollup_enter(state->rollup, node, ms_text_string(&state->scratch));
}

static ms_error *enter_area(builder *state, const ms_diff_space *space, const ms_place *place,
                            ms_rollup_node **node)
{
    ms_rollup *rollup = state->rollup;
    *node = &rollup->root;
    if (space != state->diff->spaces.items)
        return enter_format(state, node, "[%s]", space->name);
    const char *mapping = place->mapping ? ms_base_name(place->mapping->name) : "";
    switch (place->area) {
    case MS_AREA_MODULE:
        return ms_rollup_enter(rollup, node, place->module->module->name);
    case MS_AREA_HEAP:
        return ms_rollup_enter(rollup, node, "[heap]");
    case MS_AREA_STACK:
    case MS_AREA_DEAD_STACK:
        MS_TRY(ms_rollup_enter(rollup, node, "[stack]"));
        break;
    case MS_AREA_TLS:
    case MS_AREA_THREAD_CONTROL:
    case MS_AREA_RSEQ:
        MS_TRY(ms_rollup_enter(rollup, node, "[tls]"));
        break;
    case MS_AREA_MAPPED:
        MS_TRY(ms_rollup_enter(rollup, node, "[mapped]"));
        return *mapping ? ms_rollup_enter(rollup, node, mapping) : NULL;
    default:
        return ms_rollup_enter(rollup, node, "[other]");
    }
    return place->thread ? enter_format(state, node, "thread %u", place->thread->id.number) : NULL;
}

/* Null unless the address is in a module whose bytes have owners. Narrows `holds` to the answer. */
static const ms_stretch *find_stretch(const module_detail *detail, const ms_place *place,
                                      uint64_t address, ms_range *holds)
{
    uint64_t offset = address - place->module->bias;
    if (!detail || !detail->ownership.is_linked || !place->section)
        return NULL;
    MS_EACH (section, &detail->ownership.sections) {
        if (section->is_shared || (section->is_tls && !section->has_contents))
            continue;
        const ms_stretch *stretch = MS_FIND(&section->stretches, offset);
        if (stretch) {
            holds->end = ms_min(holds->end, address + (stretch->range.end - offset));
            return stretch;
        }
    }
    return NULL;
}

static ms_error *enter_stretch(builder *state, const module_detail *detail, const ms_place *place,
                               const ms_stretch *stretch, ms_rollup_node **node)
{
    if (stretch->source != MS_UNKNOWN_SOURCE) {
        const char *path = detail->paths[stretch->source].path, *file = ms_base_name(path);
        MS_TRY(file == path ? ms_rollup_enter(state->rollup, node, ".")
                            : enter_format(state, node, "%.*s", (int)(file - path - 1), path));
        MS_TRY(ms_rollup_enter(state->rollup, node, file));
    } else {
        MS_TRY(ms_rollup_enter(state->rollup, node,
                               stretch->symbol ? MS_NO_SOURCE_LABEL : MS_MISC_LABEL));
    }
    ms_text_truncate(&state->scratch, 0);
    ms_stretch_format(&state->scratch, stretch);
    const char *name = stretch->symbol ? ms_text_string(&state->scratch) : place->section->name;
    return ms_rollup_enter_symbol(state->rollup, node, name);
}

/* The node that the byte at `address` counts in, and how far on that stays the same. */
typedef struct location {
    ms_rollup_node *node;
    ms_range holds;
    ms_stat_column column;
    bool is_leaf; /* it names the symbol already */
} location;

static ms_error *locate(builder *state, const ms_diff_space *space,
                        const ms_address_map *address_map, ms_range range, location *out)
{
    ms_place place = {.holds = range};
    if (space == state->diff->spaces.items)
        ms_address_map_find_area(address_map, range.start, &place);
    *out = (location){.holds = ms_range_clip(range, place.holds), .column = MS_STAT_OTHER};
    MS_TRY(enter_area(state, space, &place, &out->node));
    if (place.area != MS_AREA_MODULE || !place.section)
        return NULL;
    const ms_section *section = place.section;
    out->column = section->executable || !section->writable ? MS_STAT_TEXT
                  : section->has_contents                   ? MS_STAT_DATA
                                                            : MS_STAT_BSS;
    const module_detail *detail;
    HASH_FIND_PTR(state->modules, &place.module->module, detail);
    const ms_stretch *stretch = find_stretch(detail, &place, range.start, &out->holds);
    out->is_leaf = stretch != NULL;
    return stretch ? enter_stretch(state, detail, &place, stretch, &out->node) : NULL;
}

static ms_error *add_sizes(builder *state, const ms_diff_space *space, const ms_ranges *ranges,
                           bool in_old, bool in_new)
{
    const ms_address_map *address_map = in_new ? state->diff->new_map : state->diff->old_map;
    location at;
    MS_EACH (range, ranges) {
        for (ms_range left = *range; left.start < left.end; left.start = at.holds.end) {
            MS_TRY(ms_work_poll(state->diff->work));
            MS_TRY(locate(state, space, address_map, left, &at));
            ms_rollup_add(at.node, MS_STAT_SIZE, in_new ? ms_range_size(at.holds) : 0);
            ms_rollup_add(at.node, MS_STAT_OLD_SIZE, in_old ? ms_range_size(at.holds) : 0);
        }
    }
    return NULL;
}

/* Blocks that were allocated or freed inside compared memory do not change its size. */
static ms_error *add_one_sided(builder *state, const ms_diff_space *space, ms_change_kind kind)
{
    MS_AUTO(ms_array_free) ms_ranges ranges = {0};
    MS_EACH (group, &state->diff->groups) {
        if (group->space != space || group->kind != kind)
            continue;
        const ms_range *around = MS_FIND(&space->compared, group->range.start);
        if (!around || around->end < group->range.end)
            MS_TRY(ms_ranges_add(&ranges, group->range));
    }
    MS_TRY(ms_ranges_subtract(&ranges, &space->compared));
    return add_sizes(state, space, &ranges, kind == MS_REMOVED, kind == MS_ADDED);
}

static void add_changed(ms_rollup_node *node, ms_stat_column column, uint64_t changed)
{
    ms_rollup_add(node, column, changed);
    ms_rollup_add(node, MS_STAT_CHANGED, changed);
}

/*
 * Moves `*node` from an area down to the group's object. The area has counted the object's size
 * already, and hands on no more than it has, since objects may overlap.
 */
static ms_error *enter_object(builder *state, const ms_group *group, ms_rollup_node **node)
{
    const ms_place *place = &group->place;
    ms_rollup_node *area = *node;
    if (!place->object.name || state->objects++ >= OBJECT_LIMIT)
        return NULL;
    if (place->frame && place->frame->function)
        MS_TRY(ms_rollup_enter(state->rollup, node, place->frame->function));
    /* A buffer that was asked for is a row of its own, but heap objects can be very many. */
    bool stands_alone =
        group->class == MS_CLASS_DEVICE || (group->is_selected && place->area == MS_AREA_HEAP);
    if (place->area == MS_AREA_HEAP && !stands_alone && place->object.type)
        MS_TRY(ms_rollup_enter(state->rollup, node, ms_type_innermost(place->object.type)->name));
    ms_text_truncate(&state->scratch, 0);
    ms_object_format(&state->scratch, &place->object);
    MS_TRY((stands_alone ? ms_rollup_enter : ms_rollup_enter_symbol)(
        state->rollup, node, ms_text_string(&state->scratch)));

    uint64_t size = ms_ranges_common_size(&group->space->compared, place->object.range);
    size -= ms_min(size, (*node)->sums[MS_STAT_SIZE]);
    size = ms_min(size, area->sums[MS_STAT_OLD_SIZE] -
                            ms_min(area->handed_on, area->sums[MS_STAT_OLD_SIZE]));
    area->handed_on += size;
    for (ms_rollup_node *below = *node; below != area; below = below->parent) {
        below->sums[MS_STAT_SIZE] += size;
        below->sums[MS_STAT_OLD_SIZE] += size;
    }
    return NULL;
}

static ms_error *add_group(builder *state, const ms_group *group, bool detailed)
{
    ms_delta *delta = &group->space->delta;
    uint64_t uncounted = group->changed - group->filtered;
    for (ms_range left = group->range; uncounted && left.start < left.end;) {
        location at;
        MS_TRY(ms_work_poll(state->diff->work));
        MS_TRY(locate(state, group->space, state->diff->new_map, left, &at));
        left.start = at.holds.end;
        uint64_t changed =
            left.start == left.end ? uncounted : ms_min(uncounted, ms_delta_count(delta, at.holds));
        if (changed && detailed && !at.is_leaf)
            MS_TRY(enter_object(state, group, &at.node));
        add_changed(at.node, at.column, changed);
        uncounted -= changed;
    }
    return NULL;
}

static ms_error *add_hidden(builder *state)
{
    for (ms_class class = MS_FIRST_HIDDEN_CLASS; class < MS_CLASS_COUNT; class ++) {
        ms_rollup_node *node = &state->rollup->root;
        if (!state->diff->totals.hidden[class])
            continue;
        MS_TRY(ms_rollup_enter(state->rollup, &node, MS_HIDDEN_LABEL));
        MS_TRY(ms_rollup_enter(state->rollup, &node, ms_class_name(class)));
        add_changed(node, MS_STAT_OTHER, state->diff->totals.hidden[class]);
    }
    return NULL;
}

ms_error *ms_stat_roll_up(ms_diff *diff, bool detailed, ms_rollup *out)
{
    MS_AUTO(builder_free) builder state = {diff, out};
    MS_EACH (group, &diff->groups)
        if (detailed && group->changed && group->place.area == MS_AREA_MODULE)
            MS_TRY(detail_module(&state, group->place.module->module));
    MS_EACH (space, &diff->spaces) {
        MS_TRY(add_sizes(&state, space, &space->compared, true, true));
        MS_TRY(add_one_sided(&state, space, MS_ADDED));
        MS_TRY(add_one_sided(&state, space, MS_REMOVED));
    }
    MS_EACH (group, &diff->groups)
        MS_TRY(add_group(&state, group, detailed));
    MS_TRY(add_hidden(&state));
    return ms_text_check(&state.scratch);
}

static uint64_t movement(const ms_rollup_row *row)
{
    uint64_t size = row->sums[MS_STAT_SIZE], old = row->sums[MS_STAT_OLD_SIZE];
    return row->sums[MS_STAT_CHANGED] + ms_max(size, old) - ms_min(size, old);
}

ms_error *ms_stat_rows(ms_rollup *rollup, unsigned depth, ms_rollup_rows *out)
{
    MS_TRY(ms_rollup_list(rollup, depth, depth >= SYMBOL_DEPTH, out));
    MS_EACH (row, out)
        row->rank = ms_starts_with(row->label, MS_HIDDEN_LABEL) ? 0 : 1 + movement(row);
    ms_rollup_sort(out);
    return NULL;
}

static ms_error *append_fold(ms_rollup *rollup, ms_rollup_rows *rows, ms_rollup_row fold,
                             const char *kind)
{
    if (!fold.rank)
        return NULL;
    fold.label = ms_arena_format(&rollup->arena, "(%s %s row%s)", ms_count(fold.rank).text, kind,
                                 ms_plural(fold.rank));
    return fold.label ? MS_APPEND(rows, fold) : &ms_no_memory;
}

ms_error *ms_stat_fold(ms_rollup *rollup, ms_rollup_rows *rows, uint64_t limit, bool fold_unchanged)
{
    ms_rollup_row more = {0}, unchanged = {0}; /* their ranks count the rows in them */
    size_t kept = 0;
    MS_EACH (row, rows) {
        bool is_hidden = !row->rank;
        ms_rollup_row *fold = fold_unchanged && !movement(row) ? &unchanged
                              : kept >= limit && !is_hidden    ? &more
                                                               : NULL;
        if (!fold) {
            rows->items[kept++] = *row;
            continue;
        }
        fold->rank++;
        for (unsigned column = 0; column < MS_STAT_COLUMNS; column++)
            fold->sums[column] += row->sums[column];
    }
    rows->count = kept;
    MS_TRY(append_fold(rollup, rows, more, "more"));
    return append_fold(rollup, rows, unchanged, "unchanged");
}
