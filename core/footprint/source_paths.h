/*
 * Readable paths for a program's compilation units. Those of the program's own tree keep their
 * full path. Those built somewhere else, as a toolchain's libraries are, go under [lib] and are
 * named from their own root, so that a build machine's directories never reach a table.
 */
#pragma once

#include "core/elf/ownership.h"
#include "core/footprint/footprint.h"

typedef struct ms_source_path {
    const char *path;
    bool is_label; /* as in ms_size_unit */
} ms_source_path;

/* One for each source, in `arena`. */
ms_error *ms_source_paths(const ms_ownership *ownership, ms_arena *arena, ms_source_path **out);
/* Takes off the directory that they have in common, but leaves each file in some directory. */
void ms_source_paths_shorten(ms_source_path *paths, size_t count);
/*
 * Appends the stretch's demangled symbol, if it has one. The symbol table's file name comes first
 * if the source is unknown.
 */
void ms_stretch_format(ms_text *out, const ms_stretch *stretch);
