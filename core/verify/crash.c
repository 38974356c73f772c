/* An allocator that refuses a second free leaves its heap sound, so only the thread tells of it. */
#include <inttypes.h>

#include "core/verify/internal.h"

/* Returns whether an allocator that refuses such frees is in use. */
static bool find_refused_free(const ms_blocks *blocks, ms_refused_free *out)
{
    bool may_refuse = false;
    for (unsigned i = 0; ms_allocators[i] && !out->block; i++) {
        if (!ms_allocators[i]->find_refused_free || !ms_blocks_have_state(blocks, i))
            continue;
        may_refuse = true;
        *out = ms_allocators[i]->find_refused_free(blocks);
    }
    return may_refuse;
}

static ms_error *describe_block(ms_verifier *self, ms_refused_free refused, ms_text *out)
{
    ms_crash *crash = &self->result->crash;
    MS_AUTO(ms_text_free) ms_text owner = {0};
    crash->block = refused.block;
    MS_TRY(ms_format_block_owner(self->graph, refused.block, &owner));
    /* The C library's own locals, such as _int_free::e, say nothing of whose block it is. */
    if (!ms_starts_with(ms_text_string(&owner), "_"))
        MS_TRY(ms_verifier_keep(self, &owner, &crash->owner));
    /* A snapshot does not tell a crash from a breakpoint. */
    ms_text_add(out, self->blocks->is_aborting ? "free aborts over "
                                               : "if it crashed here, free was given ");
    ms_text_format(out, "0x%" PRIx64, refused.block);
    if (crash->owner)
        ms_text_format(out, " (%s)", crash->owner);
    ms_text_add(out, ", which is free already (double free?); the backtrace shows the second free");
    if (refused.mark.end)
        MS_TRY(ms_advise_blame(&self->adviser, refused.mark, "to see who freed it first",
                               &crash->advice));
    return ms_advise_find(&self->adviser, refused.block, "to see what still points at it",
                          &crash->advice);
}

ms_error *ms_verify_crash(ms_verifier *self)
{
    const ms_blocks *blocks = self->blocks;
    MS_AUTO(ms_text_free) ms_text text = {0};
    if ((!blocks->is_aborting && !blocks->is_busy) || blocks->is_reporting ||
        ms_verification_verdict(self->result) == MS_HEAP_DAMAGED)
        return NULL;
    ms_refused_free refused = {0};
    if (!find_refused_free(blocks, &refused))
        return NULL;
    if (refused.block)
        MS_TRY(describe_block(self, refused, &text));
    else if (!self->result->findings.count)
        ms_text_format(
            &text,
            "%s, go up to the caller, and give the pointer that it passed to 'memsnap where'; "
            "if that is free already, rerun to main with 'memsnap blame' on its first 16 bytes, or "
            "under musl on the 4 before it",
            blocks->is_aborting ? "if it aborts in free or realloc"
                                : "if it crashed in free or realloc");
    return ms_verifier_keep(self, &text, &self->result->crash.text);
}
