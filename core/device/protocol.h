/*
 * What the debugger and the agent in a GPU program say to each other. Both are built together, for
 * one machine, and the debugger checks that before it trusts these records.
 *
 * A breakpoint on a runtime's function moves the thread into the agent, which makes the call itself
 * and copies the buffers before and after it. The agent then calls its empty `event` function with
 * a job, where a second breakpoint lets the debugger look. Outside a trace, the debugger fills in a
 * job and calls `serve`.
 *
 * Each breakpoint costs milliseconds, so a local program is spared both through a page that it
 * shares with the debugger: see ms_wire_channel.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MS_AGENT_FILE "libmemsnap-agent.so"
/* The last byte is the version of this protocol. */
#define MS_AGENT_MAGIC UINT64_C(0x6d656d736e617002)

enum {
    MS_AGENT_SLOTS = 128,
    MS_AGENT_STUB_SIZE = 32,
    MS_AGENT_HINTS = 32,
    MS_AGENT_ALIASES = 48,
    MS_JOB_BUFFERS = 16384,
    MS_JOB_SCALARS = 64,
    MS_SCALAR_SIZE = 128,
    MS_JOB_CALLERS = 32,
    MS_HOOK_NAME_SIZE = 48,
};

enum {
    /* Of a buffer. */
    MS_BUFFER_GLOBAL = 1,   /* `name` is the linkage name of a variable */
    MS_BUFFER_SOURCE = 2,   /* `name` is source text, such as "y[0:n]" */
    MS_BUFFER_ARGUMENT = 4, /* it starts where parameter `argument` points: of this launch's kernel,
                               or of the one whose name is at `base` */
    MS_BUFFER_POOL = 64,    /* kernels have been given pointers into the middle of it */

    /* Of a request. */
    MS_REQUEST_ON_HOST = 8,   /* the address of a variable, of which a device may have a copy */
    MS_REQUEST_HANDLE = 16,   /* may be a runtime's handle, as well as a pointer */
    MS_REQUEST_FALLBACK = 32, /* another reading of the request before it */
};

typedef struct ms_wire_buffer {
    char space[16];
    uint64_t address, size; /* in a request, size 0 means up to the end */
    uint64_t identity;
    uint64_t before, after; /* copies in the program's own memory; 0 if it could not be read */
    uint64_t host;          /* the host memory that it mirrors, or 0 */
    uint64_t base;          /* the host address from which its name counts */
    uint64_t handle;        /* the runtime's own */
    uint32_t flags;
    uint32_t argument;
    uint32_t request; /* the number, from 1, of the request that it answers */
    uint32_t serial;  /* the order in which the agent came to know it */
    /*
     * The place of its allocation in the order in which the program made them, from 1. It is 0
     * where that would not tell one buffer from another in a second run, as in a pool.
     */
    uint32_t allocation;
    /* It was allocated during the trace with no contents, and nothing was copied into it since. */
    uint32_t is_uninitialised;
    char name[128];
    char type[32]; /* of its elements, in OpenCL C */
} ms_wire_buffer;

/* An argument that is passed by value. */
typedef struct ms_wire_scalar {
    char name[64], type[32]; /* empty where the runtime does not say */
    uint32_t argument;       /* its place among all the parameters, from 0 */
    uint32_t size;           /* may be more than `bytes` holds */
    uint8_t bytes[MS_SCALAR_SIZE];
} ms_wire_scalar;

typedef enum {
    /* Events. */
    MS_JOB_ASK,     /* is this kernel wanted? The debugger sets MS_JOB_WANTED */
    MS_JOB_BEFORE,  /* the device is idle. The debugger writes requests */
    MS_JOB_AFTER,   /* both copies are ready */
    MS_JOB_ALIASES, /* see ms_wire_agent.aliases */
    /* Requests. */
    MS_JOB_CLAIM, /* find the buffers that the requests name */
    MS_JOB_READ,  /* copy these parts of buffers to `before` */
    MS_JOB_WRITE, /* copy `before` back, just after a read */
    MS_JOB_DISCOVER,
} ms_job_kind;

enum {
    MS_JOB_WANTED = 1,
    MS_JOB_ALL = 2,     /* besides the requests, every buffer known */
    MS_JOB_FAULTED = 4, /* the device reported an error */
};

/* Starts a note that says which memory was left out of the job. */
#define MS_NOTE_LEFT_OUT '!'

