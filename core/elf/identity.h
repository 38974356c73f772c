/*
 * Whether a module is the one that a process has loaded, and whether two modules are one build.
 * A path or an address is never evidence of either.
 */
#pragma once

#include "core/elf/head.h"
#include "core/elf/module.h"
#include "core/target/target.h"

typedef enum {
    MS_MATCH_OTHER_BUILD,
    MS_MATCH_UNKNOWN,  /* nothing that would tell could be read */
    MS_MATCH_LAYOUT,   /* its segments agree, and it or the memory has no more to compare */
    MS_MATCH_BYTES,    /* it has no build id, and its read-only bytes agree */
    MS_MATCH_BUILD_ID, /* proof */
} ms_module_likeness;

/*
 * Compares the module with what `memory` has at `bias`. `head` is the first page there, or null if
 * there is none, as in firmware. `is_whole` is false for a core, which lacks code and constants.
 */
ms_module_likeness ms_module_match(const ms_module *module, ms_space *memory, uint64_t bias,
                                   const ms_elf_head *head, bool is_whole);

/* Whether its code is in `memory`: for a module whose first page was not loaded with it. */
bool ms_module_code_is_at(const ms_module *module, ms_space *memory, uint64_t bias);
/* From its file, where no breakpoint is in the way. False if the file does not have it. */
bool ms_module_read_code(const ms_module *module, uint64_t address, void *out, size_t size);
/* The first page of its file. It has no loads if that could not be read. */
const ms_elf_head *ms_module_head(const ms_module *module);

/* The file that it was read from; all zero if it has none. */
ms_file_id ms_module_file_id(const ms_module *module);
/* Whether that file is the one at `path`. */
bool ms_module_lies_at(const ms_module *module, const char *path);
/* Whether that file can still be read, and has not been written to since. */
bool ms_module_file_is_intact(const ms_module *module);

/* By their build ids, or else by their read-only bytes and their layouts. */
bool ms_modules_are_one_build(const ms_module *a, const ms_module *b);
