/*
 * What an ELF core says about its process, as the kernel and gcore write it. A core may be cut
 * short anywhere: what is missing is left out, never made up. gcore puts its notes last, so a short
 * one has segments and nothing else.
 */
#pragma once

#include "core/base/scope.h"
#include "core/elf/head.h"
#include "core/target/target.h"

typedef struct ms_core_segment {
    ms_range range;
    unsigned flags;   /* as a mapping's */
    uint64_t offset;  /* in the core */
    uint64_t written; /* how many of its bytes the writer meant to put there */
} ms_core_segment;

typedef struct ms_core_mapped_file {
    ms_range range;
    uint64_t offset; /* in that file */
    const char *path;
} ms_core_mapped_file;

/* Addresses and ids are 0 where the core does not give them. */
typedef struct ms_core_file {
    ms_platform platform;
    MS_ARRAY(ms_core_segment) segments;  /* sorted and disjoint */
    MS_ARRAY(ms_core_mapped_file) files; /* likewise */
    ms_thread_ids threads;               /* the one that got the signal first */
    bool lists_every_mapping;            /* the kernel does; gcore drops those that it skips */
    uint64_t full_size;                  /* of the core, had it been written to its end */
    uint64_t pid;
    uint64_t entry, random_bytes, vdso; /* from the auxiliary vector */
    struct Elf *elf;
    ms_arena arena;
} ms_core_file;

/* Whether a file that starts with these bytes is a core. */
bool ms_is_core_file(const uint8_t *bytes, size_t size);
/* `fd` is borrowed for the core's life. Start from `{0}`, and free it whatever happens. */
ms_error *ms_core_file_read(int fd, uint64_t size, ms_core_file *core);
void ms_core_file_free(ms_core_file *core);
