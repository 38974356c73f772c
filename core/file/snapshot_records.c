#include "core/file/records.h"

_Static_assert(MS_NAME_OF_POINTER == 1 && MS_NAME_OF_ELEMENTS == 2 && MS_PART_DEVICE == 32 &&
                   MS_PRIVATE == 16,
               "these numbers are in files");

static const char disorder[] = "ranges are empty, overlap or are out of order";

/* The end of the year 9999. */
#define LAST_SECOND UINT64_C(253402300799)

/* Addresses count from the end of the run before, which keeps a fragmented heap's table small. */
static ms_error *put_memory(ms_text *out, ms_memory *memory, ms_stream_plan *plan, ms_work *work)
{
    const ms_runs *runs;
    MS_TRY(ms_stream_plan_add(plan, memory, work, &runs));
    size_t start = out->length;
    ms_put_string(out, memory->name);
    ms_put_platform(out, memory->platform);
    ms_put(out, runs->count);
    uint64_t end = 0;
    MS_EACH (run, runs) {
        ms_put_range(out, ms_range_shift(run->range, -end));
        ms_put(out, run->kind);
        if (run->kind == MS_RUN_DATA)
            ms_put(out, run->offset);
        end = run->range.end;
    }
    ms_put_record(out, start);
    return NULL;
}

static ms_error *get_runs(ms_cursor *in, const ms_tables *tables, ms_memory *memory)
{
    MS_AUTO(ms_array_free) ms_runs runs = {0};
    uint64_t end = 0;
    MS_GET_EACH(in)
    {
        ms_range range = ms_get_range(in);
        ms_expect(in, ms_range_size(range) && range.end <= UINT64_MAX - end, disorder);
        ms_run run = {ms_range_shift(range, end)};
        run.kind = (ms_run_kind)ms_get_up_to(in, MS_RUN_UNREADABLE);
        if (run.kind == MS_RUN_DATA) {
            run.offset = ms_get_up_to(in, tables->stream_size);
            ms_expect(in, ms_range_size(range) <= tables->stream_size - run.offset,
                      "memory lies beyond the data");
        }
        MS_TRY(ms_runs_add(&runs, run));
        end = run.range.end;
    }
    MS_TRY(ms_cursor_check(in));
    MS_AUTO(ms_space_drop) ms_space *space = NULL;
    MS_TRY(ms_runs_space_create(&runs, tables->stream, memory->platform, &space));
    return ms_memory_defer(memory, space, NULL);
}

static ms_error *get_memories(ms_cursor *in, const ms_tables *tables, ms_snapshot *snapshot)
{
    bool has_host = false;
    MS_GET_EACH(in)
    {
        ms_cursor record = ms_get_record(in);
        const char *name = ms_get_string(&record);
        ms_platform platform = ms_get_platform(&record);
        ms_memory *memory = ms_snapshot_memory(snapshot, name);
        if (!ms_expect(in, memory == (has_host ? NULL : &snapshot->host), "a space is repeated"))
            break;
        if (!memory)
            MS_TRY(ms_snapshot_add_device(snapshot, name, platform, &memory));
        has_host = true;
        memory->platform = platform;
        MS_TRY(get_runs(&record, tables, memory));
    }
    ms_expect(in, has_host, "a snapshot has no host space");
    return NULL;
}

static void put_set(ms_text *out, const ms_ranges *set)
{
    ms_put(out, set->count);
    MS_EACH (range, set)
        ms_put_range(out, *range);
}

static ms_error *get_set(ms_cursor *in, ms_ranges *out)
{
    MS_GET_EACH(in)
    {
        ms_range range = ms_get_range(in);
        if (ms_expect(in, !out->count || out->items[out->count - 1].end <= range.start, disorder))
            MS_TRY(ms_ranges_add(out, range));
    }
    return NULL;
}

