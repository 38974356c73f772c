/*
 * The agent: what memsnap loads into a GPU program to reach its devices. This is all that a runtime
 * sees of it. To add one, write a file that fills in an agent_runtime and names it in
 * AGENT_RUNTIME.
 *
 * The agent is a guest. It links to no runtime, keeps its tables off the program's heap, never
 * calls a runtime while it holds agent_lock, and waits for a device only under a deadline.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "core/device/protocol.h"

#define AGENT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define AGENT_PRINTF(pattern, first) __attribute__((format(printf, pattern, first)))

enum {
    AGENT_ARGUMENTS = 12,
};

typedef struct agent_runtime agent_runtime;
typedef ms_wire_buffer agent_buffer;

static inline void *agent_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static inline uint64_t agent_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

/* A call of a hooked function. All take integers and pointers only; narrow ones need a cast. */
typedef struct agent_call {
    uint64_t arguments[AGENT_ARGUMENTS];
    const ms_wire_slot *slot;
    const agent_runtime *runtime;
    uint64_t return_address, return_sp;
} agent_call;

/* Calls the real function. */
uint64_t agent_proceed(const agent_call *call);
/* A way to call `function` that does not stop at its breakpoint, if there is one. */
void *agent_bypass(void *function);
#define AGENT_DIRECT(function) ((__typeof__(function))agent_bypass((void *)(function)))
/* Asks for `function` to be hooked under this name too. */
void agent_add_alias(const char *hook, void *function);

/* One launch, or one request of the debugger's. */
typedef struct agent_job {
    ms_wire_job wire;
    agent_buffer requests[MS_JOB_BUFFERS], buffers[MS_JOB_BUFFERS];
    ms_wire_scalar scalars[MS_JOB_SCALARS];
    const agent_runtime *runtime; /* of a launch; null in a request */
    void *queue;                  /* where a launch's copies go */
    uint8_t *staging;
    size_t staging_size;
    size_t copy_size;  /* the part of it that holds one copy of the buffers that fit */
    bool is_abandoned; /* a copy that missed its deadline may yet write to the staging memory */
    bool has_turn;
} agent_job;

typedef struct agent_hook {
    ms_wire_hook wire;
    uint64_t (*run)(agent_call *call); /* null just calls `discover` first */
    bool needs_no_runtime;             /* it may come before the runtime's library is loaded */
} agent_hook;

typedef struct agent_import {
    const char *name;
    void *pointer; /* the address of a function pointer */
    bool optional;
} agent_import;

struct agent_runtime {
    const char *name; /* its spaces are "NAME:0" and so on */
    /* Both end with a null name. The library that defines the first import is the runtime. */
    const agent_hook *hooks;
    const agent_import *imports;
    bool *is_bound;
    bool may_pool; /* an allocation may be a pool, of which a kernel uses a small part */

    /* Fills in the buffer that a request names, if it is this runtime's. */
    bool (*resolve)(agent_job *job, const agent_buffer *request, agent_buffer *out);
    /* Whether this part of a buffer still exists, given its identity. Sets `handle`. */
    bool (*locate)(agent_buffer *buffer);
    /* False if it failed, with a note or a failure that says why. */
    bool (*copy)(agent_job *job, const agent_buffer *buffer, void *bytes, bool to_device);

    /* The rest may be null. */
    /* In a request: waits for the work that may touch the buffer. It may block. */
    bool (*settle)(agent_job *job, const agent_buffer *buffer);
    /* In a request, on the program's own thread: takes what it needs from that thread. */
    void (*prepare)(void);
    /* Adds buffers that no hooked call has shown, such as globals. */
    void (*list)(agent_job *job);
    /* Calls agent_add_alias. */
    void (*discover)(void);
};

#define AGENT_RUNTIME(runtime)                                                                     \
    static const agent_runtime *const registered                                                   \
        __attribute__((used, section("agent_runtimes"))) = &(runtime)

/*
 * A hook on a launch goes through these in order:
 *
 *     begin    null means that this launch is not traced: just proceed
 *              the runtime adds the buffers, and waits for earlier work
 *     before   copies them
 *              the runtime proceeds, and waits for the kernel
 *     after    copies them again
 *     end      tells the debugger
 */
agent_job *agent_launch_begin(const agent_call *call, const char *name);
void agent_launch_before(agent_job *job);
void agent_launch_after(agent_job *job);
void agent_launch_end(agent_job *job);

/* Something that the user should know. The same line is kept only once. */
void agent_note(agent_job *job, const char *format, ...) AGENT_PRINTF(2, 3);
/* The same for memory that a launch may reach, or a request asks for, and the job does not hold. */
void agent_leave_out(agent_job *job, const char *format, ...) AGENT_PRINTF(2, 3);
/* Why nothing more can be copied. The first reason stays. Returns false. */
bool agent_fail(agent_job *job, const char *format, ...) AGENT_PRINTF(2, 3);

