#include "core/elf/core_file.h"

#include <errno.h>
#include <gelf.h>
#include <string.h>

enum {
    NOTES_LIMIT = 256 << 20,
    /* Offsets into the kernel's struct elf_prstatus and struct elf_prpsinfo. */
    STATUS_TID_32 = 24,
    STATUS_TID_64 = 32,
    INFO_BYTES_FROM_PID = 112, /* what comes before the pid differs between processors */
};

typedef struct {
    const uint8_t *bytes;
    size_t size;
    ms_platform platform;
} note;

/* 0 if the note is too short. */
static uint64_t field(const note *n, uint64_t offset, size_t size)
{
    bool is_there = offset <= n->size && size <= n->size - offset;
    return is_there ? ms_decode_unsigned(n->platform, n->bytes + offset, size) : 0;
}

static uint64_t word(const note *n, uint64_t index)
{
    return field(n, index * n->platform.pointer_size, n->platform.pointer_size);
}

static ms_error *take_status(ms_core_file *core, const note *n)
{
    uint64_t tid = field(n, n->platform.pointer_size == 8 ? STATUS_TID_64 : STATUS_TID_32, 4);
    return MS_APPEND(&core->threads, (ms_thread_id){(uint32_t)core->threads.count + 1, tid});
}

static void take_auxiliary_vector(ms_core_file *core, const note *n)
{
    for (uint64_t i = 0, key; (key = word(n, i)) != AT_NULL; i += 2) {
        if (key == AT_ENTRY)
            core->entry = word(n, i + 1);
        else if (key == AT_RANDOM)
            core->random_bytes = word(n, i + 1);
        else if (key == AT_SYSINFO_EHDR)
            core->vdso = word(n, i + 1);
    }
}

/* A count and a page size; a start, an end and a page number for each file; then their paths. */
static ms_error *take_files(ms_core_file *core, const note *n)
{
    uint64_t count = word(n, 0);
    if (count > n->size || core->files.count)
        return NULL;
    uint64_t at = (2 + 3 * count) * n->platform.pointer_size, floor = 0;
    for (uint64_t i = 0; i < count && at < n->size && memchr(n->bytes + at, 0, n->size - at); i++) {
        ms_core_mapped_file file = {{word(n, 2 + 3 * i), word(n, 3 + 3 * i)},
                                    word(n, 4 + 3 * i) * word(n, 1),
                                    ms_arena_string(&core->arena, (const char *)n->bytes + at)};
        if (!file.path)
            return &ms_no_memory;
        at += strlen(file.path) + 1;
        if (file.range.start < floor || file.range.end <= file.range.start)
            continue;
        floor = file.range.end;
        MS_TRY(MS_APPEND(&core->files, file));
    }
    return NULL;
}

static ms_error *take_note(ms_core_file *core, uint32_t type, const note *n)
{
    if (type == NT_PRSTATUS)
        return take_status(core, n);
    if (type == NT_FILE)
        return take_files(core, n);
    if (type == NT_AUXV)
        take_auxiliary_vector(core, n);
    else if (type == NT_PRPSINFO && n->size >= INFO_BYTES_FROM_PID)
        core->pid = field(n, n->size - INFO_BYTES_FROM_PID, 4);
    return NULL;
}

static ms_error *take_notes(ms_core_file *core, const GElf_Phdr *header, uint64_t file_size)
{
    if (header->p_offset >= file_size)
        return NULL;
    size_t size = ms_min(ms_min(header->p_filesz, file_size - header->p_offset), NOTES_LIMIT);
    errno = 0;
    Elf_Data *data = elf_getdata_rawchunk(core->elf, (int64_t)header->p_offset, size, ELF_T_NHDR);
    if (!data && errno == ENOMEM)
        return &ms_no_memory;
    GElf_Nhdr entry;
    size_t at = 0, name, contents;
    while (data && (at = gelf_getnote(data, at, &entry, &name, &contents))) {
        const uint8_t *bytes = data->d_buf;
        if (entry.n_namesz == sizeof "CORE" && memcmp(bytes + name, "CORE", 4) == 0)
            MS_TRY(take_note(core, entry.n_type,
                             &(note){bytes + contents, entry.n_descsz, core->platform}));
    }
    return NULL;
}

static ms_error *take_segment(ms_core_file *core, const GElf_Phdr *header)
{
    if (!header->p_memsz || header->p_memsz > UINT64_MAX - header->p_vaddr)
        return NULL;
    unsigned flags = (header->p_flags & PF_R ? MS_READABLE : 0) |
                     (header->p_flags & PF_W ? MS_WRITABLE : 0) |
                     (header->p_flags & PF_X ? MS_EXECUTABLE : 0);
    return MS_APPEND(&core->segments,
                     (ms_core_segment){{header->p_vaddr, header->p_vaddr + header->p_memsz},
                                       flags,
                                       header->p_offset,
                                       ms_min(header->p_filesz, header->p_memsz)});
}

bool ms_is_core_file(const uint8_t *bytes, size_t size)
{
    if (size < EI_NIDENT + 2 || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return false;
    ms_platform platform = {.big_endian = bytes[EI_DATA] == ELFDATA2MSB};
    return ms_decode_unsigned(platform, bytes + EI_NIDENT, 2) == ET_CORE;
}

ms_error *ms_core_file_read(int fd, uint64_t size, ms_core_file *core)
{
    elf_version(EV_CURRENT);
    core->elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    size_t count;
    if (!gelf_getehdr(core->elf, &header) || header.e_type != ET_CORE ||
        elf_getphdrnum(core->elf, &count) != 0 || !count || count < header.e_phnum)
        return ms_fail("the core is truncated or damaged within its headers");
    core->platform = (ms_platform){header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
                                   header.e_ident[EI_DATA] == ELFDATA2MSB};
    /* gcore writes a section for each segment, and LLDB packs segments without alignment. */
    core->lists_every_mapping = !header.e_shoff || header.e_phnum == PN_XNUM;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(core->elf, (int)i, &segment) ||
            segment.p_filesz > UINT64_MAX - segment.p_offset)
            return ms_fail("the core is truncated or damaged within its headers");
        if (segment.p_filesz)
            core->full_size = ms_max(core->full_size, segment.p_offset + segment.p_filesz);
        if (segment.p_type == PT_NOTE)
            MS_TRY(take_notes(core, &segment, size));
        if (segment.p_type == PT_LOAD) {
            core->lists_every_mapping &= segment.p_align >= MS_ELF_HEAD_SIZE;
            MS_TRY(take_segment(core, &segment));
        }
    }
    MS_SORT(&core->segments, ms_range_compare);
    for (size_t i = 1; i < core->segments.count; i++)
        if (core->segments.items[i].range.start < core->segments.items[i - 1].range.end)
            return ms_fail("the core is damaged: its segments overlap");
    return core->segments.count ? NULL : ms_fail("the core holds no memory");
}

void ms_core_file_free(ms_core_file *core)
{
    elf_end(core->elf);
    ms_array_free(&core->segments);
    ms_array_free(&core->files);
    ms_array_free(&core->threads);
    ms_arena_free(&core->arena);
}
