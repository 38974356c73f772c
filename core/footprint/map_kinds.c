/*
 * A map has no section flags, so they are inferred: from the names of the input sections, whose
 * flags the linker would have merged, then from the section's own name, and last from where it is.
 */
#include <ctype.h>

#include "core/footprint/map.h"

enum {
    CODE = 1,
    CONSTANT = 2,
    VARIABLE = 4,
    ZEROED = 8,
    UNKNOWN = 16,
    /* The largest alignment gap expected between two sections that belong together. */
    NEIGHBOUR_GAP = 4096,
};

/* Lists of words. A name matches "a" if it is "a" or starts with "a."; "a*" takes any ending. */
static const char *const unallocated[] = {".debug*",
                                          ".zdebug*",
                                          ".comment",
                                          ".stab*",
                                          ".line",
                                          ".symtab*",
                                          ".strtab",
                                          ".shstrtab",
                                          ".ARM.attributes",
                                          ".riscv.attributes",
                                          ".gnu.attributes",
                                          ".gnu.build.attributes",
                                          ".MSP430.attributes",
                                          ".ARC.attributes",
                                          ".xt.*",
                                          ".xtensa.info",
                                          ".mdebug*",
                                          ".pdr",
                                          ".gnu_debug*",
                                          ".gdb_index",
                                          ".note.GNU-stack",
                                          ".note.gnu.gold-version",
                                          ".note.stapsdt",
                                          ".gnu.warning",
                                          ".stack_sizes",
                                          ".stack_dummy",
                                          ".defmt",
                                          "/DISCARD/",
                                          NULL};
static const char *const synthetic[] = {".interp",
                                        ".dynsym",
                                        ".dynstr",
                                        ".dynamic",
                                        ".dynbss",
                                        ".hash",
                                        ".gnu.hash",
                                        ".gnu.version*",
                                        ".rel",
                                        ".rela",
                                        ".relr",
                                        ".plt",
                                        ".iplt",
                                        ".got",
                                        ".igot",
                                        ".eh_frame_hdr",
                                        ".note.gnu.build-id",
                                        ".note.gnu.property",
                                        NULL};
static const char *const code[] = {".text",    ".init",           ".fini",          ".plt",
                                   ".iplt",    ".gnu.linkonce.t", ".literal",       ".iram*",
                                   ".ramfunc", ".RamFunc",        ".time_critical", NULL};
static const char *const variables[] = {".data",
                                        ".data1",
                                        ".sdata",
                                        ".ldata",
                                        ".tdata",
                                        ".gnu.linkonce.d",
                                        ".init_array",
                                        ".fini_array",
                                        ".preinit_array",
                                        ".ctors",
                                        ".dtors",
                                        ".jcr",
                                        ".got",
                                        ".igot",
                                        ".dynamic",
                                        ".tm_clone_table",
                                        ".dram1",
                                        "__libc_atexit",
                                        "__libc_subfreeres",
                                        "__libc_IO_vtables",
                                        NULL};
static const char *const zeroed[] = {".bss",
                                     "COMMON",
                                     ".sbss",
                                     ".lbss",
                                     ".tbss",
                                     ".dynbss",
                                     ".scommon",
                                     ".tcommon",
                                     ".noinit",
                                     ".gnu.linkonce.b",
                                     ".relro_padding",
                                     "** common",
                                     "__libc_freeres_ptrs",
                                     NULL};
static const char *const constants[] = {".rodata*",
                                        ".srodata",
                                        ".lrodata",
                                        ".sdata2",
                                        ".gnu.linkonce.r",
                                        ".ARM.ex*",
                                        ".eh_frame*",
                                        ".gcc_except_table",
                                        ".sframe",
                                        ".note",
                                        ".interp",
                                        ".dynsym",
                                        ".dynstr",
                                        ".hash",
                                        ".gnu.hash",
                                        ".gnu.version*",
                                        ".rel",
                                        ".rela",
                                        ".relr",
                                        ".progmem*",
                                        ".stapsdt.base",
                                        NULL};

/* Parts of an output section's name, in any case. */
static const char *const reserved_hints[] = {"bss",  "noinit", "no_init", "uninit",
                                             "heap", "stack",  NULL};
static const char *const noload_hints[] = {"noload", "no_load", "dummy", NULL};
static const char *const text_hints[] = {"text", "code", "func", "vector", "rodata", "const", NULL};

static bool matches(ms_string_view name, const char *const *words)
{
    for (; *words; words++) {
        const char *word = *words;
        size_t at = 0;
        while (at < name.length && word[at] && word[at] == name.start[at])
            at++;
        if (word[at] ? word[at] == '*' && at > 1 : at == name.length || name.start[at] == '.')
            return true;
    }
    return false;
}

static bool hints(ms_string_view name, const char *const *parts)
{
    char lower[64] = "";
    for (size_t i = 0; i < name.length && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)name.start[i]);
    for (; *parts; parts++)
        if (strstr(lower, *parts))
            return true;
    return false;
}

bool ms_map_is_synthetic(ms_string_view name)
{
    return matches(name, synthetic);
}

static unsigned flags_of(ms_string_view name)
{
    return matches(name, code)        ? CODE
           : matches(name, variables) ? VARIABLE
           : matches(name, zeroed)    ? ZEROED
           : matches(name, constants) ? CONSTANT
                                      : UNKNOWN;
}

