/*
 * Waiting for OpenCL's queues. A queue that waits for a user event cannot finish until the program
 * runs on, so it must be recognised and left alone.
 */
#include "plugin/agent/opencl.h"

enum {
    TABLE_SIZE = 64,
    BATCH_SIZE = 32,
    SHORT_WAIT_NS = 500000000, /* while a user event is pending that may be what holds things up */
};

/* A queue, and an event of ours: the queue is known to be stuck until that completes. */
typedef struct queue_record {
    void *queue, *blocker;
} queue_record;

/* Under agent_lock. Queues are not retained, so each is checked before use; events are. */
static queue_record queues[TABLE_SIZE];
static void *user_events[TABLE_SIZE];

/* Every object starts with a pointer to its vendor's table of functions. */
bool ocl_is_object(uint64_t word)
{
    static void *platforms[TABLE_SIZE];
    static uint32_t count;
    void *table;
    if (!word || word % sizeof table || !agent_peek(word, &table, sizeof table))
        return false;
    if (!count && ocl.platforms(TABLE_SIZE, platforms, &count) != 0)
        return false;
    for (uint32_t i = 0; i < count && i < TABLE_SIZE; i++)
        if (*(void **)platforms[i] == table)
            return true;
    return false;
}

void *ocl_device_of(void *context)
{
    void *devices[TABLE_SIZE];
    return OCL_GET(ocl.context_info, context, OCL_CONTEXT_DEVICES, &devices) ? devices[0] : NULL;
}

static bool is_pending(void *event)
{
    int32_t status;
    return event && OCL_GET(ocl.event_info, event, OCL_EVENT_COMMAND_EXECUTION_STATUS, &status) &&
           status > OCL_COMPLETE;
}

/* The most recently used come first, and the last drops out. */
static queue_record *use_record(void *queue)
{
    size_t i = 0;
    while (i + 1 < TABLE_SIZE && queues[i].queue != queue)
        i++;
    queue_record record = queues[i].queue == queue ? queues[i] : (queue_record){queue, NULL};
    memmove(queues + 1, queues, i * sizeof *queues);
    queues[0] = record;
    return queues;
}

void ocl_remember_queue(void *queue)
{
    agent_lock();
    use_record(queue);
    agent_unlock();
}

/* Takes over a reference to `blocker`, and hands over the one to the event that it replaces. */
static void *swap_blocker(void *queue, void *blocker)
{
    agent_lock();
    queue_record *record = use_record(queue);
    void *old = record->blocker;
    record->blocker = blocker;
    agent_unlock();
    return old;
}

static void set_blocker(void *queue, void *blocker)
{
    void *old = swap_blocker(queue, blocker);
    if (old)
        ocl.release_event(old);
}

static bool is_stuck(void *queue)
{
    void *blocker = swap_blocker(queue, NULL);
    if (is_pending(blocker)) {
        set_blocker(queue, blocker);
        return true;
    }
    if (blocker)
        ocl.release_event(blocker);
    return false;
}

/* Releases the user events that are complete, and then keeps `added`, which may be null. */
static bool review_user_events(void *added)
{
    bool any = false;
    for (size_t i = 0; i < TABLE_SIZE; i++) {
        if (!added && !__atomic_load_n(&user_events[i], __ATOMIC_ACQUIRE))
            continue;
        void *event = __atomic_exchange_n(&user_events[i], NULL, __ATOMIC_ACQ_REL);
        if (event && !is_pending(event)) {
            ocl.release_event(event);
            event = NULL;
        }
        if (!event && added && ocl.retain_event(added) == 0) {
            event = added;
            added = NULL;
        }
        any |= event != NULL;
        if (event && (event = __atomic_exchange_n(&user_events[i], event, __ATOMIC_ACQ_REL)))
            ocl.release_event(event);
    }
    return any;
}

void ocl_remember_user_event(void *event)
{
    review_user_events(event);
}

bool ocl_is_platform(void *device, const char *name)
{
    void *platform;
    char own[256];
    return OCL_GET(ocl.device_info, device, OCL_DEVICE_PLATFORM, &platform) &&
           OCL_GET(ocl.platform_info, platform, OCL_PLATFORM_NAME, &own) && strcmp(own, name) == 0;
}

/* Oclgrind runs a queue inside clFlush, which no deadline can cut short. */
static bool flush_blocks(void *queue)
{
    void *device;
    return OCL_GET(ocl.queue_info, queue, OCL_QUEUE_DEVICE, &device) &&
           ocl_is_platform(device, "Oclgrind");
}

static bool fail_pending(agent_job *job)
{
    return agent_fail(job, "its queue waits for a user event that is not set yet");
}

static bool await(agent_job *job, void *queue, void *event, agent_deadline deadline)
{
    int32_t status = OCL_COMPLETE;
    int error = ocl.flush(queue);
    while (!error &&
           !(error = ocl.event_info(event, OCL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                    &status, NULL)) &&
           status > OCL_COMPLETE) {
        if (!agent_deadline_wait(&deadline)) {
            set_blocker(queue, event);
            return false;
        }
    }
    ocl.release_event(event);
    if (!error && status == OCL_COMPLETE)
        return true;
    job->wire.flags |= MS_JOB_FAULTED;
    return agent_fail(job, "the device reported OpenCL error %d", error ? error : status);
}

