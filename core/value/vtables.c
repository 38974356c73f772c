#include "core/value/vtables.h"

#define VTABLE_PREFIX "vtable for "

enum {
    BASE_LIMIT = 1024,     /* visited in one search */
    SCAN_LIMIT = 64 << 10, /* bytes from a base back to the start of its object */
};

bool ms_type_is_dynamic(const ms_type *type)
{
    while (type->kind == MS_TYPE_STRUCT && type->member_count) {
        const ms_member *first = type->members, *last = first + type->member_count - 1;
        while (first < last && first->is_base && !first->type->member_count)
            first++;
        if (first->offset || !first->is_base)
            return !first->offset && first->name && ms_starts_with(first->name, "_vptr");
        type = first->type;
    }
    return false;
}

static bool derives(const ms_type *type, const char *base, unsigned *budget)
{
    if (type->has_unplaced_bases || strcmp(type->canonical->name, base) == 0)
        return true;
    for (uint32_t i = 0; i < type->member_count && *budget; i++) {
        if (!type->members[i].is_base)
            continue;
        --*budget;
        if (derives(type->members[i].type, base, budget))
            return true;
    }
    return false;
}

bool ms_type_derives_from(const ms_type *type, const ms_type *base)
{
    unsigned budget = BASE_LIMIT;
    return derives(type, base->canonical->name, &budget);
}

ms_error *ms_vtable_find(const ms_snapshot *snapshot, uint64_t pointer, ms_vtable *out)
{
    *out = (ms_vtable){0};
    const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, pointer);
    if (!loaded)
        return NULL;
    const ms_symbol *symbol;
    ms_range holds;
    /* With no virtual function, the pointer is to the vtable's very end. */
    MS_TRY(ms_module_symbol_at(loaded->module, pointer - 1 - loaded->bias, false, &symbol, &holds));
    if (!symbol || !ms_starts_with(symbol->name, VTABLE_PREFIX))
        return NULL;
    out->range = ms_range_shift(symbol->range, loaded->bias);
    out->class_name = symbol->name + strlen(VTABLE_PREFIX);
    bool ambiguous = false;
    MS_TRY(ms_module_find_type(loaded->module, out->class_name, &out->type, &ambiguous));
    if (ambiguous || (out->type && (out->type->kind != MS_TYPE_STRUCT || !out->type->size)))
        out->type = NULL;
    /* While it is built as a base, a class with virtual bases points at another kind of table. */
    if (out->type)
        out->type = ms_type_complete_object(out->type);
    return NULL;
}

/*
 * The distance is written in the vtable, but that is read-only and so in no snapshot. Instead:
 * an object's pointers into its vtable rise with their address, and its first is the lowest.
 */
uint64_t ms_vtable_object(const ms_vtable *vtable, ms_space *space, uint64_t base)
{
    uint64_t word = space->platform.pointer_size, start = base, lowest, value;
    if (!ms_space_read_pointer(space, base, &lowest))
        return base;
    uint64_t reach = ms_min(ms_min(vtable->type->size, SCAN_LIMIT), base);
    for (uint64_t back = word; back < reach && lowest > vtable->range.start + 2 * word;
         back += word) {
        if (!ms_space_read_pointer(space, base - back, &value))
            break;
        if (!ms_range_has(vtable->range, value - 1))
            continue;
        if (value >= lowest)
            break;
        lowest = value;
        start = base - back;
    }
    return start;
}

ms_error *ms_find_dynamic_type(const ms_snapshot *snapshot, ms_space *space, uint64_t *address,
                               const ms_type **type)
{
    uint64_t pointer;
    if (!ms_type_is_dynamic(*type) || !ms_space_read_pointer(space, *address, &pointer))
        return NULL;
    ms_vtable vtable;
    MS_TRY(ms_vtable_find(snapshot, pointer, &vtable));
    if (vtable.type && ms_type_derives_from(vtable.type, *type)) {
        *address = ms_vtable_object(&vtable, space, *address);
        *type = vtable.type;
    }
    return NULL;
}
