/*
 * A snapshot: bytes, and all that is needed to name them once the process has moved on. It holds
 * no debugger handle. Strings live in its arena; modules and types belong to the module set, and
 * pages to the store, which both outlive it.
 *
 * Only its maker has an `ms_snapshot *`. ms_snapshot_retain gives every other holder a const
 * pointer, and the maker changes nothing once it has shared it. From then on only the reference
 * count and the memories' read caches change. C's const does not reach the items of its arrays, so
 * there this rule is a convention.
 *
 * A snapshot with no extents is a "layout": enough to resolve names against live memory.
 */
#pragma once

#include "core/arch/arch.h"
#include "core/elf/dwarf/locals.h"
#include "core/snapshot/gaps.h"
#include "core/snapshot/memory.h"
#include "core/target/target.h"
#include "core/types/parts.h"

/* The parts of a process that --region selects. */
enum {
    MS_PART_GLOBALS = 1,
    MS_PART_HEAP = 2, /* [heap] and anonymous mappings that are nothing else */
    MS_PART_STACK = 4,
    MS_PART_TLS = 8,
    MS_PART_OTHER = 16, /* mapped files and shared memory */
    MS_PART_DEVICE = 32,
    MS_PART_PROCESS = MS_PART_DEVICE - 1,
};

/* The symbol under which a JIT compiler lists its object files. */
#define MS_JIT_DESCRIPTOR "__jit_debug_descriptor"

typedef struct ms_loaded_module {
    ms_range range;
    ms_module *module;
    uint64_t bias;
    uint32_t order; /* in name lookup: 0 is the executable */
    bool is_jit;    /* searched with the executable */
} ms_loaded_module;

typedef struct ms_frame {
    ms_range range;  /* its part of the stack; the same for a function and those inlined in it */
    uint32_t number; /* the debugger's */
    uint64_t pc;
    const char *function;   /* null if unknown */
    const char *file;       /* of its compilation unit; null without debug info */
    const ms_local *locals; /* innermost block first */
    size_t local_count;
    bool has_all_locals;  /* that are in scope */
    ms_language language; /* these two as in ms_locals */
    ms_imports imports;
} ms_frame;

/* One thread's copy of one module's thread-local variables. */
typedef struct ms_tls_block {
    ms_range range;
    ms_module *module;
} ms_tls_block;

typedef struct ms_thread {
    ms_thread_id id;
    uint64_t sp;
    ms_range stack;            /* all of it, dead and live; empty if its extent is unknown */
    ms_range red_zone;         /* below sp, but a leaf function may use it */
    ms_range control;          /* the C library's thread descriptor; empty if unknown */
    ms_range rseq;             /* what the kernel rewrites whenever the thread is scheduled */
    MS_ARRAY(ms_frame) frames; /* innermost first; none if the snapshot did not need them */
    MS_ARRAY(ms_tls_block) tls;
    ms_register_set registers; /* all the general ones of its innermost frame, or none */
} ms_thread;

typedef struct ms_snapshot {
    unsigned shares; /* holders besides the creator */
    ms_arena arena;
    ms_module_set *module_set;

    const char *location; /* "server.c:41", a function, or an address */
    int64_t time;         /* seconds since 1970 */
    uint64_t pid;
    /* Random, and equal for all snapshots of one process image, whichever debugger took them. */
    uint64_t process_id;
    uint32_t thread, frame; /* selected */
    uint64_t stamp;         /* when a page tracker saw it taken, or 0; never exported */

    /* What was asked for. A live diff asks for the same again. */
    const char *what;   /* the user's words; "" for the whole process */
    unsigned parts;     /* taken whole, so a mapping that is missing here did not exist */
    ms_ranges asked;    /* host ranges given outright, mapped or not */
    ms_ranges skipped;  /* in `parts`, but left alone: devices, never-read, too large */
    ms_gaps gaps;       /* why those were left alone, and what else is missing */
    ms_objects objects; /* the WHATs and device buffers, with their names and types */
    /* Bitfields that are in `asked` only because they share a byte with a WHAT. */
    ms_bit_ranges unselected_bits;

    ms_memory host;
    MS_ARRAY(ms_memory) devices;

    bool omits_anonymous; /* `mappings` may lack unnamed ones, as a core from gcore does */
    ms_mappings mappings; /* all that the process had, captured or not */
    MS_ARRAY(ms_loaded_module) modules; /* by address */
    MS_ARRAY(ms_thread) threads;
    ms_ranges debugger_pages;
    MS_ARRAY(const char *) hints; /* about its WHAT; printed once, and not exported */
    MS_ARRAY(const char *) notes; /* what the user should know about it */

    /* A read cache: see core/value/runtime.h. */
    struct ms_runtime *runtime;
    void (*free_runtime)(struct ms_runtime *runtime);
    bool has_no_runtime;
} ms_snapshot;

