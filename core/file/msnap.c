#include "core/file/msnap.h"

#include "core/file/records.h"

static ms_error *write_tables(ms_chunk_writer *container, const ms_snapshots *snapshots,
                              ms_stream_plan *plan, ms_work *work)
{
    MS_AUTO(ms_catalog_free) ms_catalog catalog = {.work = work};
    MS_EACH (entry, snapshots)
        MS_TRY(ms_catalog_add_snapshot(&catalog, entry->snapshot));
    MS_TRY(ms_catalog_close(&catalog));

    MS_AUTO(ms_text_free) ms_text table = {0};
    ms_put_types(&table, &catalog);
    MS_TRY(ms_chunk_writer_add(container, MS_CHUNK_TYPES, &table));
    MS_EACH (listed, &catalog.modules) {
        ms_text_truncate(&table, 0);
        MS_TRY(ms_put_module(&table, &catalog, listed));
        MS_TRY(ms_chunk_writer_add(container, MS_CHUNK_MODULE, &table));
    }
    MS_EACH (entry, snapshots) {
        ms_text_truncate(&table, 0);
        MS_TRY(ms_put_snapshot(&table, &catalog, *entry, plan, work));
        MS_TRY(ms_chunk_writer_add(container, MS_CHUNK_SNAPSHOT, &table));
    }
    return NULL;
}

ms_error *ms_msnap_write(const ms_snapshots *snapshots, ms_sink *out, ms_work *work, uint64_t *size)
{
    MS_AUTO(ms_chunk_writer_free) ms_chunk_writer container = {0};
    MS_AUTO(ms_stream_plan_free) ms_stream_plan plan = {0};
    MS_TRY(ms_chunk_writer_begin(&container, out));
    MS_TRY(write_tables(&container, snapshots, &plan, work));
    MS_TRY(ms_stream_write(&plan, &container, work));
    MS_TRY(ms_chunk_writer_end(&container));
    *size = container.size;
    return NULL;
}

static void free_tables(ms_tables *tables)
{
    ms_array_free(&tables->modules);
    ms_space_drop(&tables->stream);
}

static ms_error *read_table(const ms_input *input, const ms_chunk *chunk, ms_tables *tables,
                            ms_snapshots *out)
{
    MS_AUTO_FREE uint8_t *bytes = NULL;
    MS_TRY(ms_chunk_load(input->fd, chunk, &bytes));
    MS_AUTO(ms_arena_free) ms_arena scratch = {0};
    const char *problem = NULL;
    ms_wire_reader in = {bytes, bytes + chunk->size, &scratch, &problem};
    if (chunk->kind == MS_CHUNK_TYPES)
        return tables->types ? ms_fail("the file is damaged: it has two type tables")
                             : ms_get_types(&in, tables);
    if (chunk->kind == MS_CHUNK_MODULE)
        return ms_get_module(&in, tables);
    return ms_get_snapshot(&in, tables, out);
}

static bool is_table(const ms_chunk *chunk)
{
    return chunk->kind == MS_CHUNK_TYPES || chunk->kind == MS_CHUNK_MODULE ||
           chunk->kind == MS_CHUNK_SNAPSHOT;
}

ms_error *ms_msnap_read(ms_input *input, ms_module_set *module_set, ms_store *store, ms_work *work,
                        ms_snapshots *out)
{
    MS_AUTO(ms_array_free) ms_chunks directory = {0};
    MS_TRY(ms_chunks_list(input->fd, input->size, &directory));
    MS_EACH (chunk, &directory)
        if (chunk->flags & MS_CHUNK_REQUIRED && !is_table(chunk) && chunk->kind != MS_CHUNK_DATA)
            return ms_fail(
                "the file needs a newer memsnap: this one does not know its '%.4s' chunk",
                (char[]){chunk->kind, chunk->kind >> 8, chunk->kind >> 16, chunk->kind >> 24});

    MS_AUTO(free_tables) ms_tables tables = {.module_set = module_set, .store = store};
    MS_TRY(ms_stream_open(input, &directory, &tables.stream, &tables.stream_size));
    size_t before = out->count;
    MS_EACH (chunk, &directory) {
        MS_TRY(ms_work_poll(work));
        if (is_table(chunk))
            MS_TRY(read_table(input, chunk, &tables, out));
    }
    return out->count > before ? NULL : ms_fail("the file holds no snapshot");
}
