/* Where OpenCL C puts the members of a struct or a union. */
#pragma once

#include "core/base/array.h"
#include "core/types/types.h"

/* A type with what its layout depends on. A null `type` is one that is not known. */
typedef struct ms_c_type {
    const ms_type *type;
    uint64_t alignment;
    unsigned height; /* how deeply its parts nest */
} ms_c_type;

typedef struct ms_c_attributes {
    bool is_packed;
    uint64_t alignment; /* 0 unless it is given */
} ms_c_attributes;

typedef struct ms_c_field {
    const char *name; /* in the arena of the types; null for an anonymous struct or union */
    ms_c_type type;
    ms_c_attributes attributes;
} ms_c_field;
typedef MS_ARRAY(ms_c_field) ms_c_fields;

/* Both leave `out` unknown if a part is, or if it would be too large. `out` may be `element`. */
ms_error *ms_c_lay_out_array(ms_types *types, const ms_c_type *element, uint64_t count,
                             ms_c_type *out);
ms_error *ms_c_lay_out_record(ms_types *types, const char *name, bool is_union,
                              const ms_c_fields *fields, ms_c_attributes attributes,
                              ms_c_type *out);
