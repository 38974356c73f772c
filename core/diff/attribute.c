/* Gives each changed byte an owner and a class, and gathers the bytes into groups. */
#include "core/diff/counterparts.h"
#include "core/diff/heap/heap.h"
#include "core/snapshot/stacks.h"

enum {
    BRIEF_RUNS = 2,
};

static bool points_into_plt(const ms_loaded_module *loaded, uint64_t pointer)
{
    const ms_section *section = MS_FIND(&loaded->module->sections, pointer - loaded->bias);
    return section && ms_starts_with(section->name, ".plt");
}

/* The loader never binds one of the executable's slots to the executable itself. */
static bool may_be_bound_to(const ms_diff *diff, const ms_loaded_module *owner, uint64_t target)
{
    return ms_snapshot_is_code(diff->new, target) &&
           !(owner == ms_snapshot_executable(diff->new) && ms_range_has(owner->range, target));
}

/* Hides a GOT slot that went from its stub to real code, which is lazy binding. Any other change
 * there is listed. */
static void clip_to_lazy_binding(ms_diff *diff, uint64_t address, ms_group *group)
{
    uint64_t size = diff->new->host.platform.pointer_size, slot = ms_align_down(address, size);
    uint64_t before, after;
    group->range = ms_range_clip(group->range, (ms_range){slot, slot + size});
    if (ms_memory_read_pointer(&diff->old->host, slot, &before) &&
        ms_memory_read_pointer(&diff->new->host, slot, &after) &&
        points_into_plt(group->place.module, before) &&
        may_be_bound_to(diff, group->place.module, after))
        group->class = MS_CLASS_LOADER;
}

/* Hides the stack of a finished thread, which glibc keeps mapped for the next one. */
static void clip_to_finished_thread(ms_diff *diff, uint64_t address, ms_group *group)
{
    ms_place old;
    ms_address_map_find_area(diff->old_map, address, &old);
    group->range = ms_range_clip(group->range, old.holds);
    if (ms_range_has(ms_stack_find_retired(diff->new, address, old.thread), address))
        group->class = MS_CLASS_DEAD_STACK;
}

/* Hides the tables of an allocator's runtime, and what is not in use of the stacks that it keeps.
 */
static ms_error *clip_to_scratch(ms_diff *diff, uint64_t address, ms_group *group)
{
    ms_scratch *scratch = &diff->heap->scratch;
    if (!diff->heap->has_scratch)
        MS_TRY(ms_allocators_find_scratch(diff->new, scratch));
    diff->heap->has_scratch = true;
    if (MS_FIND_NARROWING(&scratch->tables, address, &group->range)) {
        group->class = MS_CLASS_ALLOCATOR;
    } else if (MS_FIND_NARROWING(&scratch->stacks, address, &group->range)) {
        bool is_live = MS_FIND_NARROWING(&scratch->locals, address, &group->range);
        group->place.area = is_live ? MS_AREA_STACK : MS_AREA_DEAD_STACK;
        group->class = ms_class_of_area(group->place.area);
    }
    return NULL;
}

/* Moves a group to a hidden class if its change is not the program's doing. Each rule needs
 * evidence, because hiding a real change is worse than listing noise. */
static void clip_to_noise(ms_diff *diff, uint64_t address, ms_group *group)
{
    const ms_place *place = &group->place;
    if (place->area == MS_AREA_HEAP && !ms_diff_is_paired(diff)) {
        clip_to_finished_thread(diff, address, group);
    } else if (place->area == MS_AREA_MODULE && place->module->module->is_loader) {
        group->class = MS_CLASS_LOADER;
    } else if (place->section && ms_starts_with(place->section->name, ".got") &&
               !ms_diff_is_paired(diff)) {
        clip_to_lazy_binding(diff, address, group);
    }
}

/* Rust's library draws the keys of each new hash table from these random numbers. */
static bool is_hash_seed(const ms_place *place)
{
    const char *name = place->area == MS_AREA_TLS && place->symbol ? place->symbol->name : "";
    return ms_starts_with(name + (*name == '<'), "std::") && strstr(name, "::hash") &&
           strstr(name, "::new::KEYS");
}

static bool is_new_frame(const ms_diff *diff, const ms_place *place)
{
    ms_place old;
    if (!place->frame || !ms_range_size(place->frame->range))
        return false;
    ms_address_map_find_area(diff->old_map, place->frame->range.end - 1, &old);
    return !ms_is_same_frame(&old, place);
}

/*
 * A block may lie in several mappings: NumPy asks for huge pages from its second page on. Widens
 * the place to those, so that an array in it is one group. `within` is the most that the group may
 * have.
 */
