/* All that can be known of a process that is running: the files that it has loaded. */
#include "core/capture/capture.h"

ms_error *ms_list_running_modules(ms_target *target, ms_module_set *module_set, ms_store *store,
                                  ms_snapshot **out)
{
    MS_AUTO(ms_snapshot_drop) ms_snapshot *layout = NULL;
    MS_AUTO(ms_array_free) ms_images images = {0};
    MS_TRY(ms_snapshot_create(module_set, store, target->memory->platform, &layout));
    MS_TRY(target->inspector->images(target, &layout->arena, &images));
    MS_EACH (image, &images) {
        ms_loaded_module loaded = {
            .bias = image->address,
            .order = image->is_executable ? 0 : (uint32_t)layout->modules.count + 1};
        MS_TRY(ms_error_except(
            ms_module_set_open(module_set, image->path, image->build_id, &loaded.module),
            MS_ERROR_OTHER));
        if (loaded.module)
            MS_TRY(MS_APPEND(&layout->modules, loaded));
    }
    *out = MS_TAKE(layout);
    return NULL;
}
