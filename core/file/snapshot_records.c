#include "core/file/records.h"

_Static_assert(MS_NAME_OF_POINTER == 1 && MS_NAME_OF_ELEMENTS == 2 && MS_PART_DEVICE == 32 &&
                   MS_PRIVATE == 16 && MS_GAP_NOTHING_THERE == 18,
               "these numbers are in files");

enum {
    OBJECT_UNINITIALISED = 1,
    OBJECT_TYPE_GUESSED = 2,
};

static const char disorder[] = "ranges are empty, overlap or are out of order";

/* The end of the year 9999. */
#define LAST_SECOND UINT64_C(253402300799)

/*
 * Addresses count from the end of the previous extent, which keeps a fragmented heap's table small.
 */
static ms_error *put_memory(ms_text *out, const ms_memory *memory, ms_stream_plan *plan,
                            ms_work *work)
{
    const ms_file_extents *extents;
    MS_TRY(ms_stream_plan_add(plan, memory, work, &extents));
    size_t start = out->length;
    ms_wire_put_string(out, memory->name);
    ms_wire_put_platform(out, memory->platform);
    ms_wire_put(out, extents->count);
    uint64_t end = 0;
    MS_EACH (extent, extents) {
        ms_wire_put_range(out, ms_range_shift(extent->range, -end));
        ms_wire_put(out, extent->kind);
        if (extent->kind == MS_FILE_EXTENT_DATA)
            ms_wire_put(out, extent->offset);
        end = extent->range.end;
    }
    ms_wire_put_record(out, start);
    return NULL;
}

static ms_error *get_extents(ms_wire_reader *in, const ms_tables *tables, ms_memory *memory)
{
    MS_AUTO(ms_array_free) ms_file_extents extents = {0};
    uint64_t end = 0;
    MS_WIRE_EACH(in)
    {
        ms_range range = ms_wire_get_range(in);
        ms_wire_expect(in, ms_range_size(range) && range.end <= UINT64_MAX - end, disorder);
        ms_file_extent extent = {ms_range_shift(range, end)};
        extent.kind = (ms_file_extent_kind)ms_wire_get_up_to(in, MS_FILE_EXTENT_UNREADABLE);
        if (extent.kind == MS_FILE_EXTENT_DATA) {
            extent.offset = ms_wire_get_up_to(in, tables->stream_size);
            ms_wire_expect(in, ms_range_size(range) <= tables->stream_size - extent.offset,
                           "memory lies beyond the data");
        }
        MS_TRY(ms_file_extents_add(&extents, extent));
        end = extent.range.end;
    }
    MS_TRY(ms_wire_check(in));
    MS_AUTO(ms_space_drop) ms_space *space = NULL;
    MS_TRY(ms_file_extents_space_create(&extents, tables->stream, memory->platform, &space));
    return ms_memory_defer(memory, space, NULL);
}

static ms_error *get_memories(ms_wire_reader *in, const ms_tables *tables, ms_snapshot *snapshot)
{
    bool has_host = false;
    MS_WIRE_EACH(in)
    {
        ms_wire_reader record = ms_wire_get_record(in);
        const char *name = ms_wire_get_string(&record);
        ms_platform platform = ms_wire_get_platform(&record);
        if (!ms_wire_expect(
                in, ms_snapshot_memory(snapshot, name) == (has_host ? NULL : &snapshot->host),
                "a space is repeated"))
            break;
        ms_memory *memory = &snapshot->host;
        if (has_host)
            MS_TRY(ms_snapshot_add_device(snapshot, name, platform, &memory));
        has_host = true;
        memory->platform = platform;
        MS_TRY(get_extents(&record, tables, memory));
    }
    ms_wire_expect(in, has_host, "a snapshot has no host space");
    return NULL;
}

static void put_set(ms_text *out, const ms_ranges *set)
{
    ms_wire_put(out, set->count);
    MS_EACH (range, set)
        ms_wire_put_range(out, *range);
}

