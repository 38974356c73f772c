/*
 * Lapses. Much code answers "no such name" or "no such bytes" and has no error to return. If the
 * real reason is that memory ran out or a read failed, the answer is false, so it notes a lapse.
 * Whoever is about to print, keep or write a result asks first whether there was one.
 *
 * Freeing ms_no_memory notes one, so code that drops errors needs to do nothing.
 */
#pragma once

#include "core/base/error.h"

void ms_swallowed_note_no_memory(void);
/* Takes the error, which may be null. */
void ms_swallowed_note_error(ms_error *error);
/* After a failed open or read. A file that is missing, short or forbidden is no lapse. */
void ms_swallowed_note_errno(const char *path);
/* In the whole process so far. */
uint64_t ms_swallowed_count(void);

/* Around a command or a callback, on its thread. They nest. */
void ms_swallowed_watch(void);
void ms_swallowed_unwatch(void);
/* Fails with the cause if there has been a lapse since this thread began to watch. */
ms_error *ms_swallowed_check(void);
