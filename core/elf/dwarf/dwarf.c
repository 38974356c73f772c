/* Loading a module's DWARF, and finding its units. */
#include "core/elf/dwarf/dwarf.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "core/base/swallowed.h"

/* `kinds` are what follows "debug" in a section's name. */
static bool is_one_of(const char *section, const char *const *kinds, size_t count)
{
    const char *debug = strstr(section, "debug_");
    for (size_t i = 0; debug && i < count; i++)
        if (strcmp(debug + strlen("debug"), kinds[i]) == 0)
            return true;
    return false;
}

/* Marks unused debug sections as empty, or libdw would read and inflate them all. */
static void hide_unused_sections(Elf *elf)
{
    static const char *const unused[] = {"_macro", "_macinfo", "_pubnames", "_pubtypes"};
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *at = NULL; (at = ms_elf_next_section(elf, at, &header, &name));) {
        if (is_one_of(name, unused, MS_COUNT(unused))) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(at, &header);
        }
    }
}

static bool holds_strings(const char *section)
{
    static const char *const kinds[] = {"_info", "_types", "_str", "_line_str"};
    return is_one_of(section, kinds, MS_COUNT(kinds));
}

/* Puts a null byte after each string section, since libdw hands out unterminated strings. */
static bool terminate_strings(Elf *elf, ms_arena *arena)
{
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *at = NULL; (at = ms_elf_next_section(elf, at, &header, &name));) {
        Elf_Data *data = holds_strings(name) ? elf_getdata(at, NULL) : NULL;
        if (!data || !data->d_buf || !data->d_size || !((char *)data->d_buf)[data->d_size - 1])
            continue;
        void *longer = ms_arena_alloc(arena, data->d_size + 1);
        if (!longer) {
            ms_swallowed_note_error(&ms_no_memory);
            return false;
        }
        data->d_buf = memcpy(longer, data->d_buf, data->d_size);
    }
    return true;
}

static Dwarf *read_dwarf(ms_elf_reader *reader, bool in_memory, ms_arena *arena)
{
    if (!in_memory)
        hide_unused_sections(reader->elf);
    bool is_unpacked = in_memory || ms_elf_unpack_zstd_sections(reader->elf, arena);
    Dwarf *dwarf = is_unpacked ? dwarf_begin_elf(reader->elf, DWARF_C_READ, NULL) : NULL;
    bool is_safe = dwarf && terminate_strings(reader->elf, arena);
    if (!ms_elf_reader_finish(reader) || !is_safe)
        dwarf_end(MS_TAKE(dwarf));
    return dwarf;
}

/*
 * Opens dwz's supplementary file. libdw itself would map it, and not check that it is the right
 * one.
 */
static bool attach_supplement(ms_dwarf *dwarf, const char *path)
{
    const char *name;
    const void *id;
    if (dwelf_dwarf_gnu_debugaltlink(dwarf->main, &name, &id) == 0)
        return true;
    ms_elf_source source = MS_NO_SOURCE;
    if (!ms_elf_open_supplement(dwarf->main, path, &source, &dwarf->supplement_reader)) {
        ms_elf_note_debug_problem(dwarf->module, "a part of it is in '%s', which was not found",
                                  source.path ? source.path : "a file from dwz");
        return false;
    }
    dwarf->supplement = read_dwarf(&dwarf->supplement_reader, false, dwarf->arena);
    dwarf_setalt(dwarf->main, dwarf->supplement);
    return dwarf->supplement != NULL;
}

ms_error *ms_dwarf_of(ms_module *module, ms_dwarf **out)
{
    ms_module_contents *contents = module->contents;
    *out = contents->dwarf;
    const ms_elf_source *source = contents->tried.dwarf ? NULL : ms_elf_debug_source(module);
    if (!source)
        return NULL;
    ms_dwarf *dwarf = calloc(1, sizeof *dwarf);
    if (!dwarf)
        return &ms_no_memory;
    contents->tried.dwarf = true;
    *dwarf = (ms_dwarf){.module = module, .types = contents->types, .arena = &contents->arena};
    if (ms_elf_reader_open(source, &dwarf->reader) &&
        (dwarf->main = read_dwarf(&dwarf->reader, source->image, dwarf->arena)) &&
        attach_supplement(dwarf, source->path)) {
        *out = contents->dwarf = dwarf;
        module->debug_problem = NULL;
        return NULL;
    }
    if (source->path)
        ms_elf_note_debug_problem(module, "'%s' has none that can be read, or has been overwritten",
                                  source->path);
    ms_dwarf_free(dwarf);
    return NULL;
}

