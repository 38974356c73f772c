#include "core/file/views.h"

#include "core/value/value.h"

static ms_error *add_holder(ms_catalog *catalog, const ms_type *type)
{
    return type && !catalog->has_text_views ? MS_APPEND(&catalog->holders, type) : NULL;
}

static bool holds(const ms_snapshot *snapshot, ms_range range)
{
    size_t next = MS_SEEK(&snapshot->host.extents, range.start);
    return next < snapshot->host.extents.count &&
           snapshot->host.extents.items[next].range.start < range.end;
}

static ms_error *add_globals(ms_catalog *catalog, const ms_snapshot *snapshot,
                             const ms_loaded_module *loaded)
{
    ms_listed_module *listed =
        &catalog->modules.items[ms_catalog_module_number(catalog, loaded->module)];
    MS_EACH (entry, &listed->symbols) {
        const ms_symbol *symbol = *entry;
        const ms_type *type = NULL;
        bool ambiguous;
        /* A pointer to a base may lead to any class with a virtual table. */
        if (ms_starts_with(symbol->name, MS_VTABLE_PREFIX) && snapshot->parts)
            MS_TRY(ms_module_find_type(loaded->module, symbol->name + strlen(MS_VTABLE_PREFIX),
                                       &type, &ambiguous));
        else if (symbol->kind == MS_SYMBOL_TLS
                     ? snapshot->parts != 0
                     : holds(snapshot, ms_range_shift(symbol->range, loaded->bias)))
            MS_TRY(ms_module_symbol_type(loaded->module, symbol, &type));
        MS_TRY(add_holder(catalog, type));
    }
    return NULL;
}

ms_error *ms_catalog_add_holders(ms_catalog *catalog, const ms_snapshot *snapshot)
{
    /* A recording's modules are written once, so a later snapshot could not add to them. */
    if (catalog->has_written)
        return NULL;
    catalog->platform = snapshot->host.platform;
    MS_EACH (object, &snapshot->objects)
        MS_TRY(add_holder(catalog, object->type));
    MS_EACH (loaded, &snapshot->modules)
        MS_TRY(add_globals(catalog, snapshot, loaded));
    MS_EACH (thread, &snapshot->threads)
        MS_EACH (frame, &thread->frames)
            for (size_t i = 0; snapshot->parts && i < frame->local_count; i++)
                MS_TRY(add_holder(catalog, frame->locals[i].type));
    return NULL;
}

static ms_error *add_inner(ms_catalog *catalog, const ms_type *type)
{
    MS_TRY(add_holder(catalog, type->canonical));
    MS_TRY(add_holder(catalog, ms_catalog_definition(catalog, type)));
    MS_TRY(
        add_holder(catalog, type->kind == MS_TYPE_POINTER ? ms_type_pointee(type) : type->element));
    for (uint32_t i = 0; i < type->member_count; i++)
        MS_TRY(add_holder(catalog, type->members[i].type));
    for (uint32_t i = 0; i < type->argument_count; i++)
        MS_TRY(add_holder(catalog, ms_type_argument(type, i)));
    return NULL;
}

ms_error *ms_catalog_find_text_views(ms_catalog *catalog)
{
    MS_AUTO_FREE bool *seen = catalog->holders.count ? calloc(catalog->types.count + 1, 1) : NULL;
    while (catalog->holders.count && !catalog->has_text_views) {
        const ms_type *type = ms_type_declared(catalog->holders.items[--catalog->holders.count]);
        uint32_t number = ms_catalog_type_number(catalog, type);
        MS_TRY(seen ? ms_work_poll(catalog->work) : &ms_no_memory);
        if (!number || seen[number])
            continue;
        seen[number] = true;
        const ms_value_type *value =
            type->kind == MS_TYPE_STRUCT ? ms_value_type_of(type, catalog->platform) : NULL;
        catalog->has_text_views = ms_value_is(value, MS_VALUE_TEXT) && value->is_borrowed;
        MS_TRY(add_inner(catalog, type));
    }
    return NULL;
}
