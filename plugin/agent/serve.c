/*
 * The debugger's requests. The stopped thread may be anywhere, even inside the runtime with a lock
 * held, so the work is done on another one. If that gets stuck, it is left to finish in its own
 * time, and the debugger's call returns all the same.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "plugin/agent/internal.h"

enum {
    WORKER_STACK_SIZE = 1 << 20,
};

static void *worker_stack;

static void locate_and_settle(agent_job *job)
{
    job->wire.buffer_count = job->wire.request_count;
    for (uint32_t i = 0; i < job->wire.request_count; i++) {
        agent_buffer *buffer = &job->buffers[i];
        *buffer = job->requests[i];
        const agent_runtime *runtime = agent_runtime_of(buffer);
        if (!runtime || !runtime->locate(buffer)) {
            agent_note(job, "%s no longer exists on %s", buffer->name, buffer->space);
            buffer->size = 0;
        } else if (runtime->settle && !agent_has_failed(job)) {
            runtime->settle(job, buffer);
        }
    }
}

static void write_back(agent_job *job)
{
    for (uint32_t i = 0; i < job->wire.buffer_count; i++) {
        const agent_buffer *buffer = &job->buffers[i];
        if (!buffer->before ||
            !agent_runtime_of(buffer)->copy(job, buffer, agent_pointer(buffer->before), true))
            agent_fail(job, "%s could not be written", buffer->name);
    }
}

static void *work(void *context)
{
    agent_job *job = context;
    agent_is_working = true;
    if (job->wire.kind == MS_JOB_CLAIM) {
        job->wire.buffer_count = 0;
        agent_job_resolve(job);
    } else if (job->wire.kind == MS_JOB_READ) {
        locate_and_settle(job);
        if (!agent_has_failed(job) && agent_job_reserve(job, 1))
            agent_job_stage(job, false);
    } else if (job->wire.kind == MS_JOB_WRITE) {
        write_back(job);
    } else {
        AGENT_EACH_RUNTIME(each)
        if ((*each)->discover && agent_bind(*each))
            (*each)->discover();
    }
    return NULL;
}

static bool start_worker(agent_job *job, pthread_t *worker)
{
    sigset_t all, usual;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (!worker_stack)
        worker_stack = agent_map(WORKER_STACK_SIZE);
    if (worker_stack)
        pthread_attr_setstack(&attributes, worker_stack, WORKER_STACK_SIZE);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    /* A program with large thread-local variables needs a stack of the C library's choosing. */
    bool started = pthread_create(worker, &attributes, work, job) == 0 ||
                   pthread_create(worker, NULL, work, job) == 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

/* Waits a little past the worker's own deadlines, since their messages are more specific. */
static bool join(pthread_t worker)
{
    agent_deadline deadline = agent_deadline_start();
    deadline.left_ns += deadline.left_ns / 4 + 200000000;
    while (pthread_tryjoin_np(worker, NULL) != 0)
        if (!agent_deadline_wait(&deadline))
            return false;
    return true;
}

/* A debugger may abandon the call while it waits, so nothing is then left for it to put back. */
static agent_job *run(agent_job *job)
{
    job->wire.failure[0] = 0;
    job->wire.notes_size = 0;
    bool was_working = agent_is_working;
    agent_is_working = true;
    AGENT_EACH_RUNTIME(each)
    if ((*each)->prepare && agent_bind(*each))
        (*each)->prepare();
    pthread_t worker;
    bool has_started = start_worker(job, &worker);
    agent_is_working = was_working;
    if (!has_started) {
        agent_fail(job, "the program cannot start another thread");
        return job;
    }
    void *stack = worker_stack;
    worker_stack = NULL;
    memsnap_agent.request_job = 0;
    if (join(worker)) {
        worker_stack = stack;
        return job;
    }
    pthread_detach(worker);
    job = agent_job_create();
    if (job)
        agent_fail_timeout(job, "the device did not answer");
    return job;
}

/* The first call only makes the job for the debugger to fill in. */
ms_wire_job *agent_serve(void)
{
    int saved_errno = errno;
    agent_job *job = agent_pointer(memsnap_agent.request_job);
    job = job ? run(job) : agent_job_create();
    memsnap_agent.request_job = agent_address(job);
    errno = saved_errno;
    return job ? &job->wire : NULL;
}
