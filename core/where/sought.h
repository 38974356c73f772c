/* What `memsnap find` looks for: from the user's word to needles. */
#pragma once

#include "core/select/selection.h"
#include "core/where/scan.h"

/* Start from `{0}`. */
typedef struct ms_sought {
    ms_needles needles;
    bool is_aligned;       /* it is sought only at multiples of its size */
    bool is_width_a_guess; /* an integer that might be kept in fewer bytes */
    const char *meaning;   /* "42 as a 4-byte integer", unescaped */
    const char *note;      /* on another way to take the word; may be null */
    ms_arena arena;
} ms_sought;

static inline bool ms_sought_is_text(const ms_sought *sought)
{
    return sought->needles.kind == MS_TYPE_ARRAY;
}

/*
 * A debugger takes the quotes off a word, so one that is no number and no value of the program's is
 * text. `type` may be null, or "text". The debugger's evaluator is never asked.
 */
ms_error *ms_sought_parse(ms_sought *sought, const ms_scope *scope, const char *word,
                          const char *type, bool is_unaligned);
void ms_sought_free(ms_sought *sought);