typedef struct ms_wire_job {
    uint32_t kind, flags;
    uint32_t request_count, buffer_count;
    uint64_t requests, buffers; /* each MS_JOB_BUFFERS long */
    uint64_t index;             /* among the launches that match, from 1 */
    uint64_t name, name_size;
    uint64_t return_address, return_sp;
    uint64_t callers[MS_JOB_CALLERS]; /* return addresses from that one outwards, up to a 0 */
    uint64_t left_out;                /* how many earlier launches were not traced */
    uint64_t scalars;                 /* MS_JOB_SCALARS long */
    uint32_t scalar_count;
    uint32_t dimensions;        /* of the grid; 0 if it is not known */
    uint64_t grid[3], block[3]; /* in the runtime's own terms; a block of 0 is its own choice */
    uint64_t allocations;       /* a hash of the sizes of all allocations so far, in order */
    uint32_t generation;        /* of the settings under which it began */
    char failure[256];          /* why nothing could be compared */
    /* New staging memory, which the debugger may map from this descriptor during this event. */
    int32_t staging_file;
    uint64_t staging;
    uint32_t notes_size;
    char notes[4096]; /* one a line */
} ms_wire_job;

/* Written by the debugger. */
typedef struct ms_wire_settings {
    uint32_t generation; /* changes with each trace */
    uint32_t epoch;      /* changes when the hooks go on or off: calls may have been missed */
    uint32_t is_tracing, asks_names, asks_before;
    uint32_t is_held;    /* a request is being served, and breakpoints do not stop: launches wait */
    uint64_t skip, last; /* launches with an index above `skip`, up to `last`, are traced */
    uint64_t timeout_ms;
    uint64_t size_limit; /* for a buffer whose size is only that of its allocation */
} ms_wire_settings;

/* One hooked function in one library. Entry N of the agent serves slot N. */
typedef struct ms_wire_slot {
    char hook[MS_HOOK_NAME_SIZE];
    uint64_t function;
    uint64_t bypass; /* does what `function` does; it avoids the breakpoint where possible */
} ms_wire_slot;

typedef struct ms_wire_hook {
    const char *name;
    uint32_t launches;
    uint32_t only_discovers; /* not needed once the aliases are known */
} ms_wire_hook;

typedef enum {
    MS_CHANNEL_IDLE,
    MS_CHANNEL_CLAIMED, /* by a thread of the program */
    MS_CHANNEL_ASKED,   /* `job` has both its copies */
    MS_CHANNEL_TAKEN,   /* by the debugger */
    MS_CHANNEL_DONE,
    MS_CHANNEL_NEEDS_STOP, /* the agent is to raise MS_JOB_AFTER all the same */
} ms_channel_state;

/* Both sides use atomic operations on it while the program runs. */
typedef struct ms_wire_channel {
    uint32_t state;     /* a futex */
    uint32_t is_served; /* a thread of the debugger takes jobs */
    uint64_t job;
    /* The traced launch that is under way, or 0. This outlasts a program that dies in it. */
    uint64_t launch_index;
    char launch_name[1024];
    /* While its gate is open, a slot's shortcut leads to its entry; otherwise to its function. */
    uint8_t gates[MS_AGENT_SLOTS];
} ms_wire_channel;

typedef struct ms_wire_agent {
    uint64_t magic;
    uint64_t event, resume; /* the debugger turns a call of the first into one of the second */
    uint64_t serve;         /* job *serve(void) */
    uint64_t stubs;         /* room for code: MS_AGENT_STUB_SIZE bytes for each slot */
    uint64_t code_start, code_end, data_end;
    uint64_t entries[MS_AGENT_SLOTS];
    uint64_t shortcuts[MS_AGENT_SLOTS]; /* may stand in for the program's pointers to a function */

    uint64_t request_job;
    uint64_t channel_file; /* a descriptor for the channel; 0 while there is none */
    ms_wire_settings settings;
    uint64_t hints[MS_AGENT_HINTS]; /* values of the program's cl_command_queue variables */
    ms_wire_slot slots[MS_AGENT_SLOTS];
    /* Further addresses under which a runtime hands out hooked functions. `bypass` is unused. */
    ms_wire_slot aliases[MS_AGENT_ALIASES];
} ms_wire_agent;

/* The agent's only exports. The debugger loads it into itself, too, to ask for the hooks. */
extern ms_wire_agent memsnap_agent;
/* Null past the last. */
const ms_wire_hook *memsnap_agent_hook(size_t index);
