/*
 * The streams that may have work under way which no traced launch has waited for. A copy on one of
 * them would otherwise arrive during a kernel, and pass for that kernel's doing.
 */
#include <pthread.h>

#include "plugin/agent/cuda.h"

enum {
    STREAM_LIMIT = 128,
    WAIT_LIMIT_NS = 1000000000, /* their work may itself be waiting for this launch */
};

typedef struct busy_stream {
    void *handle, *context;
} busy_stream;

/* Held while a stream is asked about, so that it is neither destroyed nor captured meanwhile. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static busy_stream streams[STREAM_LIMIT];
static size_t stream_count;
static int captures;
static uint32_t epoch;

/* With the hooks off, streams may have been destroyed and captures ended. */
static void take_lock(void)
{
    pthread_mutex_lock(&lock);
    if (epoch != memsnap_agent.settings.epoch) {
        stream_count = 0;
        captures = 0;
    }
    epoch = memsnap_agent.settings.epoch;
}

static int count_captures(int change)
{
    take_lock();
    int count = captures = captures + change < 0 ? 0 : captures + change;
    pthread_mutex_unlock(&lock);
    return count;
}

bool drv_is_capturing(void *stream)
{
    int status = 0;
    int error = drv.is_capturing ? drv.is_capturing(stream, &status) : 0;
    return error ? error == DRV_ERROR_STREAM_CAPTURE_IMPLICIT : status != 0;
}

bool drv_is_any_capturing(void)
{
    return count_captures(0) || drv_is_capturing(NULL);
}

int drv_relax(void)
{
    int mode = DRV_STREAM_CAPTURE_MODE_RELAXED;
    if (drv.exchange_capture_mode)
        drv.exchange_capture_mode(&mode);
    return mode;
}

void drv_restore(int mode)
{
    if (drv.exchange_capture_mode)
        drv.exchange_capture_mode(&mode);
}

void *drv_stream_of(const agent_call *call, void *stream)
{
    return !stream && strstr(call->slot->hook, "_pt") ? agent_pointer(DRV_STREAM_PER_THREAD)
                                                      : stream;
}

void drv_note_stream(void *stream)
{
    busy_stream busy = {stream};
    drv.current_context(&busy.context);
    take_lock();
    size_t i = 0;
    while (i < stream_count && (streams[i].handle != stream || streams[i].context != busy.context))
        i++;
    if (i == stream_count && i < STREAM_LIMIT)
        streams[stream_count++] = busy;
    pthread_mutex_unlock(&lock);
}

/* Drops this context's streams that are idle, or all of them. True if one was still busy. */
static bool drop_streams(const void *context, const void *own, bool even_if_busy)
{
    bool is_any_busy = false;
    take_lock();
    for (size_t i = stream_count; !captures && i-- > 0;) {
        void *stream = streams[i].handle;
        if (streams[i].context != context)
            continue;
        bool is_busy = stream != own && !drv_is_capturing(stream) &&
                       drv.query_stream(stream) == DRV_ERROR_NOT_READY;
        is_any_busy |= is_busy;
        if (!is_busy || even_if_busy)
            streams[i] = streams[--stream_count];
    }
    pthread_mutex_unlock(&lock);
    return is_any_busy;
}

void drv_await_other_streams(agent_job *job)
{
    void *context = NULL;
    drv.current_context(&context);
    if (!drop_streams(context, job->queue, false))
        return;
    agent_deadline deadline = agent_deadline_start();
    deadline.left_ns = deadline.left_ns < WAIT_LIMIT_NS ? deadline.left_ns : WAIT_LIMIT_NS;
    while (agent_deadline_wait(&deadline))
        if (!drop_streams(context, job->queue, false))
            return;
    if (drop_streams(context, job->queue, true))
        agent_note(job, "another stream was still busy, and its changes may be included");
}

/* (stream) */
uint64_t drv_on_destroy_stream(agent_call *call)
{
    take_lock();
    for (size_t i = stream_count; i-- > 0;)
        if (streams[i].handle == DRV_ARGUMENT(0))
            streams[i] = streams[--stream_count];
    pthread_mutex_unlock(&lock);
    return agent_proceed(call);
}

/* Its streams and modules go with it. */
uint64_t drv_on_destroy_context(agent_call *call)
{
    take_lock();
    stream_count = 0;
    pthread_mutex_unlock(&lock);
    return drv_on_unload(call);
}

uint64_t drv_on_begin_capture(agent_call *call)
{
    count_captures(1);
    uint64_t result = agent_proceed(call);
    if ((int)result != 0)
        count_captures(-1);
    return result;
}

/* Even an end that fails may end the capture, so the stream is asked. */
uint64_t drv_on_end_capture(agent_call *call)
{
    void *stream = drv_stream_of(call, DRV_ARGUMENT(0));
    bool was_capturing = drv_is_capturing(stream);
    uint64_t result = agent_proceed(call);
    if (was_capturing && !drv_is_capturing(stream))
        count_captures(-1);
    return result;
}
