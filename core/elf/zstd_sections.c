/* Debug sections that are compressed with zstd, which libelf reads only from version 0.189 on. */
#include <zstd.h>

#include "core/base/swallowed.h"
#include "core/elf/internal.h"

enum {
    COMPRESSED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
    /* A damaged size must not exhaust memory, and no zstd block expands further than this. */
    LARGEST_RATIO = 1 << 15,
};

static bool unpack(Elf *elf, Elf_Scn *section, GElf_Shdr *header, size_t size, ms_arena *arena)
{
    Elf_Data *data = elf_getdata(section, NULL);
    size_t skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!data || data->d_size < skip || size / LARGEST_RATIO > data->d_size)
        return false;
    void *bytes = ms_arena_alloc(arena, size);
    if (!bytes) {
        ms_swallowed_note_no_memory();
        return false;
    }
    if (ZSTD_decompress(bytes, size, (char *)data->d_buf + skip, data->d_size - skip) != size)
        return false;
    data->d_buf = bytes;
    data->d_size = header->sh_size = size;
    data->d_type = ELF_T_BYTE;
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    return gelf_update_shdr(section, header);
}

bool ms_elf_unpack_zstd_sections(Elf *elf, ms_arena *arena)
{
    GElf_Shdr header;
    GElf_Chdr packing;
    for (Elf_Scn *at = NULL; (at = ms_elf_next_section(elf, at, &header, NULL));)
        if (header.sh_flags & SHF_COMPRESSED && header.sh_type == SHT_PROGBITS &&
            gelf_getchdr(at, &packing) && packing.ch_type == COMPRESSED_WITH_ZSTD &&
            !unpack(elf, at, &header, packing.ch_size, arena))
            return false;
    return true;
}
