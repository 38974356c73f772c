/* Changes in a process that has a runtime (core/value/runtime.h), and its WHATs. */
#include "core/select/runtime.h"

#include "core/diff/heap/heap.h"
#include "core/value/reachable.h"

ms_runtime *ms_diff_runtime(const ms_diff *diff)
{
    return ms_runtime_of(&diff->heap->new.memory.space);
}

bool ms_heap_clip_to_runtime_noise(ms_diff *diff, uint64_t address, bool has_name, ms_group *group)
{
    ms_runtime *runtime = diff->options.raw ? NULL : ms_diff_runtime(diff);
    bool is_in_module = group->place.area == MS_AREA_MODULE;
    if (!runtime || (!is_in_module && !ms_range_size(group->heap.block)))
        return false;
    ms_memory_space old = ms_memory_as_space(group->space->old);
    ms_runtime_change change = {&old.space,
                                &diff->heap->new.memory.space,
                                address,
                                group->heap.block,
                                has_name,
                                ms_diff_is_paired(diff),
                                group->place.symbol ? group->place.symbol->name : NULL};
    if (!runtime->ops->is_noise(runtime, &change, &group->range))
        return false;
    group->noise = MS_NOISE_FOLDED;
    group->noise_name = runtime->noise_name;
    return true;
}

void ms_diff_fold_interpreter_frame(ms_diff *diff, ms_group *group)
{
    const ms_frame *frame = group->place.area == MS_AREA_STACK ? group->place.frame : NULL;
    const ms_runtime *runtime = frame && !diff->options.raw ? ms_diff_runtime(diff) : NULL;
    if (!runtime || !runtime->is_whole_module || !ms_range_has(runtime->module->range, frame->pc) ||
        (group->place.object.name &&
         !(frame->function && strcmp(frame->function, runtime->loop) == 0)))
        return;
    group->noise = MS_NOISE_FOLDED;
    group->noise_name = runtime->noise_name;
}

bool ms_heap_is_runtime_counter(const ms_node *node, uint64_t address)
{
    ms_part member;
    return node->kind == MS_NODE_OBJECT && !node->in_container &&
           ms_type_is_of_runtime(node->type) &&
           ms_part_child_at(&(ms_part){node->type, node->range.start}, address, &member) &&
           member.type->kind == MS_TYPE_INT;
}

static const ms_type *type_in_block(ms_space *space, ms_range block)
{
    ms_runtime *runtime = ms_runtime_of(space);
    ms_runtime_object object;
    uint64_t pointer;
    return runtime && runtime->ops->is_object(runtime, space, block, &pointer) &&
                   runtime->ops->object(runtime, space, pointer, &object)
               ? object.part.type
               : NULL;
}

/* As far as bytes can tell. */
static bool was_same_object(ms_diff *diff, ms_range block)
{
    return type_in_block(&diff->heap->old.memory.space, block) ==
           type_in_block(&diff->heap->new.memory.space, block);
}

/*
 * A runtime reuses its dead objects without telling the allocator. Bytes that were another object,
 * or none, are new, and the row of the reference that leads to them gives their value.
 */
static bool is_new_object(ms_diff *diff, const ms_node *node, ms_range block)
{
    ms_space *new = &diff->heap->new.memory.space;
    ms_runtime_object object;
    ms_range source = {node->source, node->source + new->platform.pointer_size};
    if (!ms_runtime_follow(new, node->source, &object) ||
        (node->old_source == node->source && ms_diff_is_unchanged(diff, source)))
        return false;
    return object.nature == MS_OBJECT_SCALAR || object.nature == MS_OBJECT_IMMUTABLE ||
           !was_same_object(diff, block);
}

void ms_heap_place_runtime_node(ms_diff *diff, const ms_node *node, ms_group *group)
{
    group->hints.is_described_data = true;
    if (node->in_container && !node->old_source && diff->processes == MS_ONE_PROCESS) {
        const ms_block *owner = ms_blocks_find(&diff->heap->new.blocks, node->source);
        group->heap.is_fresh |= owner && !was_same_object(diff, owner->range);
        group->hints.is_in_container_row |= group->heap.is_fresh;
    }
    if (node->kind != MS_NODE_OBJECT || !ms_type_is_of_runtime(node->type) || node->in_container)
        return;
    /* What it does not name is the runtime's, and no padding. */
    group->heap.is_uncertain = true;
    if (diff->processes != MS_ONE_PROCESS)
        return;
    group->heap.is_fresh = group->is_fresh && is_new_object(diff, node, group->heap.block);
    group->hints.is_in_container_row |= group->heap.is_fresh;
}

