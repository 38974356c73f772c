/* Groups for what only one snapshot has: mappings, frames, device buffers and JIT variables. */
#include "core/diff/internal.h"
#include "core/select/region.h"
#include "core/types/scalar.h"

typedef struct {
    const ms_snapshot *snapshot;
    ms_address_map *address_map;
    ms_change_kind kind; /* of what only this side has */
} side;

static side side_of(const ms_diff *diff, bool is_new)
{
    return is_new ? (side){diff->new, diff->new_map, MS_ADDED}
                  : (side){diff->old, diff->old_map, MS_REMOVED};
}

static ms_detail mapping_detail(const side *own, const side *other, ms_range range,
                                const ms_mapping *mapping)
{
    bool is_added = own->kind == MS_ADDED;
    if (!other)
        return is_added ? MS_DETAIL_MAPPED : MS_DETAIL_UNMAPPED;
    if (MS_FIND(&other->snapshot->mappings, range.start))
        return is_added ? MS_DETAIL_MADE_WRITABLE : MS_DETAIL_MADE_READ_ONLY;
    /* Neighbouring anonymous mappings merge, so only a named one is known to be the same one. */
    const ms_mapping *below = MS_FIND(&other->snapshot->mappings, range.start - 1);
    const ms_mapping *above = MS_FIND(&other->snapshot->mappings, range.end);
    if (*mapping->name && ms_range_size(range) < ms_range_size(mapping->range) &&
        ((below && strcmp(below->name, mapping->name) == 0) ||
         (above && strcmp(above->name, mapping->name) == 0)))
        return is_added ? MS_DETAIL_GREW : MS_DETAIL_SHRANK;
    return is_added ? MS_DETAIL_MAPPED : MS_DETAIL_UNMAPPED;
}

/* `other` is null if what the other side has there is unrelated. */
static ms_error *add_mapping_groups(ms_diff *diff, ms_diff_space *space, const side *own,
                                    const side *other, ms_range range)
{
    for (uint64_t at = range.start; at < range.end;) {
        ms_group group = {.range = {at, range.end}, .space = space, .kind = own->kind};
        const ms_mapping *mapping = MS_FIND_NARROWING(&own->snapshot->mappings, at, &group.range);
        bool is_debuggers = MS_FIND_NARROWING(&own->snapshot->debugger_pages, at, &group.range);
        bool is_ignored = MS_FIND_NARROWING(&space->ignored, at, &group.range);
        at = group.range.end;
        /* Looks up the last byte first: in a thread's stack, that is the likeliest to be live. */
        ms_address_map_find_area(own->address_map, group.range.end - 1, &group.place);
        if (!group.place.thread)
            ms_address_map_find_area(own->address_map, group.range.start, &group.place);
        group.class = is_ignored     ? MS_CLASS_IGNORED
                      : is_debuggers ? MS_CLASS_DEBUGGER
                      : group.place.area == MS_AREA_HEAP || group.place.area == MS_AREA_DEAD_STACK
                          ? ms_class_of_area(group.place.area)
                          : MS_CLASS_OTHER;
        group.place.frame = NULL;
        group.place.section = NULL;
        group.detail = mapping || !other       ? mapping_detail(own, other, group.range, mapping)
                       : own->kind == MS_ADDED ? MS_DETAIL_CAME_INTO_USE
                                               : MS_DETAIL_WENT_OUT_OF_USE;
        MS_TRY(ms_diff_add_one_sided(diff, group));
    }
    return NULL;
}

static ms_error *drop_unnamed(const ms_snapshot *snapshot, ms_ranges *ranges)
{
    MS_AUTO(ms_array_free) ms_ranges unnamed = {0};
    MS_EACH (mapping, &snapshot->mappings)
        if (!*mapping->name)
            MS_TRY(ms_ranges_add(&unnamed, mapping->range));
    return ms_ranges_subtract(ranges, &unnamed);
}

/* Takes out of `lone` what the other snapshot would have held, had it been there. */
static ms_error *explain_mappings(ms_diff *diff, ms_diff_space *space, const side *own,
                                  const side *other, ms_ranges *lone)
{
    MS_AUTO(ms_array_free) ms_ranges gone = {0}, present = {0};
    MS_TRY(ms_snapshot_part_ranges(own->snapshot, other->snapshot->parts, &gone));
    if (!gone.count)
        return NULL;
    MS_TRY(ms_snapshot_part_ranges(other->snapshot, MS_PART_PROCESS, &present));
    MS_TRY(ms_ranges_subtract(&gone, &present));
    /* With no map, a stack that one side lacks may exist all the same. */
    if (!other->snapshot->mappings.count) {
        MS_AUTO(ms_array_free) ms_ranges stacks = {0};
        MS_TRY(ms_snapshot_part_ranges(own->snapshot, MS_PART_STACK, &stacks));
        MS_TRY(ms_ranges_subtract(&gone, &stacks));
    }
    MS_TRY(ms_ranges_intersect(&gone, lone));
    if (other->snapshot->omits_anonymous)
        MS_TRY(drop_unnamed(own->snapshot, &gone));
    MS_EACH (range, &gone)
        MS_TRY(add_mapping_groups(diff, space, own, other, *range));
    return ms_ranges_subtract(lone, &gone);
}

