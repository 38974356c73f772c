/*
 * Snapshot files. One holds several snapshots with their symbols and types, so reading it needs
 * neither the program nor a debugger. docs/format.md is the specification.
 */
#pragma once

#include "core/base/sink.h"
#include "core/file/input.h"
#include "core/snapshot/named.h"

/* Nothing may be pending in `out`. `size` gets the bytes written. */
ms_error *ms_msnap_write(const ms_snapshots *snapshots, ms_sink *out, ms_work *work,
                         uint64_t *size);

/* Appends the file's snapshots, at least one. Their bytes stay in the file until they are read. */
ms_error *ms_msnap_read(ms_input *input, ms_module_set *module_set, ms_store *store, ms_work *work,
                        ms_snapshots *out);