bool ocl_await(agent_job *job, void *queue, void *event, const char *what)
{
    return await(job, queue, event, agent_deadline_start()) || agent_fail_timeout(job, what);
}

static _Thread_local struct {
    bool is_on, has_started;
    size_t count;
    struct {
        void *event;
        const char *what;
    } items[BATCH_SIZE];
} batch;

void ocl_set_batching(bool is_on)
{
    batch.is_on = is_on;
    batch.has_started = false;
}

bool ocl_await_batch(agent_job *job)
{
    bool is_done = true;
    for (size_t i = 0; i < batch.count; i++) {
        if (is_done)
            is_done = ocl_await(job, job->queue, batch.items[i].event, batch.items[i].what);
        else
            ocl.release_event(batch.items[i].event);
    }
    batch.count = 0;
    job->is_abandoned |= !is_done;
    for (uint32_t i = 0; !is_done && i < job->wire.buffer_count; i++)
        job->buffers[i].before = job->buffers[i].after = 0;
    return is_done;
}

bool ocl_await_later(agent_job *job, void *event, const char *what)
{
    if (!batch.is_on)
        return ocl_await(job, job->queue, event, what);
    /* The first command is the one that waits for the program's own. */
    batch.items[batch.count].what = batch.has_started ? what : "earlier work did not finish";
    batch.has_started = true;
    batch.items[batch.count++].event = event;
    return batch.count < BATCH_SIZE || ocl_await_batch(job);
}

bool ocl_is_flowing(void *queue, uint32_t wait_count, void *const *waits)
{
    uint64_t properties;
    for (uint32_t i = 0; waits && i < wait_count; i++)
        if (!ocl_is_object(agent_address(waits[i])) || is_pending(waits[i]))
            return false;
    return OCL_GET(ocl.queue_info, queue, OCL_QUEUE_PROPERTIES, &properties) &&
           !(properties & OCL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) && !is_stuck(queue) &&
           !review_user_events(NULL);
}

static bool holds_up(void *event)
{
    uint32_t type;
    void *queue = NULL;
    if (!ocl_is_object(agent_address(event)) || !is_pending(event))
        return false;
    if (OCL_GET(ocl.event_info, event, OCL_EVENT_COMMAND_TYPE, &type) && type == OCL_COMMAND_USER)
        return true;
    if (!OCL_GET(ocl.event_info, event, OCL_EVENT_COMMAND_QUEUE, &queue) || !queue)
        return false;
    if (is_stuck(queue) || (review_user_events(NULL) && flush_blocks(queue)))
        return true;
    ocl.flush(queue);
    return false;
}

bool ocl_drain(agent_job *job, void *queue, uint32_t wait_count, void *const *waits)
{
    for (uint32_t i = 0; waits && i < wait_count; i++) {
        if (holds_up(waits[i])) {
            if (ocl.retain_event(waits[i]) == 0)
                set_blocker(queue, waits[i]);
            return fail_pending(job);
        }
    }
    if (is_stuck(queue))
        return agent_fail(job, "earlier work on its queue is still held up");
    bool may_hang = review_user_events(NULL);
    if (may_hang && flush_blocks(queue))
        return agent_fail(job, "a user event is not set yet, and Oclgrind cannot be asked what "
                               "waits for it");
    /* With no wait list, a marker waits for everything, even on a queue that is out of order. */
    for (int pass = wait_count ? 0 : 1; pass < 2; pass++) {
        void *marker;
        int error = ocl.mark(queue, pass ? 0 : wait_count, pass ? NULL : waits, &marker);
        if (error)
            return agent_fail(job, "its queue cannot be waited for: OpenCL error %d", error);
        agent_deadline deadline = agent_deadline_start();
        if (may_hang && deadline.left_ns > SHORT_WAIT_NS)
            deadline.left_ns = SHORT_WAIT_NS;
        if (!await(job, queue, marker, deadline))
            return may_hang ? agent_fail(job, "its queue seems to wait for a user event")
                            : agent_fail_timeout(job, "earlier work did not finish");
    }
    return true;
}

bool ocl_drain_context(agent_job *job, void *context)
{
    for (size_t i = 0; i < MS_AGENT_HINTS; i++)
        if (ocl_is_object(memsnap_agent.hints[i]))
            ocl_remember_queue(agent_pointer(memsnap_agent.hints[i]));
    queue_record known[TABLE_SIZE];
    agent_lock();
    memcpy(known, queues, sizeof known);
    agent_unlock();

    bool any = false;
    for (const queue_record *record = known; record < known + TABLE_SIZE; record++) {
        void *owner;
        if (!ocl_is_object(agent_address(record->queue)) ||
            !OCL_GET(ocl.queue_info, record->queue, OCL_QUEUE_CONTEXT, &owner) || owner != context)
            continue;
        if (!ocl_drain(job, record->queue, 0, NULL))
            return false;
        any = true;
    }
    if (!any)
        agent_note(job, "no command queue was found, so kernels that are still queued were not "
                        "waited for; 'memsnap trace --kernels' finds every queue");
    return true;
}
