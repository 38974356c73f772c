/* The steps around a traced launch. Launches take turns, so that each change has one cause. */
#include <execinfo.h>
#include <unistd.h>

#include "plugin/agent/internal.h"

enum {
    VERDICT_SLOTS = 4096,
    OWN_FRAME_LIMIT = 12,
};

/* A runtime may launch through another: OpenMP does through CUDA. Only the outer one counts. */
static _Thread_local bool is_launching;

/* Under agent_lock. */
static struct {
    uint32_t generation;
    uint64_t matched, left_out;
    uint64_t verdicts[VERDICT_SLOTS]; /* the hash of a name, with its lowest bit for "wanted" */
    bool is_busy;
    uint64_t turns;
    agent_job *spare;
} trace;

static uint64_t hash_name(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
    return hash;
}

static void follow_settings(void)
{
    if (trace.generation == memsnap_agent.settings.generation)
        return;
    trace.generation = memsnap_agent.settings.generation;
    trace.matched = trace.left_out = 0;
    memset(trace.verdicts, 0, sizeof trace.verdicts);
}

/* The debugger has the pattern and the demangler, and is asked once for each name. */
static bool matches(const char *name)
{
    uint64_t hash = memsnap_agent.settings.asks_names ? hash_name(name) : 0;
    uint64_t *slot = &trace.verdicts[(hash >> 32) % VERDICT_SLOTS];
    agent_lock();
    follow_settings();
    uint64_t verdict = *slot;
    agent_unlock();
    if (!memsnap_agent.settings.asks_names)
        return true;
    if ((verdict | 1) == (hash | 1))
        return verdict & 1;
    ms_wire_job question = {.name = agent_address(name), .name_size = strlen(name)};
    if (!agent_raise(&question, MS_JOB_ASK))
        return false;
    bool wanted = question.flags & MS_JOB_WANTED;
    agent_lock();
    *slot = (hash & ~UINT64_C(1)) | wanted;
    agent_unlock();
    return wanted;
}

/* Gives up only if one launch keeps its turn for a whole deadline. */
static bool take_turn(void)
{
    agent_deadline deadline = agent_deadline_start();
    for (uint64_t seen = 0;;) {
        agent_lock();
        bool is_free = !trace.is_busy;
        uint64_t turns = trace.turns += is_free;
        trace.is_busy = true;
        agent_unlock();
        if (is_free)
            return true;
        if (turns != seen)
            deadline = agent_deadline_start();
        seen = turns;
        if (!agent_deadline_wait(&deadline))
            return false;
    }
}

static void give_back(agent_job *job, bool had_turn)
{
    agent_lock();
    trace.is_busy &= !had_turn;
    agent_job *extra = job ? trace.spare : NULL;
    trace.spare = job ? job : trace.spare;
    agent_unlock();
    if (extra)
        agent_job_free(extra);
}

static agent_job *leave_out(void)
{
    __atomic_add_fetch(&trace.left_out, 1, __ATOMIC_RELAXED);
    return NULL;
}

static void take_callers(ms_wire_job *wire)
{
    void *frames[OWN_FRAME_LIMIT + MS_JOB_CALLERS];
    int count = backtrace(frames, AGENT_COUNT(frames)), first = 0;
    while (first < count && agent_address(frames[first]) != wire->return_address)
        first++;
    wire->callers[0] = wire->return_address;
    for (int i = 1; i < MS_JOB_CALLERS && first + i < count; i++)
        wire->callers[i] = agent_address(frames[first + i]);
}

agent_job *agent_launch_begin(const agent_call *call, const char *name)
{
    const ms_wire_settings *settings = &memsnap_agent.settings;
    if (is_launching || !settings->is_tracing)
        return NULL;
    agent_wait_while_held();
    if (!settings->is_tracing)
        return NULL;
    if (!matches(name))
        return leave_out();
    bool has_turn = take_turn();
    agent_lock();
    uint64_t index = ++trace.matched;
    agent_job *job = trace.spare;
    trace.spare = NULL;
    agent_unlock();
    if (index <= settings->skip || index > settings->last ||
        (!job && !(job = agent_job_create()))) {
        give_back(job, has_turn);
        return leave_out();
    }
    is_launching = true;
    /* The debugger maps the staging memory for the length of one trace. */
    if (job->wire.generation != settings->generation)
        agent_job_drop_staging(job);
    agent_job_clear(job);
    job->runtime = call->runtime;
    job->has_turn = has_turn;
    job->wire.generation = settings->generation;
    job->wire.index = index;
    job->wire.allocations = agent_allocations();
    job->wire.name = agent_address(name);
    job->wire.name_size = strlen(name);
    job->wire.return_address = call->return_address;
    job->wire.return_sp = call->return_sp;
    job->wire.left_out = __atomic_load_n(&trace.left_out, __ATOMIC_RELAXED);
    take_callers(&job->wire);
    agent_announce(index, name);
    if (!has_turn)
        agent_note(job, "another launch was still running, and its changes may be included");
    return job;
}

void agent_launch_before(agent_job *job)
{
    if (memsnap_agent.settings.asks_before) {
        agent_raise(&job->wire, MS_JOB_BEFORE);
        /* Notes on buffers that the user did not ask for would only distract. */
        if (!(job->wire.flags & MS_JOB_ALL))
            job->wire.notes_size = 0;
        agent_job_resolve(job);
    }
    if (!agent_has_failed(job) && agent_job_reserve(job, 2))
        agent_job_stage(job, false);
}

void agent_launch_after(agent_job *job)
{
    if (!agent_has_failed(job))
        agent_job_stage(job, true);
}

void agent_launch_end(agent_job *job)
{
    agent_announce(0, "");
    if (!agent_hand_over(job))
        agent_raise(&job->wire, MS_JOB_AFTER);
    if (job->wire.staging_file >= 0)
        close(job->wire.staging_file);
    is_launching = false;
    give_back(job, job->has_turn);
}
