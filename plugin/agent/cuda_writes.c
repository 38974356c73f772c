/*
 * Everything but a traced launch that writes to device memory. A buffer counts as uninitialised
 * only until one of these may have reached it.
 */
#include "plugin/agent/cuda.h"
#include "plugin/agent/known.h"

enum {
    RECENT_LIMIT = 32,
    NO_STREAM = -1,
};

/* The destinations of the latest copies. */
static uint64_t recent[RECENT_LIMIT], write_count;

static bool match_any(const agent_buffer *buffer, const void *key)
{
    (void)buffer;
    (void)key;
    return true;
}

static bool match_pointer(const agent_buffer *buffer, const void *pointer)
{
    return *(const uint64_t *)pointer - buffer->address < buffer->size;
}

void drv_note_write(uint64_t pointer)
{
    if (agent_has_uninitialised())
        agent_note_copy(&agent_cuda, match_pointer, &pointer);
}

void drv_note_unseen_writes(void)
{
    if (agent_has_uninitialised())
        agent_note_copy(&agent_cuda, match_any, NULL);
}

void drv_note_missed_calls(void)
{
    static uint32_t epoch;
    uint32_t now = memsnap_agent.settings.epoch;
    if (__atomic_exchange_n(&epoch, now, __ATOMIC_RELAXED) != now)
        drv_note_unseen_writes();
}

uint64_t drv_count_copies(void)
{
    return __atomic_load_n(&write_count, __ATOMIC_RELAXED);
}

void drv_note_copies_since(agent_job *job, uint64_t count)
{
    uint64_t now = drv_count_copies();
    for (uint64_t i = now - count > RECENT_LIMIT ? now - RECENT_LIMIT : count; i < now; i++) {
        uint64_t pointer = __atomic_load_n(&recent[i % RECENT_LIMIT], __ATOMIC_RELAXED);
        for (uint32_t j = 0; j < job->wire.buffer_count; j++)
            if (match_pointer(&job->buffers[j], &pointer))
                agent_note(job, "another thread copied into %s meanwhile, which may be included",
                           job->buffers[j].name);
    }
}

/* Even a copy that takes no stream may return before it has arrived. */
static uint64_t on_write(agent_call *call, uint64_t destination, int stream_argument)
{
    uint64_t number = __atomic_fetch_add(&write_count, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&recent[number % RECENT_LIMIT], destination, __ATOMIC_RELAXED);
    drv_note_write(destination);
    uint64_t result = agent_proceed(call);
    if ((int)result == 0)
        drv_note_stream(drv_stream_of(
            call, stream_argument == NO_STREAM ? NULL : DRV_ARGUMENT(stream_argument)));
    return result;
}

static int if_async(const agent_call *call, int stream_argument)
{
    return strstr(call->slot->hook, "Async") ? stream_argument : NO_STREAM;
}

/* (to, from or value, count[, stream]) */
uint64_t drv_on_copy(agent_call *call)
{
    return on_write(call, call->arguments[0], if_async(call, 3));
}

/* (to, and four more[, stream]): between contexts, or a fill in two dimensions. */
uint64_t drv_on_wide_copy(agent_call *call)
{
    return on_write(call, call->arguments[0], if_async(call, 5));
}

/* (description[, stream]) */
uint64_t drv_on_copy_2d(agent_call *call)
{
    const drv_copy_2d *copy = DRV_ARGUMENT(0);
    return copy ? on_write(call, copy->to_device, if_async(call, 1)) : agent_proceed(call);
}

uint64_t drv_on_copy_3d(agent_call *call)
{
    const drv_copy_3d *copy = DRV_ARGUMENT(0);
    return copy ? on_write(call, copy->to_device, if_async(call, 1)) : agent_proceed(call);
}

/* (stream, to, value, flags) */
uint64_t drv_on_write_value(agent_call *call)
{
    return on_write(call, call->arguments[1], 0);
}

/* A batch of writes, or a way for another process or device to make them. */
uint64_t drv_on_unseen_writes(agent_call *call)
{
    drv_note_unseen_writes();
    return agent_proceed(call);
}
