/* The entries of a module's symbol tables, its debug file's included, as they stand. */
#include "core/arch/arch.h"
#include "core/elf/internal.h"
#include "core/elf/source_names.h"

enum {
    HIDDEN_VERSION = 0x8000,
};

typedef struct {
    ms_module *module;
    Elf *elf;
    Elf_Data *symbols, *versions;
    const char *names; /* a copy that ends in a null byte */
    size_t names_size;
    const char *file; /* of the local symbols being read */
} table;

/* Mapping symbols and the assembler's labels name nothing that the source has. */
static bool is_marker(const char *name)
{
    return !*name || *name == '$' || ms_starts_with(name, ".L") ||
           ms_starts_with(name, "_MergedGlobals");
}

/* Sets the range and the kind. False if the symbol is not in the program's memory. */
static bool place(const table *t, const GElf_Sym *symbol, ms_elf_entry *entry)
{
    int type = GELF_ST_TYPE(symbol->st_info), file_type = t->module->contents->file_type;
    uint64_t start = symbol->st_value, size = symbol->st_size;
    GElf_Shdr section = {0};
    if (symbol->st_shndx == SHN_ABS) {
        if (file_type != ET_EXEC)
            return false;
    } else if (gelf_getshdr(elf_getscn(t->elf, symbol->st_shndx), &section) &&
               !(section.sh_flags & SHF_ALLOC)) {
        return false;
    }
    if (file_type == ET_REL) {
        if (!section.sh_addr || type == STT_TLS)
            return false;
        start += section.sh_addr;
    }
    bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC;
    if (is_code)
        start = ms_arch_code_address(t->module->platform, start);
    if (is_code || (type == STT_NOTYPE && (section.sh_flags & SHF_EXECINSTR)))
        entry->kind = MS_SYMBOL_FUNCTION;
    else
        entry->kind = type == STT_TLS ? MS_SYMBOL_TLS : MS_SYMBOL_DATA;
    entry->range.start = start;
    return !__builtin_add_overflow(start, size, &entry->range.end);
}

static ms_error *read_entry(table *t, const GElf_Sym *symbol, int index)
{
    ms_module_contents *contents = t->module->contents;
    const char *name = symbol->st_name < t->names_size ? t->names + symbol->st_name : "";
    int type = GELF_ST_TYPE(symbol->st_info);
    if (type == STT_FILE)
        t->file = *name && *name != '<' ? ms_base_name(name) : NULL;
    if (type == STT_FILE || type == STT_SECTION || is_marker(name))
        return NULL;

    ms_elf_entry entry = {.name = name, .is_global = GELF_ST_BIND(symbol->st_info) != STB_LOCAL};
    const char *at = strchr(name, '@');
    if (at) {
        entry.is_old_version = at[1] != '@';
        if (!(entry.name = ms_arena_format(&contents->arena, "%.*s", (int)(at - name), name)))
            return &ms_no_memory;
    }
    if (symbol->st_shndx == SHN_UNDEF)
        return MS_APPEND(&contents->imports, entry.name);
    GElf_Versym version;
    if (t->versions && gelf_getversym(t->versions, index, &version))
        entry.is_old_version = version & HIDDEN_VERSION;
    if (!entry.is_global && GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT)
        entry.file = t->file;
    if (place(t, symbol, &entry))
        return MS_APPEND(&contents->entries, entry);
    return contents->file_type == ET_REL ? MS_APPEND(&contents->unplaced, entry.name) : NULL;
}

static ms_error *read_table(table *t, const Elf_Data *names)
{
    if (!t->symbols || !names || !names->d_buf)
        return NULL;
    char *copy = ms_arena_alloc(&t->module->contents->arena, names->d_size + 1);
    if (!copy)
        return &ms_no_memory;
    t->names = memcpy(copy, names->d_buf, names->d_size);
    t->names_size = names->d_size;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(t->symbols, i, &symbol); i++)
        MS_TRY(read_entry(t, &symbol, i));
    return NULL;
}

