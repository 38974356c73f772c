/*
 * A traced call's parameters are gone when it returns, but what they pointed at may be all that it
 * changed. If the call freed nothing, a block that was in use as it began is still the same one.
 */
#include "core/diff/heap/heap.h"

/* The call's own frame, and not that of a function which is inlined at its start. */
static const ms_frame *find_entry_frame(const ms_snapshot *old)
{
    const ms_thread *thread = ms_snapshot_thread(old, old->thread);
    const ms_frame *found = NULL;
    if (thread)
        MS_EACH (frame, &thread->frames)
            if (ms_range_compare(frame, thread->frames.items) == 0)
                found = frame;
    return found;
}

/* 0 unless it is a pointer parameter that has its value. */
static uint64_t value_at_entry(const ms_diff *diff, const ms_local *local)
{
    uint64_t value = 0;
    if (!local->is_parameter || !local->type || local->type->kind != MS_TYPE_POINTER)
        return 0;
    if (local->place == MS_LOCAL_IN_MEMORY)
        ms_memory_read_pointer(&diff->old->host, local->where, &value);
    return local->place == MS_LOCAL_VALUE ? local->where : value;
}

static bool fills_used_block(const ms_blocks *blocks, ms_range range)
{
    const ms_block *block = ms_blocks_find(blocks, range.start);
    return block && block->state == MS_BLOCK_USED && block->range.start == range.start &&
           ms_block_fits(blocks, block, ms_range_size(range));
}

static bool needs_name(ms_diff *diff, ms_range range)
{
    const ms_diff_heap *heap = diff->heap;
    if (!fills_used_block(&heap->old.blocks, range) ||
        !fills_used_block(&heap->new.blocks, range) ||
        ms_delta_next(&diff->spaces.items->delta, range) == range.end)
        return false;
    MS_EACH (other, &heap->parameters)
        if (other->range.start == range.start)
            return false;
    ms_heap_owner owner = ms_graph_find(heap->new.graph, range.start);
    return !owner.node && owner.holds.end >= range.end;
}

ms_error *ms_heap_find_parameters(ms_diff *diff)
{
    const ms_frame *frame = diff->options.freed_nothing ? find_entry_frame(diff->old) : NULL;
    for (size_t i = 0; frame && i < frame->local_count; i++) {
        const ms_local *local = &frame->locals[i];
        uint64_t value = value_at_entry(diff, local);
        const ms_type *type = value ? ms_type_pointee(local->type) : NULL;
        if (!type || type->kind != MS_TYPE_STRUCT || !type->size ||
            !needs_name(diff, (ms_range){value, value + type->size}))
            continue;
        ms_object object = {{value, value + type->size},
                            .name = ms_arena_format(&diff->arena, "%s@entry", local->name),
                            .type = type,
                            .form =
                                local->type->is_reference ? MS_NAME_OF_OBJECT : MS_NAME_OF_POINTER};
        MS_TRY(object.name ? MS_APPEND(&diff->heap->parameters, object) : &ms_no_memory);
    }
    return NULL;
}