void ms_dwarf_recover(ms_dwarf *dwarf)
{
    ms_dwarf_forget_children(dwarf);
    ms_dwarf_forget_type_names(dwarf);
    ms_dwarf_forget_enumerators(dwarf);
    ms_dwarf_forget_interfaces(dwarf);
    ms_dwarf_forget_scopes(dwarf);
    for (ms_unit *unit = dwarf->units; unit; unit = unit->hh.next)
        ms_array_free(&unit->functions);
    HASH_CLEAR(hh, dwarf->units);
    ms_array_free(&dwarf->unit_ranges);
    if (!dwarf->frames)
        ms_elf_reader_close(&dwarf->frames_reader);
    dwarf->tried = (__typeof__(dwarf->tried)){.frames = dwarf->frames != NULL};
}

void ms_dwarf_free(ms_dwarf *dwarf)
{
    if (!dwarf)
        return;
    ms_dwarf_forget_types(dwarf);
    ms_dwarf_recover(dwarf);
    dwarf_cfi_end(dwarf->frames);
    dwarf_end(dwarf->main);
    dwarf_end(dwarf->supplement);
    ms_elf_reader_close(&dwarf->reader);
    ms_elf_reader_close(&dwarf->supplement_reader);
    ms_elf_reader_close(&dwarf->frames_reader);
    free(dwarf);
}

/*
 * libdw opens .dwo files itself and maps them, and the next build truncates them in place. Putting
 * a private copy at the same address keeps libdw's pointers good and the debugger alive.
 */
static bool detach_from_file(Dwarf *split)
{
    size_t size, page = (size_t)sysconf(_SC_PAGESIZE);
    char *mapped = elf_rawfile(dwarf_getelf(split), &size);
    if (!mapped || (uintptr_t)mapped % page)
        return mapped != NULL;
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return false;
    memcpy(copy, mapped, size);
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, mapped) != MAP_FAILED)
        return true;
    munmap(copy, size);
    return false;
}

static ms_unit *known_unit(ms_dwarf *dwarf, Dwarf_CU *key)
{
    ms_unit *unit;
    HASH_FIND_PTR(dwarf->units, &key, unit);
    return unit;
}

static ms_error *add_unit(ms_dwarf *dwarf, Dwarf_CU *key, Dwarf_Die *root, int language,
                          ms_unit **out)
{
    ms_unit *unit = *out = ms_arena_alloc(dwarf->arena, sizeof *unit);
    if (!unit)
        return &ms_no_memory;
    *unit = (ms_unit){.key = key, .die = *root, .language = language};
    HASH_ADD_PTR(dwarf->units, key, unit);
    return ms_hash_check(&unit->hh);
}

/* Null unless the unit is a skeleton. */
static const char *split_file_name(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    return dwarf_attr(unit, DW_AT_dwo_name, &attribute) ||
                   dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute)
               ? dwarf_formstring(&attribute)
               : NULL;
}

/*
 * Whether the .dwo is no pipe, on which libdw would block. It looks beside the module, then in the
 * compilation directory.
 */
static bool is_safe_to_open(ms_dwarf *dwarf, Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    const char *name = split_file_name(skeleton);
    if (!name)
        return false;
    const char *built_in = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    char beside[PATH_MAX];
    ms_elf_find_folder(ms_elf_debug_source(dwarf->module)->path, beside);
    const char *folders[] = {beside, built_in ? built_in : ""};
    for (size_t i = 0; i < MS_COUNT(folders); i++) {
        MS_AUTO(ms_text_free) ms_text path = {0};
        if (*name != '/')
            ms_text_format(&path, "%s/%s/", *folders[i] == '/' ? "" : beside, folders[i]);
        ms_text_add(&path, name);
        struct stat file;
        if (stat(ms_text_string(&path), &file) == 0 && !S_ISREG(file.st_mode))
            return false;
    }
    return true;
}