static ms_error *get_set(ms_wire_reader *in, ms_ranges *out)
{
    MS_WIRE_EACH(in)
    {
        ms_range range = ms_wire_get_range(in);
        if (ms_wire_expect(in, !out->count || out->items[out->count - 1].end <= range.start,
                           disorder))
            MS_TRY(ms_ranges_add(out, range));
    }
    return NULL;
}

static void put_gaps(ms_text *out, const ms_gaps *gaps)
{
    ms_wire_put(out, gaps->all.count);
    MS_EACH (gap, &gaps->all) {
        size_t start = out->length;
        ms_wire_put(out, gap->cause);
        ms_wire_put(out, gap->parts);
        put_set(out, &gap->ranges);
        ms_wire_put_string(out, gap->text);
        ms_wire_put_record(out, start);
    }
}

static ms_error *get_gaps(ms_wire_reader *in, ms_snapshot *snapshot)
{
    /* Earlier files end here. What they skipped has no cause, and counts all the same. */
    if (in->at == in->end)
        return ms_snapshot_check_map(snapshot);
    MS_WIRE_EACH(in)
    {
        MS_AUTO(ms_array_free) ms_ranges ranges = {0};
        ms_wire_reader record = ms_wire_get_record(in);
        uint64_t cause = ms_wire_get(&record);
        ms_gap gap = {cause < MS_GAP_PAST_FILE_END ? (ms_gap_cause)cause : MS_GAP_NOT_CAPTURED};
        gap.parts = (unsigned)ms_wire_get(&record) & (MS_PART_PROCESS | MS_PART_DEVICE);
        MS_TRY(get_set(&record, &ranges));
        gap.ranges = ranges;
        gap.text = ms_wire_get_string_or_null(&record);
        MS_TRY(ms_gaps_add(&snapshot->gaps, &gap));
    }
    return NULL;
}

static void put_object(ms_text *out, const ms_catalog *catalog, const ms_object *object)
{
    size_t start = out->length;
    ms_wire_put_range(out, object->range);
    ms_wire_put_string(out, object->space);
    ms_wire_put_string(out, object->name);
    ms_put_type(out, catalog, object->type);
    ms_wire_put(out, object->form);
    ms_wire_put(out, object->first_index);
    ms_wire_put(out, object->is_slice);
    ms_wire_put(out, object->identity);
    ms_wire_put(out, object->allocation);
    ms_wire_put(out, (object->is_uninitialised ? OBJECT_UNINITIALISED : 0) |
                         (object->is_type_guessed ? OBJECT_TYPE_GUESSED : 0));
    ms_wire_put_record(out, start);
}

static ms_object get_object(ms_wire_reader in, const ms_tables *tables)
{
    ms_object object = {.range = ms_wire_get_range(&in)};
    object.space = ms_wire_get_string_or_null(&in);
    object.name = ms_wire_get_string_or_null(&in);
    object.type = ms_get_type(&in, tables);
    object.form = (ms_name_form)ms_wire_get_up_to(&in, MS_NAME_OF_ELEMENTS);
    object.first_index = ms_wire_get(&in);
    object.is_slice = ms_wire_get_up_to(&in, 1);
    object.identity = ms_wire_get(&in);
    if (in.at < in.end) {
        object.allocation = (uint32_t)ms_wire_get_up_to(&in, UINT32_MAX);
        uint64_t flags = ms_wire_get(&in);
        object.is_uninitialised = flags & OBJECT_UNINITIALISED;
        object.is_type_guessed = flags & OBJECT_TYPE_GUESSED;
    }
    object.is_parenthesized = object.name && ms_expression_is_parenthesized(object.name);
    const ms_type *type = object.type;
    ms_wire_expect(&in,
                   !type || (type->size == ms_range_size(object.range) &&
                             (object.form != MS_NAME_OF_ELEMENTS || type->kind == MS_TYPE_ARRAY)),
                   "an object does not fit its type");
    return object;
}

