/* The macros of one compilation, and their expansion. */
#pragma once

#include "core/base/arena.h"
#include "core/device/opencl_c/tokens.h"

typedef enum {
    MS_C_NO,
    MS_C_YES,
    MS_C_MAYBE,
} ms_c_answer;

/* Start from `{0}`, with `arena` and `steps_left` set. */
typedef struct ms_c_macros {
    ms_arena *arena;
    struct ms_c_macro *table;
    const char *extensions; /* the device's, each of which is a macro; null if unknown */
    /* Counts the headers that could not be read. Each may have defined anything. */
    uint32_t missed_headers;
    uint64_t steps_left; /* past which expansion ends with MS_ERROR_STOP */
} ms_c_macros;

void ms_c_macros_free(ms_c_macros *macros);

/* `line` is what follows `#define`. It is copied. */
ms_error *ms_c_define(ms_c_macros *macros, const ms_c_token *line, size_t count);
/* Says whether a name is a macro, but not what it stands for. */
ms_error *ms_c_set_defined(ms_c_macros *macros, const ms_c_token *name, ms_c_answer answer);
ms_c_answer ms_c_is_defined(const ms_c_macros *macros, const ms_c_token *name);
/* Whether only its spelling suggests that the compiler may define it. */
bool ms_c_is_only_reserved(const ms_c_macros *macros, const ms_c_token *name);

/* Appends the expansion of `count` tokens. A macro whose text is not known gives MS_C_DOUBT. */
ms_error *ms_c_expand(ms_c_macros *macros, const ms_c_token *tokens, size_t count,
                      ms_c_tokens *out);
