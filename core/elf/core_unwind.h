/* The frames of a core's threads, from libdw's unwinder: what a debugger would supply. */
#pragma once

#include "core/arch/arch.h"
#include "core/elf/core_file.h"

typedef struct ms_unwinder ms_unwinder;

/* A real frame; inlined calls are not told apart. */
typedef struct ms_unwound_frame {
    uint64_t pc, sp, cfa;
    bool is_interrupted; /* `pc` is not a return address */
    ms_register_set registers;
} ms_unwound_frame;
typedef MS_ARRAY(ms_unwound_frame) ms_unwound_frames;

/* The images' addresses are biases. The core must outlive the unwinder. */
ms_error *ms_unwinder_create(const ms_core_file *core, const ms_images *images, ms_unwinder **out);
void ms_unwinder_free(ms_unwinder *unwinder);

/* Appends up to `limit` frames, innermost first. It stops, without an error, where it is lost. */
ms_error *ms_unwind(ms_unwinder *unwinder, uint64_t tid, size_t limit, ms_unwound_frames *out);
/* By the debuggers' name for it, or "sp" or "pc". */
bool ms_unwound_register(const ms_unwinder *unwinder, const ms_unwound_frame *frame,
                         const char *name, uint64_t *out);
/* "server.c:41", or null. */
const char *ms_unwinder_source_line(ms_unwinder *unwinder, uint64_t pc, ms_arena *arena);
