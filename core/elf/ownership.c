#include "core/elf/ownership.h"

#include "core/arch/arch.h"
#include "core/base/scope.h"
#include "core/elf/dwarf/unit_ranges.h"

enum {
    PADDING_LIMIT = 64, /* the largest alignment that can explain a gap between symbols */
};

/* A section while it is being cut. */
typedef struct draft {
    size_t index; /* in the file's section table */
    uint64_t offset;
    MS_ARRAY(ms_stretch) symbols;
} draft;

typedef struct cutter {
    ms_ownership *out;
    Elf *elf;
    GElf_Ehdr header;
    MS_ARRAY(draft) drafts; /* one for each of out->sections */
    ms_unit_ranges unit_ranges;
    uint64_t tls_start;
} cutter;

static void cutter_free(cutter *state)
{
    MS_EACH (section, &state->drafts)
        ms_array_free(&section->symbols);
    ms_array_free(&state->drafts);
    ms_unit_ranges_free(&state->unit_ranges);
}

void ms_ownership_free(ms_ownership *ownership)
{
    MS_EACH (section, &ownership->sections)
        ms_array_free(&section->stretches);
    ms_array_free(&ownership->sections);
    ms_array_free(&ownership->sources);
    ms_arena_free(&ownership->arena);
}

static ms_error *add_section(cutter *state, ms_owned_section section, draft rough)
{
    if (section.range.end <= section.range.start)
        return NULL;
    MS_TRY(MS_APPEND(&state->drafts, rough));
    return MS_APPEND(&state->out->sections, section);
}

static ms_error *read_sections(cutter *state)
{
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *at = NULL; (at = ms_elf_next_section(state->elf, at, &header, &name));) {
        if (!(header.sh_flags & SHF_ALLOC))
            continue;
        if (!(name = ms_arena_string(&state->out->arena, name)))
            return &ms_no_memory;
        ms_owned_section section = {.range = {header.sh_addr, header.sh_addr + header.sh_size},
                                    .name = name,
                                    .writable = header.sh_flags & SHF_WRITE,
                                    .executable = header.sh_flags & SHF_EXECINSTR,
                                    .has_contents = header.sh_type != SHT_NOBITS,
                                    .is_tls = header.sh_flags & SHF_TLS};
        MS_TRY(add_section(state, section, (draft){elf_ndxscn(at), header.sh_offset}));
    }
    return NULL;
}

static ms_error *add_segment(cutter *state, const GElf_Phdr *segment)
{
    uint64_t stored_end = segment->p_vaddr + segment->p_filesz;
    ms_owned_section section = {.range = {segment->p_vaddr, stored_end},
                                .name = "LOAD",
                                .writable = segment->p_flags & PF_W,
                                .executable = segment->p_flags & PF_X,
                                .has_contents = true};
    MS_TRY(add_section(state, section, (draft){0, segment->p_offset}));
    section = (ms_owned_section){{stored_end, segment->p_vaddr + segment->p_memsz}, "LOAD", true};
    return add_section(state, section, (draft){0});
}

static ms_error *read_segments(cutter *state)
{
    bool has_sections = state->drafts.count;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(state->elf, i, &segment); i++) {
        if (segment.p_type == PT_TLS)
            state->tls_start = segment.p_vaddr;
        if (segment.p_type == PT_LOAD && !has_sections)
            MS_TRY(add_segment(state, &segment));
        if (segment.p_type != PT_LOAD || segment.p_paddr == segment.p_vaddr)
            continue;
        for (size_t j = 0; j < state->drafts.count; j++)
            if (state->drafts.items[j].offset - segment.p_offset < segment.p_filesz)
                state->out->sections.items[j].is_relocated = true;
    }
    return NULL;
}

static ms_error *find_overlays(ms_ownership *ownership)
{
    MS_AUTO(ms_array_free) ms_ranges once = {0};
    MS_AUTO(ms_array_free) ms_ranges twice = {0};
    MS_EACH (section, &ownership->sections) {
        if (section->is_tls)
            continue;
        if (ms_ranges_overlap(&once, section->range))
            MS_TRY(ms_ranges_add(&twice, section->range));
        MS_TRY(ms_ranges_add(&once, section->range));
    }
    MS_EACH (section, &ownership->sections)
        section->is_shared = !section->is_tls && ms_ranges_overlap(&twice, section->range);
    return NULL;
}

