/* The steps of a capture, one a file. Each fills in its part of capture->snapshot. */
#pragma once

#include "core/capture/capture.h"

/* reader.c: proves the process local or not, finds its mappings, and chooses the readers. */
ms_error *ms_capture_choose_reader(ms_capture *capture, const ms_thread_ids *threads);
/* Before `ranges` are read: adds a hint if that may allocate much shared memory. */
ms_error *ms_capture_note_shared_memory(ms_capture *capture, const ms_ranges *ranges);
/* modules.c */
ms_error *ms_capture_modules(ms_capture *capture);
/* jit.c: adds to the modules. */
ms_error *ms_capture_jit_modules(ms_capture *capture);
/* threads.c: every thread's stack pointer and stack, but no frames. */
ms_error *ms_capture_threads(ms_capture *capture, const ms_thread_ids *threads);
/* frames.c: does nothing if the thread has its frames already. */
ms_error *ms_capture_thread_frames(ms_capture *capture, ms_thread *thread);
/* glibc_threads.c: thread descriptors, thread-local blocks, and the stacks that glibc made. */
ms_error *ms_capture_glibc_threads(ms_capture *capture);
/* musl_threads.c: the descriptors and stacks of threads other than the first. */
void ms_capture_musl_threads(ms_capture *capture);
/* identity.c */
void ms_capture_identity(ms_capture *capture);
ms_error *ms_capture_debugger_pages(ms_capture *capture);

/* bare.c: for a target with no map of a process. */
bool ms_capture_is_bare(const ms_capture *capture);
/* Drops a debugger's map if it is not a process's, and works out where devices may be. */
ms_error *ms_capture_judge_map(ms_capture *capture);
/* Unwinds a frame at a time, and stops before one that would read outside the stack. */
ms_error *ms_capture_unwind_bare(ms_capture *capture, const ms_thread *thread, ms_raw_frames *out);
bool ms_capture_is_bare_frame(const ms_capture *capture, ms_range frame);
/* Once the thread has its frames. */
ms_error *ms_capture_find_bare_stack(const ms_capture *capture, ms_thread *thread);
/* Gives a thread whose stack is unknown the stack that it was seen to use in `earlier`. */
void ms_capture_recall_stacks(ms_capture *capture, const ms_snapshot *earlier);

/* The address of a symbol in the C library, the loader or a static executable. */
bool ms_capture_find_symbol(const ms_capture *capture, const char *name, uint64_t *out);
