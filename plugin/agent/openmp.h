/* What clang emits for libomptarget: no installed header declares it. Checked for 19 and 22. */
#pragma once

#include "plugin/agent/agent.h"

enum {
    OMP_FROM = 0x2,
    OMP_POINTER_AND_OBJECT = 0x10, /* the base is the address of a pointer to the object */
    OMP_RETURNS_POINTER = 0x40,
    OMP_PRIVATE = 0x80,
    OMP_LITERAL = 0x100,
    OMP_ATTACH = 0x4000,

    OMP_NO_WAIT = 1,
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
    uint64_t flags; /* from version 2 on */
} omp_kernel;

typedef void omp_mapper(void *location, int64_t device, int32_t count, uint64_t *bases,
                        uint64_t *starts, uint64_t *sizes, uint64_t *types, const char **names,
                        void **mappers);

/* A kernel, with size 0, or a `declare target` variable. */
typedef struct omp_entry {
    uint64_t address;
    const char *name;
    uint64_t size;
} omp_entry;

/* Those of all loaded files. False past the last. Index 0 looks for new files. */
bool omp_entry_at(size_t index, omp_entry *out);
const char *omp_kernel_name(uint64_t region);
