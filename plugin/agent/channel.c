/* The agent's end of the page that it shares with the debugger. */
#include <fcntl.h>
#include <pthread.h>

#include "core/device/futex.h"
#include "plugin/agent/internal.h"

ms_wire_channel *agent_channel;
static bool has_tried;

/* The debugger does not follow a child, or else it starts afresh there. */
static void leave_in_child(void)
{
    if (memsnap_agent.channel_file)
        close((int)memsnap_agent.channel_file);
    memsnap_agent.channel_file = 0;
    agent_channel = NULL;
    has_tried = false;
}

void agent_channel_create(void)
{
    if (__atomic_load_n(&has_tried, __ATOMIC_RELAXED) ||
        __atomic_exchange_n(&has_tried, true, __ATOMIC_RELAXED))
        return;
    int file;
    ms_wire_channel *channel = agent_map_shared(sizeof *channel, &file);
    if (!channel || file < 0 || pthread_atfork(NULL, NULL, leave_in_child) != 0)
        return;
    __atomic_store_n(&agent_channel, channel, __ATOMIC_RELEASE);
    memsnap_agent.channel_file = (uint64_t)file;
}

static bool has_lost_debugger(void)
{
    char status[4096];
    int file = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, status, sizeof status - 1);
    close(file);
    status[size > 0 ? size : 0] = 0;
    return strstr(status, "TracerPid:\t0\n");
}

void agent_wait_while_held(void)
{
    while (__atomic_load_n(&memsnap_agent.settings.is_held, __ATOMIC_RELAXED) &&
           !has_lost_debugger())
        usleep(1000);
}

void agent_announce(uint64_t index, const char *name)
{
    ms_wire_channel *channel = __atomic_load_n(&agent_channel, __ATOMIC_ACQUIRE);
    if (!channel)
        return;
    AGENT_SET(channel->launch_name, "%s", name);
    __atomic_store_n(&channel->launch_index, index, __ATOMIC_RELEASE);
}

bool agent_hand_over(agent_job *job)
{
    ms_wire_channel *channel = __atomic_load_n(&agent_channel, __ATOMIC_ACQUIRE);
    if (!channel || !__atomic_load_n(&channel->is_served, __ATOMIC_ACQUIRE) ||
        !ms_futex_swap(&channel->state, MS_CHANNEL_IDLE, MS_CHANNEL_CLAIMED))
        return false;
    channel->job = agent_address(&job->wire);
    uint32_t state = MS_CHANNEL_ASKED;
    ms_futex_set(&channel->state, state);
    while (state == MS_CHANNEL_ASKED || state == MS_CHANNEL_TAKEN) {
        uint32_t before = state;
        state = ms_futex_wait(&channel->state, before);
        if (state != before)
            continue;
        if (has_lost_debugger()) {
            *channel = (ms_wire_channel){0};
            return false;
        }
        if (!__atomic_load_n(&channel->is_served, __ATOMIC_ACQUIRE) &&
            ms_futex_swap(&channel->state, MS_CHANNEL_ASKED, MS_CHANNEL_IDLE))
            return false;
    }
    __atomic_store_n(&channel->state, MS_CHANNEL_IDLE, __ATOMIC_RELEASE);
    return state == MS_CHANNEL_DONE;
}
