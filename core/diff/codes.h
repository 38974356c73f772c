/*
 * The codes that a diff gives to its warnings, and to what was added or removed. Code tests the
 * enums. Their names are for reports, and scripts rely on them.
 */
#pragma once

typedef enum {
    MS_WARNING_NOTE,
    MS_WARNING_CAPTURE,
    MS_WARNING_UNSTEADY,
    MS_WARNING_SHAPE_UNUSED,
    MS_WARNING_OUT_OF_SCOPE,
    MS_WARNING_CALL_ABANDONED,
    MS_WARNING_FIELD_OVERFLOW,
    MS_WARNING_PADDING_CHANGED,
    MS_WARNING_HEAP_HEADER_OVERWRITTEN,
    MS_WARNING_WRITE_AFTER_FREE,
    MS_WARNING_DOUBLE_FREE,
    MS_WARNING_BAD_FREE,
    MS_WARNING_BLOCK_OVERFLOW,
    MS_WARNING_OBJECTS_OVERLAP,
    MS_WARNING_MAY_OVERLAP,
    MS_WARNING_DIFFERENT_PROCESSES,
    MS_WARNING_DIFFERENT_BUILDS,
    MS_WARNING_DIFFERENT_STOPS,
    MS_WARNING_NOT_COVERED,
    MS_WARNING_NOT_FOLLOWED,
    MS_WARNING_NO_BLOCK_BOUNDS,
    MS_WARNING_DESCRIPTION,
    MS_WARNING_COUNT,
} ms_warning_code;

/* As in JSON: "write-after-free". */
const char *ms_warning_name(ms_warning_code code);

/* Why a group was added or removed. */
typedef enum {
    MS_DETAIL_NONE,
    /* Mappings and stacks. */
    MS_DETAIL_MAPPED,
    MS_DETAIL_UNMAPPED,
    MS_DETAIL_GREW,
    MS_DETAIL_SHRANK,
    MS_DETAIL_MADE_WRITABLE,
    MS_DETAIL_MADE_READ_ONLY,
    MS_DETAIL_CAME_INTO_USE,
    MS_DETAIL_WENT_OUT_OF_USE,
    /* Heap blocks and device buffers. */
    MS_DETAIL_ALLOCATED,
    MS_DETAIL_FREED,
    MS_DETAIL_RESIZED,
    /* A variable of code that was compiled just in time. */
    MS_DETAIL_DEFINED,
    /* Between two processes: what has no counterpart in the other. */
    MS_DETAIL_UNPAIRED,
    MS_DETAIL_UNPAIRED_LOCAL,
    MS_DETAIL_UNPAIRED_BLOCK,
    MS_DETAIL_UNPAIRED_MAPPING,
    MS_DETAIL_UNPAIRED_MODULE,
    MS_DETAIL_LONGER,
    MS_DETAIL_OTHER_TARGET,
    MS_DETAIL_OLD_BUILD_ONLY,
    MS_DETAIL_NEW_BUILD_ONLY,
    MS_DETAIL_OLD_LAYOUT,
    MS_DETAIL_NEW_LAYOUT,
    MS_DETAIL_COUNT,
} ms_detail;

/* "made read-only"; null for MS_DETAIL_NONE. */
const char *ms_detail_name(ms_detail detail);