static void put_object(ms_text *out, const ms_catalog *catalog, const ms_object *object)
{
    size_t start = out->length;
    ms_put_range(out, object->range);
    ms_put_string(out, object->space);
    ms_put_string(out, object->name);
    ms_put_type(out, catalog, object->type);
    ms_put(out, object->form);
    ms_put(out, object->first_index);
    ms_put(out, object->is_slice);
    ms_put(out, object->identity);
    ms_put_record(out, start);
}

static ms_object get_object(ms_cursor in, const ms_tables *tables)
{
    ms_object object = {.range = ms_get_range(&in)};
    object.space = ms_get_string_or_null(&in);
    object.name = ms_get_string_or_null(&in);
    object.type = ms_get_type(&in, tables);
    object.form = (ms_name_form)ms_get_up_to(&in, MS_NAME_OF_ELEMENTS);
    object.first_index = ms_get(&in);
    object.is_slice = ms_get_up_to(&in, 1);
    object.identity = ms_get(&in);
    const ms_type *type = object.type;
    ms_expect(&in,
              !type || (type->size == ms_range_size(object.range) &&
                        (object.form != MS_NAME_OF_ELEMENTS || type->kind == MS_TYPE_ARRAY)),
              "an object does not fit its type");
    return object;
}

static void put_places(ms_text *out, const ms_catalog *catalog, const ms_snapshot *snapshot)
{
    ms_put(out, snapshot->mappings.count);
    MS_EACH (mapping, &snapshot->mappings) {
        size_t start = out->length;
        ms_put_range(out, mapping->range);
        ms_put(out, mapping->flags);
        ms_put_string(out, mapping->name);
        ms_put_record(out, start);
    }
    ms_put(out, snapshot->modules.count);
    MS_EACH (loaded, &snapshot->modules) {
        size_t start = out->length;
        ms_put_range(out, loaded->range);
        ms_put(out, ms_catalog_module_number(catalog, loaded->module));
        ms_put(out, loaded->bias);
        ms_put(out, loaded->order);
        ms_put(out, loaded->is_jit);
        ms_put_record(out, start);
    }
}

static ms_error *get_places(ms_cursor *in, const ms_tables *tables, ms_snapshot *snapshot)
{
    uint64_t floor = 0;
    MS_GET_EACH(in)
    {
        ms_cursor record = ms_get_record(in);
        ms_mapping mapping = {.range = ms_get_range(&record)};
        mapping.flags = (unsigned)ms_get_up_to(&record, UINT32_MAX);
        mapping.name = ms_get_string(&record);
        ms_expect(in, mapping.range.start >= floor && ms_range_size(mapping.range), disorder);
        floor = mapping.range.end;
        MS_TRY(MS_APPEND(&snapshot->mappings, mapping));
    }
    floor = 0;
    MS_GET_EACH(in)
    {
        ms_cursor record = ms_get_record(in);
        ms_loaded_module loaded = {.range = ms_get_range(&record)};
        loaded.module = ms_get_module_number(&record, tables);
        loaded.bias = ms_get(&record);
        loaded.order = (uint32_t)ms_get_up_to(&record, UINT32_MAX);
        loaded.is_jit = ms_get_up_to(&record, 1);
        if (ms_expect(in, loaded.range.start >= floor, disorder)) {
            ms_range span = ms_range_shift(loaded.module->span, loaded.bias);
            ms_expect(in, span.start <= span.end, "a module wraps around the address space");
        }
        floor = loaded.range.start;
        MS_TRY(MS_APPEND(&snapshot->modules, loaded));
    }
    return NULL;
}

static void put_identity(ms_text *out, const ms_snapshot *snapshot)
{
    ms_put_string(out, snapshot->name);
    ms_put_string(out, snapshot->location);
    ms_put_string(out, snapshot->what);
    ms_put(out, ms_min(snapshot->time < 0 ? 0 : (uint64_t)snapshot->time, LAST_SECOND));
    ms_put(out, snapshot->pid);
    ms_put(out, snapshot->run);
    ms_put(out, snapshot->thread);
    ms_put(out, snapshot->frame);
    ms_put(out, snapshot->parts);
    ms_put(out, snapshot->omits_anonymous);
}

