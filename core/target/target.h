/*
 * A debuggee as its debugger sees it. The debugger says where things are; core/elf says what they
 * are. An adapter embeds ms_target as its first member, fills it in afresh for each command, and
 * decides nothing. Strings that it hands out go into the arena that it is given.
 */
#pragma once

#include "core/base/arena.h"
#include "core/target/space.h"

typedef struct ms_target ms_target;

typedef enum {
    MS_PROCESS_NONE, /* not started */
    MS_PROCESS_STOPPED,
    MS_PROCESS_RUNNING,
    MS_PROCESS_EXITED,
} ms_process_state;

typedef enum {
    MS_LINK_NATIVE, /* claims to run on this machine, which core/linux still has to prove */
    MS_LINK_REMOTE,
    MS_LINK_CORE,
} ms_link;

enum {
    MS_READABLE = 1,
    MS_WRITABLE = 2,
    MS_EXECUTABLE = 4,
    MS_SHARED = 8,
    MS_PRIVATE = 16, /* with neither this nor MS_SHARED, the debugger did not say */
};

/* A file, as the kernel knows it. All zero for none, or if it is not known. */
typedef struct ms_file_id {
    uint64_t device, inode;
} ms_file_id;

static inline bool ms_file_ids_equal(ms_file_id a, ms_file_id b)
{
    return a.device == b.device && a.inode == b.inode;
}

typedef struct ms_mapping {
    ms_range range;
    unsigned flags;
    const char *name; /* a path, "[heap]" and the like, or "" */
    ms_file_id file;
    uint64_t offset; /* in `file` */
} ms_mapping;
typedef MS_ARRAY(ms_mapping) ms_mappings;

/* The kernel marks the name of a file that was deleted or replaced. This is the name without. */
const char *ms_mapped_path(const char *name, ms_arena *arena);
bool ms_mapping_is_deleted(const ms_mapping *mapping);

/* What the debugger takes for a loaded ELF file. One address in both terms gives the load bias. */
typedef struct ms_image {
    const char *path;
    const char *build_id; /* lower-case hex; null if unknown */
    const char *section;  /* the name of a loaded section; if null, `address` is the bias itself */
    uint64_t address;     /* where that section is now */
    bool is_executable;
    bool is_elsewhere;      /* the path is the remote machine's */
    const char *debug_path; /* a separate debug file that the debugger has for it, or null */
} ms_image;
typedef MS_ARRAY(ms_image) ms_images;

typedef struct ms_thread_id {
    uint32_t number; /* as the debugger shows it, from 1 */
    uint64_t tid;
} ms_thread_id;
typedef MS_ARRAY(ms_thread_id) ms_thread_ids;

/* Numbered as the debugger numbers them, from the innermost. */
typedef struct ms_raw_frame {
    uint64_t pc, sp;
    uint64_t cfa;    /* the canonical frame address; 0 if unknown */
    bool is_inlined; /* into the next frame, with which it shares its registers */
    bool is_virtual; /* a tail call that the debugger reconstructed: it has no stack */
    bool is_cut_off; /* its caller would be in memory that cannot be read */
} ms_raw_frame;
typedef MS_ARRAY(ms_raw_frame) ms_raw_frames;

typedef struct ms_evaluation {
    const char *type; /* the debugger's name for it */
    uint64_t size;
    bool in_memory;
    uint64_t address; /* if in_memory */
    uint64_t value;   /* of a pointer or an integer */
    bool is_pointer;
} ms_evaluation;

/* But for `images`, called only while the process is stopped. None but `evaluate` may change it. */
typedef struct ms_inspector {
    /* Sorted. None at all if the debugger has no memory map. */
    ms_error *(*mappings)(ms_target *target, ms_arena *arena, ms_mappings *out);
    ms_error *(*images)(ms_target *target, ms_arena *arena, ms_images *out);
    ms_error *(*threads)(ms_target *target, ms_thread_ids *out);
    /* Goes on from those that `out` has already, until it has `limit`. */
    ms_error *(*frames)(ms_target *target, uint32_t thread, size_t limit, ms_raw_frames *out);
    /* False if the register is unknown, or was not preserved for that frame. */
    bool (*read_register)(ms_target *target, uint32_t thread, uint32_t frame, const char *name,
                          uint64_t *out);
    /* "server.c:41" for the selected frame, or null. */
    const char *(*source_line)(ms_target *target, ms_arena *arena);
    /* The rest may be null. */
    ms_error *(*evaluate)(ms_target *target, const char *expression, ms_arena *arena,
                          ms_evaluation *out);
    /* Adds memory that the debugger is known to have mapped into this process for itself. */
    ms_error *(*own_pages)(ms_target *target, ms_ranges *out);
    /* Keeps the debugger's own reads out of these ranges, until it is called with null. */
    ms_error *(*fence)(ms_target *target, const ms_ranges *ranges);
} ms_inspector;

typedef ms_error *ms_target_visitor(void *context, ms_target *target, uint32_t number);

struct ms_target {
    const ms_inspector *inspector;
    ms_space *memory; /* through the debugger: always right, and with breakpoints hidden */
    struct ms_control *control; /* breakpoints and calls; null if there are none to be had */
    struct ms_stepper *stepper; /* stepping, stops and watchpoints; likewise */
    /* Lends each of the debugger's targets in turn, with the number that it shows. May be null. */
    ms_error *(*each_target)(ms_target *self, ms_target_visitor *visit, void *context);

    uint64_t id;         /* tells the targets of one debugger apart */
    uint64_t process_id; /* differs for each process that the debugger has had */
    uint64_t pid;
    ms_process_state state;
    ms_link link;
    const char *core_path;  /* if known */
    uint32_t thread, frame; /* selected */
};
