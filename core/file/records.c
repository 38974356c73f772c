#include "core/file/records.h"

void ms_tables_free(ms_tables *tables)
{
    ms_array_free(&tables->modules);
    ms_space_drop(&tables->stream);
    free(tables->nestings);
}

ms_error *ms_write_catalog(ms_chunk_writer *container, ms_catalog *catalog)
{
    MS_AUTO(ms_text_free) ms_text table = {0};
    MS_TRY(ms_catalog_close(catalog));
    if (!catalog->has_written || catalog->written_types < catalog->types.count) {
        ms_put_types(&table, catalog);
        MS_TRY(ms_chunk_writer_add(container, MS_CHUNK_TYPES, &table));
    }
    catalog->has_written = true;
    catalog->written_types = catalog->types.count;
    while (catalog->written_modules < catalog->modules.count) {
        ms_text_truncate(&table, 0);
        MS_TRY(ms_put_module(&table, catalog, &catalog->modules.items[catalog->written_modules++]));
        MS_TRY(ms_chunk_writer_add(container, MS_CHUNK_MODULE, &table));
    }
    return NULL;
}

ms_error *ms_load_chunk(const ms_input *input, const ms_chunk *chunk, ms_loaded_chunk *out)
{
    MS_TRY(ms_chunk_load(input->fd, chunk, &out->bytes));
    out->in = (ms_wire_reader){out->bytes, out->bytes + chunk->size, &out->scratch, &out->problem};
    return NULL;
}

void ms_loaded_chunk_free(ms_loaded_chunk *loaded)
{
    free(loaded->bytes);
    ms_arena_free(&loaded->scratch);
}
