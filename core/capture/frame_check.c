#include "core/capture/frame_check.h"

#include "core/arch/arch.h"
#include "core/elf/dwarf/frame_extent.h"

static const ms_arch *arch_of(const ms_frame_to_check *frame)
{
    return ms_arch_of(frame->layout->host.platform);
}

static bool agrees_with_debugger(const ms_frame_to_check *frame, const ms_frame_state *state,
                                 uint64_t cfa)
{
    return cfa == state->cfa || (frame->caller && cfa == frame->caller->sp);
}

/*
 * For code in no module, a debugger can only guess that the frame ends with its saved frame pointer
 * and return address. Some processors keep those anywhere in the frame.
 */
static bool has_guessed_end(const ms_frame_to_check *frame, const ms_frame_state *state)
{
    uint64_t last_word;
    return !frame->loaded && frame->caller && arch_of(frame)->frame_record_floats &&
           ms_space_read_pointer(state->memory, state->cfa - state->memory->platform.pointer_size,
                                 &last_word) &&
           last_word == frame->caller->pc;
}

/* Whether a frame that is found from another register lies where its stack pointer says. */
static bool lies_above_sp(const ms_frame_to_check *frame, const ms_frame_state *state,
                          const ms_frame_extent *extent)
{
    uint64_t sp = frame->raw->sp;
    if (extent->follows_sp || !extent->lowest_local)
        return true;
    if (extent->cfa && extent->cfa < sp)
        return false;
    /* An interrupted function may not have made room for its locals yet. */
    return !state->is_calling || extent->lowest_local + arch_of(frame)->red_zone >= sp;
}

/* Whether the debugger's end of the frame stands, though the CFI gave another. */
static ms_error *excuse_debugger(const ms_frame_to_check *frame, const ms_frame_state *state,
                                 bool *out)
{
    /* With a link register, compilers often leave epilogues undescribed. Debuggers read the code.
     */
    const ms_abi *abi = arch_of(frame)->abi;
    if (!state->is_calling) {
        *out = !abi || abi->link;
        return NULL;
    }
    /* It may have been interrupted by something that is not recognised as a signal. */
    ms_frame_state interrupted = *state;
    interrupted.pc = frame->raw->pc;
    interrupted.is_calling = false;
    ms_frame_extent extent;
    MS_TRY(ms_module_frame_extent(frame->loaded->module, &interrupted, &extent));
    *out = extent.cfa && agrees_with_debugger(frame, state, extent.cfa);
    return NULL;
}

ms_error *ms_check_frame(const ms_frame_to_check *frame, ms_frame_state *state,
                         ms_frame_soundness *out)
{
    *out = MS_FRAME_SOUND;
    if (frame->caller && (!state->cfa || has_guessed_end(frame, state)))
        *out = MS_FRAME_LAST_SOUND;
    if (!frame->loaded)
        return NULL;
    ms_frame_extent extent;
    MS_TRY(ms_module_frame_extent(frame->loaded->module, state, &extent));
    if (extent.cfa && state->cfa && !agrees_with_debugger(frame, state, extent.cfa)) {
        bool is_excused;
        MS_TRY(excuse_debugger(frame, state, &is_excused));
        if (is_excused)
            return NULL;
        state->cfa = extent.cfa;
        *out = MS_FRAME_LAST_SOUND;
    }
    if (!lies_above_sp(frame, state, &extent))
        *out = MS_FRAME_UNSOUND;
    return NULL;
}
