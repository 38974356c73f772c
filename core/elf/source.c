#include "core/elf/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/inputs.h"
#include "core/base/swallowed.h"

enum {
    /* Not blocking, in case the path has just become a pipe. */
    OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
};

ms_error *ms_elf_source_open(const char *path, ms_elf_source *out)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return ms_fail_errno("cannot open '%s'", path);
    if (!S_ISREG(file.st_mode))
        return ms_fail("'%s' is not a regular file", path);
    MS_TRY(ms_inputs_remember(&file, MS_HOLDS_OTHER));
    int fd = open(path, OPEN_FLAGS);
    if (fd < 0)
        return ms_fail_errno("cannot open '%s'", path);
    *out = (ms_elf_source){.path = path, .identity = file, .fd = fd};
    return NULL;
}

void ms_elf_source_release(ms_elf_source *source)
{
    if (source->fd >= 0)
        close(source->fd);
    source->fd = -1;
}

/* The change time is left out: a linker unlinks the old file, which alters that and no byte. */
bool ms_elf_source_is(const ms_elf_source *source, const struct stat *file)
{
    const struct stat *known = &source->identity;
    return source->path && known->st_ino == file->st_ino && known->st_dev == file->st_dev &&
           known->st_size == file->st_size && known->st_mtim.tv_sec == file->st_mtim.tv_sec &&
           known->st_mtim.tv_nsec == file->st_mtim.tv_nsec;
}

static bool is_unchanged(const ms_elf_reader *reader)
{
    struct stat file;
    return fstat(reader->fd, &file) == 0 && ms_elf_source_is(reader->source, &file);
}

static int reopen(const ms_elf_source *source)
{
    struct stat file;
    if (source->fd < 0 &&
        (!source->path || stat(source->path, &file) != 0 || !ms_elf_source_is(source, &file)))
        return -1;
    int fd =
        source->fd < 0 ? open(source->path, OPEN_FLAGS) : fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        ms_swallowed_note_errno(source->path);
    return fd;
}

/* Asked for huge pages that it cannot get, malloc takes plain ones and leaves ENOMEM behind. */
static bool malloc_leaves_errors(void)
{
    const char *tunables = getenv("GLIBC_TUNABLES");
    return tunables && strstr(tunables, "glibc.malloc.hugetlb");
}

/* Records an out-of-memory error. libelf and libdw skip such a section as if it were damaged. */
static void notice_shortage(void)
{
    if (errno == ENOMEM && elf_errno() && !malloc_leaves_errors())
        ms_swallowed_note_error(&ms_no_memory);
    errno = 0;
}

bool ms_elf_reader_open(const ms_elf_source *source, ms_elf_reader *out)
{
    *out = (ms_elf_reader){0};
    elf_version(EV_CURRENT);
    errno = 0;
    if (source->image) {
        out->elf = elf_memory(source->image, source->image_size);
    } else if ((out->fd = reopen(source)) >= 0) {
        out->source = source;
        if (is_unchanged(out))
            out->elf = elf_begin(out->fd, ELF_C_READ, NULL);
    }
    if (out->elf && elf_kind(out->elf) == ELF_K_ELF)
        return true;
    ms_elf_reader_close(out);
    return false;
}

bool ms_elf_reader_finish(ms_elf_reader *reader)
{
    notice_shortage();
    if (!reader->source)
        return true;
    bool unchanged = is_unchanged(reader);
    elf_cntl(reader->elf, ELF_C_FDDONE);
    close(reader->fd);
    reader->source = NULL;
    return unchanged;
}

void ms_elf_reader_close(ms_elf_reader *reader)
{
    if (reader->source)
        notice_shortage();
    elf_end(reader->elf);
    if (reader->source)
        close(reader->fd);
    *reader = (ms_elf_reader){0};
}

Elf_Scn *ms_elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header, const char **name)
{
    section = elf_nextscn(elf, section);
    if (!section || !gelf_getshdr(section, header))
        return NULL;
    if (name) {
        size_t names;
        *name = elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);
        if (!*name)
            *name = "";
    }
    return section;
}
