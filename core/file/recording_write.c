#include "core/file/records.h"

struct ms_recorder {
    ms_chunk_writer container;
    ms_catalog catalog;
    ms_stream_plan plan;
    ms_page_index index;
    ms_text table;
};

ms_error *ms_recorder_create(ms_sink *out, const ms_recorded_trace *trace, ms_recorder **made)
{
    MS_AUTO(ms_recorder_drop) ms_recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder)
        return &ms_no_memory;
    recorder->plan.index = &recorder->index;
    MS_TRY(ms_chunk_writer_begin_recording(&recorder->container, out));
    ms_text *table = &recorder->table;
    ms_wire_put_string(table, trace->function);
    ms_wire_put_string(table, trace->what);
    ms_wire_put_string(table, trace->pattern);
    ms_wire_put(table, trace->skip);
    ms_wire_put(table, trace->last);
    MS_TRY(ms_chunk_writer_add(&recorder->container, MS_CHUNK_TRACE, table));
    *made = MS_TAKE(recorder);
    return NULL;
}

/* The call comes last, so that all it refers to is there if it is. */
ms_error *ms_recorder_add(ms_recorder *recorder, const ms_call_record *call, ms_work *work)
{
    recorder->catalog.work = work;
    if (call->after) {
        MS_TRY(ms_catalog_add_snapshot(&recorder->catalog, call->before));
        MS_TRY(ms_catalog_add_snapshot(&recorder->catalog, call->after));
    }
    MS_TRY(ms_write_catalog(&recorder->container, &recorder->catalog));
    ms_text_truncate(&recorder->table, 0);
    MS_TRY(ms_put_call(&recorder->table, &recorder->catalog, call, &recorder->plan, work));
    MS_TRY(ms_stream_write(&recorder->plan, &recorder->container, work));
    MS_TRY(ms_swallowed_check());
    return ms_chunk_writer_add(&recorder->container, MS_CHUNK_CALL, &recorder->table);
}

ms_error *ms_recorder_end(ms_recorder *recorder, ms_run_ending ending)
{
    ms_text_truncate(&recorder->table, 0);
    ms_wire_put(&recorder->table, ending.how);
    ms_wire_put_string(&recorder->table, ending.unseen);
    return ms_chunk_writer_add(&recorder->container, MS_CHUNK_END, &recorder->table);
}

uint64_t ms_recorder_size(const ms_recorder *recorder)
{
    return recorder->container.size;
}

void ms_recorder_free(ms_recorder *recorder)
{
    ms_chunk_writer_free(&recorder->container);
    ms_catalog_free(&recorder->catalog);
    ms_stream_plan_free(&recorder->plan);
    ms_page_index_free(&recorder->index);
    ms_text_free(&recorder->table);
    free(recorder);
}
