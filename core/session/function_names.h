/* The names under which a debugger is asked for the function that the user named. */
#pragma once

#include "core/elf/rust_functions.h"
#include "core/target/target.h"

/* Start from `{0}`. */
typedef struct ms_function_names {
    ms_arena arena;
    ms_rust_functions found;
    /* The symbols of `found`, then other spellings, and null. */
    MS_ARRAY(const char *) asked;
} ms_function_names;

/* Looks in the program's own modules, which need not be running yet. */
ms_error *ms_function_names_find(ms_function_names *out, ms_module_set *module_set,
                                 ms_target *target, const char *wanted);
void ms_function_names_free(ms_function_names *names);

/* What to call the function that was hit under `asked[index]`; or null. */
static inline const char *ms_function_names_shown(const ms_function_names *names, size_t index)
{
    return index < names->found.count ? names->found.items[index].name : NULL;
}