/* 0 for a section of nothing but fill. */
static unsigned merged_flags(const ms_map *map, const ms_map_section *section)
{
    unsigned flags = 0;
    for (size_t i = 0; i < section->row_count && !(flags & CODE); i++) {
        const ms_map_row *row = &map->rows.items[section->first_row + i];
        if (row->kind != MS_ROW_FILL)
            flags |= flags_of(row->name);
    }
    unsigned own = flags_of(section->name);
    return own == UNKNOWN ? flags : own | flags;
}

static const ms_map_region *region_of(const ms_map *map, uint64_t address)
{
    MS_EACH (region, &map->regions)
        if (ms_range_has(region->range, address))
            return region;
    return NULL;
}

static bool is_relocated(const ms_map_section *section)
{
    return section->load_address != section->placement.range.start;
}

/*
 * Whether a section at address 0 takes memory. Linkers list unallocated sections at 0, but flash
 * may start there too.
 */
static bool starts_memory(const ms_map *map, const ms_map_section *section)
{
    if (section->is_after_script || (map->regions.count && !region_of(map, 0)))
        return false;
    if (map->regions.count || merged_flags(map, section) & CODE)
        return true;
    if (section == map->sections.items + map->sections.count - 1)
        return false;
    return section[1].placement.range.start - section->placement.range.end < NEIGHBOUR_GAP;
}

static void find_allocated(ms_map *map)
{
    bool zero_is_taken = false;
    MS_EACH (section, &map->sections) {
        ms_range range = section->placement.range;
        /* Rust's .debug_gdb_scripts is the only debug section that is loaded. */
        bool is_exception = ms_string_is(section->name, ".debug_gdb_scripts");
        if (!ms_range_size(range) || (matches(section->name, unallocated) && !is_exception))
            continue;
        section->is_allocated =
            range.start || is_relocated(section) || (!zero_is_taken && starts_memory(map, section));
        zero_is_taken |= section->is_allocated && !range.start;
    }
}

/* What the sections around one say about it. */
typedef struct surroundings {
    const ms_map_section *before, *after; /* allocated ones; may be null */
    bool copies_to_ram;                   /* the image is stored apart from where it runs */
    bool runs_in_place;                   /* and some of its code is not moved */
} surroundings;

/* The next section is stored where this one would have been. */
static bool is_stored_over(const ms_map_section *section, const ms_map_section *next)
{
    return next && is_relocated(section) &&
           next->load_address - section->load_address < ms_range_size(section->placement.range);
}

static ms_measure guess_by_place(const ms_map *map, const ms_map_section *section,
                                 const surroundings *around)
{
    ms_range range = section->placement.range;
    const ms_map_region *region = region_of(map, range.start);
    const ms_map_section *before = around->before;
    bool adjoins = before && range.start - before->placement.range.end < NEIGHBOUR_GAP;
    if (region && region->is_read_only)
        return MS_TEXT;
    if (is_relocated(section))
        return adjoins && before->placement.kind == MS_BSS ? MS_BSS : MS_DATA;
    if (!before || (adjoins && before->placement.kind == MS_TEXT && !is_relocated(before)))
        return MS_TEXT;
    /*
     * If the image is copied to RAM and this section is not part of the copy, it has no contents.
     */
    return around->copies_to_ram ? MS_BSS : MS_DATA;
}

static void classify(const ms_map *map, ms_map_section *section, const surroundings *around)
{
    unsigned flags = merged_flags(map, section);
    ms_placement *placement = &section->placement;
    bool is_standard = flags_of(section->name) != UNKNOWN;
    bool is_reserved = !flags || is_stored_over(section, around->after) ||
                       hints(section->name, noload_hints) ||
                       (!is_standard && !(flags & CODE) && hints(section->name, reserved_hints));
    bool is_text = flags & CODE || (flags & CONSTANT && !(flags & (VARIABLE | ZEROED)));

    if (is_text)
        placement->kind = MS_TEXT;
    else if (is_reserved || flags_of(section->name) == ZEROED || (flags & ~UNKNOWN) == ZEROED)
        placement->kind = MS_BSS;
    else if (flags != UNKNOWN)
        placement->kind = MS_DATA;
    else {
        section->is_guessed = !hints(section->name, text_hints);
        placement->kind = section->is_guessed ? guess_by_place(map, section, around) : MS_TEXT;
    }
    placement->is_unloaded = is_reserved;
    placement->is_copied = is_relocated(section) && around->runs_in_place;
    placement->is_template = ms_string_starts(section->name, ".tbss");
}

void ms_map_classify(ms_map *map)
{
    find_allocated(map);
    surroundings around = {0};
    MS_EACH (section, &map->sections) {
        if (!section->is_allocated)
            continue;
        around.copies_to_ram |= is_relocated(section);
        around.runs_in_place |= !is_relocated(section) && merged_flags(map, section) & CODE;
    }
    const ms_map_section *end = map->sections.items + map->sections.count;
    MS_EACH (section, &map->sections) {
        if (!section->is_allocated)
            continue;
        const ms_map_section *after = section + 1;
        while (after < end && !after->is_allocated)
            after++;
        around.after = after < end ? after : NULL;
        classify(map, section, &around);
        around.before = section;
    }
}
