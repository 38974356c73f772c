#include "core/select/region.h"

#include "core/alloc/allocator.h"

/* ASan's fake stack and a coroutine's frame are on the heap. */
static ms_error *add_locals(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_AUTO(ms_array_free) ms_ranges found = {0};
    MS_EACH (thread, &snapshot->threads) {
        ms_range live = ms_thread_live_stack(thread);
        MS_EACH (frame, &thread->frames) {
            for (size_t i = 0; i < frame->local_count; i++) {
                const ms_local *local = &frame->locals[i];
                if (local->place != MS_LOCAL_IN_MEMORY || local->is_static || !local->type ||
                    ms_range_has(live, local->where))
                    continue;
                /* Before its prologue has run, a function's locals may seem to be anywhere. */
                const ms_mapping *mapping = MS_FIND(&snapshot->mappings, local->where);
                if (mapping && mapping->flags & MS_WRITABLE && ms_mapping_is_anonymous(mapping) &&
                    local->type->size <= mapping->range.end - local->where &&
                    !ms_snapshot_module_at(snapshot, local->where))
                    MS_TRY(MS_APPEND(&found,
                                     (ms_range){local->where, local->where + local->type->size}));
            }
        }
    }
    return ms_ranges_add_unsorted(out, &found);
}

/* Where malloc's memory is when it is asked to use huge pages. */
static ms_error *add_huge_pages(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_EACH (mapping, &snapshot->mappings)
        if (mapping->flags & MS_WRITABLE && !(mapping->flags & MS_SHARED) &&
            ms_starts_with(mapping->name, "/anon_hugepage"))
            MS_TRY(ms_ranges_add(out, mapping->range));
    return NULL;
}

static ms_error *add_unknown_modules(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_AUTO(ms_gaps_free) ms_gaps unknown = {0};
    MS_TRY(ms_find_unknown_modules(snapshot, &unknown));
    MS_EACH (gap, &unknown.all)
        MS_TRY(ms_ranges_unite(out, &gap->ranges));
    return NULL;
}

ms_error *ms_region_ranges(const ms_snapshot *snapshot, unsigned parts, ms_ranges *out)
{
    MS_TRY(ms_snapshot_part_ranges(snapshot, parts, out));
    if ((parts & MS_PART_PROCESS) == MS_PART_PROCESS)
        return NULL;
    if (parts & MS_PART_STACK)
        MS_TRY(add_locals(snapshot, out));
    if (parts & MS_PART_GLOBALS)
        MS_TRY(add_unknown_modules(snapshot, out));
    if (!(parts & MS_PART_HEAP))
        return NULL;
    MS_TRY(add_huge_pages(snapshot, out));
    return ms_allocators_find_pools(snapshot, out);
}

/* The mappings of one file, from `first` up to `end`. */
static ms_error *add_if_unknown(const ms_snapshot *snapshot, const ms_mapping *first,
                                const ms_mapping *end, ms_gaps *out)
{
    MS_AUTO(ms_array_free) ms_ranges data = {0};
    /* gcore leaves code out, and with it the permissions. */
    bool has_code = snapshot->omits_anonymous && !(first->flags & MS_WRITABLE);
    for (const ms_mapping *mapping = first; mapping < end; mapping++) {
        has_code |= (mapping->flags & MS_EXECUTABLE) != 0;
        if (mapping->flags & MS_WRITABLE && !(mapping->flags & MS_SHARED))
            MS_TRY(ms_ranges_add(&data, mapping->range));
    }
    if (!has_code || !data.count || ms_mapping_is_device(first) ||
        ms_snapshot_module_at(snapshot, data.items[data.count - 1].start))
        return NULL;
    /* Its .bss goes on in the next mapping, which the kernel may have joined with a neighbour. */
    const ms_mapping *next = MS_FIND(&snapshot->mappings, data.items[data.count - 1].end);
    if (next && next->flags & MS_WRITABLE && ms_mapping_is_anonymous(next))
        MS_TRY(ms_ranges_add(&data, next->range));
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_format(&text, "the data of %s was left out, as the file that was loaded is not here",
                   ms_base_name(first->name));
    MS_TRY(ms_text_check(&text));
    return ms_gaps_add(out, &(ms_gap){MS_GAP_NO_MODULE_FILE, .ranges = data, .text = text.data});
}

ms_error *ms_find_unknown_modules(const ms_snapshot *snapshot, ms_gaps *out)
{
    const ms_mappings *mappings = &snapshot->mappings;
    /* With no map, only the debugger's list told of them. */
    MS_EACH (gap, &snapshot->gaps.all)
        if (gap->cause == MS_GAP_NO_MODULE_FILE && !mappings->count)
            MS_TRY(ms_gaps_add(out, gap));
    for (size_t i = 0, end; i < mappings->count; i = end) {
        const char *name = mappings->items[i].name;
        for (end = i + 1; end < mappings->count && strcmp(mappings->items[end].name, name) == 0;)
            end++;
        if (*name == '/')
            MS_TRY(add_if_unknown(snapshot, mappings->items + i, mappings->items + end, out));
    }
    return NULL;
}