static Elf_Scn *find_table(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    for (Elf_Scn *at = NULL; elf && (at = ms_elf_next_section(elf, at, header, NULL));)
        if (header->sh_type == type)
            return at;
    return NULL;
}

static int compare_index(const void *index, const void *section)
{
    return MS_ORDER(*(const size_t *)index, ((const draft *)section)->index);
}

/*
 * The source of a symbol. Discarded code and overlays can have the same address as it, at 0 or in a
 * shared section, so there the name must match too.
 */
static uint32_t source_of(const cutter *state, const ms_owned_section *section, uint64_t address,
                          const char *name)
{
    if (section->is_tls) {
        uint64_t offset = address - state->tls_start;
        uint32_t source =
            ms_unit_ranges_find(&state->unit_ranges, offset, true, offset ? NULL : name);
        /* In split DWARF, GCC gives the address in the template instead. */
        return source != MS_UNKNOWN_SOURCE
                   ? source
                   : ms_unit_ranges_find(&state->unit_ranges, address, true, name);
    }
    if (section->is_shared || !address)
        return ms_unit_ranges_find(&state->unit_ranges, address, false, name);
    uint32_t source = ms_unit_ranges_find(&state->unit_ranges, address, false, NULL);
    const ms_unit_code *code =
        source == MS_UNKNOWN_SOURCE ? MS_FIND(&state->unit_ranges.code, address) : NULL;
    return code ? code->source : source;
}

static ms_error *add_symbol(cutter *state, const GElf_Sym *symbol, const char *name,
                            const char *file)
{
    size_t index = symbol->st_shndx;
    draft *rough =
        bsearch(&index, state->drafts.items, state->drafts.count, sizeof *rough, compare_index);
    if (!rough || index == SHN_UNDEF || index >= SHN_LORESERVE)
        return NULL;
    const ms_owned_section *section = &state->out->sections.items[rough - state->drafts.items];
    uint64_t address = symbol->st_value;
    if (GELF_ST_TYPE(symbol->st_info) == STT_TLS)
        address += state->tls_start;
    if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC &&
        ms_arch_of((ms_platform){.machine = state->header.e_machine})->has_odd_function_symbols)
        address &= ~(uint64_t)1;
    if (!ms_range_has(section->range, address))
        return NULL;
    bool is_static = GELF_ST_BIND(symbol->st_info) == STB_LOCAL &&
                     GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT;
    ms_stretch stretch = {
        {address, address + ms_min(symbol->st_size, section->range.end - address)},
        name,
        is_static && file && *file ? file : NULL,
        source_of(state, section, address, name)};
    if (stretch.source != MS_UNKNOWN_SOURCE && strcmp(name, "main") == 0)
        state->out->sources.items[stretch.source].has_main = true;
    return MS_APPEND(&rough->symbols, stretch);
}

static ms_error *read_symbols(cutter *state, ms_module *module)
{
    MS_AUTO(ms_elf_reader_close) ms_elf_reader debug = {0};
    GElf_Shdr header;
    Elf *elf = state->elf;
    Elf_Scn *table = find_table(elf, SHT_SYMTAB, &header);
    const ms_elf_source *debug_file = table ? NULL : ms_elf_debug_source(module);
    if (debug_file && ms_elf_reader_open(debug_file, &debug))
        table = find_table(elf = debug.elf, SHT_SYMTAB, &header);
    state->out->has_symbols = table != NULL;
    if (!table)
        table = find_table(elf = state->elf, SHT_DYNSYM, &header);
    Elf_Data *data = table ? elf_getdata(table, NULL) : NULL;
    const char *file = NULL;
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        bool is_file = GELF_ST_TYPE(symbol.st_info) == STT_FILE;
        if (!name || !(is_file || (*name && symbol.st_size)))
            continue;
        if (!(name = ms_arena_string(&state->out->arena, name)))
            return &ms_no_memory;
        if (is_file)
            file = name;
        else
            MS_TRY(add_symbol(state, &symbol, name, file));
    }
    return NULL;
}

/* Of aliases, one with a source comes first, and then the plainest name. */
static int compare_symbols(const void *left, const void *right)
{
    const ms_stretch *a = left, *b = right;
    int order = ms_range_compare(a, b);
    if (!order)
        order = MS_ORDER(a->source, b->source);
    if (!order)
        order = MS_ORDER(strspn(a->symbol, "_"), strspn(b->symbol, "_"));
    return order ? order : strcmp(a->symbol, b->symbol);
}

