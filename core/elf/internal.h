/*
 * What lies behind an ms_module, for this folder alone. It fills in stages, each on first need:
 * headers, the entries of the symbol tables, the definitions merged from them, and what DWARF adds
 * to those. A stage that cannot read its file stays empty.
 */
#pragma once

#include <elfutils/libdw.h>
#include <limits.h>

#include "core/elf/companions.h"
#include "core/elf/head.h"
#include "core/elf/source.h"
#include "core/elf/tables.h"

/* A symbol and its aliases. Every ms_symbol that a module hands out is one of these. */
typedef struct ms_definition {
    ms_symbol symbol;                   /* its name is null until it is first needed */
    const struct ms_elf_entry *aliases; /* the best first */
    size_t alias_count;
    Dwarf_Die variable; /* `addr` is null if DWARF does not give its type */
    const ms_type *type;
    bool is_typed; /* `type` is final */
} ms_definition;

typedef MS_ARRAY(ms_definition *) ms_definitions;

typedef struct ms_name_index {
    MS_ARRAY(uint64_t) keys;
    uint64_t searches;
    bool is_built, has_variables;
} ms_name_index;

/* One line of a symbol table. */
typedef struct ms_elf_entry {
    ms_range range;
    const char *name; /* without its version */
    const char *file;
    ms_definition *definition; /* once merged; null for an entry of size 0 */
    ms_symbol_kind kind;
    bool is_global;
    bool is_old_version;
} ms_elf_entry;

/* A stretch of addresses with one innermost symbol. */
typedef struct ms_symbol_span {
    ms_range range;
    ms_definition *definition;
} ms_symbol_span;

typedef MS_ARRAY(ms_symbol_span) ms_symbol_spans;

typedef struct ms_keyed_type {
    const char *key; /* of its name, without "struct" and the like */
    ms_named_type answer;
} ms_keyed_type;

/* What a search by linkage name gave. */
typedef struct ms_elf_answer {
    const char *name;
    ms_range range;
    bool exists;
} ms_elf_answer;

typedef struct ms_module_contents {
    ms_types *types;
    ms_arena arena;

    ms_elf_source source;
    uint16_t file_type;    /* ET_EXEC and so on; ET_NONE if made from tables */
    uint64_t tls_template; /* the address of the thread-local block's initial bytes */
    bool is_program;
    bool has_own_dwarf;
    const char *debug_link;
    uint32_t debug_link_crc;
    ms_elf_source debug_file;
    MS_ARRAY(ms_elf_source) offered; /* debug files that the debugger has; not held */
    const char *root;                /* see ms_module_place */

    ms_elf_head head; /* it has no loads if it could not be read */
    bool has_text_relocations;

    MS_ARRAY(ms_elf_entry) entries;
    MS_ARRAY(const char *) imports;
    MS_ARRAY(const char *) unplaced;          /* defined in a section that has no address */
    MS_ARRAY(ms_elf_entry *) retired_entries; /* see ms_elf_read_again */
    ms_definitions definitions;
    ms_name_index names;
    ms_symbol_spans spans, tls_spans;
    MS_ARRAY(ms_keyed_type) named_types; /* only if made from tables; sorted */
    struct ms_dwarf *dwarf;
    ms_companions companions; /* with itself, where it last ran; the list is not its own */
    ms_type_scope own_scope;
    const ms_type_scope *scope; /* that, unless it was made from tables */
    /* Every capture asks for the same few names, and each search is linear. */
    ms_elf_answer answers[32];
    size_t answer_count;

    struct {
        bool debug_file, entries, definitions, variables, dwarf, literals;
    } tried;
} ms_module_contents;

/* Fills in everything but the name and the path. */
ms_error *ms_elf_read_headers(ms_module *module);
/* Two of its steps: the soname and whether it is the loader, and what identity.h compares. */
ms_error *ms_elf_read_dynamic(ms_module *module, Elf *elf);
void ms_elf_read_evidence(ms_module *module);
/* Has the symbols and the DWARF read anew. Symbols that were handed out stay valid. */
ms_error *ms_elf_read_again(ms_module_contents *contents);
/* Whether it is among the system's libraries, which are seldom replaced and have no debug info. */
bool ms_elf_is_system_path(const char *path);
/* False if one is damaged. Their bytes go into `arena`. */
bool ms_elf_unpack_zstd_sections(Elf *elf, ms_arena *arena);
/* Applies a relocatable image's relocations to its debug sections, in place. */
void ms_elf_relocate(const ms_elf_source *image);

/* The file with the module's DWARF: its own, a separate one, or null. */
const ms_elf_source *ms_elf_debug_source(ms_module *module);
/* Sets the module's `debug_problem`, unless it has one. */
void ms_elf_note_debug_problem(ms_module *module, const char *format, ...) MS_PRINTF(2, 3);
/* The folder that `path`, which may be null, really lies in; or "". */
void ms_elf_find_folder(const char *path, char out[PATH_MAX]);
/* Opens the file that dwz moved the shared parts of `dwarf`, read from `path`, to. */
bool ms_elf_open_supplement(Dwarf *dwarf, const char *path, ms_elf_source *source,
                            ms_elf_reader *out);

ms_error *ms_elf_load_entries(ms_module *module);
ms_error *ms_elf_load_definitions(ms_module *module);
ms_error *ms_elf_load_variables(ms_module *module);

/* Counts a search, and says whether the index is to serve it. A few are quicker without one. */
bool ms_elf_wants_index(ms_module_contents *contents, const char *identifier);
/* Sets `out` to the definitions with this identifier in a name, in order, and perhaps others. */
ms_error *ms_elf_definitions_with(ms_module *module, const char *identifier, ms_definitions *out);

/* After `definitions` has changed. */
ms_error *ms_elf_build_spans(ms_module_contents *contents);
/* Gives it a name if it has none yet. */
ms_error *ms_elf_name_definition(ms_module_contents *contents, ms_definition *definition);
/* The definition that starts at `address` and has an alias that stands for this variable or
 * function, or null. */
ms_definition *ms_elf_definition_of(ms_module_contents *contents, Dwarf_Die *die, uint64_t address,
                                    bool tls);

/* The type of a library's variable that the linker copied into the program. Null for any other. */
ms_error *ms_elf_type_of_copy(ms_module *module, const ms_definition *copy, const ms_type **out);

ms_error *ms_elf_copy_tables(ms_module *module, const ms_module_tables *tables);
/* `out` has a null type if there is none. */
ms_error *ms_elf_find_tabled_type(const ms_module *module, const char *name, ms_named_type *out);
/* Takes "struct " and the like off the front. Returns the DWARF tag that it names, or 0. */
int ms_take_type_keyword(const char **name);
