/* Who defines a name. */
#include "core/where/where.h"

static ms_error *add_local(ms_name_sites *out, const ms_frame *frame, const char *name)
{
    ms_variable local;
    ms_error *error = ms_find_local(frame, name, &local);
    if (error) {
        bool exists = error->code != MS_ERROR_NOT_FOUND;
        ms_error_free(error);
        return exists ? MS_APPEND(out, (ms_name_site){MS_SITE_OPTIMISED_OUT, frame}) : NULL;
    }
    if (!local.has_address)
        return MS_APPEND(out, (ms_name_site){MS_SITE_IN_REGISTER, frame});
    return MS_APPEND(out, (ms_name_site){MS_SITE_LOCAL, frame, .type = local.type,
                                         .address = local.range.start});
}

static ms_error *add_module(ms_name_sites *out, const ms_loaded_module *loaded, const char *name)
{
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    MS_TRY(ms_module_lookup(loaded->module, name, &symbols));
    MS_EACH (symbol, &symbols) {
        ms_name_site found = {MS_SITE_SYMBOL, .module = loaded, .symbol = *symbol};
        if ((*symbol)->kind != MS_SYMBOL_TLS)
            found.address = (*symbol)->range.start + loaded->bias;
        if ((*symbol)->kind != MS_SYMBOL_FUNCTION)
            MS_TRY(ms_module_symbol_type(loaded->module, *symbol, &found.type));
        MS_TRY(MS_APPEND(out, found));
    }
    if (symbols.count)
        return NULL;
    if (ms_module_has_unplaced(loaded->module, name))
        return MS_APPEND(out, (ms_name_site){MS_SITE_UNPLACED, .module = loaded});
    if (ms_module_imports(loaded->module, name))
        return MS_APPEND(out, (ms_name_site){MS_SITE_IMPORT, .module = loaded});
    return NULL;
}

ms_error *ms_name_sites_find(ms_name_sites *out, const ms_snapshot *layout, const char *name,
                             ms_work *work)
{
    MS_AUTO(ms_array_free) ms_module_order order = {0};
    MS_TRY(ms_modules_in_order(layout, &order));
    MS_TRY(add_local(out, ms_snapshot_selected_frame(layout), name));
    MS_EACH (loaded, &order) {
        MS_TRY(ms_work_poll(work));
        MS_TRY(add_module(out, *loaded, name));
    }
    return NULL;
}
