/* Changes that are not the program's own. Each rule needs evidence: hiding a real one is worse. */
#include "core/diff/internal.h"

static bool points_into_plt(const ms_loaded_module *loaded, uint64_t pointer)
{
    const ms_section *section = MS_FIND(&loaded->module->sections, pointer - loaded->bias);
    return section && ms_starts_with(section->name, ".plt");
}

/* Hides a GOT slot that went from its stub to real code, which is lazy binding. Any other change
 * there is listed. */
static void find_lazy_binding(ms_diff *diff, uint64_t address, ms_group *group)
{
    uint64_t size = diff->new->host.platform.pointer_size, slot = ms_align_down(address, size);
    uint64_t before, after;
    group->range = ms_range_clip(group->range, (ms_range){slot, slot + size});
    if (ms_memory_read_pointer(&diff->old->host, slot, &before) &&
        ms_memory_read_pointer(&diff->new->host, slot, &after) &&
        points_into_plt(group->place.module, before) && ms_snapshot_is_code(diff->new, after))
        group->class = MS_CLASS_LOADER;
}

/* Hides the stack of a finished thread, which glibc keeps mapped for the next one. */
static void find_finished_thread(ms_diff *diff, uint64_t address, ms_group *group)
{
    ms_place old;
    ms_address_map_find_area(diff->old_map, address, &old);
    group->range = ms_range_clip(group->range, old.holds);
    if (!old.thread || !ms_range_has(old.thread->stack, address) || !old.mapping ||
        ms_range_compare(old.mapping, group->place.mapping) != 0)
        return;
    MS_EACH (thread, &diff->new->threads)
        if (thread->id.tid == old.thread->id.tid)
            return;
    const ms_mapping *guard = MS_FIND(&diff->new->mappings, old.mapping->range.start - 1);
    if (guard && !(guard->flags & MS_READABLE))
        group->class = MS_CLASS_DEAD_STACK;
}

void ms_diff_find_noise(ms_diff *diff, uint64_t address, ms_group *group)
{
    const ms_place *place = &group->place;
    if (place->area == MS_AREA_HEAP && !ms_diff_is_paired(diff))
        find_finished_thread(diff, address, group);
    else if (place->area == MS_AREA_MODULE && place->module->module->is_loader)
        group->class = MS_CLASS_LOADER;
    else if (place->section && ms_starts_with(place->section->name, ".got") &&
             !ms_diff_is_paired(diff))
        find_lazy_binding(diff, address, group);
}
