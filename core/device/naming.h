/*
 * Gives a runtime's buffer a name and a type. OpenCL names the type itself, a CUDA kernel's mangled
 * name holds it, and OpenMP's source text is looked up in the program's debug info. That needs a
 * layout, which is slow to take, so answers are kept for the next launch.
 */
#pragma once

#include "core/device/protocol.h"
#include "core/select/selection.h"

/* Start from `{0}`. */
typedef struct ms_name_cache {
    struct ms_name_entry *entries;
} ms_name_cache;
void ms_name_cache_free(ms_name_cache *cache);

typedef struct ms_namer {
    ms_name_cache *cache;
    ms_module_set *module_set;
    ms_platform platform;
    const char *kernel;     /* the linkage name; "" outside a launch */
    const ms_type *element; /* for a buffer that has no type; may be null */
    /*
     * The program as the launch's caller sees it. Called only when the cache has no answer, since
     * it needs a stop. While the program runs it fails, and that error must be passed on uncached.
     */
    ms_error *(*scope)(void *context, ms_scope *out);
    void *context;
    const struct ms_what *what; /* of a trace; otherwise null */
} ms_namer;

/* The strings of `out` are in `arena`, or are `buffer`'s own. */
ms_error *ms_name_buffer(const ms_namer *namer, const ms_wire_buffer *buffer, ms_arena *arena,
                         ms_object *out);

/* The type of an argument that is passed by value, which fits in its size; or null. */
ms_error *ms_scalar_type(const ms_namer *namer, const ms_wire_scalar *scalar, const ms_type **out);

/* A buffer with its name, and no type. */
ms_object ms_buffer_object(const ms_wire_buffer *buffer);
/* Makes it an array of `element`, if that fits at all. Bytes left over get no name. */
ms_error *ms_object_as_elements(ms_object *object, const ms_type *element,
                                ms_module_set *module_set);