/* Sets the group's value, if its local is a scalar that can be read. */
static ms_error *format_value(ms_diff *diff, ms_group *group)
{
    uint8_t bytes[MS_SCALAR_LIMIT];
    const ms_object *local = &group->place.object;
    const ms_memory *memory = &diff->new->host;
    if (!ms_type_is_scalar(local->type) ||
        !ms_memory_read(memory, local->range.start, bytes, local->type->size))
        return NULL;
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_add(&text, "= ");
    ms_format_scalar(&text, &(ms_scalar){local->type, bytes, .platform = memory->platform});
    MS_TRY(ms_text_check(&text));
    group->value = ms_arena_string(&diff->arena, ms_text_string(&text));
    return group->value ? NULL : &ms_no_memory;
}

static ms_error *add_stack_groups(ms_diff *diff, ms_diff_space *space, const side *own,
                                  ms_range range)
{
    ms_change_kind kind = own->kind;
    for (uint64_t at = range.start; at < range.end;) {
        ms_group group = {.space = space,
                          .kind = kind,
                          .class = MS_CLASS_DEAD_STACK,
                          .detail = kind == MS_ADDED ? MS_DETAIL_CAME_INTO_USE
                                                     : MS_DETAIL_WENT_OUT_OF_USE};
        MS_TRY(ms_address_map_find(own->address_map, at, &group.place));
        group.range = ms_range_clip(group.place.holds, (ms_range){at, range.end});
        if (MS_FIND_NARROWING(&space->ignored, at, &group.range)) {
            group.class = MS_CLASS_IGNORED;
        } else if (kind == MS_ADDED && group.place.frame && group.place.object.type) {
            group.class = MS_CLASS_LOCAL;
            MS_TRY(format_value(diff, &group));
        }
        at = group.range.end;
        MS_TRY(ms_diff_add_one_sided(diff, group));
    }
    return NULL;
}

/*
 * With no memory map only the live part of a stack is saved, so one side may have frames where the
 * other has nothing. Those that have returned are dead stack. Those entered since have no old bytes
 * to compare, so their locals are listed as added.
 */
static ms_error *explain_bare_stacks(ms_diff *diff, ms_diff_space *space, const side *own,
                                     const side *other, ms_ranges *lone)
{
    if (own->snapshot->mappings.count || !(other->snapshot->parts & MS_PART_STACK))
        return NULL;
    MS_AUTO(ms_array_free) ms_ranges frames = {0};
    MS_EACH (thread, &own->snapshot->threads) {
        const ms_thread *twin = ms_snapshot_thread(other->snapshot, thread->id.number);
        ms_range live = ms_thread_live_stack(thread);
        ms_range theirs = twin ? ms_thread_live_stack(twin) : (ms_range){0};
        /* Above the other side's stack pointer, missing bytes are frames that it failed to find. */
        if (twin && twin->sp >= live.start && twin->sp <= live.end)
            live.end = theirs.start;
        if (live.start < live.end)
            MS_TRY(ms_ranges_add(&frames, live));
    }
    MS_TRY(ms_ranges_intersect(&frames, lone));
    MS_TRY(ms_ranges_subtract(&frames, &other->snapshot->skipped));
    MS_EACH (range, &frames)
        MS_TRY(add_stack_groups(diff, space, own, *range));
    return ms_ranges_subtract(lone, &frames);
}

/* Locals that lie off the stack are saved one by one, so those of a new frame have no old bytes. */
static ms_error *explain_outlying_locals(ms_diff *diff, const side *own, const side *other,
                                         ms_ranges *lone)
{
    MS_AUTO(ms_array_free) ms_ranges locals = {0}, stacks = {0};
    if ((other->snapshot->parts & (MS_PART_STACK | MS_PART_HEAP)) != MS_PART_STACK)
        return NULL;
    MS_TRY(ms_region_ranges(own->snapshot, MS_PART_STACK, &locals));
    MS_TRY(ms_snapshot_part_ranges(own->snapshot, MS_PART_STACK, &stacks));
    MS_TRY(ms_ranges_subtract(&locals, &stacks));
    MS_TRY(ms_ranges_subtract(&locals, &other->snapshot->skipped));
    MS_TRY(ms_ranges_intersect(&locals, lone));
    MS_EACH (range, &locals)
        MS_TRY(add_stack_groups(diff, diff->spaces.items, own, *range));
    return ms_ranges_subtract(lone, &locals);
}

ms_error *ms_diff_explain_host(ms_diff *diff, ms_change_kind kind, ms_ranges *lone)
{
    side own = side_of(diff, kind == MS_ADDED), other = side_of(diff, kind != MS_ADDED);
    MS_TRY(explain_bare_stacks(diff, diff->spaces.items, &own, &other, lone));
    MS_TRY(explain_outlying_locals(diff, &own, &other, lone));
    return explain_mappings(diff, diff->spaces.items, &own, &other, lone);
}

