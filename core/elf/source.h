/*
 * Where a module's bytes come from: a file as it was when first opened, or an image in memory.
 * Files are read and never mapped, because overwriting a mapped file would kill the debugger.
 */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "core/base/error.h"

typedef struct ms_elf_source {
    const char *path; /* borrowed; null if there is no file */
    struct stat identity;
    int fd;      /* -1 unless held; a file that is not held is found again by its path */
    char *image; /* owned */
    size_t image_size;
} ms_elf_source;

#define MS_NO_SOURCE ((ms_elf_source){.fd = -1})

/* One use of a source. Start from `{0}` and end with ms_elf_reader_close. */
typedef struct ms_elf_reader {
    Elf *elf;
    const ms_elf_source *source; /* null once `fd` is closed */
    int fd;
} ms_elf_reader;

/* Holds the file. Refuses anything but a regular one, without opening it. */
ms_error *ms_elf_source_open(const char *path, ms_elf_source *out);
/* Gives up the descriptor. */
void ms_elf_source_release(ms_elf_source *source);
bool ms_elf_source_is(const ms_elf_source *source, const struct stat *file);

/* False if the source is not ELF, is gone, or has changed. */
bool ms_elf_reader_open(const ms_elf_source *source, ms_elf_reader *out);
/* Ends reading; what `elf` has loaded stays. False if the file changed meanwhile. */
bool ms_elf_reader_finish(ms_elf_reader *reader);
void ms_elf_reader_close(ms_elf_reader *reader);

/* Steps through the sections, from null. `name` may be null; a nameless section gives "". */
Elf_Scn *ms_elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header, const char **name);
