/* Types by name, across a snapshot's modules. */
#include "core/snapshot/names.h"

static ms_error *find_in_module(const ms_loaded_module *loaded, const char *name,
                                const ms_type **out)
{
    bool ambiguous = false;
    MS_TRY(ms_module_find_type(loaded->module, name, out, &ambiguous));
    if (*out && ambiguous)
        return ms_fail("%s has several different types named '%s'; reach the object through a "
                       "variable of that type instead",
                       loaded->module->name, name);
    return NULL;
}

ms_error *ms_find_type(const ms_snapshot *snapshot, const char *name, const ms_type **out)
{
    *out = NULL;
    MS_TRY(ms_error_except(ms_types_builtin(ms_module_set_types(snapshot->module_set), name,
                                            snapshot->host.platform, out),
                           MS_ERROR_NOT_FOUND));
    const ms_frame *frame = ms_snapshot_selected_frame(snapshot);
    const ms_loaded_module *here = frame ? ms_snapshot_module_at(snapshot, frame->pc) : NULL;
    if (!*out && here)
        MS_TRY(find_in_module(here, name, out));
    MS_AUTO(ms_array_free) ms_module_order order = {0};
    MS_TRY(ms_modules_in_order(snapshot, &order));
    for (size_t i = 0; i < order.count && !*out; i++)
        MS_TRY(find_in_module(order.items[i], name, out));
    if (!*out)
        return ms_fail_as(MS_ERROR_NOT_FOUND,
                          "no type is named '%s' in the debug info; built-in ones include int, "
                          "u8, f16, bf16, float and double",
                          name);
    return NULL;
}

ms_error *ms_complete_type(const ms_snapshot *snapshot, const ms_type *type, const ms_type **out)
{
    *out = type;
    if (!type->is_opaque)
        return NULL;
    const ms_type *agreed = NULL;
    MS_EACH (loaded, &snapshot->modules) {
        const ms_type *found = NULL;
        bool ambiguous = false;
        MS_TRY(ms_module_find_type(loaded->module, type->canonical->name, &found, &ambiguous));
        if (!found || found->is_opaque)
            continue;
        if (ambiguous || (agreed && (agreed->size != found->size ||
                                     agreed->member_count != found->member_count)))
            return NULL;
        agreed = agreed ? agreed : found;
    }
    *out = agreed ? agreed : type;
    return NULL;
}
