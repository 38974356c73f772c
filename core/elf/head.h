/*
 * The first page of an executable or a library. The loader maps it with the rest, and a core keeps
 * it, so it shows which build a process has, whatever has become of the file.
 */
#pragma once

#include "core/base/error.h"

enum {
    MS_ELF_HEAD_SIZE = 4096,
    MS_HEAD_LOAD_LIMIT = 16,
    /* Stripping a file rewrites its ELF header, and nothing else that is loaded. */
    MS_ELF_HEADER_SIZE = 64,
};

typedef struct ms_elf_load {
    uint64_t address, offset, file_size;
    bool is_writable, is_executable;
} ms_elf_load;

typedef struct ms_elf_head {
    char build_id[2 * 64 + 1]; /* lower-case hex, or "" */
    uint64_t entry;
    uint64_t digest; /* of the read-only bytes that the page has, past the ELF header */
    ms_elf_load loads[MS_HEAD_LOAD_LIMIT];
    size_t load_count;
} ms_elf_head;

/* False unless it is a loadable ELF file. May rewrite `bytes`. */
bool ms_elf_head_parse(uint8_t *bytes, size_t size, ms_elf_head *out);
/* By build id, or else by the page's bytes. */
bool ms_elf_heads_agree(const ms_elf_head *loaded, const ms_elf_head *file);

/* The load bias of a file whose first page is at `start`. */
static inline uint64_t ms_elf_head_bias(const ms_elf_head *head, uint64_t start)
{
    return start - (head->loads[0].address - head->loads[0].offset);
}