ms_error *ms_snapshot_create(ms_module_set *module_set, ms_store *store, ms_platform platform,
                             ms_snapshot **out);
/* Shares a finished snapshot. */
const ms_snapshot *ms_snapshot_retain(const ms_snapshot *snapshot);
void ms_snapshot_release(const ms_snapshot *snapshot);
/* The MS_AUTO cleanups: for a shared snapshot, and for one that is still being made. */
void ms_snapshot_drop(const ms_snapshot *const *pointer);
void ms_snapshot_drop_draft(ms_snapshot *const *pointer);

/* For its maker. Sets one of the snapshot's strings to a copy of `value`. */
ms_error *ms_snapshot_set(ms_snapshot *snapshot, const char **field, const char *value);
ms_error *ms_snapshot_note(ms_snapshot *snapshot, const char *format, ...) MS_PRINTF(2, 3);
/* Adds an empty device memory. The pointer holds until the next one is added. */
ms_error *ms_snapshot_add_device(ms_snapshot *snapshot, const char *space, ms_platform platform,
                                 ms_memory **out);

/* Each is null if there is none. A null `space` is the host. */
const ms_memory *ms_snapshot_memory(const ms_snapshot *snapshot, const char *space);
const ms_thread *ms_snapshot_thread(const ms_snapshot *snapshot, uint32_t number);
const ms_frame *ms_snapshot_selected_frame(const ms_snapshot *snapshot);
const ms_loaded_module *ms_snapshot_executable(const ms_snapshot *snapshot);
const ms_loaded_module *ms_snapshot_module_at(const ms_snapshot *snapshot, uint64_t address);

/* Whether it holds the registers of every thread. */
bool ms_snapshot_has_registers(const ms_snapshot *snapshot);
/* Whether the address is in a module's code, or the kernel's. */
bool ms_snapshot_is_code(const ms_snapshot *snapshot, uint64_t address);

/* The bytes that it holds, zeros included, in all spaces. */
uint64_t ms_snapshot_size(const ms_snapshot *snapshot);
/* Adds the host ranges that make up `parts`, from the mappings, modules and threads. */
ms_error *ms_snapshot_part_ranges(const ms_snapshot *snapshot, unsigned parts, ms_ranges *out);
/* For its maker, once `parts` is set: records what it lacks for want of a memory map. */
ms_error *ms_snapshot_check_map(ms_snapshot *snapshot);
/* Memory that the kernel or a device provides: reading it may fail, or have effects. */
bool ms_mapping_is_device(const ms_mapping *mapping);
typedef enum {
    MS_NVIDIA_NONE,
    MS_NVIDIA_DRIVER,  /* the driver's own registers, command queues and semaphores */
    MS_NVIDIA_MANAGED, /* the program's data, which may be on the GPU at the moment */
} ms_nvidia_use;
/* What NVIDIA's driver keeps in one of the snapshot's mappings. */
ms_nvidia_use ms_mapping_nvidia_use(const ms_snapshot *snapshot, const ms_mapping *mapping);
/* Private memory with no file behind it. */
bool ms_mapping_is_anonymous(const ms_mapping *mapping);
/* From the red zone to the outermost frame, or to the end of the stack if that is known. */
ms_range ms_thread_live_stack(const ms_thread *thread);
