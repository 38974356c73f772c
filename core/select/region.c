#include "core/select/region.h"

#include "core/alloc/allocator.h"
#include "core/snapshot/missing_files.h"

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
    MS_TRY(ms_find_missing_files(snapshot, &unknown));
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
    MS_TRY(ms_allocators_find_variables(snapshot, out));
    return ms_allocators_find_pools(snapshot, out);
}
