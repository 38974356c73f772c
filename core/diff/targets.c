/*
 * Names for what a pointer points at. The end of an array is often the start of something else, so
 * the pointer's type and its value on the other side decide which is meant, if anything can.
 */
#include "core/diff/changes.h"
#include "core/value/locate.h"

ms_pointer ms_pointer_on_side(const ms_values *values, bool is_old)
{
    const ms_scalar *own = is_old ? &values->old : &values->new;
    const ms_scalar *other = is_old ? &values->new : &values->old;
    return (ms_pointer){is_old, ms_scalar_integer(own), ms_scalar_integer(other),
                        ms_type_pointee(own->type)};
}

static ms_error *find_object(ms_diff *diff, bool old_side, uint64_t address, ms_place *out)
{
    MS_TRY(ms_address_map_find(old_side ? diff->old_map : diff->new_map, address, out));
    const ms_object *saved = MS_FIND(&diff->spaces.items[0].selected[1], address);
    if (!out->object.name && saved && !(old_side && ms_diff_is_paired(diff)))
        out->object = *saved;
    return NULL;
}

static void format_target(ms_text *out, const ms_path *path, bool is_function)
{
    if (!ms_path_is_named(path))
        return;
    ms_text_add(out, is_function ? "" : "&");
    ms_path_format(out, path);
}

ms_error *ms_diff_name_pointer(ms_diff *diff, const ms_pointer *pointer, ms_text *out,
                               ms_text *alternative)
{
    uint64_t address = pointer->address;
    const ms_type *pointee = pointer->pointee;
    ms_memory_space memory =
        ms_memory_as_space(pointer->is_old ? &diff->old->host : &diff->new->host);
    ms_place place, before = {0};
    MS_TRY(find_object(diff, pointer->is_old, address, &place));
    bool is_function = place.symbol && place.symbol->kind == MS_SYMBOL_FUNCTION;
    /* On ARM, the lowest bit of a function pointer only says that it is Thumb code. */
    if (is_function && address == place.object.range.start + 1 && pointee &&
        pointee->kind == MS_TYPE_FUNCTION)
        address--;
    MS_AUTO(ms_path_free) ms_path start = {&place.object};
    MS_AUTO(ms_path_free) ms_path end = {&before.object};
    /* Constants without a name, such as strings, lie among those that have one. */
    ms_pointer_target target = {.may_be_of_type = place.section && !place.section->writable};
    if (place.object.name)
        target = ms_path_to_target(&start, &memory.space, address, pointee);

    ms_range array;
    if (pointee && pointee->size && address)
        MS_TRY(find_object(diff, pointer->is_old, address - 1, &before));
    uint64_t other = ms_diff_is_paired(diff) ? 0 : pointer->other;
    if (!before.object.name || ms_range_has(target.range, other) ||
        !ms_path_to_array_end(&end, &memory.space, address, pointee, &array)) {
        format_target(out, &start, is_function);
    } else if (!target.may_be_of_type || ms_range_has(array, other)) {
        format_target(out, &end, false);
        if (target.may_be_of_type)
            format_target(alternative, &start, is_function);
    } else if (place.object.name) {
        format_target(out, &start, is_function);
        format_target(alternative, &end, false);
    }
    MS_TRY(ms_text_check(alternative));
    return ms_text_check(out);
}
