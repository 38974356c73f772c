/*
 * A linker map, in any dialect. A parser lists the output sections and their input rows as printed.
 * Then map_kinds.c infers each section's kind, and map.c gives each byte an owner. The string views
 * borrow from the map's text.
 */
#pragma once

#include "core/footprint/footprint.h"

enum {
    MS_MAP_POLL_LINES = 4096, /* between checks for Ctrl-C */
};

typedef enum {
    MS_ROW_INPUT,   /* a section of an object file */
    MS_ROW_FILL,    /* padding, or space that the script reserves */
    MS_ROW_LINKER,  /* what the linker made: stubs, tables, the script's LONG() */
    MS_ROW_STRINGS, /* the pool of merged strings and constants */
} ms_map_row_kind;

typedef struct ms_map_row {
    ms_range range; /* as printed, so possibly stale */
    ms_string_view name, file;
    ms_map_row_kind kind;
} ms_map_row;

typedef struct ms_map_section {
    ms_string_view name;
    ms_placement placement; /* a parser sets only its range */
    uint64_t load_address;
    size_t first_row, row_count;
    bool is_after_script; /* an orphan that GNU ld lists after OUTPUT() */
    bool is_allocated, is_guessed;
} ms_map_section;

/* From the script's MEMORY command. */
typedef struct ms_map_region {
    ms_range range;
    bool is_read_only;
} ms_map_region;

typedef struct ms_map {
    MS_ARRAY(ms_map_region) regions;
    MS_ARRAY(ms_map_section) sections;
    MS_ARRAY(ms_map_row) rows;
    bool is_recognised, is_whole;
} ms_map;

ms_error *ms_map_add_section(ms_map *map, ms_string_view name, uint64_t address, uint64_t size,
                             uint64_t load_address);
/* Adds it to the latest section, unless it is empty or lies outside. */
ms_error *ms_map_add_row(ms_map *map, ms_map_row row);

/* GNU ld and gold. */
ms_error *ms_map_parse_gnu(ms_string_view text, ms_work *work, ms_map *out);
ms_error *ms_map_parse_lld(ms_string_view text, ms_work *work, ms_map *out);

/* Fills in each section's placement, is_allocated and is_guessed. */
void ms_map_classify(ms_map *map);
/* Whether the linker itself generates input sections of this name, whichever file the map lists. */
bool ms_map_is_synthetic(ms_string_view name);

/* The names of the files in a map, each resolved once. Start from `{0}`. */
typedef struct ms_map_files {
    struct ms_map_file *files;
    struct ms_map_archive *archives;
    ms_arena arena;
} ms_map_files;

/*
 * Enter every file before asking for any unit, since an archive's name depends on whether another
 * has the same base name.
 */
ms_error *ms_map_files_enter(ms_map_files *files, ms_string_view name, struct ms_map_file **out);
ms_error *ms_map_file_unit(struct ms_map_file *entered, ms_footprint *footprint,
                           ms_size_unit **out);
void ms_map_files_free(ms_map_files *files);
