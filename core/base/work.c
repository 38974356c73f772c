#include "core/base/work.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "core/base/number.h"
#include "core/base/scope.h"

enum {
    POLL_EVERY_MS = 10,
    QUIET_FOR_MS = 700,
    SHOW_EVERY_MS = 250,
    BYTES_WORTH_A_THREAD = 4 << 20,
    DEFAULT_THREAD_CAP = 8, /* memory bandwidth runs out about here */
    THREAD_CAP = 64,
};

uint64_t ms_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

unsigned ms_default_threads(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    return (unsigned)ms_min((uint64_t)CPU_COUNT(&allowed), DEFAULT_THREAD_CAP);
}

ms_error *ms_work_poll(ms_work *work)
{
    uint64_t now = ms_clock_ms();
    if (!work->started_ms)
        work->started_ms = now;
    if (!work->cancelled && work->interrupted && now - work->polled_ms >= POLL_EVERY_MS) {
        work->polled_ms = now;
        work->cancelled = work->interrupted(work->context);
    }
    return work->cancelled ? &ms_interrupted : NULL;
}

ms_error *ms_work_report(ms_work *work, const char *label, uint64_t done, uint64_t total)
{
    MS_TRY(ms_work_poll(work));
    uint64_t now = ms_clock_ms();
    if (work->show && now - work->started_ms >= QUIET_FOR_MS &&
        now - work->shown_ms >= SHOW_EVERY_MS) {
        work->shown_ms = now;
        work->show(work->context, label, done, total);
    }
    return NULL;
}

void ms_work_finish(ms_work *work)
{
    if (work->shown_ms)
        work->show(work->context, NULL, 0, 0);
    work->shown_ms = 0;
}

typedef struct {
    const ms_tasks *tasks;
    atomic_size_t next;
    _Atomic(ms_error *) error;
} queue;

/*
 * Runs tasks until none is left. Only the command's own thread passes `work`, and reports progress.
 */
static void take_tasks(queue *q, ms_work *work)
{
    const ms_tasks *tasks = q->tasks;
    MS_AUTO_FREE void *scratch = aligned_alloc(4096, (tasks->scratch_size | 4095) + 1);
    ms_error *error = scratch ? NULL : &ms_no_memory;
    while (!error && !atomic_load(&q->error)) {
        size_t index = atomic_fetch_add(&q->next, 1);
        if (index >= tasks->count)
            break;
        if (work)
            error = ms_work_report(work, tasks->label, tasks->bytes / tasks->count * index,
                                   tasks->bytes);
        if (!error)
            error = tasks->run(tasks->context, index, scratch);
    }
    ms_error *none = NULL;
    if (error && !atomic_compare_exchange_strong(&q->error, &none, error))
        ms_error_free(error);
}

static void *worker(void *q)
{
    take_tasks(q, NULL);
    return NULL;
}

bool ms_thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = pthread_create(thread, NULL, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

/* Returns how many started. */
static size_t start_workers(queue *q, pthread_t *workers, size_t wanted)
{
    size_t started = 0;
    while (started < wanted && ms_thread_start(&workers[started], worker, q))
        started++;
    return started;
}

ms_error *ms_work_run(ms_work *work, const ms_tasks *tasks)
{
    if (!tasks->count)
        return NULL;
    queue q = {.tasks = tasks};
    size_t threads = ms_min(ms_min(work->threads, THREAD_CAP),
                            ms_min(tasks->count, tasks->bytes / BYTES_WORTH_A_THREAD));
    pthread_t workers[THREAD_CAP];
    size_t started = tasks->concurrent && threads > 1 ? start_workers(&q, workers, threads - 1) : 0;
    take_tasks(&q, work);
    while (started)
        pthread_join(workers[--started], NULL);
    return atomic_load(&q.error);
}