static void put_places(ms_text *out, const ms_catalog *catalog, const ms_snapshot *snapshot)
{
    ms_wire_put(out, snapshot->mappings.count);
    MS_EACH (mapping, &snapshot->mappings) {
        size_t start = out->length;
        ms_wire_put_range(out, mapping->range);
        ms_wire_put(out, mapping->flags);
        ms_wire_put_string(out, mapping->name);
        ms_wire_put(out, mapping->file.device);
        ms_wire_put(out, mapping->file.inode);
        ms_wire_put_record(out, start);
    }
    ms_wire_put(out, snapshot->modules.count);
    MS_EACH (loaded, &snapshot->modules) {
        size_t start = out->length;
        ms_wire_put_range(out, loaded->range);
        ms_wire_put(out, ms_catalog_module_number(catalog, loaded->module));
        ms_wire_put(out, loaded->bias);
        ms_wire_put(out, loaded->order);
        ms_wire_put(out, loaded->is_jit);
        ms_wire_put_record(out, start);
    }
}

static ms_error *get_places(ms_wire_reader *in, const ms_tables *tables, ms_snapshot *snapshot)
{
    uint64_t floor = 0;
    MS_WIRE_EACH(in)
    {
        ms_wire_reader record = ms_wire_get_record(in);
        ms_mapping mapping = {.range = ms_wire_get_range(&record)};
        mapping.flags = (unsigned)ms_wire_get_up_to(&record, UINT32_MAX);
        mapping.name = ms_wire_get_string(&record);
        if (record.at < record.end) {
            mapping.file.device = ms_wire_get(&record);
            mapping.file.inode = ms_wire_get(&record);
        }
        ms_wire_expect(in, mapping.range.start >= floor && ms_range_size(mapping.range), disorder);
        floor = mapping.range.end;
        MS_TRY(MS_APPEND(&snapshot->mappings, mapping));
    }
    floor = 0;
    MS_WIRE_EACH(in)
    {
        ms_wire_reader record = ms_wire_get_record(in);
        ms_loaded_module loaded = {.range = ms_wire_get_range(&record)};
        loaded.module = ms_get_module_number(&record, tables);
        loaded.bias = ms_wire_get(&record);
        loaded.order = (uint32_t)ms_wire_get_up_to(&record, UINT32_MAX);
        loaded.is_jit = ms_wire_get_up_to(&record, 1);
        if (ms_wire_expect(in, loaded.range.start >= floor, disorder)) {
            ms_range span = ms_range_shift(loaded.module->span, loaded.bias);
            ms_wire_expect(in, span.start <= span.end, "a module wraps around the address space");
        }
        floor = loaded.range.start;
        MS_TRY(MS_APPEND(&snapshot->modules, loaded));
    }
    return NULL;
}

static void put_identity(ms_text *out, const ms_snapshot *snapshot)
{
    ms_wire_put_string(out, snapshot->location);
    ms_wire_put_string(out, snapshot->what);
    ms_wire_put(out, ms_min(snapshot->time < 0 ? 0 : (uint64_t)snapshot->time, LAST_SECOND));
    ms_wire_put(out, snapshot->pid);
    ms_wire_put(out, snapshot->process_id);
    ms_wire_put(out, snapshot->thread);
    ms_wire_put(out, snapshot->frame);
    ms_wire_put(out, snapshot->parts);
    ms_wire_put(out, snapshot->omits_anonymous);
}

static void get_identity(ms_wire_reader *in, ms_snapshot *snapshot)
{
    snapshot->location = ms_wire_get_string(in);
    snapshot->what = ms_wire_get_string(in);
    snapshot->time = (int64_t)ms_wire_get_up_to(in, LAST_SECOND);
    snapshot->pid = ms_wire_get(in);
    snapshot->process_id = ms_wire_get(in);
    snapshot->thread = (uint32_t)ms_wire_get_up_to(in, UINT32_MAX);
    snapshot->frame = (uint32_t)ms_wire_get_up_to(in, UINT32_MAX);
    snapshot->parts = (unsigned)ms_wire_get(in) & (MS_PART_PROCESS | MS_PART_DEVICE);
    snapshot->omits_anonymous = ms_wire_get(in) & 1;
}

