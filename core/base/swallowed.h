/*
 * A process-wide record of errors that were swallowed. Many lookups answer "no such name" or "no
 * such bytes" and cannot return an error. If the real reason is that memory ran out or a read
 * failed, that answer is false, so the lookup notes the error here. Code that is about to print,
 * keep or write a result first calls ms_swallowed_check.
 *
 * Freeing ms_no_memory notes it, so code that discards errors needs to do nothing more.
 */
#pragma once

#include "core/base/error.h"

void ms_swallowed_note_no_memory(void);
/* Notes and frees the error, which may be null. */
void ms_swallowed_note_error(ms_error *error);
/* Notes errno after a failed open or read, unless the file is just missing, short or forbidden. */
void ms_swallowed_note_errno(const char *path);
/* How many errors the whole process has swallowed so far. */
uint64_t ms_swallowed_count(void);

/* Call these around a command or a callback, on its thread. They nest. */
void ms_swallowed_watch(void);
void ms_swallowed_unwatch(void);
/* Returns the latest swallowed error, if there has been one since this thread began to watch. */
ms_error *ms_swallowed_check(void);