/* A gap that only aligns what follows it. Outside code it must be zeros, unlike a short string. */
static bool is_padding(const cutter *state, size_t index, ms_range gap)
{
    const ms_owned_section *section = &state->out->sections.items[index];
    const draft *rough = &state->drafts.items[index];
    if (!section->has_contents)
        return state->out->has_symbols;
    uint64_t size = ms_range_size(gap), alignment = gap.end & -gap.end;
    if (!rough->symbols.count || size >= ms_min(alignment, PADDING_LIMIT))
        return false;
    if (section->executable)
        return true;
    static const char zeros[PADDING_LIMIT];
    const Elf_Data *data = elf_rawdata(elf_getscn(state->elf, rough->index), NULL);
    uint64_t offset = gap.start - section->range.start;
    return data && data->d_buf && offset + size <= data->d_size &&
           memcmp((const char *)data->d_buf + offset, zeros, size) == 0;
}

/* Bytes with no symbol may still be in a unit's code, as a literal pool or plain assembly is. */
static ms_error *add_gap(cutter *state, size_t index, ms_range gap)
{
    ms_owned_section *section = &state->out->sections.items[index];
    const ms_unit_ranges *unit_ranges = &state->unit_ranges;
    while (gap.start < gap.end) {
        ms_stretch stretch = {gap, .source = MS_UNKNOWN_SOURCE};
        size_t next = MS_SEEK(&unit_ranges->code, gap.start);
        if (section->executable && !section->is_shared && next < unit_ranges->code.count) {
            const ms_unit_code *code = &unit_ranges->code.items[next];
            bool is_inside = code->range.start <= gap.start;
            stretch.range.end = ms_min(gap.end, is_inside ? code->range.end : code->range.start);
            stretch.source = is_inside ? code->source : MS_UNKNOWN_SOURCE;
        }
        stretch.is_padding =
            stretch.source == MS_UNKNOWN_SOURCE && is_padding(state, index, stretch.range);
        MS_TRY(MS_APPEND(&section->stretches, stretch));
        gap.start = stretch.range.end;
    }
    return NULL;
}

static ms_error *cut_section(cutter *state, size_t index)
{
    ms_owned_section *section = &state->out->sections.items[index];
    draft *rough = &state->drafts.items[index];
    MS_SORT(&rough->symbols, compare_symbols);
    uint64_t done = section->range.start;
    MS_EACH (symbol, &rough->symbols) {
        if (symbol->range.end <= done)
            continue;
        MS_TRY(add_gap(state, index, (ms_range){done, ms_max(done, symbol->range.start)}));
        symbol->range.start = ms_max(done, symbol->range.start);
        MS_TRY(MS_APPEND(&section->stretches, *symbol));
        done = symbol->range.end;
    }
    return add_gap(state, index, (ms_range){done, section->range.end});
}

/* libelf takes a section table beyond the end of the file for none. */
static ms_error *check_file(const cutter *state)
{
    size_t count = 0;
    if (state->header.e_type == ET_CORE)
        return ms_fail("it is a core dump; pass the program, or compare cores with 'memsnap diff'");
    if (state->header.e_shoff && (elf_getshdrnum(state->elf, &count) != 0 || !count))
        return ms_fail("the ELF file is cut short or damaged: its section table is missing");
    return NULL;
}

ms_error *ms_module_ownership(ms_module *module, ms_work *work, ms_ownership *out)
{
    MS_AUTO(ms_elf_reader_close) ms_elf_reader reader = {0};
    MS_AUTO(cutter_free) cutter state = {out};
    if (!ms_elf_reader_open(&module->contents->source, &reader) ||
        !gelf_getehdr(reader.elf, &state.header))
        return ms_fail_as(MS_ERROR_NOT_FOUND, "the file of '%s' is gone or has changed",
                          module->name);
    state.elf = reader.elf;
    MS_TRY(check_file(&state));
    out->is_linked = state.header.e_type != ET_REL;
    MS_TRY(read_sections(&state));
    MS_TRY(read_segments(&state));
    if (!out->sections.count)
        return NULL;
    ms_dwarf *dwarf = NULL;
    if (out->is_linked) {
        MS_TRY(find_overlays(out));
        MS_TRY(ms_dwarf_of(module, &dwarf));
    }
    if (dwarf)
        MS_TRY(ms_unit_ranges_read(dwarf, work, out, &state.unit_ranges));
    MS_TRY(read_symbols(&state, module));
    for (size_t i = 0; i < out->sections.count; i++)
        MS_TRY(cut_section(&state, i));
    return NULL;
}