static ms_error *span_mappings(ms_diff *diff, uint64_t address, ms_range within, ms_group *group)
{
    MS_TRY(ms_heap_load(diff));
    const ms_block *block = ms_blocks_find(&diff->heap->new.blocks, address);
    ms_range *holds = &group->place.holds, own = ms_range_clip(within, *holds);
    if (!block || block->state != MS_BLOCK_USED || ms_range_compare(&own, &group->range) != 0)
        return NULL;
    for (ms_place next; block->range.start < holds->start || block->range.end > holds->end;) {
        bool is_below = block->range.start < holds->start;
        ms_address_map_find_area(diff->new_map, is_below ? holds->start - 1 : holds->end, &next);
        if (next.area != MS_AREA_HEAP)
            break;
        *holds = is_below ? (ms_range){next.holds.start, holds->end}
                          : (ms_range){holds->start, next.holds.end};
    }
    group->range = ms_range_clip(within, *holds);
    return NULL;
}

static ms_error *find_host_place(ms_diff *diff, uint64_t address, bool needs_name, ms_group *group)
{
    ms_place *place = &group->place;
    ms_range within = group->range;
    if (needs_name && ms_range_has(diff->heap->last_place.holds, address)) {
        *place = diff->heap->last_place;
        group->class = MS_CLASS_HEAP;
        group->range = ms_range_clip(group->range, place->holds);
        return ms_diff_place_heap(diff, address, group);
    }
    ms_address_map_find_area(diff->new_map, address, place);
    group->class = ms_class_of_area(place->area);
    clip_to_noise(diff, address, group);
    group->range = ms_range_clip(group->range, place->holds);
    /* Names a hidden group only if it is listed: that parses debug info, and the loader's is large.
     */
    if (needs_name && ms_diff_lists(diff, group->class))
        MS_TRY(ms_address_map_find(diff->new_map, address, place));
    group->range = ms_range_clip(group->range, place->holds);
    if (is_hash_seed(place))
        group->class = MS_CLASS_PER_PROCESS;
    if (group->class == MS_CLASS_HEAP && !ms_diff_is_paired(diff))
        MS_TRY(clip_to_scratch(diff, address, group));
    if (group->class == MS_CLASS_HEAP && needs_name && !diff->heap->scratch.tables.count)
        MS_TRY(span_mappings(diff, address, within, group));
    if (group->class == MS_CLASS_HEAP) {
        diff->heap->last_place = *place;
        diff->heap->last_place.holds = group->range;
    }
    if (needs_name)
        MS_TRY(ms_diff_place_heap(diff, address, group));
    group->is_new_frame = !ms_diff_is_paired(diff) && is_new_frame(diff, place);
    ms_diff_check_variable(diff, group);
    if (needs_name)
        ms_diff_fold_interpreter_frame(diff, group);
    if (place->symbol && place->module)
        place->object.type =
            ms_described_variable(place->module->module, place->symbol->name, place->object.type);
    return NULL;
}

/* ms_diff_locate, without formatting names on the heap. */
static ms_error *classify(ms_diff *diff, ms_diff_space *space, uint64_t address, ms_group *out)
{
    *out = (ms_group){.range = MS_ALL_ADDRESSES, .space = space, .class = MS_CLASS_DEVICE};
    out->place = (ms_place){MS_ALL_ADDRESSES, MS_AREA_DEVICE};
    MS_FIND_NARROWING(&space->compared, address, &out->range);
    const ms_object *selected = NULL;
    for (size_t i = 0; i < MS_COUNT(space->selected) && !selected; i++) {
        selected = MS_FIND_NARROWING(&space->selected[i], address, &out->range);
        if (selected && selected->type &&
            !ms_type_narrow_to_run(selected->type, selected->range.start, address, &out->range))
            selected = NULL;
    }
    bool is_ignored = MS_FIND_NARROWING(&space->ignored, address, &out->range);
    bool needs_name = !selected && (!is_ignored || ms_diff_lists(diff, MS_CLASS_IGNORED));
    if (space == diff->spaces.items)
        MS_TRY(find_host_place(diff, address, needs_name, out));
    out->range = ms_range_clip(out->range, out->place.holds);
    if (needs_name && space == diff->spaces.items)
        MS_TRY(ms_diff_name_argument(diff, address, out));
    if (selected) {
        out->place.object = *selected;
        out->is_selected = true;
        ms_diff_check_selected(selected, address, out);
        if (selected->type)
            ms_group_span_runs(out, selected->type, selected->range.start, address);
    }
    out->is_fresh |= out->heap.is_fresh || out->is_new_frame;
    ms_pairing_classify(space->pairing, address, out);
    if (is_ignored)
        out->class = MS_CLASS_IGNORED;
    return NULL;
}

