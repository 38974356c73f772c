#include "core/diff/codes.h"

const char *ms_warning_name(ms_warning_code code)
{
    static const char *const names[MS_WARNING_COUNT] = {
        [MS_WARNING_NOTE] = "note",
        [MS_WARNING_CAPTURE] = "capture",
        [MS_WARNING_UNSTEADY] = "unsteady",
        [MS_WARNING_SHAPE_UNUSED] = "shape-unused",
        [MS_WARNING_OUT_OF_SCOPE] = "out-of-scope",
        [MS_WARNING_CALL_ABANDONED] = "call-abandoned",
        [MS_WARNING_FIELD_OVERFLOW] = "field-overflow",
        [MS_WARNING_PADDING_CHANGED] = "padding-changed",
        [MS_WARNING_HEAP_HEADER_OVERWRITTEN] = "heap-header-overwritten",
        [MS_WARNING_WRITE_AFTER_FREE] = "write-after-free",
        [MS_WARNING_DOUBLE_FREE] = "double-free",
        [MS_WARNING_BAD_FREE] = "bad-free",
        [MS_WARNING_BLOCK_OVERFLOW] = "block-overflow",
        [MS_WARNING_OBJECTS_OVERLAP] = "objects-overlap",
        [MS_WARNING_MAY_OVERLAP] = "may-overlap",
        [MS_WARNING_DIFFERENT_PROCESSES] = "different-runs",
        [MS_WARNING_DIFFERENT_BUILDS] = "different-builds",
        [MS_WARNING_DIFFERENT_STOPS] = "different-stops",
        [MS_WARNING_NOT_COVERED] = "not-covered",
        [MS_WARNING_NOT_FOLLOWED] = "not-followed",
        [MS_WARNING_NO_BLOCK_BOUNDS] = "no-block-bounds",
        [MS_WARNING_DESCRIPTION] = "description",
    };
    return names[code];
}

const char *ms_detail_name(ms_detail detail)
{
    static const char *const names[MS_DETAIL_COUNT] = {
        [MS_DETAIL_MAPPED] = "mapped",
        [MS_DETAIL_UNMAPPED] = "unmapped",
        [MS_DETAIL_GREW] = "grew",
        [MS_DETAIL_SHRANK] = "shrank",
        [MS_DETAIL_MADE_WRITABLE] = "made writable",
        [MS_DETAIL_MADE_READ_ONLY] = "made read-only",
        [MS_DETAIL_CAME_INTO_USE] = "came into use",
        [MS_DETAIL_WENT_OUT_OF_USE] = "went out of use",
        [MS_DETAIL_ALLOCATED] = "allocated",
        [MS_DETAIL_FREED] = "freed",
        [MS_DETAIL_RESIZED] = "resized",
        [MS_DETAIL_DEFINED] = "defined",
        [MS_DETAIL_UNPAIRED] = "in this run only",
        [MS_DETAIL_UNPAIRED_LOCAL] = "is a local in this run only",
        [MS_DETAIL_UNPAIRED_BLOCK] = "block in this run only",
        [MS_DETAIL_UNPAIRED_MAPPING] = "mapped in this run only",
        [MS_DETAIL_UNPAIRED_MODULE] = "loaded in this run only",
        [MS_DETAIL_LONGER] = "is longer in this run",
        [MS_DETAIL_OTHER_TARGET] = "pointer with the same bytes, but to another object",
        [MS_DETAIL_OLD_BUILD_ONLY] = "in the old build only",
        [MS_DETAIL_NEW_BUILD_ONLY] = "in the new build only",
        [MS_DETAIL_OLD_LAYOUT] = "had another layout, so is not compared",
        [MS_DETAIL_NEW_LAYOUT] = "has another layout, so is not compared",
    };
    return names[detail];
}
