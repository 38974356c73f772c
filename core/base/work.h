/*
 * Long work: Ctrl-C, progress and threads. An ms_work lives for one command. Its callbacks reach
 * into the debugger, so they only ever run on the thread that runs the command.
 */
#pragma once

#include <pthread.h>

#include "core/base/error.h"

typedef struct ms_work {
    bool (*interrupted)(void *context); /* may be null */
    /* May be null. Called a few times a second once work is slow; a null label ends the display. */
    void (*show)(void *context, const char *label, uint64_t done, uint64_t total);
    void *context;
    unsigned threads; /* the most to use; 0 means 1 */

    uint64_t started_ms, polled_ms, shown_ms;
    bool cancelled;
} ms_work;

/*
 * Returns ms_interrupted once Ctrl-C has been pressed. Cheap enough to call every few microseconds.
 */
ms_error *ms_work_poll(ms_work *work);
/* Polls, and shows that `done` of `total` bytes are finished. */
ms_error *ms_work_report(ms_work *work, const char *label, uint64_t done, uint64_t total);
/* Takes the progress display down, before anything is printed. */
void ms_work_finish(ms_work *work);

typedef struct ms_tasks {
    const char *label;
    size_t count;
    uint64_t bytes;      /* the total, for progress and for the number of threads */
    bool concurrent;     /* whether `run` may be called from several threads at once */
    size_t scratch_size; /* each thread gets a buffer of its own, aligned to 4096 */
    ms_error *(*run)(void *context, size_t index, void *scratch);
    void *context;
} ms_tasks;

/*
 * Starts the tasks in index order. After the first error it starts no more, and returns that error.
 */
ms_error *ms_work_run(ms_work *work, const ms_tasks *tasks);

/* Signals stay with the debugger's own threads. */
bool ms_thread_start(pthread_t *thread, void *(*run)(void *), void *context);

uint64_t ms_clock_ms(void);
unsigned ms_default_threads(void);
