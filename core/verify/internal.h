/* The stages of a check. */
#pragma once

#include "core/verify/verify.h"

typedef struct ms_verifier {
    const ms_blocks *blocks;
    ms_graph *graph;
    ms_adviser adviser;
    ms_work *work;
    size_t named, counts[MS_FINDING_KIND_COUNT];
    ms_verification *result;
} ms_verifier;

/* Counts the finding, and returns whether it is one of those that get their text. */
static inline bool ms_verifier_names(ms_verifier *self, ms_finding_kind kind)
{
    return self->counts[kind]++ < self->named;
}

/* Sets `out` to a copy in the result's arena, or to null if the text is empty. */
static inline ms_error *ms_verifier_keep(ms_verifier *self, const ms_text *text, const char **out)
{
    MS_TRY(ms_text_check(text));
    *out = text->length ? ms_arena_string(&self->result->arena, text->data) : NULL;
    return text->length && !*out ? &ms_no_memory : NULL;
}

/* bookkeeping.c: adds what is wrong in the allocators' own bytes. */
ms_error *ms_verify_bookkeeping(ms_verifier *self);
/* objects.c: adds the objects that overlap. */
ms_error *ms_verify_objects(ms_verifier *self);
/* claims.c: adds the claims of descriptions that do not hold. */
ms_error *ms_verify_claims(ms_verifier *self);
/* crash.c: fills in `crash`, once the findings are sorted. */
ms_error *ms_verify_crash(ms_verifier *self);
/* coverage.c: fills in `allocators` and `unchecked`. */
ms_error *ms_verify_coverage(ms_verifier *self);
