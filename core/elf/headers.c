/* What opening a module reads: the ELF header, the segments and the section table. */
#include <elfutils/libdwelf.h>

#include "core/elf/internal.h"

static bool make_range(uint64_t start, uint64_t size, ms_range *out)
{
    out->start = start;
    return size && !__builtin_add_overflow(start, size, &out->end);
}

static void widen(ms_range *span, ms_range part)
{
    *span =
        span->end ? (ms_range){ms_min(span->start, part.start), ms_max(span->end, part.end)} : part;
}

static ms_error *read_sections(ms_module *module, Elf *elf)
{
    ms_module_contents *contents = module->contents;
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *at = NULL; (at = ms_elf_next_section(elf, at, &header, &name));) {
        ms_section section = {.writable = header.sh_flags & SHF_WRITE,
                              .executable = header.sh_flags & SHF_EXECINSTR,
                              .has_contents = header.sh_type != SHT_NOBITS};
        if (section.has_contents && (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info")))
            contents->has_own_dwarf = true;
        if (!section.has_contents && !strcmp(name, ".text"))
            module->is_debug_file = true;
        if (!(header.sh_flags & SHF_ALLOC) ||
            !make_range(header.sh_addr, header.sh_size, &section.range) ||
            ((header.sh_flags & SHF_TLS) && !section.has_contents) ||
            (contents->file_type == ET_REL && !header.sh_addr))
            continue;
        if (!(section.name = ms_arena_string(&contents->arena, name)))
            return &ms_no_memory;
        MS_TRY(MS_APPEND(&module->sections, section));
    }
    return NULL;
}

/* Stands in for sections where the file has no table of them. */
static ms_error *add_segment(ms_module *module, const GElf_Phdr *segment)
{
    ms_section section = {.writable = segment->p_flags & PF_W,
                          .executable = segment->p_flags & PF_X,
                          .has_contents = true};
    section.name = section.writable ? "[data]" : section.executable ? "[code]" : "[constants]";
    uint64_t stored = ms_min(segment->p_filesz, segment->p_memsz);
    if (make_range(segment->p_vaddr, stored, &section.range))
        MS_TRY(MS_APPEND(&module->sections, section));
    section.name = "[bss]";
    section.has_contents = false;
    if (make_range(segment->p_vaddr + stored, segment->p_memsz - stored, &section.range))
        MS_TRY(MS_APPEND(&module->sections, section));
    return NULL;
}

static ms_error *read_segments(ms_module *module, Elf *elf)
{
    bool has_sections = module->sections.count > 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        ms_range range;
        if (segment.p_type == PT_LOAD && make_range(segment.p_vaddr, segment.p_memsz, &range)) {
            widen(&module->span, range);
            if (!has_sections)
                MS_TRY(add_segment(module, &segment));
        } else if (segment.p_type == PT_DYNAMIC) {
            module->dynamic = segment.p_vaddr;
        } else if (segment.p_type == PT_TLS) {
            module->contents->tls_template = segment.p_vaddr;
            module->tls_size = segment.p_memsz;
            module->tls_align = segment.p_align;
        } else if (segment.p_type == PT_INTERP) {
            module->contents->is_program = true;
        }
    }
    return NULL;
}

/* Overlays share addresses. One of them is kept, so that sections can be searched. */
static void sort_sections(ms_module *module)
{
    MS_SORT(&module->sections, ms_range_compare);
    MS_DROP_OVERLAPS(&module->sections);
    const ms_section *sections = module->sections.items;
    size_t kept = module->sections.count;
    if (kept && !module->span.end)
        module->span = (ms_range){sections[0].range.start, sections[kept - 1].range.end};
}

static ms_error *read_identity(ms_module *module, Elf *elf)
{
    ms_module_contents *contents = module->contents;
    MS_AUTO(ms_text_free) ms_text hex = {0};
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    if (size > 0)
        ms_text_add_hex(&hex, id, (size_t)size, 0);
    MS_TRY(ms_text_check(&hex));
    if (!(module->build_id = ms_arena_string(&contents->arena, ms_text_string(&hex))))
        return &ms_no_memory;

    const char *link = dwelf_elf_gnu_debuglink(elf, &contents->debug_link_crc);
    if (link && !(contents->debug_link = ms_arena_string(&contents->arena, link)))
        return &ms_no_memory;
    return NULL;
}

ms_error *ms_elf_read_headers(ms_module *module)
{
    ms_module_contents *contents = module->contents;
    MS_AUTO(ms_elf_reader_close) ms_elf_reader reader = {0};
    GElf_Ehdr header;
    if (!ms_elf_reader_open(&contents->source, &reader) || !gelf_getehdr(reader.elf, &header))
        return ms_fail("'%s' is not an ELF file", module->path);
    module->platform = (ms_platform){.machine = header.e_machine,
                                     .pointer_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
                                     .big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB};
    contents->file_type = header.e_type;
    contents->is_program = header.e_type == ET_EXEC;
    MS_TRY(read_sections(module, reader.elf));
    MS_TRY(read_segments(module, reader.elf));
    sort_sections(module);
    MS_TRY(ms_elf_read_dynamic(module, reader.elf));
    MS_TRY(read_identity(module, reader.elf));
    ms_elf_read_evidence(module);
    if (!ms_elf_reader_finish(&reader))
        return ms_fail("'%s' is being written; try again when that has finished", module->path);
    return NULL;
}
