#include <xxhash.h>

#include "core/file/records.h"
#include "core/snapshot/windows.h"

void ms_call_record_free(ms_call_record *call)
{
    ms_snapshot_drop(&call->before);
    ms_snapshot_drop(&call->after);
    ms_arena_free(&call->arena);
    *call = (ms_call_record){0};
}

/* Each window is hashed by itself, and then with the digest so far. */
static ms_error *digest_window(void *context, ms_range range, const uint8_t *bytes)
{
    ms_digest *digest = context;
    XXH128_hash_t own = XXH3_128bits(bytes, ms_range_size(range));
    const uint64_t words[] = {digest->low, digest->high, own.low64, own.high64};
    uint8_t joined[sizeof words];
    for (size_t i = 0; i < MS_COUNT(words); i++)
        ms_encode_unsigned((ms_platform){0}, words[i], joined + 8 * i, 8);
    XXH128_hash_t both = XXH3_128bits(joined, sizeof joined);
    *digest = (ms_digest){both.low64, both.high64};
    return NULL;
}

static ms_error *digest(const ms_snapshot *snapshot, const ms_object *buffer, ms_digest *out)
{
    const ms_memory *memory = ms_snapshot_memory(snapshot, buffer->space);
    *out = (ms_digest){0};
    return ms_memory_is_readable(memory, buffer->range)
               ? ms_memory_each_window(memory, buffer->range, 1, digest_window, out)
               : NULL;
}

ms_error *ms_call_record_digest(ms_call_record *call, bool is_unchanged)
{
    size_t count = call->after ? call->after->objects.count : 0;
    if (count && !(call->digests = ms_arena_alloc(&call->arena, count * sizeof *call->digests)))
        return &ms_no_memory;
    for (size_t i = 0; i < count; i++) {
        const ms_object *object = &call->after->objects.items[i];
        ms_buffer_digests *both = &call->digests[i];
        if (object->space)
            MS_TRY(digest(call->after, object, &both->after));
        both->before = both->after;
        if (object->space && !is_unchanged)
            MS_TRY(digest(call->before, object, &both->before));
    }
    return NULL;
}

static void put_id(ms_text *out, const ms_traced_call *id)
{
    size_t start = out->length;
    ms_wire_put(out, id->index);
    ms_wire_put_string(out, id->name);
    ms_wire_put_string(out, id->linkage_name);
    ms_wire_put_string(out, id->site);
    ms_wire_put(out, id->argument_count);
    for (size_t i = 0; i < id->argument_count; i++) {
        ms_wire_put_string(out, id->arguments[i].name);
        ms_wire_put_string(out, id->arguments[i].value);
        ms_wire_put(out, id->arguments[i].is_bytes);
    }
    ms_wire_put(out, id->dimensions);
    for (unsigned i = 0; i < id->dimensions; i++) {
        ms_wire_put(out, id->grid[i]);
        ms_wire_put(out, id->block[i]);
    }
    ms_wire_put(out, id->left_out);
    ms_wire_put(out, id->allocations);
    ms_wire_put_record(out, start);
}

static void get_id(ms_wire_reader in, ms_traced_call *id)
{
    id->index = ms_wire_get(&in);
    id->name = ms_wire_get_string(&in);
    id->linkage_name = ms_wire_get_string_or_null(&in);
    id->site = ms_wire_get_string_or_null(&in);
    ms_call_argument *arguments = ms_wire_get_array(&in, sizeof *arguments, &id->argument_count);
    for (size_t i = 0; i < id->argument_count; i++) {
        arguments[i].name = ms_wire_get_string(&in);
        arguments[i].value = ms_wire_get_string(&in);
        arguments[i].is_bytes = ms_wire_get(&in) & 1;
    }
    id->arguments = arguments;
    id->dimensions = (unsigned)ms_wire_get_up_to(&in, MS_COUNT(id->grid));
    for (unsigned i = 0; i < id->dimensions; i++) {
        id->grid[i] = ms_wire_get(&in);
        id->block[i] = ms_wire_get(&in);
    }
    id->left_out = ms_wire_get(&in);
    id->allocations = ms_wire_get(&in);
}

static void put_digest(ms_text *out, ms_digest digest)
{
    ms_wire_put(out, digest.low);
    ms_wire_put(out, digest.high);
}

static ms_digest get_digest(ms_wire_reader *in)
{
    uint64_t low = ms_wire_get(in);
    return (ms_digest){low, ms_wire_get(in)};
}

ms_error *ms_put_call(ms_text *out, const ms_catalog *catalog, const ms_call_record *call,
                      ms_stream_plan *plan, ms_work *work)
{
    put_id(out, &call->id);
    ms_wire_put_string(out, call->problem);
    ms_wire_put(out, call->after != NULL);
    if (!call->after)
        return NULL;
    const ms_named_snapshot sides[] = {{"before", call->before}, {"after", call->after}};
    for (size_t i = 0; i < MS_COUNT(sides); i++) {
        size_t start = out->length;
        MS_TRY(ms_put_snapshot(out, catalog, sides[i], plan, work));
        ms_wire_put_record(out, start);
    }
    ms_wire_put(out, call->after->objects.count);
    for (size_t i = 0; i < call->after->objects.count; i++) {
        put_digest(out, call->digests[i].before);
        put_digest(out, call->digests[i].after);
    }
    return NULL;
}

static ms_error *get_side(ms_wire_reader *in, const ms_tables *tables, const ms_snapshot **out)
{
    MS_AUTO(ms_snapshots_free) ms_snapshots read = {0};
    ms_wire_reader record = ms_wire_get_record(in);
    MS_TRY(ms_get_snapshot(&record, tables, &read));
    *out = ms_snapshot_retain(read.items->snapshot);
    return NULL;
}

/* Whoever has a digest of a buffer may go on to read all of it. */
static bool holds(const ms_snapshot *snapshot, const ms_object *buffer, ms_digest digest)
{
    return !ms_digest_is_known(digest) ||
           (buffer->space && ms_range_size(buffer->range) &&
            ms_memory_is_readable(ms_snapshot_memory(snapshot, buffer->space), buffer->range));
}

ms_error *ms_get_call(ms_wire_reader *in, const ms_tables *tables, ms_call_record *call)
{
    in->arena = &call->arena;
    get_id(ms_wire_get_record(in), &call->id);
    call->problem = ms_wire_get_string_or_null(in);
    if (!ms_wire_get(in)) {
        ms_wire_expect(in, call->problem, "a call has neither snapshots nor a reason");
        return ms_wire_check(in);
    }
    MS_TRY(get_side(in, tables, &call->before));
    MS_TRY(get_side(in, tables, &call->after));
    size_t count;
    call->digests = ms_wire_get_array(in, sizeof *call->digests, &count);
    ms_wire_expect(in, count == call->after->objects.count, "a buffer has no digest");
    for (size_t i = 0; i < count && !*in->problem; i++) {
        const ms_object *buffer = &call->after->objects.items[i];
        ms_buffer_digests *both = &call->digests[i];
        both->before = get_digest(in);
        both->after = get_digest(in);
        ms_wire_expect(in,
                       holds(call->before, buffer, both->before) &&
                           holds(call->after, buffer, both->after),
                       "a digest is of missing bytes");
    }
    return ms_wire_check(in);
}
