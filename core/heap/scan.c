/* Finds the pointers and containers in one object. It recurses only as deep as types nest. */
#include "core/heap/internal.h"

enum {
    POLL_INTERVAL = 4096, /* elements */
};

static ms_error *scan_many(ms_graph *graph, const ms_scanner *scanner, ms_pointer_site site,
                           uint64_t count)
{
    uint64_t size = site.layout->type->size;
    for (uint64_t i = 0; i < count; i++, site.address += size) {
        if (i % POLL_INTERVAL == POLL_INTERVAL - 1) {
            MS_TRY(ms_work_poll(graph->work));
            const ms_extent *extent = MS_FIND(&graph->snapshot->host.extents, site.address);
            if (!extent)
                break;
            /* A huge table in .bss is mostly untouched. */
            uint64_t zeros = (extent->range.end - site.address) / size;
            if (extent->state == MS_EXTENT_ZERO && zeros) {
                i += zeros - 1;
                site.address += (zeros - 1) * size;
                continue;
            }
        }
        MS_TRY(ms_graph_scan_object(graph, scanner, &site));
    }
    return NULL;
}

static bool is_new_alternative(ms_graph *graph, const ms_pointer_site *site, uint64_t tag)
{
    const ms_value_type *value = site->layout->value;
    uint64_t address = ms_graph_old_site(graph, site);
    ms_contents old;
    return !address ||
           (value->kind == MS_VALUE_VARIANT &&
            !(ms_value_contents(value, &graph->old_memory.space, address, &old) && old.tag == tag));
}

static ms_error *scan_container(ms_graph *graph, const ms_scanner *scanner,
                                const ms_pointer_site *site)
{
    const ms_value_type *value = site->layout->value;
    ms_contents contents;
    if (!ms_value_is_container(value) &&
        ms_value_contents(value, &graph->memory.space, site->address, &contents) &&
        contents.part.type) {
        /* A description's alternative is the same member, with the same neighbours. */
        ms_pointer_site inner = value->is_described && contents.part.address == site->address
                                    ? *site
                                    : (ms_pointer_site){site->node, contents.part.address};
        inner.is_last = ms_site_is_last(site);
        inner.is_single = value->kind == MS_VALUE_POINTER && !value->owns_array;
        MS_TRY(value->element ? ms_layout_target(&graph->layouts, site->layout, &inner.layout)
                              : ms_layout_of(&graph->layouts, contents.part.type, &inner.layout));
        if (inner.layout && inner.layout->leads_on) {
            inner.is_new = is_new_alternative(graph, site, contents.tag);
            MS_TRY(ms_graph_scan_object(graph, scanner, &inner));
        }
    }
    return scanner->container && value->kind != MS_VALUE_VARIANT
               ? scanner->container(graph, scanner->context, site)
               : NULL;
}

static uint64_t count_in_use(ms_graph *graph, const ms_pointer_site *first)
{
    const ms_slot *slot = first->slot;
    ms_described_count count;
    ms_rule_outcome outcome =
        slot->counted
            ? ms_described_count_of(slot->counted, &graph->memory.space, first->address, &count)
            : MS_RULE_SILENT;
    if (outcome != MS_RULE_SILENT)
        return outcome == MS_RULE_HOLDS ? ms_min(count.used, slot->count) : 0;
    return slot->count > 1 && slot->lengths ? ms_graph_slots_in_use(graph, first) : slot->count;
}

ms_error *ms_graph_scan_object(ms_graph *graph, const ms_scanner *scanner,
                               const ms_pointer_site *site)
{
    const ms_layout *layout = site->layout;
    if (layout->has_pools && scanner->pools)
        MS_TRY(scanner->pools(graph, scanner->context, site));
    if (layout->value && !(layout->is_text && scanner->takes_text_as_pointer))
        return scan_container(graph, scanner, site);
    if (layout->described->kind == MS_TYPE_POINTER) {
        uint64_t value;
        bool is_set = ms_graph_read_pointer(&graph->memory, layout, site->address, &value) && value;
        return is_set ? scanner->pointer(graph, scanner->context, site, value) : NULL;
    }
    for (const ms_slot *slot = layout->slots; slot < layout->slots + layout->slot_count; slot++) {
        ms_pointer_site inner = {site->node,    site->address + slot->offset,
                                 slot->layout,  layout,
                                 site->address, slot,
                                 site->is_new,  .is_last = ms_site_is_last(site) || slot->is_last};
        MS_TRY(scan_many(graph, scanner, inner, count_in_use(graph, &inner)));
    }
    return NULL;
}

ms_error *ms_graph_scan(ms_graph *graph, ms_node_id id, const ms_scanner *scanner)
{
    const ms_record *record = &graph->records.items[id];
    ms_pointer_site site = {id, ms_record_base(record), ms_record_layout(graph, record)};
    uint64_t count = ms_record_followed(record);
    if (!count || !site.layout->leads_on || record->edge == MS_EDGE_VIA ||
        record->edge == MS_EDGE_DANGLING || record->edge == MS_EDGE_STORAGE)
        return NULL;
    const ms_local *local =
        record->edge == MS_EDGE_ROOT ? graph->roots.items[record->ordinal].local : NULL;
    /* Rules are evaluated on memory, which a pointer in a register does not have. */
    if (local && local->place == MS_LOCAL_VALUE)
        return site.layout->value ? NULL
                                  : scanner->pointer(graph, scanner->context, &site, local->where);
    return scan_many(graph, scanner, site, count);
}