static ms_error *name_on_heap(ms_diff *diff, ms_group *group)
{
    if (group->heap.kind == MS_HEAP_NONE)
        return NULL;
    ms_range rest = group->range;
    for (unsigned runs = 0; runs < BRIEF_RUNS; runs++)
        rest.start = ms_delta_next_run(&group->space->delta, rest).end;
    group->hints.is_brief = ms_delta_next(&group->space->delta, rest) == rest.end;
    MS_TRY(ms_heap_name(diff, group));
    MS_TRY(ms_diff_check_renamed(diff, group));
    bool is_object = group->heap.kind == MS_HEAP_OBJECT || group->heap.kind == MS_HEAP_FREE_OBJECT;
    group->hints.is_brief |= is_object && !ms_group_is_aggregate(group);
    /* The members of a runtime's object are few, and read best with its name before them. */
    const ms_type *type = group->place.object.type;
    group->hints.is_brief |= is_object && ms_type_is_of_runtime(type) && ms_type_is_record(type);
    return NULL;
}

ms_error *ms_diff_locate(ms_diff *diff, ms_diff_space *space, uint64_t address, ms_group *out)
{
    MS_TRY(classify(diff, space, address, out));
    return ms_heap_name(diff, out);
}

/* The next group with a change in `rest`, which moves past it. `changed` is 0 if there is none. */
static ms_error *next_group(ms_diff *diff, ms_diff_space *space, ms_range *rest, ms_group *out)
{
    MS_TRY(ms_work_poll(diff->work));
    uint64_t address = ms_delta_next(&space->delta, *rest);
    if (address == rest->end) {
        *out = (ms_group){0};
        return NULL;
    }
    MS_TRY(classify(diff, space, address, out));
    out->range = ms_range_clip(out->range, *rest);
    out->changed = ms_delta_count(&space->delta, out->range);
    rest->start = out->range.end;
    return NULL;
}

/* Whether both are parts of one WHAT, which can span several places, such as two mappings. */
static bool continues(const ms_group *last, const ms_group *next)
{
    return last->kind == MS_MODIFIED && last->space == next->space && last->class == next->class &&
           last->is_selected && next->is_selected && last->is_fresh == next->is_fresh &&
           last->is_paired_by_place == next->is_paired_by_place &&
           ms_range_compare(&last->place.object, &next->place.object) == 0 &&
           last->range.end == next->range.start;
}

/* Past its limit, each sort of heap group is only counted, so a million cost no more than one. */
static ms_error *add_heap_group(ms_diff *diff, ms_group *group, ms_heap_quota *quota)
{
    if (ms_heap_take_record(quota, group)) {
        MS_TRY(name_on_heap(diff, group));
        MS_TRY(ms_heap_keep_names(diff, group));
        return MS_APPEND(&diff->groups, *group);
    }
    const ms_group *last = &diff->groups.items[diff->groups.count - 1];
    if (!last->parts || last->place.mapping != group->place.mapping)
        MS_TRY(MS_APPEND(&diff->groups, (ms_group){.range = group->range,
                                                   .space = group->space,
                                                   .class = ms_class_of_area(group->place.area),
                                                   .place = group->place,
                                                   .heap.kind = MS_HEAP_BULK}));
    ms_group *bulk = &diff->groups.items[diff->groups.count - 1];
    bulk->range.end = group->range.end;
    bulk->changed += group->changed;
    bulk->hints.has_leftovers |= group->hints.has_leftovers;
    bulk->parts++;
    return NULL;
}

ms_error *ms_diff_attribute(ms_diff *diff, ms_diff_space *space)
{
    ms_heap_quota quota = {0};
    for (ms_range rest = MS_ALL_ADDRESSES;;) {
        ms_group group;
        MS_TRY(next_group(diff, space, &rest, &group));
        if (!group.changed)
            return NULL;
        ms_group *last = diff->groups.count ? &diff->groups.items[diff->groups.count - 1] : NULL;
        if (!ms_diff_lists(diff, group.class)) {
            diff->totals.hidden[group.class] += group.changed;
        } else if (group.heap.kind != MS_HEAP_NONE) {
            MS_TRY(add_heap_group(diff, &group, &quota));
        } else if (last && continues(last, &group)) {
            last->range.end = group.range.end;
            last->changed += group.changed;
        } else {
            MS_TRY(MS_APPEND(&diff->groups, group));
        }
    }
}

ms_error *ms_group_each(ms_diff *diff, const ms_group *group, ms_group_taker *take, void *context)
{
    if (!group->parts)
        return take(context, group);
    if (group->heap.kind == MS_HEAP_BULK_BLOCKS)
        return ms_diff_each_block(diff, group, take, context);
    for (ms_range rest = group->range;;) {
        ms_group part;
        MS_TRY(next_group(diff, group->space, &rest, &part));
        if (!part.changed)
            return NULL;
        if (!ms_diff_lists(diff, part.class))
            continue;
        MS_TRY(name_on_heap(diff, &part));
        MS_TRY(take(context, &part));
    }
}
