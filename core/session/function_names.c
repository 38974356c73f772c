#include "core/session/function_names.h"

#include "core/base/file.h"

static ms_error *search_image(ms_function_names *out, ms_module_set *module_set,
                              const ms_image *image, const char *wanted)
{
    ms_module *module;
    if (image->is_elsewhere || (!image->is_executable && ms_is_system_path(image->path)))
        return NULL;
    ms_error *error = ms_module_set_open(module_set, image->path, image->build_id, &module);
    if (error && error->code != MS_ERROR_NO_MEMORY) {
        ms_error_free(error);
        return NULL;
    }
    return error ? error : ms_module_rust_functions(module, wanted, &out->arena, &out->found);
}

static ms_error *ask_once(ms_function_names *names, const char *name)
{
    for (size_t i = names->found.count; i < names->asked.count; i++)
        if (strcmp(names->asked.items[i], name) == 0)
            return NULL;
    return MS_APPEND(&names->asked, name);
}

ms_error *ms_function_names_find(ms_function_names *out, ms_module_set *module_set,
                                 ms_target *target, const char *wanted)
{
    MS_AUTO(ms_array_free) ms_images images = {0};
    MS_TRY(target->inspector->images(target, &out->arena, &images));
    MS_EACH (image, &images)
        MS_TRY(search_image(out, module_set, image, wanted));
    MS_EACH (function, &out->found)
        MS_TRY(MS_APPEND(&out->asked, function->linkage));
    /* These find the copies that were inlined, which must be reported as missed. */
    MS_TRY(ask_once(out, wanted));
    MS_EACH (function, &out->found)
        MS_TRY(ask_once(out, function->name));
    return MS_APPEND(&out->asked, NULL);
}

void ms_function_names_free(ms_function_names *names)
{
    ms_array_free(&names->found);
    ms_array_free(&names->asked);
    ms_arena_free(&names->arena);
}
