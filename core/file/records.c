#include "core/file/records.h"

void ms_tables_free(ms_tables *tables)
{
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
    while (catalog->written_descriptions < catalog->descriptions.count) {
        const ms_description_source *source =
            ms_description_origin(catalog->descriptions.items[catalog->written_descriptions++]);
        if (source->kind == MS_DESCRIPTION_SHIPPED || !source->size)
            continue;
        ms_text_truncate(&table, 0);
        ms_wire_put_string(&table, source->name);
        ms_wire_put_string(&table, source->text);
        MS_TRY(ms_chunk_writer_add(container, MS_CHUNK_DESCRIPTION, &table));
    }
    return NULL;
}

ms_error *ms_tables_scope(ms_tables *tables, const ms_type_scope **out)
{
    ms_arena *arena = ms_types_arena(ms_module_set_types(tables->module_set));
    if (!tables->scope && (tables->modules = ms_arena_alloc(arena, sizeof *tables->modules)))
        tables->scope = ms_arena_copy(arena, &(ms_type_scope){NULL, tables->modules}, sizeof **out);
    *out = tables->scope;
    return *out ? NULL : &ms_no_memory;
}

ms_error *ms_tables_add_module(ms_tables *tables, ms_module *module)
{
    ms_companions *all = tables->modules;
    if (all->count == all->capacity) {
        ms_module **items = ms_arena_alloc(ms_types_arena(ms_module_set_types(tables->module_set)),
                                           (2 * all->count + 8) * sizeof(ms_module *));
        if (!items)
            return &ms_no_memory;
        for (size_t i = 0; i < all->count; i++)
            items[i] = all->items[i];
        *all = (ms_companions){items, all->count, 2 * all->count + 8};
    }
    all->items[all->count++] = module;
    return NULL;
}

ms_error *ms_get_description(ms_wire_reader *in, ms_tables *tables)
{
    ms_description_source source = {MS_DESCRIPTION_CARRIED};
    source.name = ms_wire_get_string(in);
    source.text = ms_wire_get_string(in);
    MS_TRY(ms_wire_check(in));
    source.size = strlen(source.text);
    MS_TRY(ms_tables_scope(tables, &source.scope));
    return ms_descriptions_offer(ms_module_set_types(tables->module_set), &source);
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