static inline bool agent_has_failed(const agent_job *job)
{
    return job->wire.failure[0];
}

/* Adds a buffer unless another contains it, and removes those that it contains. */
void agent_add(agent_job *job, const agent_buffer *buffer);
/* Adds an argument that is passed by value. Either string may be empty. */
void agent_add_scalar(agent_job *job, uint32_t argument, const char *name, const char *type,
                      const void *bytes, size_t size);
/* Adds every known buffer of this runtime that still exists. */
void agent_add_known(agent_job *job, const agent_runtime *runtime);
/* Cuts a buffer of unknown real size down to the limit, with a note. */
void agent_limit(agent_job *job, agent_buffer *buffer);
void agent_set_space(agent_buffer *buffer, const agent_runtime *runtime, int device);
int agent_device_of(const agent_buffer *buffer);
void agent_set_text(char *field, size_t size, const char *format, ...) AGENT_PRINTF(3, 4);
#define AGENT_SET(field, ...) agent_set_text(field, sizeof(field), __VA_ARGS__)

/*
 * The buffers seen so far. One that is remembered takes the place of any that it overlaps with
 * another identity. It gets a serial number and, if it has no name, one made from that.
 */
void agent_remember(agent_buffer *buffer);
/* The `allocation` of one that the program has just made, or that is seen for the first time. */
uint32_t agent_count_allocation(uint64_t size);
typedef bool agent_match(const agent_buffer *known, const void *key);
/* Goes from the newest to the oldest. `cursor` starts at 0, or is null for just the first. */
bool agent_recall(const agent_runtime *runtime, agent_match *match, const void *key, size_t *cursor,
                  agent_buffer *out);
void agent_forget(const agent_runtime *runtime, agent_match *match, const void *key);
/* Something was copied into these, so they are no longer uninitialised. */
void agent_note_copy(const agent_runtime *runtime, agent_match *match, const void *key);
/*
 * For agent_recall: a buffer that contains the given buffer; the buffer with the given uint64_t
 * handle.
 */
agent_match agent_match_holder, agent_match_handle;

/* Time that the program spends stopped in the debugger does not count. */
typedef struct agent_deadline {
    uint64_t left_ns, last_ns, waited_ns;
} agent_deadline;
agent_deadline agent_deadline_start(void);
/* Sleeps a little. False once the time is up. */
bool agent_deadline_wait(agent_deadline *deadline);
/* "was still busy after 10 s", and the way out. Returns false. */
bool agent_fail_timeout(agent_job *job, const char *what);

void agent_lock(void);
void agent_unlock(void);
/* Grows a table, which may move, to hold `count` items. Start from null and 0. */
bool agent_reserve(void *address_of_items, size_t *size, size_t count, size_t item_size);
/* Such a table. Start from `{0}`. */
#define AGENT_TABLE(type)                                                                          \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, size;                                                                        \
    }
/* False if there is no room. */
#define AGENT_APPEND(table, ...)                                                                   \
    __extension__({                                                                                \
        bool has_room = agent_reserve(&(table)->items, &(table)->size, (table)->count + 1,         \
                                      sizeof *(table)->items);                                     \
        if (has_room)                                                                              \
            (table)->items[(table)->count++] = (__VA_ARGS__);                                      \
        has_room;                                                                                  \
    })
/* Copies an item out under agent_lock. False past the last. */
#define AGENT_GET(table, index, out)                                                               \
    __extension__({                                                                                \
        agent_lock();                                                                              \
        bool exists = (index) < (table)->count;                                                    \
        if (exists)                                                                                \
            *(out) = (table)->items[index];                                                        \
        agent_unlock();                                                                            \
        exists;                                                                                    \
    })
/* Reads the program's memory where it may not be mapped. */
bool agent_peek(uint64_t address, void *bytes, size_t size);

/* Visits the section of this name in every loaded file. */
typedef void agent_section_visitor(const uint8_t *start, size_t size, void *context);
void agent_each_section(const char *name, agent_section_visitor *visit, void *context);
typedef struct agent_section {
    const uint8_t *start;
    size_t size; /* 0 if the file has none */
} agent_section;
/* Visits every loaded file that has the first of up to four sections. The names end with null. */
typedef void agent_file_visitor(const agent_section *sections, void *context);
void agent_each_file(const char *const *names, agent_file_visitor *visit, void *context);
/* Changes whenever a library is loaded or unloaded. */
uint64_t agent_library_epoch(void);
