/* What a module's dynamic section says that it is. Its file's name is no evidence of that. */
#include "core/elf/internal.h"

/* glibc's loader exports the list of modules that debuggers read. */
static bool exports_r_debug(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *at = NULL; (at = ms_elf_next_section(elf, at, &header, NULL));) {
        Elf_Data *symbols = header.sh_type == SHT_DYNSYM ? elf_getdata(at, NULL) : NULL;
        GElf_Sym symbol;
        for (int i = 1; symbols && gelf_getsym(symbols, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (symbol.st_shndx != SHN_UNDEF && name && strcmp(name, "_r_debug") == 0)
                return true;
        }
    }
    return false;
}

/* Reads no more of the string table than the name: a large library's has megabytes. */
static const char *read_name(ms_module *module, Elf *elf, size_t table, uint64_t offset)
{
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(elf, table), &header) || offset >= header.sh_size)
        return "";
    size_t size = ms_min(header.sh_size - offset, NAME_MAX);
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)(header.sh_offset + offset), size, ELF_T_BYTE);
    return data ? ms_arena_format(&module->contents->arena, "%.*s", (int)size, (char *)data->d_buf)
                : "";
}

ms_error *ms_elf_read_dynamic(ms_module *module, Elf *elf)
{
    ms_module_contents *contents = module->contents;
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    while ((section = ms_elf_next_section(elf, section, &header, NULL)) &&
           header.sh_type != SHT_DYNAMIC)
        continue;
    Elf_Data *entries = section ? elf_getdata(section, NULL) : NULL;
    module->soname = entries || !module->dynamic ? "" : module->name;
    bool needs_others = false;
    GElf_Dyn entry;
    for (int i = 0; entries && gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++) {
        needs_others |= entry.d_tag == DT_NEEDED;
        contents->has_text_relocations |=
            entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL);
        if (entry.d_tag == DT_SONAME &&
            !(module->soname = read_name(module, elf, header.sh_link, entry.d_un.d_val)))
            return &ms_no_memory;
    }
    module->is_loader =
        *module->soname && !contents->is_program && !needs_others && exports_r_debug(elf);
    return NULL;
}
