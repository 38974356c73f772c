/* What clang emits for libomptarget: no installed header declares it. Checked for 19 and 22. */
#pragma once

#include "plugin/agent/agent.h"

enum {
    OMP_TO = 0x1,
    OMP_FROM = 0x2,
    OMP_ALWAYS = 0x4,
    OMP_POINTER_AND_OBJECT = 0x10, /* the base is the address of a pointer to the object */
    OMP_PARAMETER = 0x20,
    OMP_RETURNS_POINTER = 0x40,
    OMP_PRIVATE = 0x80,
    OMP_LITERAL = 0x100,
    OMP_ATTACH = 0x4000,

    OMP_NO_WAIT = 1,

    OMP_ENTRY_LIMIT = 8192, /* of a region that is compared */
};

/* The index of the struct that an entry is a member of, or -1. */
#define OMP_PARENT(type) ((int32_t)((type) >> 48) - 1)

/* The items of the map clauses. Without debug info, `names` is null. */
typedef struct omp_map {
    int32_t count;
    uint64_t *bases, *starts, *sizes, *types;
    const char **names;
    void **mappers;
} omp_map;

typedef struct omp_kernel {
    uint32_t version;
    int32_t count;
    uint64_t *bases, *starts, *sizes, *types;
    const char **names;
    void **mappers;
    uint64_t trip_count;
    /* From version 2 on. */
    uint64_t flags;
    uint32_t teams[3], threads[3];
} omp_kernel;

typedef void omp_mapper(void *location, int64_t device, int32_t count, uint64_t *bases,
                        uint64_t *starts, uint64_t *sizes, uint64_t *types, const char **names,
                        void **mappers);

typedef struct omp_functions {
    int (*device_count)(void);
    int (*default_device)(void);
    int (*initial_device)(void);
    uint64_t (*mapped)(uint64_t host, int device);
    int (*copy)(uint64_t to, uint64_t from, size_t size, size_t to_offset, size_t from_offset,
                int to_device, int from_device);
    omp_mapper *begin, *end;
} omp_functions;

extern omp_functions omp;
extern const agent_runtime omp_runtime;

/* openmp_entries.c */

/* A kernel, with size 0, or a `declare target` variable. */
typedef struct omp_entry {
    uint64_t address;
    const char *name;
    uint64_t size;
} omp_entry;

/* Those of all loaded files. False past the last. Index 0 looks for new files. */
bool omp_variable_at(size_t index, omp_entry *out);
const char *omp_kernel_name(uint64_t region);

/* openmp_memory.c */

/* The device's copy of this host memory; of size 0 unless all of it is there. */
agent_buffer omp_mirror(int device, uint64_t host, uint64_t size);
/* The same for an item of a map clause, with its name. */
agent_buffer omp_describe(int device, const omp_map *map, int32_t index);
bool omp_has_storage(const omp_map *map, int32_t index);
/* Whether a new mapping of this item gets any of its contents from the host. */
bool omp_is_sent(const omp_map *map, int32_t index);
/* The host memory of which it is a copy; 0 if it came from omp_target_alloc. */
uint64_t omp_host_of(const agent_buffer *buffer);
bool omp_locate(agent_buffer *buffer);
bool omp_read(const agent_buffer *buffer, void *bytes, size_t size);
/* A quick test, which spares a search for most pairs of ints in an array. */
bool omp_may_be_pointer(uint64_t word);
/* What a host or device pointer leads to. A negative device is any. */
bool omp_find_pointee(int device, uint64_t pointer, agent_buffer *out);
/* The largest known mapping that contains this one. */
bool omp_find_holder(const agent_buffer *part, agent_buffer *out);

/* Before the items are mapped: which of them the device does not have yet. */
void omp_find_new(int device, const omp_map *map, bool *is_new);
/* After `target data` or `target enter data` has mapped them. */
void omp_note_mapped(int device, const omp_map *map, const bool *is_new);
/* The items that have all these bits in their type are copied to the device. */
void omp_note_sent(int device, const omp_map *map, uint64_t bits);
void omp_note_written(uint64_t address, uint64_t size);
void omp_note_allocated(int device, uint64_t address, uint64_t size);

/* openmp_region.c */

/* Adds a region's arguments, and all the memory that it can be seen to reach. It is mapped. */
void omp_add_region(agent_job *job, int device, const omp_map *map, const bool *is_new);
void omp_add_globals(agent_job *job, int device);

/* openmp_overrun.c */

/* The spare bytes after a buffer, as they were before a launch. */
typedef struct omp_margin {
    const agent_buffer *buffer;
    size_t size;
    uint8_t bytes[64];
} omp_margin;

typedef struct omp_margins {
    omp_margin items[32];
    size_t count;
} omp_margins;

/* The job's buffers may not change between these two. */
void omp_margins_take(const agent_job *job, omp_margins *out);
void omp_margins_check(agent_job *job, const omp_margins *margins);
