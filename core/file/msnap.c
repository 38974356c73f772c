#include "core/file/msnap.h"

#include "core/file/records.h"

static ms_error *write_tables(ms_chunk_writer *container, const ms_snapshots *snapshots,
                              ms_stream_plan *plan, ms_work *work)
{
    MS_AUTO(ms_catalog_free) ms_catalog catalog = {.work = work};
    MS_EACH (entry, snapshots)
        MS_TRY(ms_catalog_add_snapshot(&catalog, entry->snapshot));
    MS_TRY(ms_write_catalog(container, &catalog));

    MS_AUTO(ms_text_free) ms_text table = {0};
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

static ms_error *read_table(const ms_input *input, const ms_chunk *chunk, ms_tables *tables,
                            ms_snapshots *out)
{
    MS_AUTO(ms_loaded_chunk_free) ms_loaded_chunk table = {0};
    MS_TRY(ms_load_chunk(input, chunk, &table));
    if (chunk->kind == MS_CHUNK_TYPES)
        return tables->types ? ms_fail("the file is damaged: it has two type tables")
                             : ms_get_types(&table.in, tables);
    if (chunk->kind == MS_CHUNK_MODULE)
        return ms_get_module(&table.in, tables);
    if (chunk->kind == MS_CHUNK_DESCRIPTION)
        return ms_get_description(&table.in, tables);
    return ms_get_snapshot(&table.in, tables, out);
}

static bool is_table(const ms_chunk *chunk)
{
    return chunk->kind == MS_CHUNK_TYPES || chunk->kind == MS_CHUNK_MODULE ||
           chunk->kind == MS_CHUNK_DESCRIPTION || chunk->kind == MS_CHUNK_SNAPSHOT;
}

ms_error *ms_msnap_read(ms_input *input, ms_module_set *module_set, ms_store *store, ms_work *work,
                        ms_snapshots *out)
{
    MS_AUTO(ms_array_free) ms_chunks directory = {0};
    MS_TRY(ms_chunks_list(input->fd, input->size, &directory));
    MS_EACH (chunk, &directory)
        if (!is_table(chunk) && chunk->kind != MS_CHUNK_DATA)
            MS_TRY(ms_chunk_skip(chunk));

    MS_AUTO(ms_tables_free) ms_tables tables = {.module_set = module_set, .store = store};
    MS_TRY(ms_stream_open(input, &directory, true, &tables.stream, &tables.stream_size));
    size_t before = out->count;
    MS_EACH (chunk, &directory) {
        MS_TRY(ms_work_poll(work));
        if (is_table(chunk))
            MS_TRY(read_table(input, chunk, &tables, out));
    }
    return out->count > before ? NULL : ms_fail("the file holds no snapshot");
}
