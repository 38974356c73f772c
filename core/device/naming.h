/*
 * Gives a runtime's buffer a name and a type. OpenCL names the type itself, a CUDA kernel's mangled
 * name holds it, and OpenMP's source text is looked up in the program's debug info. That needs a
 * layout, which is slow to take, so answers are kept for the next launch.
 */
#pragma once

#include "core/device/name_cache.h"
#include "core/device/protocol.h"
#include "core/select/selection.h"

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
    const struct ms_what *what; /* for its named types; may be null */
    const struct ms_job *job;   /* set by the functions that are given both a job and a namer */
} ms_namer;

/* The strings of `out` are in `arena`, or are `buffer`'s own. */
ms_error *ms_name_buffer(const ms_namer *namer, const ms_wire_buffer *buffer, ms_arena *arena,
                         ms_object *out);
/* If `what` starts with argN, for an OpenCL buffer that has a name, spells it with that name. */
bool ms_name_by_place(const struct ms_job *job, const char *what, ms_text *out);
/* What `-t NAME=TYPE` says of a buffer that goes by `name` too; null if nothing. */
ms_error *ms_named_buffer_type(const ms_namer *namer, const ms_wire_buffer *buffer,
                               const char *name, const ms_type **out);
/* The type of an argument that is passed by value, which has its size; or null. */
ms_error *ms_scalar_type(const ms_namer *namer, const ms_wire_scalar *scalar, const ms_type **out);
/* For the end of a trace: fails if a `-t NAME=TYPE` of its WHAT has named nothing in any launch. */
ms_error *ms_check_named_types_used(const ms_name_cache *cache, const ms_what *what);

/* A buffer with its name, and no type. */
ms_object ms_buffer_object(const ms_wire_buffer *buffer);
/* Makes it an array of `element`, if that fits at all. Bytes left over get no name. */
ms_error *ms_object_as_elements(ms_object *object, const ms_type *element,
                                ms_module_set *module_set);
