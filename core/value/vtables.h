/* The real class of a C++ object, from the symbol of the vtable that it points at. */
#pragma once

#include "core/snapshot/snapshot.h"

typedef struct ms_vtable {
    ms_range range;      /* as loaded; empty if the address is in no vtable */
    const ms_type *type; /* null if the class has no debug info */
    const char *class_name;
} ms_vtable;

/* Whether its objects start with a pointer to a vtable. */
bool ms_type_is_dynamic(const ms_type *type);
/* Whether `base` is, or may be, `type` or one of its bases. */
bool ms_type_derives_from(const ms_type *type, const ms_type *base);

ms_error *ms_vtable_find(const ms_snapshot *snapshot, uint64_t pointer, ms_vtable *out);
/* Where the whole object starts, given one of its bases. The vtable must have a type. */
uint64_t ms_vtable_object(const ms_vtable *vtable, ms_space *space, uint64_t base);

/* Replaces both by those of the whole object, if its class is known. */
ms_error *ms_find_dynamic_type(const ms_snapshot *snapshot, ms_space *space, uint64_t *address,
                               const ms_type **type);
