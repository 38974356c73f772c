/*
 * WHATs in a language with a runtime (core/value/runtime.h). Each assignment there moves a value to
 * another object, so such a WHAT is only its reference and its name. A snapshot of it holds the
 * whole process, and what it stands for is worked out afresh from the name in each snapshot.
 */
#pragma once

#include "core/select/selection.h"
#include "core/value/runtime.h"

static inline bool ms_object_is_of_runtime(const ms_object *object)
{
    return !object->space && object->name && ms_type_is_of_runtime(object->type);
}

bool ms_objects_have_runtime(const ms_objects *objects);
/* Takes out their own bytes, which need not be theirs any more. */
ms_error *ms_ranges_remove_runtime_objects(ms_ranges *set, const ms_objects *objects);

/*
 * What the same variable, key or attribute is in `snapshot`. `out->type` is null if it is gone.
 * `out` may be `object`. Its name goes into `arena`.
 */
ms_error *ms_object_find_again(const ms_snapshot *snapshot, const ms_object *object,
                               ms_arena *arena, ms_object *out);
/* The name without its last step: a main module's for a bare name, and null for a local's. */
ms_error *ms_object_name_holder(const ms_runtime *runtime, const ms_object *object, ms_arena *arena,
                                const char **out);
