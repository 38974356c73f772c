/* What descriptions add to the walk: counts, downcasts, and a record of claims that do not hold. */
#include "core/heap/internal.h"

enum {
    FAULT_LIMIT = 4096,
};

ms_error *ms_graph_add_fault(ms_graph *graph, const ms_pointer_site *site, const ms_type *type,
                             ms_graph_fault fault)
{
    fault.pointer.node = site->node;
    fault.pointer.address = site->address;
    fault.place = ms_described_place(type, &graph->memory.space, site->address);
    return graph->faults.count < FAULT_LIMIT ? MS_APPEND(&graph->faults, fault) : NULL;
}

bool ms_graph_is_entry_value(const ms_graph *graph, const ms_pointer_site *site)
{
    const ms_record *holder = &graph->records.items[site->node];
    return holder->edge == MS_EDGE_ENTRY && holder->is_described && holder->count && !site->owner;
}

ms_error *ms_graph_note_freed_value(ms_graph *graph, const ms_pointer_site *site, uint64_t value)
{
    if (!ms_graph_is_entry_value(graph, site))
        return NULL;
    return ms_graph_add_fault(
        graph, site, site->layout->described,
        (ms_graph_fault){MS_FAULT_FREED, .pointer.value = value, .is_entry = true});
}

/* What was past the count on the old side was no element. */
static void clip_to_old_count(ms_graph *graph, const ms_pointer_site *site, const ms_type *type,
                              uint64_t size, ms_range *old)
{
    /* A flexible member lies past the end of its struct's node. */
    uint64_t address = !ms_range_size(*old)          ? 0
                       : type->kind == MS_TYPE_ARRAY ? old->start
                                                     : ms_graph_old_site(graph, site);
    ms_described_count count;
    if (!address ||
        ms_described_count_of(type, &graph->old_memory.space, address, &count) != MS_RULE_HOLDS)
        count.used = 0;
    old->end = old->start + ms_min(count.used, ms_range_size(*old) / size) * size;
}

ms_error *ms_graph_apply_count(ms_graph *graph, const ms_pointer_site *site, const ms_type *type,
                               uint64_t room, ms_record *record, ms_range *old,
                               ms_rule_outcome *out)
{
    ms_described_count count;
    *out = ms_described_count_of(type, &graph->memory.space, site->address, &count);
    if (*out == MS_RULE_SILENT)
        return NULL;
    uint64_t size = ms_record_layout(graph, record)->type->size;
    ms_graph_fault fault = {MS_FAULT_NONSENSE, .pointer.value = record->address};
    if (*out == MS_RULE_HOLDS && count.room > room / size) {
        *out = MS_RULE_FAILS;
        if (!__builtin_mul_overflow(count.room, size, &fault.size) &&
            ms_blocks_find(graph->blocks, record->address))
            fault.kind = MS_FAULT_TOO_LONG;
    }
    if (*out == MS_RULE_FAILS)
        return ms_graph_add_fault(graph, site, type, fault);
    record->count = count.room;
    record->ordinal = (uint32_t)ms_min(count.used, UINT32_MAX);
    record->is_described = true;
    clip_to_old_count(graph, site, type, size, old);
    return NULL;
}

ms_error *ms_graph_downcast(ms_graph *graph, uint64_t room, ms_record *record, ms_range *old)
{
    const ms_type *base = ms_record_layout(graph, record)->type;
    const ms_type *type = ms_described_downcast(base, &graph->memory.space, record->address);
    ms_layout *layout;
    if (type->size > room)
        type = base;
    if (ms_range_size(*old) &&
        ms_described_downcast(base, &graph->old_memory.space, old->start) != type && type != base)
        *old = (ms_range){0};
    MS_TRY(ms_layout_of(&graph->layouts, type, &layout));
    record->layout = layout->id;
    record->is_described |= type != base;
    return NULL;
}