static void get_identity(ms_cursor *in, ms_snapshot *snapshot)
{
    snapshot->name = ms_get_string(in);
    snapshot->location = ms_get_string(in);
    snapshot->what = ms_get_string(in);
    snapshot->time = (int64_t)ms_get_up_to(in, LAST_SECOND);
    snapshot->pid = ms_get(in);
    snapshot->run = ms_get(in);
    snapshot->thread = (uint32_t)ms_get_up_to(in, UINT32_MAX);
    snapshot->frame = (uint32_t)ms_get_up_to(in, UINT32_MAX);
    snapshot->parts = (unsigned)ms_get(in) & (MS_PART_PROCESS | MS_PART_DEVICE);
    snapshot->omits_anonymous = ms_get(in) & 1;
}

ms_error *ms_put_snapshot(ms_text *out, const ms_catalog *catalog, ms_snapshot *snapshot,
                          ms_stream_plan *plan, ms_work *work)
{
    put_identity(out, snapshot);
    put_set(out, &snapshot->asked);
    put_set(out, &snapshot->skipped);
    put_set(out, &snapshot->debugger_pages);
    ms_put(out, 1 + snapshot->devices.count);
    MS_TRY(put_memory(out, &snapshot->host, plan, work));
    MS_EACH (device, &snapshot->devices)
        MS_TRY(put_memory(out, device, plan, work));
    ms_put(out, snapshot->objects.count);
    MS_EACH (object, &snapshot->objects)
        put_object(out, catalog, object);
    put_places(out, catalog, snapshot);
    ms_put(out, snapshot->threads.count);
    MS_EACH (thread, &snapshot->threads)
        ms_put_thread(out, catalog, thread);
    ms_put(out, snapshot->notes.count);
    MS_EACH (note, &snapshot->notes)
        ms_put_string(out, *note);
    ms_put(out, snapshot->bystanders.count);
    MS_EACH (bits, &snapshot->bystanders) {
        ms_put(out, bits->address);
        ms_put(out, bits->offset);
        ms_put(out, bits->size);
    }
    return NULL;
}

static ms_error *get_contents(ms_cursor *in, const ms_tables *tables, ms_snapshot *snapshot)
{
    get_identity(in, snapshot);
    MS_TRY(get_set(in, &snapshot->asked));
    MS_TRY(get_set(in, &snapshot->skipped));
    MS_TRY(get_set(in, &snapshot->debugger_pages));
    MS_TRY(get_memories(in, tables, snapshot));
    MS_GET_EACH(in)
    {
        ms_object object = get_object(ms_get_record(in), tables);
        ms_expect(in, ms_snapshot_memory(snapshot, object.space), "an object has no space");
        MS_TRY(MS_APPEND(&snapshot->objects, object));
    }
    MS_TRY(get_places(in, tables, snapshot));
    MS_GET_EACH(in)
    {
        MS_TRY(MS_APPEND(&snapshot->threads, (ms_thread){0}));
        MS_TRY(ms_get_thread(in, tables, &snapshot->threads.items[snapshot->threads.count - 1]));
    }
    MS_GET_EACH(in)
    MS_TRY(MS_APPEND(&snapshot->notes, ms_get_string(in)));
    MS_GET_EACH(in)
    {
        ms_bit_range bits = {.address = ms_get(in)};
        bits.offset = (uint8_t)ms_get_up_to(in, 7);
        bits.size = (uint8_t)ms_get_up_to(in, 64);
        MS_TRY(MS_APPEND(&snapshot->bystanders, bits));
    }
    return ms_cursor_check(in);
}

ms_error *ms_get_snapshot(ms_cursor *in, const ms_tables *tables, ms_snapshot **out)
{
    MS_AUTO(ms_snapshot_drop) ms_snapshot *snapshot = NULL;
    MS_TRY(ms_snapshot_create(tables->library, tables->store, (ms_platform){0}, &snapshot));
    in->arena = &snapshot->arena;
    MS_TRY(get_contents(in, tables, snapshot));
    *out = MS_TAKE(snapshot);
    return NULL;
}
