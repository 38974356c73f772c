/* The string literals that a `&str` or a `string_view` points into, which no snapshot holds. */
#include "core/base/swallowed.h"
#include "core/elf/dwarf/dwarf.h"

enum {
    SIZE_LIMIT = 16 << 20,
};

bool ms_module_has_rust_code(ms_module *module)
{
    ms_range unused;
    if (module->is_loader || ms_module_is_libc(module))
        return false;
    return ms_module_linkage_symbol(module, "rust_eh_personality", &unused) ||
           ms_module_linkage_symbol(module, "rust_begin_unwind", &unused);
}

bool ms_module_has_cxx_library(ms_module *module)
{
    ms_range unused;
    return !module->is_loader && !ms_module_is_libc(module) &&
           ms_module_linkage_symbol(module, "_ZSt9terminatev", &unused);
}

/* Any type's name is among the debug info's strings, which cost less to search than its units. */
static bool has_string_views(ms_module *module)
{
    static const char view[] = "basic_string_view<";
    ms_dwarf *dwarf = NULL;
    if (!module->is_loader && !ms_module_is_libc(module))
        ms_swallowed_note_error(ms_dwarf_of(module, &dwarf));
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL;
         dwarf &&
         (section = ms_elf_next_section(dwarf_getelf(dwarf->main), section, &header, &name));) {
        Elf_Data *data = strcmp(name, ".debug_str") == 0 ? elf_getdata(section, NULL) : NULL;
        if (data && data->d_buf)
            return memmem(data->d_buf, data->d_size, view, strlen(view)) != NULL;
    }
    return false;
}

static void load(ms_module *module)
{
    ms_module_contents *contents = module->contents;
    MS_AUTO(ms_elf_reader_close) ms_elf_reader reader = {0};
    if (module->is_debug_file || !contents->source.path ||
        !(ms_module_has_rust_code(module) || has_string_views(module)) ||
        !ms_elf_reader_open(&contents->source, &reader))
        return;
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL;
         (section = ms_elf_next_section(reader.elf, section, &header, &name));) {
        Elf_Data *data = strcmp(name, ".rodata") == 0 && header.sh_type == SHT_PROGBITS &&
                                 !(header.sh_flags & SHF_WRITE) && header.sh_size <= SIZE_LIMIT
                             ? elf_rawdata(section, NULL)
                             : NULL;
        if (!data || !data->d_buf || !ms_elf_reader_finish(&reader))
            continue;
        const uint8_t *bytes = ms_arena_copy(&contents->arena, data->d_buf, data->d_size);
        if (bytes)
            module->literals = (ms_literals){header.sh_addr, data->d_size, bytes};
        else
            ms_swallowed_note_no_memory();
        return;
    }
}

const ms_literals *ms_module_literals(ms_module *module)
{
    if (!module->contents->tried.literals) {
        uint64_t swallowed_errors = ms_swallowed_count();
        load(module);
        module->contents->tried.literals = ms_swallowed_count() == swallowed_errors;
    }
    return &module->literals;
}