static void note_missing_split_unit(ms_module *module, Dwarf_Die *skeleton)
{
    const char *name = split_file_name(skeleton);
    if (!name || module->debug_problem)
        return;
    char package[PATH_MAX];
    snprintf(package, sizeof package, "%s.dwp", module->path);
    if (access(package, F_OK) == 0 && strverscmp(dwfl_version(NULL), "0.191") < 0)
        ms_elf_note_debug_problem(module,
                                  "it is in '%s', and libdw reads those only from version 0.191 on "
                                  "(this is %s); keep the .dwo files",
                                  package, dwfl_version(NULL));
    else
        ms_elf_note_debug_problem(module, "a part of it is in '%s', which is missing or unusable",
                                  name);
}

ms_error *ms_dwarf_open_unit(ms_dwarf *dwarf, Dwarf_Die *root, ms_unit **out)
{
    if ((*out = known_unit(dwarf, root->cu)))
        return NULL;
    uint8_t kind;
    Dwarf_Die split = {0};
    if (!is_safe_to_open(dwarf, root) ||
        dwarf_cu_info(root->cu, NULL, &kind, NULL, &split, NULL, NULL, NULL) != 0 ||
        kind != DW_UT_skeleton || !split.addr || !detach_from_file(dwarf_cu_getdwarf(split.cu))) {
        note_missing_split_unit(dwarf->module, root);
        split = *root;
    }
    return add_unit(dwarf, root->cu, &split, dwarf_srclang(&split), out);
}

/* dwz puts imports first, and gives partial units no language but that of their importers. */
static ms_error *add_imports(ms_dwarf *dwarf, ms_unit *unit)
{
    Dwarf_Die child, root;
    MS_EACH_CHILD(&child, &unit->die)
    {
        if (dwarf_tag(&child) != DW_TAG_imported_unit)
            break;
        ms_unit *added;
        if (ms_die_follow(&child, DW_AT_import, &root) && !known_unit(dwarf, root.cu))
            MS_TRY(add_unit(dwarf, root.cu, &root, unit->language, &added));
    }
    return NULL;
}

static ms_error *add_units_of(ms_dwarf *dwarf, Dwarf *file)
{
    Dwarf_Die root;
    uint8_t kind;
    for (Dwarf_CU *at = NULL; dwarf_get_units(file, at, &at, NULL, &kind, &root, NULL) == 0;) {
        ms_unit *unit;
        if (root.addr && dwarf_tag(&root) != DW_TAG_partial_unit && kind != DW_UT_split_compile)
            MS_TRY(ms_dwarf_open_unit(dwarf, &root, &unit));
    }
    return NULL;
}

ms_error *ms_dwarf_load_units(ms_dwarf *dwarf)
{
    if (dwarf->tried.all_units)
        return NULL;
    dwarf->tried.all_units = true;
    MS_TRY(add_units_of(dwarf, dwarf->main));
    for (ms_unit *unit = dwarf->units; unit; unit = unit->hh.next) {
        if (unit->die.cu != unit->key) /* a split file may hold type units too */
            MS_TRY(add_units_of(dwarf, dwarf_cu_getdwarf(unit->die.cu)));
        MS_TRY(add_imports(dwarf, unit));
    }
    return NULL;
}

int ms_die_language(ms_dwarf *dwarf, Dwarf_Die *die)
{
    ms_unit *unit = known_unit(dwarf, die->cu);
    if (unit)
        return unit->language;
    Dwarf_Die root;
    int language = dwarf_diecu(die, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
    if (language >= 0)
        return language;
    ms_error_free(ms_dwarf_load_units(dwarf));
    unit = known_unit(dwarf, die->cu);
    return unit ? unit->language : dwarf->units ? dwarf->units->language : -1;
}

bool ms_language_is_c(int language)
{
    enum {
        LANGUAGE_C17 = 0x2c
    };
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17 || language == DW_LANG_OpenCL;
}

ms_language ms_language_from_dwarf(int language)
{
    enum {
        LANGUAGE_FORTRAN18 = 0x2d
    };
    switch (language) {
    case DW_LANG_Rust:
        return MS_LANGUAGE_RUST;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case LANGUAGE_FORTRAN18:
        return MS_LANGUAGE_FORTRAN;
    default:
        return MS_LANGUAGE_C;
    }
}
