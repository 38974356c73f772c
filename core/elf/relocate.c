/* A JIT compiler publishes its objects with sections placed, but with DWARF still to relocate. */
#include "core/arch/arch.h"
#include "core/elf/internal.h"

typedef struct {
    Elf *elf;
    ms_platform platform;
    Elf_Data *symbols;
    uint8_t *bytes; /* of the section to patch */
    size_t size;
} patcher;

/* The size of an absolute relocation; 0 for any other kind. */
static size_t absolute_size(const ms_arch *arch, uint64_t type)
{
    if (!type) /* R_*_NONE, on every processor */
        return 0;
    return type == arch->absolute_relocations.four    ? 4
           : type == arch->absolute_relocations.eight ? 8
                                                      : 0;
}

static void patch(const patcher *p, const GElf_Rela *relocation, bool addend_in_place)
{
    size_t size = absolute_size(ms_arch_of(p->platform), GELF_R_TYPE(relocation->r_info));
    GElf_Sym symbol;
    GElf_Shdr home;
    if (!size || size > p->size || relocation->r_offset > p->size - size ||
        !gelf_getsym(p->symbols, (int)GELF_R_SYM(relocation->r_info), &symbol) ||
        !gelf_getshdr(elf_getscn(p->elf, symbol.st_shndx), &home))
        return;
    uint8_t *place = p->bytes + relocation->r_offset;
    uint64_t value = symbol.st_value + (uint64_t)relocation->r_addend;
    if (addend_in_place)
        value += ms_decode_unsigned(p->platform, place, size);
    /* What lies in a section that was not placed gets 0, as a linker marks discarded things. */
    if (home.sh_flags & SHF_ALLOC)
        value = home.sh_addr ? value + home.sh_addr : 0;
    ms_encode_unsigned(p->platform, value, place, size);
}

static void patch_all(const patcher *p, Elf_Data *table, bool has_addends)
{
    GElf_Rela with;
    GElf_Rel without;
    for (int i = 0; has_addends && gelf_getrela(table, i, &with); i++)
        patch(p, &with, false);
    for (int i = 0; !has_addends && gelf_getrel(table, i, &without); i++)
        patch(p, &(GElf_Rela){without.r_offset, without.r_info, 0}, true);
}

void ms_elf_relocate(const ms_elf_source *image)
{
    MS_AUTO(ms_elf_reader_close) ms_elf_reader reader = {0};
    GElf_Ehdr file;
    if (!ms_elf_reader_open(image, &reader) || !gelf_getehdr(reader.elf, &file) ||
        file.e_type != ET_REL)
        return;
    GElf_Shdr table, target;
    for (Elf_Scn *at = NULL; (at = ms_elf_next_section(reader.elf, at, &table, NULL));) {
        if ((table.sh_type != SHT_RELA && table.sh_type != SHT_REL) ||
            !gelf_getshdr(elf_getscn(reader.elf, table.sh_info), &target) ||
            target.sh_type != SHT_PROGBITS || (target.sh_flags & (SHF_ALLOC | SHF_COMPRESSED)) ||
            target.sh_offset > image->image_size ||
            target.sh_size > image->image_size - target.sh_offset)
            continue;
        patcher p = {.elf = reader.elf,
                     .platform = {.machine = file.e_machine,
                                  .big_endian = file.e_ident[EI_DATA] == ELFDATA2MSB},
                     .symbols = elf_getdata(elf_getscn(reader.elf, table.sh_link), NULL),
                     .bytes = (uint8_t *)image->image + target.sh_offset,
                     .size = target.sh_size};
        patch_all(&p, elf_getdata(at, NULL), table.sh_type == SHT_RELA);
    }
}
