/*
 * Steering a program's calls of its GPU runtime through the agent. A breakpoint on each such
 * function moves the program counter to the agent's entry, and the first one to be hit loads the
 * agent. Where a callback may make no call, it sends its thread through dlopen on the way instead.
 */
#pragma once

#include "core/device/agent.h"
#include "core/target/callers.h"

typedef struct ms_hooks ms_hooks;

/* A hooked function in one library. */
typedef struct ms_hook_slot {
    uint64_t function;
    bool has_stub; /* so the agent can call it without reaching its breakpoint */
} ms_hook_slot;

typedef struct ms_hook_listener {
    /* A launch's event. An error ends the hooks. */
    ms_error *(*event)(void *context, const ms_hit *hit, ms_job *job);
    /* The hooks have failed and are off. It takes over `error`. True stops the program. */
    bool (*fail)(void *context, const ms_hit *hit, ms_error *error);
    /* A call of a hooked function is about to be sent to this entry of the loaded agent. */
    ms_error *(*call)(void *context, const ms_hit *hit, size_t slot, const ms_hook_slot *hooked);
    void *context;
} ms_hook_listener;

/* They outlive any one trace, since a thread may still be on its way through dlopen. */
ms_error *ms_hooks_create(ms_agent *agent, ms_hooks **out);
/* Only when the debugger is gone. */
void ms_hooks_free(ms_hooks *hooks);

/* From a command. If they are on already, only the listener changes. */
ms_error *ms_hooks_start(ms_hooks *hooks, ms_target *target, const ms_hook_listener *listener);
/* Also from the listener. */
void ms_hooks_stop(ms_hooks *hooks, ms_target *target);
/* From an event: stops the program once that launch has returned, with `shown` selected. */
ms_error *ms_hooks_stop_after(ms_hooks *hooks, ms_target *target, const ms_job *job,
                              ms_caller shown);