ms_error *ms_put_snapshot(ms_text *out, const ms_catalog *catalog, ms_named_snapshot named,
                          ms_stream_plan *plan, ms_work *work)
{
    const ms_snapshot *snapshot = named.snapshot;
    ms_wire_put_string(out, named.name);
    put_identity(out, snapshot);
    put_set(out, &snapshot->asked);
    put_set(out, &snapshot->skipped);
    put_set(out, &snapshot->debugger_pages);
    ms_wire_put(out, 1 + snapshot->devices.count);
    MS_TRY(put_memory(out, &snapshot->host, plan, work));
    MS_EACH (device, &snapshot->devices)
        MS_TRY(put_memory(out, device, plan, work));
    ms_wire_put(out, snapshot->objects.count);
    MS_EACH (object, &snapshot->objects)
        put_object(out, catalog, object);
    put_places(out, catalog, snapshot);
    ms_wire_put(out, snapshot->threads.count);
    MS_EACH (thread, &snapshot->threads)
        ms_put_thread(out, catalog, thread);
    ms_wire_put(out, snapshot->notes.count);
    MS_EACH (note, &snapshot->notes)
        ms_wire_put_string(out, *note);
    ms_wire_put(out, snapshot->unselected_bits.count);
    MS_EACH (bits, &snapshot->unselected_bits) {
        ms_wire_put(out, bits->address);
        ms_wire_put(out, bits->offset);
        ms_wire_put(out, bits->size);
    }
    put_gaps(out, &snapshot->gaps);
    return NULL;
}

static ms_error *get_contents(ms_wire_reader *in, const ms_tables *tables, ms_snapshot *snapshot)
{
    get_identity(in, snapshot);
    MS_TRY(get_set(in, &snapshot->asked));
    MS_TRY(get_set(in, &snapshot->skipped));
    MS_TRY(get_set(in, &snapshot->debugger_pages));
    MS_TRY(get_memories(in, tables, snapshot));
    MS_WIRE_EACH(in)
    {
        ms_object object = get_object(ms_wire_get_record(in), tables);
        ms_wire_expect(in, ms_snapshot_memory(snapshot, object.space), "an object has no space");
        MS_TRY(MS_APPEND(&snapshot->objects, object));
    }
    MS_TRY(get_places(in, tables, snapshot));
    MS_WIRE_EACH(in)
    {
        MS_TRY(MS_APPEND(&snapshot->threads, (ms_thread){0}));
        MS_TRY(ms_get_thread(in, tables, &snapshot->threads.items[snapshot->threads.count - 1]));
    }
    MS_WIRE_EACH(in)
    MS_TRY(MS_APPEND(&snapshot->notes, ms_wire_get_string(in)));
    MS_WIRE_EACH(in)
    {
        ms_bit_range bits = {.address = ms_wire_get(in)};
        bits.offset = (uint8_t)ms_wire_get_up_to(in, 7);
        bits.size = (uint8_t)ms_wire_get_up_to(in, 64);
        MS_TRY(MS_APPEND(&snapshot->unselected_bits, bits));
    }
    MS_TRY(ms_wire_check(in));
    MS_TRY(get_gaps(in, snapshot));
    return ms_wire_check(in);
}

ms_error *ms_get_snapshot(ms_wire_reader *in, const ms_tables *tables, ms_snapshots *out)
{
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *snapshot = NULL;
    MS_TRY(ms_snapshot_create(tables->module_set, tables->store, (ms_platform){0}, &snapshot));
    in->arena = &snapshot->arena;
    const char *name = ms_wire_get_string(in);
    MS_TRY(get_contents(in, tables, snapshot));
    return ms_snapshots_add(out, name, snapshot);
}
