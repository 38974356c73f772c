/*
 * The entry points to which a breakpoint on a runtime's function moves the thread. They call that
 * runtime's hook. Each has a shortcut, through which the program reaches it with no breakpoint.
 */
#include <errno.h>

#include "plugin/agent/internal.h"

#define EXPORTED __attribute__((visibility("default")))

_Thread_local bool agent_is_working;

#define PARAMETERS                                                                                 \
    uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g,            \
        uint64_t h, uint64_t i, uint64_t j, uint64_t k, uint64_t l
typedef uint64_t hooked_function(PARAMETERS);

uint64_t agent_proceed(const agent_call *call)
{
    const uint64_t *a = call->arguments;
    hooked_function *real = (hooked_function *)agent_pointer(call->slot->bypass);
    bool was_working = agent_is_working;
    /*
     * Calls nested in the program's own call are traced too; those nested in the agent's are not.
     */
    agent_is_working = !call->runtime && was_working;
    uint64_t result =
        real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
    agent_is_working = was_working;
    return result;
}

void *agent_bypass(void *function)
{
    for (size_t i = 0; i < MS_AGENT_SLOTS && memsnap_agent.slots[i].function; i++)
        if (memsnap_agent.slots[i].function == agent_address(function))
            return agent_pointer(memsnap_agent.slots[i].bypass);
    return function;
}

void agent_add_alias(const char *hook, void *function)
{
    agent_lock();
    for (size_t i = 0; i < MS_AGENT_ALIASES; i++) {
        ms_wire_slot *alias = &memsnap_agent.aliases[i];
        if (!alias->function) {
            AGENT_SET(alias->hook, "%s", hook);
            alias->function = agent_address(function);
        }
        if (alias->function == agent_address(function))
            break;
    }
    agent_unlock();
}

static const agent_hook *find_hook(const char *name, const agent_runtime **runtime)
{
    AGENT_EACH_RUNTIME(each)
    {
        for (const agent_hook *hook = (*each)->hooks; hook->wire.name; hook++) {
            if (strcmp(hook->wire.name, name) == 0 &&
                (hook->needs_no_runtime || agent_bind(*each))) {
                *runtime = *each;
                return hook;
            }
        }
    }
    return NULL;
}

EXPORTED const ms_wire_hook *memsnap_agent_hook(size_t index)
{
    AGENT_EACH_RUNTIME(each)
    for (const agent_hook *hook = (*each)->hooks; hook->wire.name; hook++)
        if (index-- == 0)
            return &hook->wire;
    return NULL;
}

static uint64_t discover(agent_call *call)
{
    ms_wire_job job = {0};
    call->runtime->discover();
    agent_raise(&job, MS_JOB_ALIASES);
    return agent_proceed(call);
}

static const agent_hook *hook_of(agent_call *call)
{
    static struct {
        const agent_hook *hook;
        const agent_runtime *runtime;
    } found[MS_AGENT_SLOTS];
    size_t index = (size_t)(call->slot - memsnap_agent.slots);
    const agent_hook *hook = __atomic_load_n(&found[index].hook, __ATOMIC_ACQUIRE);
    if (hook) {
        call->runtime = __atomic_load_n(&found[index].runtime, __ATOMIC_RELAXED);
    } else if ((hook = find_hook(call->slot->hook, &call->runtime))) {
        __atomic_store_n(&found[index].runtime, call->runtime, __ATOMIC_RELAXED);
        __atomic_store_n(&found[index].hook, hook, __ATOMIC_RELEASE);
    }
    return hook;
}

static uint64_t dispatch(agent_call *call)
{
    if (agent_is_working)
        return agent_proceed(call);
    int saved_errno = errno;
    agent_is_working = true;
    agent_channel_create();
    const agent_hook *hook = hook_of(call);
    uint64_t result = !hook ? agent_proceed(call) : hook->run ? hook->run(call) : discover(call);
    agent_is_working = false;
    errno = saved_errno;
    return result;
}

