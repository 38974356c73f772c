/* Pointers as the names of what they point at. */
#include <inttypes.h>

#include "core/diff/diff.h"

/* Keeps the steps to the outermost thing that starts there, and the indexes that follow them. */
static void drop_first_members(ms_text *suffix, const ms_object *object, uint64_t offset)
{
    MS_AUTO(ms_text_free) ms_text outermost = {0};
    ms_path_to_offset(&outermost, object, offset, NULL);
    const char *inner = ms_text_string(suffix) + ms_min(outermost.length, suffix->length);
    const char *last_index = strrchr(inner, ']');
    ms_text_truncate(suffix,
                     (size_t)((last_index ? last_index + 1 : inner) - ms_text_string(suffix)));
}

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
    uint64_t offset = address - place.object.range.start;
    /* On ARM, the lowest bit of a function pointer only says that it is Thumb code. */
    if (is_function && offset == 1 && pointee && pointee->kind == MS_TYPE_FUNCTION)
        offset = 0;
    MS_AUTO(ms_text_free) ms_text suffix = {0};
    /* A pointer to an object's header is a pointer to the object: no `.ob_base.ob_base`. */
    bool is_header = pointee && pointee->kind == MS_TYPE_STRUCT;
    uint64_t rest = ms_path_to_offset(&suffix, &place.object, offset, pointee);
    if (is_header && !rest)
        drop_first_members(&suffix, &place.object, offset);
    ms_text_add(out, is_function ? "" : "&");
    ms_object_spell(out, &place.object, ms_text_string(&suffix));
    if (rest)
        ms_text_format(out, "+%" PRIu64, rest);
    return ms_text_check(&suffix);
}
