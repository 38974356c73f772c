#include "core/device/channel.h"

#include <pthread.h>
#include <sys/mman.h>

#include "core/device/futex.h"
#include "core/linux/process.h"

enum {
    CHECK_EVERY_MS = 200,
};

struct ms_channel {
    ms_wire_channel *shared;
    size_t size;
    uint64_t pid;
    ms_channel *next;

    ms_channel_server *server; /* null unless the thread was started */
    void *context;
    pthread_t thread;
    bool is_closing;
    bool has_answered; /* the job that it has now */
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static ms_channel *all_channels;

ms_channel *ms_channel_open(const ms_agent *agent, ms_target *target)
{
    uint64_t descriptor = 0;
    size_t size = 0;
    if (!agent->is_local ||
        !ms_space_read(target->memory, agent->address + offsetof(ms_wire_agent, channel_file),
                       &descriptor, sizeof descriptor))
        return NULL;
    void *shared = ms_agent_map_file(agent, target->pid, (int64_t)descriptor, &size);
    ms_channel *channel =
        shared && size == sizeof(ms_wire_channel) ? malloc(sizeof *channel) : NULL;
    if (!channel) {
        if (shared)
            munmap(shared, size);
        return NULL;
    }
    pthread_mutex_lock(&list_lock);
    *channel = (ms_channel){shared, size, target->pid, all_channels};
    all_channels = channel;
    pthread_mutex_unlock(&list_lock);
    return channel;
}

uint64_t ms_channel_launch(const ms_channel *channel, ms_text *linkage_name)
{
    const ms_wire_channel *shared = channel->shared;
    uint64_t index = __atomic_load_n(&shared->launch_index, __ATOMIC_ACQUIRE);
    ms_text_format(linkage_name, "%.*s", (int)sizeof shared->launch_name, shared->launch_name);
    return index;
}

void ms_channel_set_gate(ms_channel *channel, size_t slot, bool is_open)
{
    __atomic_store_n(&channel->shared->gates[slot], is_open, __ATOMIC_RELAXED);
}

static void close_gates(ms_channel *channel)
{
    for (size_t slot = 0; slot < MS_AGENT_SLOTS; slot++)
        ms_channel_set_gate(channel, slot, false);
}

void ms_channels_close_gates(void)
{
    pthread_mutex_lock(&list_lock);
    for (ms_channel *channel = all_channels; channel; channel = channel->next)
        close_gates(channel);
    pthread_mutex_unlock(&list_lock);
}

static void answer(ms_channel *channel, ms_channel_state state)
{
    if (!channel->has_answered)
        ms_futex_set(&channel->shared->state, state);
    channel->has_answered = true;
}

void ms_channel_release(ms_channel *channel)
{
    answer(channel, MS_CHANNEL_DONE);
}

/* Ends by itself once the program has gone, or the debugger has detached from it. */
static void *serve(void *context)
{
    ms_channel *channel = context;
    ms_wire_channel *shared = channel->shared;
    uint64_t checked_ms = ms_clock_ms();
    for (uint32_t state = MS_CHANNEL_TAKEN;
         !__atomic_load_n(&channel->is_closing, __ATOMIC_ACQUIRE);
         state = ms_futex_wait(&shared->state, state)) {
        if (ms_clock_ms() - checked_ms >= CHECK_EVERY_MS) {
            if (!ms_process_status(channel->pid, "TracerPid"))
                break;
            checked_ms = ms_clock_ms();
        }
        if (!ms_futex_swap(&shared->state, MS_CHANNEL_ASKED, MS_CHANNEL_TAKEN))
            continue;
        channel->has_answered = false;
        state = channel->server(channel->context, shared->job) ? MS_CHANNEL_DONE
                                                               : MS_CHANNEL_NEEDS_STOP;
        answer(channel, state);
    }
    __atomic_store_n(&shared->is_served, false, __ATOMIC_RELEASE);
    close_gates(channel);
    return NULL;
}

void ms_channel_serve(ms_channel *channel, ms_channel_server *server, void *context)
{
    channel->server = server;
    channel->context = context;
    __atomic_store_n(&channel->shared->is_served, true, __ATOMIC_RELEASE);
    if (ms_thread_start(&channel->thread, serve, channel))
        return;
    channel->server = NULL;
    __atomic_store_n(&channel->shared->is_served, false, __ATOMIC_RELEASE);
}

void ms_channel_close(ms_channel *channel)
{
    if (channel->server) {
        __atomic_store_n(&channel->is_closing, true, __ATOMIC_RELEASE);
        ms_futex_wake(&channel->shared->state);
        pthread_join(channel->thread, NULL);
    }
    pthread_mutex_lock(&list_lock);
    ms_channel **link = &all_channels;
    while (*link != channel)
        link = &(*link)->next;
    *link = channel->next;
    pthread_mutex_unlock(&list_lock);
    close_gates(channel);
    munmap(channel->shared, channel->size);
    free(channel);
}