static hooked_function *pass_gate(size_t index, hooked_function *entry)
{
    const ms_wire_channel *channel = __atomic_load_n(&agent_channel, __ATOMIC_ACQUIRE);
    return memsnap_agent.settings.is_held ||
                   (channel && __atomic_load_n(&channel->gates[index], __ATOMIC_RELAXED))
               ? entry
               : (hooked_function *)agent_pointer(memsnap_agent.slots[index].function);
}

/* Arguments that the caller did not pass are stray words of its stack, and are only passed on. */
#define DEFINE_ENTRY(number)                                                                       \
    static uint64_t memsnap_hook_##number(PARAMETERS)                                              \
    {                                                                                              \
        agent_call call = {.arguments = {a, b, c, d, e, f, g, h, i, j, k, l},                      \
                           .slot = &memsnap_agent.slots[0##number],                                \
                           .return_address = agent_address(__builtin_return_address(0)),           \
                           .return_sp = agent_address(__builtin_dwarf_cfa())};                     \
        return dispatch(&call);                                                                    \
    }                                                                                              \
    static uint64_t memsnap_shortcut_##number(PARAMETERS)                                          \
    {                                                                                              \
        return pass_gate(0##number, memsnap_hook_##number)(a, b, c, d, e, f, g, h, i, j, k, l);    \
    }
#define NAME_SHORTCUT(number) (uintptr_t) memsnap_shortcut_##number,
#define NAME_ENTRY(number) (uintptr_t) memsnap_hook_##number,

/* The numbers are octal. */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define THIRTY_TWO(X, a, b, c, d) EIGHT(X, a) EIGHT(X, b) EIGHT(X, c) EIGHT(X, d)
#define EACH_SLOT(X)                                                                               \
    THIRTY_TWO(X, 0, 1, 2, 3)                                                                      \
    THIRTY_TWO(X, 4, 5, 6, 7) THIRTY_TWO(X, 10, 11, 12, 13) THIRTY_TWO(X, 14, 15, 16, 17)

EACH_SLOT(DEFINE_ENTRY)

/* The debugger breaks on the first and resumes at the second, which saves it a single step. */
static bool memsnap_event(ms_wire_job *job)
{
    __asm__ volatile("nop" : : "r"(job) : "memory");
    return false;
}

static bool memsnap_resume(void)
{
    return true;
}

/* Stops at the event breakpoint. Tries again if the debugger skips it, as under Ctrl-C. */
bool agent_raise(ms_wire_job *job, ms_job_kind kind)
{
    bool (*volatile event)(ms_wire_job *) = memsnap_event;
    job->kind = kind;
    for (int attempt = 0; attempt < 3; attempt++) {
        agent_wait_while_held();
        if (event(job))
            return true;
    }
    return false;
}

/* The debugger writes code here. */
__asm__(".pushsection .text\n"
        ".balign 32\n"
        ".hidden memsnap_stubs\n"
        ".type memsnap_stubs, %function\n"
        "memsnap_stubs: .fill 4096\n"
        ".size memsnap_stubs, 4096\n"
        ".popsection");
_Static_assert(MS_AGENT_SLOTS *MS_AGENT_STUB_SIZE == 4096, "the stubs must fit");

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern const char memsnap_stubs[] __attribute__((visibility("hidden"))), __ehdr_start[], __etext[],
    _end[];

EXPORTED ms_wire_agent memsnap_agent = {
    .magic = MS_AGENT_MAGIC,
    .event = (uintptr_t)memsnap_event,
    .resume = (uintptr_t)memsnap_resume,
    .serve = (uintptr_t)agent_serve,
    .stubs = (uintptr_t)memsnap_stubs,
    .code_start = (uintptr_t)__ehdr_start,
    .code_end = (uintptr_t)__etext,
    .data_end = (uintptr_t)_end,
    .entries = {EACH_SLOT(NAME_ENTRY)},
    .shortcuts = {EACH_SLOT(NAME_SHORTCUT)},
};
