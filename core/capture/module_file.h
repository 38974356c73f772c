/*
 * Finds the file of a module that a process has loaded. The debugger opened whatever the module's
 * path leads to now, which may be a later build, or the host's file in place of a container's. So a
 * file is believed only on the process's own evidence: the inode in its memory map, or else the
 * build id in its memory, or else its read-only bytes. A check that cannot be made is no evidence,
 * except where there can be none: in firmware, and in a core that has no first pages.
 */
#pragma once

#include "core/elf/module.h"

struct ms_capture;

/* What the debugger, or the memory map, says is loaded. */
typedef struct ms_module_claim {
    const char *path;
    uint64_t start;    /* of its first page */
    ms_module *module; /* the debugger's file, or null */
    uint64_t bias;     /* by that file */
} ms_module_claim;

typedef enum {
    MS_MODULE_NOT_THERE, /* the memory shows that no module starts there */
    MS_MODULE_FOUND,
    MS_MODULE_FILE_MISSING,
    MS_MODULE_FILE_DIFFERS,
    MS_MODULE_FILE_UNCONFIRMED, /* nothing in the memory speaks for it */
} ms_module_outcome;

typedef struct ms_module_file {
    ms_module_outcome outcome;
    ms_module *module; /* null unless it was found */
    uint64_t bias;
    ms_range range; /* what its first page says that the file fills; empty if that was not read */
} ms_module_file;

/* The answers that took a search, kept between captures. Start from `{0}`. */
typedef struct ms_module_memo {
    struct ms_module_answer *answers;
    ms_arena arena;
} ms_module_memo;
void ms_module_memo_free(ms_module_memo *memo);

ms_error *ms_find_module_file(struct ms_capture *capture, const ms_module_claim *claim,
                              ms_module_file *out);