static ms_error *note_other_builds(ms_diff *diff, const ms_ranges *listed)
{
    MS_EACH (loaded, &diff->new->modules) {
        const ms_loaded_module *before = ms_snapshot_module_at(diff->old, loaded->range.start);
        if (before && ms_ranges_overlap(listed, loaded->range) &&
            strcmp(before->module->name, loaded->module->name) == 0)
            MS_TRY(ms_diff_warn(diff, MS_WARNING_DIFFERENT_BUILDS,
                                "%s was unloaded, and another file of that name took its place",
                                loaded->module->name));
    }
    return NULL;
}

ms_error *ms_diff_explain_replaced(ms_diff *diff, ms_change_kind kind, const ms_ranges *replaced,
                                   ms_ranges *held)
{
    side own = side_of(diff, kind == MS_ADDED);
    MS_AUTO(ms_array_free) ms_ranges listed = {0};
    MS_TRY(ms_ranges_add_common(&listed, replaced, held));
    MS_EACH (range, &listed)
        MS_TRY(add_mapping_groups(diff, diff->spaces.items, &own, NULL, *range));
    MS_TRY(note_other_builds(diff, &listed));
    return ms_ranges_subtract(held, &listed);
}

static bool is_same_buffer(const ms_object *a, const ms_object *b)
{
    return strcmp(ms_object_space(a), ms_object_space(b)) == 0 && a->identity == b->identity &&
           ms_range_overlaps(a->range, b->range);
}

ms_error *ms_diff_explain_buffers(ms_diff *diff, ms_diff_space *space, ms_change_kind kind,
                                  ms_ranges *held)
{
    const ms_snapshot *own = kind == MS_ADDED ? diff->new : diff->old;
    const ms_snapshot *other = kind == MS_ADDED ? diff->old : diff->new;
    MS_AUTO(ms_array_free) ms_ranges gone = {0};
    MS_EACH (object, &own->objects) {
        if (!ms_diff_space_has(space, object) || !ms_ranges_overlap(held, object->range))
            continue;
        bool is_kept = false, is_reused = false;
        MS_EACH (counterpart, &other->objects) {
            is_kept |= is_same_buffer(object, counterpart);
            is_reused |= ms_diff_space_has(space, counterpart) &&
                         ms_range_overlaps(object->range, counterpart->range);
        }
        if (is_kept || !(is_reused || other->parts & MS_PART_DEVICE))
            continue;
        MS_TRY(ms_ranges_add(&gone, object->range));
        MS_TRY(ms_diff_add_one_sided(
            diff, (ms_group){.range = object->range,
                             .space = space,
                             .kind = kind,
                             .class = MS_CLASS_DEVICE,
                             .place = {object->range, MS_AREA_DEVICE, *object},
                             .detail = kind == MS_ADDED ? MS_DETAIL_ALLOCATED : MS_DETAIL_FREED}));
    }
    return ms_ranges_subtract(held, &gone);
}

static bool was_loaded(const ms_snapshot *old, const ms_loaded_module *loaded)
{
    MS_EACH (before, &old->modules)
        if (before->is_jit && ms_range_compare(before, loaded) == 0)
            return true;
    return false;
}

static ms_error *add_variable(ms_diff *diff, ms_diff_space *host, ms_range range)
{
    const ms_selection *only = diff->options.only;
    const ms_extent *held = MS_FIND(&host->new->extents, range.start);
    bool is_wanted =
        !only || only->parts & MS_PART_GLOBALS || ms_ranges_overlap(&only->ranges, range);
    /* In memory that the JIT had already mapped, a value shows as an ordinary change. */
    if (!held || held->state == MS_EXTENT_UNREADABLE || !is_wanted ||
        ms_ranges_overlap(&host->ignored, range) || ms_delta_count(&host->delta, range))
        return NULL;
    ms_group group = {range, host, MS_ADDED, MS_CLASS_GLOBAL, .detail = MS_DETAIL_DEFINED};
    MS_TRY(ms_address_map_find(diff->new_map, range.start, &group.place));
    return MS_APPEND(&diff->groups, group);
}

ms_error *ms_diff_add_jit_variables(ms_diff *diff)
{
    ms_diff_space *host = diff->spaces.items;
    if (ms_diff_is_paired(diff) || !(diff->old->parts & MS_PART_GLOBALS))
        return NULL;
    MS_EACH (loaded, &diff->new->modules) {
        MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
        if (loaded->is_jit && !was_loaded(diff->old, loaded))
            MS_TRY(ms_module_symbols(loaded->module, &symbols));
        MS_EACH (symbol, &symbols) {
            const ms_section *section = MS_FIND(&loaded->module->sections, (*symbol)->range.start);
            if ((*symbol)->kind == MS_SYMBOL_DATA && section && section->writable)
                MS_TRY(add_variable(diff, host, ms_range_shift((*symbol)->range, loaded->bias)));
        }
    }
    return NULL;
}
