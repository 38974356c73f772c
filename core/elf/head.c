#include "core/elf/head.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "core/base/number.h"
#include "core/base/scope.h"

static void close_elf(Elf **elf)
{
    elf_end(*elf);
}

static uint64_t digest_of(const uint8_t *bytes, size_t size, const ms_elf_load *first)
{
    uint64_t end = first->offset || first->is_writable ? 0 : ms_min(size, first->file_size);
    return end > MS_ELF_HEADER_SIZE
               ? XXH3_64bits(bytes + MS_ELF_HEADER_SIZE, end - MS_ELF_HEADER_SIZE)
               : 0;
}

bool ms_elf_head_parse(uint8_t *bytes, size_t size, ms_elf_head *out)
{
    *out = (ms_elf_head){0};
    elf_version(EV_CURRENT);
    MS_AUTO(close_elf) Elf *elf = elf_memory((char *)bytes, size);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN) ||
        header.e_phoff % 4)
        return false;
    out->entry = header.e_entry;
    GElf_Phdr segment;
    for (int i = 0; out->load_count < MS_HEAD_LOAD_LIMIT && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            out->loads[out->load_count++] =
                (ms_elf_load){segment.p_vaddr, segment.p_offset, segment.p_filesz,
                              segment.p_flags & PF_W, segment.p_flags & PF_X};
    out->digest = digest_of(bytes, size, out->loads);
    const void *id;
    ssize_t length = dwelf_elf_gnu_build_id(elf, &id);
    for (ssize_t i = 0; i < length && 2 * (size_t)length < sizeof out->build_id; i++)
        snprintf(out->build_id + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
    return out->load_count > 0;
}

bool ms_elf_heads_agree(const ms_elf_head *loaded, const ms_elf_head *file)
{
    if (*loaded->build_id || *file->build_id)
        return strcmp(loaded->build_id, file->build_id) == 0;
    for (size_t i = 0; i < MS_HEAD_LOAD_LIMIT; i++) {
        const ms_elf_load *a = &loaded->loads[i], *b = &file->loads[i];
        if (a->address != b->address || a->offset != b->offset || a->file_size != b->file_size)
            return false;
    }
    return loaded->entry == file->entry && loaded->digest == file->digest;
}
