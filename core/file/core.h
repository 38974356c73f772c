/*
 * An ELF core as a target, with no debugger, so that core/capture finds its modules, frames and
 * thread-locals as it does a live process's. Pages that the core lacks are "not captured".
 */
#pragma once

#include "core/elf/core_unwind.h"
#include "core/file/input.h"
#include "core/snapshot/snapshot.h"

typedef struct ms_core_options {
    const char *executable; /* in place of the path in the core; may be null */
    const char *sysroot;    /* a folder that stands for the other machine's /; may be null */
} ms_core_options;

/* Code and constants of a loaded file, which a core leaves out. */
typedef struct ms_core_constants {
    ms_range range;
    uint64_t offset;
    const char *path;
} ms_core_constants;

typedef struct ms_core {
    ms_target target;
    ms_space memory; /* `held`, and behind it the constants */
    ms_input *input;
    ms_core_file file;
    ms_space *held; /* what is really in the core */
    ms_module_set *module_set;

    ms_images images;   /* those whose names can be had */
    ms_images verified; /* those whose path leads to the very file that was loaded */
    MS_ARRAY(ms_core_constants) constants;
    MS_ARRAY(const char *) notes;

    ms_unwinder *unwinder;
    ms_unwound_frames frames; /* of the thread that was last asked for */
    uint32_t unwound_thread;
    /* For each of its frames, inlined ones too, a place in `frames`. */
    MS_ARRAY(size_t) real_frames;
} ms_core;

ms_error *ms_core_open(ms_input *input, const ms_core_options *options, ms_module_set *module_set,
                       ms_work *work, ms_core **out);
void ms_core_free(ms_core *core);
MS_DEFINE_DROP(ms_core, ms_core_free)

/*
 * Gives a layout of this core its writable memory, which stays in the file until it is read, and
 * outlives `core`.
 */
ms_error *ms_core_fill(const ms_core *core, ms_snapshot *snapshot);

/* Adds the writable memory that the core at `path` lists but does not hold. */
ms_error *ms_core_find_gaps(const char *path, ms_ranges *out);
/* Names the files in a debugger's map of the core at `path`, which LLDB leaves out. */
ms_error *ms_core_name_mappings(const char *path, ms_arena *strings, ms_mappings *mappings);

/* For this folder alone. */
ms_error *ms_core_find_images(ms_core *core, const ms_core_options *options, ms_work *work);
extern const ms_inspector ms_core_inspector;
