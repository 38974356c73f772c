#include "core/file/records.h"

typedef struct ms_recording_contents {
    ms_input *input;
    ms_tables tables;
    ms_chunks calls;
    ms_arena arena;
} contents;

static ms_error *get_trace(ms_wire_reader *in, ms_recording *recording)
{
    ms_recorded_trace *trace = &recording->trace;
    in->arena = &recording->contents->arena;
    trace->function = ms_wire_get_string_or_null(in);
    trace->what = ms_wire_get_string(in);
    trace->pattern = ms_wire_get_string_or_null(in);
    trace->skip = ms_wire_get(in);
    trace->last = ms_wire_get(in);
    ms_wire_expect(in, trace->skip < trace->last, "it is of no calls");
    return ms_wire_check(in);
}

static ms_error *get_ending(ms_wire_reader *in, ms_recording *recording)
{
    in->arena = &recording->contents->arena;
    recording->ending.how = ms_wire_get(in) == MS_RUN_EXITED ? MS_RUN_EXITED : MS_RUN_LEFT;
    recording->ending.unseen = ms_wire_get_string_or_null(in);
    return ms_wire_check(in);
}

static ms_error *read_chunk(ms_recording *recording, const ms_chunk *chunk)
{
    contents *all = recording->contents;
    if (chunk->kind == MS_CHUNK_DATA)
        return NULL;
    if (chunk->kind == MS_CHUNK_CALL)
        return MS_APPEND(&all->calls, *chunk);
    MS_AUTO(ms_loaded_chunk_free) ms_loaded_chunk table = {0};
    MS_TRY(ms_load_chunk(all->input, chunk, &table));
    switch (chunk->kind) {
    case MS_CHUNK_TRACE:
        return get_trace(&table.in, recording);
    case MS_CHUNK_TYPES:
        return ms_get_types(&table.in, &all->tables);
    case MS_CHUNK_MODULE:
        return ms_get_module(&table.in, &all->tables);
    case MS_CHUNK_DESCRIPTION:
        return ms_get_description(&table.in, &all->tables);
    case MS_CHUNK_END:
        return get_ending(&table.in, recording);
    default:
        return ms_chunk_skip(chunk);
    }
}

static ms_error *read_tables(ms_recording *recording, ms_work *work)
{
    contents *all = recording->contents;
    MS_AUTO(ms_array_free) ms_chunks chunks = {0};
    bool is_whole;
    MS_TRY(ms_chunks_list_recorded(all->input->fd, all->input->size, work, &chunks, &is_whole));
    if (!chunks.count || chunks.items->kind != MS_CHUNK_TRACE)
        return ms_fail("the recording is truncated or damaged: it does not say what was traced");
    MS_TRY(
        ms_stream_open(all->input, &chunks, false, &all->tables.stream, &all->tables.stream_size));
    MS_EACH (chunk, &chunks) {
        MS_TRY(ms_work_poll(work));
        MS_TRY(read_chunk(recording, chunk));
    }
    recording->count = all->calls.count;
    if (!is_whole)
        recording->ending.how = MS_RUN_CUT_SHORT;
    if (recording->count == recording->trace.last - recording->trace.skip)
        recording->ending.how = MS_RUN_LEFT;
    return NULL;
}

ms_error *ms_recording_open(ms_input *input, ms_module_set *module_set, ms_store *store,
                            ms_work *work, ms_recording **out)
{
    MS_AUTO(ms_recording_drop) ms_recording *recording = calloc(1, sizeof *recording);
    if (!recording || !(recording->contents = malloc(sizeof(contents))))
        return &ms_no_memory;
    *recording->contents =
        (contents){(ms_input *)ms_space_retain(&input->space), {module_set, store}};
    recording->path = input->path;
    MS_TRY(ms_error_wrap(read_tables(recording, work), "%s", input->path));
    *out = MS_TAKE(recording);
    return NULL;
}

ms_error *ms_recording_read(const ms_recording *recording, size_t place, ms_call_record *out)
{
    const contents *all = recording->contents;
    MS_AUTO(ms_loaded_chunk_free) ms_loaded_chunk table = {0};
    ms_call_record_free(out);
    out->id.kind = recording->trace.function ? "function" : "kernel";
    ms_error *error = ms_load_chunk(all->input, &all->calls.items[place], &table);
    return ms_error_wrap(error ? error : ms_get_call(&table.in, &all->tables, out), "%s",
                         recording->path);
}

void ms_recording_free(ms_recording *recording)
{
    contents *all = recording->contents;
    if (all) {
        ms_tables_free(&all->tables);
        ms_array_free(&all->calls);
        ms_arena_free(&all->arena);
        ms_input_release(all->input);
    }
    free(all);
    free(recording);
}