/* What a local led to may well outlive its function. */
static ms_error *find_survivor(ms_diff *diff, const ms_object *object, ms_part *out)
{
    ms_space *old = &diff->heap->old.memory.space, *new = &diff->heap->new.memory.space;
    ms_runtime *runtime = ms_diff_runtime(diff);
    ms_runtime_object was, is;
    ms_object before;
    uint64_t pointer;
    MS_TRY(ms_object_find_again(diff->old, object, &diff->arena, &before));
    bool survives = runtime && diff->processes == MS_ONE_PROCESS &&
                    ms_type_is_runtime_reference(before.type) &&
                    ms_runtime_follow(old, before.range.start, &was) &&
                    ms_space_read_pointer(old, before.range.start, &pointer) &&
                    runtime->ops->object(runtime, new, pointer, &is) &&
                    is.part.type == was.part.type && is.nature != MS_OBJECT_SCALAR;
    *out = survives ? is.part : (ms_part){0};
    return NULL;
}

static ms_error *note_unfollowed(ms_diff *diff, const char *name, const ms_reachable *reachable)
{
    uint64_t count = reachable->unsound;
    const char *text = ms_arena_format(
        &diff->arena,
        "%s object%s in %s %s damaged or laid out by C code%s%s%s, and not followed; save and diff "
        "with no WHAT to see the rest",
        ms_count(count).text, ms_plural(count), name, count == 1 ? "is" : "are",
        !reachable->example ? ""
        : count == 1        ? " ("
                            : " (e.g. ",
        reachable->example ? reachable->example : "", reachable->example ? ")" : "");
    return text ? ms_gaps_add(&diff->gaps, &(ms_gap){MS_GAP_NOT_FOLLOWED, .text = text,
                                                     .holder = name, .pointers = count})
                : &ms_no_memory;
}

static ms_error *add_object(ms_diff *diff, const ms_object *object, bool is_compared,
                            ms_reachable *out)
{
    ms_object now;
    MS_TRY(ms_object_find_again(diff->new, object, &diff->arena, &now));
    ms_part start = ms_object_part(&now);
    if (!start.type)
        MS_TRY(find_survivor(diff, object, &start));
    out->unsound = 0;
    out->example = NULL;
    if (start.type)
        MS_TRY(ms_reachable_add(out, &diff->heap->new.memory.space, &start, diff->work));
    if (is_compared && out->unsound)
        MS_TRY(note_unfollowed(diff, object->name, out));
    if (!is_compared || (now.type && !out->is_cut))
        return NULL;
    if (out->is_cut)
        return ms_gaps_add_text(&diff->gaps, MS_GAP_CONTAINER_LIMIT, 0,
                                "'%s' holds too many objects, so only part of them is compared",
                                object->name);
    if (!start.type)
        return ms_gaps_add_text(&diff->gaps, MS_GAP_OTHER_OBJECT, 0,
                                "'%s' does not exist in %s, and nor does what it held",
                                object->name, diff->new_name);
    return ms_diff_warn(diff, MS_WARNING_OUT_OF_SCOPE,
                        "'%s' does not exist in %s; this is the object that it held", object->name,
                        diff->new_name);
}

ms_error *ms_diff_find_runtime_ranges(ms_diff *diff, const ms_objects *objects, bool is_compared,
                                      ms_ranges *ranges)
{
    MS_AUTO(ms_reachable_free) ms_reachable reachable = {0};
    if (!ms_objects_have_runtime(objects))
        return NULL;
    MS_EACH (object, objects)
        if (ms_object_is_of_runtime(object))
            MS_TRY(add_object(diff, object, is_compared, &reachable));
    MS_TRY(ms_ranges_remove_runtime_objects(ranges, objects));
    return ms_ranges_unite(ranges, &reachable.all);
}

ms_error *ms_diff_note_runtime(ms_diff *diff)
{
    const char *note =
        diff->heap->has_blocks ? ms_runtime_note(&diff->heap->new.memory.space) : NULL;
    return note ? ms_diff_warn(diff, MS_WARNING_NOTE, "%s", note) : NULL;
}
