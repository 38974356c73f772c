/*
 * The tables of a snapshot file, each written and read in one source file, in the order of
 * docs/format.md. A reader trusts nothing: what it lets through keeps every promise that the
 * headers of core/types, core/elf and core/snapshot make.
 */
#pragma once

#include "core/file/catalog.h"
#include "core/file/recording.h"
#include "core/file/stream.h"
#include "core/file/wire.h"
#include "core/snapshot/named.h"
#include "core/types/descriptor.h"

/* What has been read of a file so far. */
typedef struct ms_tables {
    ms_module_set *module_set;
    ms_store *store;
    const ms_type **types; /* by number, so the first is null; in the module set's arena */
    size_t type_count, type_room;
    struct ms_type_nesting *nestings; /* by number too */
    /* These two last as long as its types do. Null until ms_tables_scope. */
    const ms_type_scope *scope;
    ms_companions *modules;
    ms_space *stream;
    uint64_t stream_size;
} ms_tables;

void ms_tables_free(ms_tables *tables);
ms_error *ms_tables_scope(ms_tables *tables, const ms_type_scope **out);
/* After that. */
ms_error *ms_tables_add_module(ms_tables *tables, ms_module *module);

/* Closes the catalog, and writes the types, modules and descriptions that it has gained since the
 * last time. */
ms_error *ms_write_catalog(ms_chunk_writer *container, ms_catalog *catalog);

/* A table chunk, ready to be read. Start from `{0}`, and do not move it. */
typedef struct ms_loaded_chunk {
    ms_wire_reader in;
    uint8_t *bytes;
    ms_arena scratch;
    const char *problem;
} ms_loaded_chunk;

ms_error *ms_load_chunk(const ms_input *input, const ms_chunk *chunk, ms_loaded_chunk *out);
void ms_loaded_chunk_free(ms_loaded_chunk *loaded);

/* Those that have not been written, which a reader adds to those that it has. */
void ms_put_types(ms_text *out, const ms_catalog *catalog);
ms_error *ms_get_types(ms_wire_reader *in, ms_tables *tables);

/* A reference to a type, which may be null. */
void ms_put_type(ms_text *out, const ms_catalog *catalog, const ms_type *type);
const ms_type *ms_get_type(ms_wire_reader *in, const ms_tables *tables);

ms_error *ms_put_module(ms_text *out, const ms_catalog *catalog, const ms_listed_module *listed);
ms_error *ms_get_module(ms_wire_reader *in, ms_tables *tables);
/* Loads it, for this file's types. */
ms_error *ms_get_description(ms_wire_reader *in, ms_tables *tables);

/* Also adds the snapshot's bytes to `plan`. */
ms_error *ms_put_snapshot(ms_text *out, const ms_catalog *catalog, ms_named_snapshot named,
                          ms_stream_plan *plan, ms_work *work);
/* Appends it to `out`. */
ms_error *ms_get_snapshot(ms_wire_reader *in, const ms_tables *tables, ms_snapshots *out);

/* A recording's. The caller frees `call`, even after an error. */
ms_error *ms_put_call(ms_text *out, const ms_catalog *catalog, const ms_call_record *call,
                      ms_stream_plan *plan, ms_work *work);
ms_error *ms_get_call(ms_wire_reader *in, const ms_tables *tables, ms_call_record *call);

void ms_put_thread(ms_text *out, const ms_catalog *catalog, const ms_thread *thread);
/* The caller frees the thread's arrays, even after an error. */
ms_error *ms_get_thread(ms_wire_reader *outer, const ms_tables *tables, ms_thread *thread);

/* Null after a problem. */
ms_module *ms_get_module_number(ms_wire_reader *in, const ms_tables *tables);

/* shape_records.c */
void ms_put_axes(ms_text *out, const ms_axes *axes);
void ms_get_axes(ms_wire_reader *in, ms_axes *out);
/* The descriptor may be null. */
void ms_put_descriptor(ms_text *out, const ms_descriptor *descriptor);
const ms_descriptor *ms_get_descriptor(ms_wire_reader *in);
