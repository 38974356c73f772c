/*
 * The static size of one build, with every byte of every allocated section given to a unit: an
 * object file, a source file, or a label such as [fill]. It is read from an ELF file, a linker map
 * or a record, and owns all its strings. Names are escaped on the way in, so they are printable.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/hash.h"
#include "core/base/ranges.h"
#include "core/base/sink.h"
#include "core/base/string_view.h"
#include "core/base/work.h"

/* The rows for bytes that belong to no one file. Scripts match these names. */
#define MS_FILL_LABEL "[fill]"
#define MS_MISC_LABEL "[misc]"
#define MS_LTO_LABEL "[lto]"
#define MS_STRINGS_LABEL "[merged strings]"
#define MS_NO_SOURCE_LABEL "[no source]"

typedef enum {
    /* As binutils `size` has them. Every byte is in exactly one. */
    MS_TEXT,
    MS_DATA,
    MS_BSS,
    /* Parts of those. */
    MS_OVERLAID, /* of data and bss: at addresses that an earlier section has too */
    MS_UNLOADED, /* of text: NOLOAD, so it has addresses but nothing in flash */
    MS_COPIED,   /* of text: stored at one address and run at another */
    MS_MEASURE_COUNT,
} ms_measure;

static inline uint64_t ms_flash_size(const uint64_t *bytes)
{
    return bytes[MS_TEXT] + bytes[MS_DATA] - bytes[MS_UNLOADED];
}

static inline uint64_t ms_ram_size(const uint64_t *bytes)
{
    return bytes[MS_DATA] + bytes[MS_BSS] - bytes[MS_OVERLAID];
}

typedef struct ms_size_unit {
    const char *path;
    bool is_label; /* it starts with a bracketed name, and no directory is taken off it */
    uint64_t bytes[MS_MEASURE_COUNT];
    UT_hash_handle hh;
} ms_size_unit;

/* The bytes of one symbol in a unit. Several shares may have the same name. */
typedef struct ms_share {
    const ms_size_unit *unit;
    const char *symbol;
    uint64_t bytes[MS_MEASURE_COUNT];
} ms_share;

typedef struct ms_footprint {
    bool wants_symbols;  /* set it before reading, to get `shares` */
    bool from_map;       /* its units are object files, and not source files */
    ms_size_unit *units; /* a hash table by path */
    uint64_t total;      /* of text, data and bss */
    MS_ARRAY(ms_share) shares;
    MS_ARRAY(const char *) notes; /* what the user should know about these figures */
    ms_arena arena;
} ms_footprint;

/* Recognises the file by its contents. One that holds no sizes is an error. */
ms_error *ms_footprint_read(const char *path, ms_work *work, ms_footprint *out);
void ms_footprint_free(ms_footprint *footprint);

/* The rest is for the readers. */

ms_error *ms_footprint_unit(ms_footprint *footprint, const char *path, bool is_label,
                            ms_size_unit **out);
/* `symbol` may be null. Refuses a total so large that a sum or a difference could wrap. */
ms_error *ms_footprint_add(ms_footprint *footprint, ms_size_unit *unit, const char *symbol,
                           const uint64_t *bytes);
ms_error *ms_footprint_note(ms_footprint *footprint, const char *format, ...) MS_PRINTF(2, 3);

/* How the bytes of one section count. */
typedef struct ms_placement {
    ms_range range;
    ms_measure kind; /* text, data or bss */
    bool is_unloaded, is_copied;
    bool is_template; /* it has no real addresses: thread-local, or not linked yet */
} ms_placement;

/* Counts `range`, a part of the section, given the RAM that earlier sections have taken. */
ms_error *ms_footprint_place(ms_footprint *footprint, const ms_placement *section,
                             const ms_ranges *taken, ms_range range, ms_size_unit *unit,
                             const char *symbol);
/* Adds the section's RAM to `taken`, once all its parts are counted. */
ms_error *ms_placement_take(const ms_placement *section, ms_ranges *taken);

ms_error *ms_footprint_from_elf(const char *path, ms_work *work, ms_footprint *out);
ms_error *ms_footprint_from_map(ms_string_view text, ms_work *work, ms_footprint *out);