static Elf_Scn *find_section(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    Elf_Scn *at = NULL;
    while ((at = ms_elf_next_section(elf, at, header, NULL)) && header->sh_type != type)
        continue;
    return at;
}

static ms_error *read_section(ms_module *module, Elf *elf, uint32_t type)
{
    GElf_Shdr header, unused;
    Elf_Scn *section = find_section(elf, type, &header);
    if (!section)
        return NULL;
    table t = {.module = module, .elf = elf, .symbols = elf_getdata(section, NULL)};
    if (type == SHT_DYNSYM)
        t.versions = elf_getdata(find_section(elf, SHT_GNU_versym, &unused), NULL);
    return read_table(&t, elf_getdata(elf_getscn(elf, header.sh_link), NULL));
}

static ms_error *read_source(ms_module *module, const ms_elf_source *source)
{
    ms_module_contents *contents = module->contents;
    MS_AUTO(ms_elf_reader_close) ms_elf_reader reader = {0};
    if (!source || !ms_elf_reader_open(source, &reader))
        return NULL;
    size_t entry_count = contents->entries.count, import_count = contents->imports.count;
    MS_TRY(read_section(module, reader.elf, SHT_DYNSYM));
    MS_TRY(read_section(module, reader.elf, SHT_SYMTAB));
    if (!ms_elf_reader_finish(&reader)) {
        contents->entries.count = entry_count;
        contents->imports.count = import_count;
    }
    return NULL;
}

ms_error *ms_elf_load_entries(ms_module *module)
{
    ms_module_contents *contents = module->contents;
    if (contents->tried.entries)
        return NULL;
    contents->tried.entries = true;
    MS_TRY(read_source(module, &contents->source));
    if (!contents->has_own_dwarf)
        MS_TRY(read_source(module, ms_elf_debug_source(module)));
    return NULL;
}

static ms_elf_answer search_entries(const ms_module_contents *contents, const char *name)
{
    ms_elf_answer answer = {0};
    int best = -1;
    MS_EACH (entry, &contents->entries) {
        int rank = entry->is_global * 2 + !entry->is_old_version;
        if (rank > best && *entry->name == *name && strcmp(entry->name, name) == 0) {
            best = rank;
            answer = (ms_elf_answer){.range = entry->range, .exists = true};
        }
    }
    return answer;
}

static ms_elf_answer find_entry(ms_module_contents *contents, const char *name)
{
    for (size_t i = 0; i < contents->answer_count; i++)
        if (strcmp(contents->answers[i].name, name) == 0)
            return contents->answers[i];
    ms_elf_answer answer = search_entries(contents, name);
    if (contents->answer_count < MS_COUNT(contents->answers) &&
        (answer.name = ms_arena_string(&contents->arena, name)))
        contents->answers[contents->answer_count++] = answer;
    return answer;
}

bool ms_module_linkage_symbol(ms_module *module, const char *name, ms_range *out)
{
    ms_error_free(ms_elf_load_entries(module));
    ms_elf_answer answer = find_entry(module->contents, name);
    if (answer.exists)
        *out = answer.range;
    return answer.exists;
}

bool ms_module_imports(ms_module *module, const char *name)
{
    ms_error_free(ms_elf_load_entries(module));
    MS_EACH (import, &module->contents->imports) {
        if (strcmp(*import, name) == 0)
            return true;
    }
    return false;
}

bool ms_module_has_unplaced(ms_module *module, const char *name)
{
    if (module->contents->file_type == ET_REL)
        ms_error_free(ms_elf_load_entries(module));
    MS_EACH (linkage, &module->contents->unplaced) {
        MS_AUTO(ms_text_free) ms_text formatted = {0};
        ms_format_symbol(&formatted, *linkage);
        if (strcmp(*linkage, name) == 0 || strcmp(ms_text_string(&formatted), name) == 0)
            return true;
    }
    return false;
}
