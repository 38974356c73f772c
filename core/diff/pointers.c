/* Pointers as the names of what they point at. */

#include "core/diff/diff.h"
#include "core/value/locate.h"

ms_error *ms_diff_name_pointer(ms_diff *diff, bool old_side, uint64_t address,
                               const ms_type *pointee, ms_text *out)
{
    ms_place place;
    MS_TRY(ms_address_map_find(old_side ? diff->old_map : diff->new_map, address, &place));
    if (!place.object.name) {
        const ms_object *saved = MS_FIND(&diff->spaces.items[0].selected[1], address);
        if (!saved || (old_side && ms_diff_is_paired(diff)))
            return NULL;
        place.object = *saved;
    }
    bool is_function = place.symbol && place.symbol->kind == MS_SYMBOL_FUNCTION;
    /* On ARM, the lowest bit of a function pointer only says that it is Thumb code. */
    if (is_function && address == place.object.range.start + 1 && pointee &&
        pointee->kind == MS_TYPE_FUNCTION)
        address--;
    MS_AUTO(ms_path_free) ms_path path = {&place.object};
    ms_memory_space memory = ms_memory_as_space(old_side ? &diff->old->host : &diff->new->host);
    ms_path_to_target(&path, &memory.space, address, pointee);
    ms_text_add(out, is_function ? "" : "&");
    ms_path_format(out, &path);
    return ms_text_check(out);
}
