/* Opening the files that the debugger says are loaded. */
#include "core/capture/internal.h"
#include "core/snapshot/names.h"

static bool find_bias(const ms_module *module, const ms_image *image, uint64_t *out)
{
    *out = image->address;
    if (!image->section)
        return true;
    MS_EACH (section, &module->sections) {
        if (strcmp(section->name, image->section) == 0) {
            *out = image->address - section->range.start;
            return true;
        }
    }
    return false;
}

static ms_error *add_module(ms_capture *capture, const ms_image *image, uint32_t order)
{
    ms_snapshot *snapshot = capture->snapshot;
    ms_loaded_module loaded = {.order = image->is_executable ? 0 : order};
    if (image->is_elsewhere)
        return ms_snapshot_note(
            snapshot,
            "no names for %s: it is only on the target; give the debugger a copy, in its sysroot",
            ms_base_name(image->path));
    ms_error *error =
        ms_module_set_open(snapshot->module_set, image->path, image->build_id, &loaded.module);
    if (error && error->code != MS_ERROR_NO_MEMORY) {
        /* The vdso and JIT code have no file, so they get no note. */
        ms_error *failure = image->path[0] == '/'
                                ? ms_snapshot_note(snapshot, "no names for %s: %s",
                                                   ms_base_name(image->path), error->message)
                                : NULL;
        ms_error_free(error);
        return failure;
    }
    MS_TRY(error);
    if (!find_bias(loaded.module, image, &loaded.bias))
        return NULL;
    loaded.range = ms_range_shift(loaded.module->span, loaded.bias);
    if (loaded.range.start >= loaded.range.end)
        return NULL;
    if (snapshot->mappings.count)
        loaded.range = (ms_range){ms_align_down(loaded.range.start, MS_PAGE_SIZE),
                                  ms_next_boundary(loaded.range.end - 1, MS_PAGE_SIZE, UINT64_MAX)};
    /* LLDB can list the loader twice, under two paths. */
    MS_EACH (earlier, &snapshot->modules)
        if (earlier->range.start == loaded.range.start)
            return NULL;
    return MS_APPEND(&snapshot->modules, loaded);
}

ms_error *ms_capture_modules(ms_capture *capture)
{
    ms_target *target = capture->setup.target;
    MS_AUTO(ms_arena_free) ms_arena strings = {0};
    MS_AUTO(ms_array_free) ms_images images = {0};
    MS_TRY(target->inspector->images(target, &strings, &images));
    for (size_t i = 0; i < images.count; i++) {
        MS_TRY(ms_work_poll(capture->setup.work));
        MS_TRY(add_module(capture, &images.items[i], (uint32_t)i + 1));
    }
    MS_TRY(ms_snapshot_link_modules(capture->snapshot));
    MS_TRY(ms_capture_jit_modules(capture));
    MS_SORT(&capture->snapshot->modules, ms_range_compare);
    return NULL;
}

bool ms_capture_find_symbol(const ms_capture *capture, const char *name, uint64_t *out)
{
    /* Only the C library's symbols are wanted, and asking every module would load all of theirs. */
    MS_EACH (loaded, &capture->snapshot->modules) {
        ms_module *module = loaded->module;
        bool is_libc = ms_module_runs_threads(module) || module->is_loader ||
                       (loaded->order == 0 && capture->snapshot->modules.count == 1);
        ms_range range;
        if (is_libc && ms_module_linkage_symbol(module, name, &range)) {
            *out = range.start + loaded->bias;
            return true;
        }
    }
    return false;
}

ms_error *ms_list_running_modules(ms_target *target, ms_module_set *module_set, ms_store *store,
                                  ms_snapshot **out)
{
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *layout = NULL;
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
