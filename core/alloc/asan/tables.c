/*
 * Memory that the runtime maps for itself, and writes whenever the program allocates or starts a
 * thread. The kernel merges those mappings with the program's, so each is found by a pointer in the
 * runtime's variables. A variable of an unexpected size is left alone, and so its memory is listed.
 */
#include "core/alloc/asan/internal.h"

enum {
    THREAD_LIMIT = 1 << 16,
    REGISTRY_WORDS = 24,
    CONTEXT_WORDS = 32,
    RECORD_SIZE = 14 * MS_PAGE_SIZE,
    CACHES_SIZE = 56320,
    /* Among a thread's counters. */
    FREED_BYTES = 4,
    FIRST_MALLOCS_BY_SIZE = 13,
    COUNTERS = 68,
    /* A table of call stacks is an array of pointers to equal parts, after a lock. */
    PARTS = 1 << 15,
    PART_ENTRIES = 1 << 16,
    PART_LIMIT = 256, /* that are looked at */
    DEPOT_SIZE = (4 << 20) + 16 + 8 * PARTS,
    NODE_SIZE = 16,
    TRACE_AREA = 64 << 10,
    /* From LLVM 14 on, the frames are kept in a store of larger parts. */
    STORE_PARTS = 1 << 12,
    STORE_ENTRY = 16,
    STORE_STATE = 13,
    STORE_PACKED = 1,
    STORE_PART_SIZE = 8 << 20,
    INTERNAL_HEAP_SIZE = 0x81040,
    INTERNAL_REGION = 1 << 20,
    MAP_PART_ENTRIES = 1 << 12,
};

static ms_error *add_mapped(const ms_asan *asan, uint64_t start, uint64_t size, ms_ranges *out)
{
    const ms_mapping *mapping = MS_FIND(&asan->snapshot->mappings, start);
    if (start % MS_PAGE_SIZE || !mapping || !ms_mapping_is_anonymous(mapping) || !size ||
        size > mapping->range.end - start || ms_snapshot_module_at(asan->snapshot, start))
        return NULL;
    return MS_APPEND(
        out, (ms_range){start, ms_next_boundary(start + size - 1, MS_PAGE_SIZE, UINT64_MAX)});
}

/* A vector is its items, which have a mapping, the size of that, and their number. */
static bool read_vector(const ms_asan *asan, uint64_t address, ms_range *room, uint64_t *count)
{
    room->start = ms_word_at(asan->memory, address);
    room->end = room->start + ms_word_at(asan->memory, address + 8);
    *count = ms_word_at(asan->memory, address + 16);
    return room->start && room->start < room->end &&
           (room->start | room->end) % MS_PAGE_SIZE == 0 &&
           *count <= ms_min(ms_range_size(*room) / 8, THREAD_LIMIT);
}

/* Each thread has a small record, its context. A living one also has a large record with its
 * caches, and each of the two points at the other. */
static uint64_t find_record(const ms_asan *asan, uint64_t context)
{
    for (uint64_t i = 0; context && i < CONTEXT_WORDS; i++) {
        uint64_t record = ms_word_at(asan->memory, context + 8 * i);
        if (record % MS_PAGE_SIZE == 0 && ms_word_at(asan->memory, record) == context)
            return record;
    }
    return 0;
}

/* The registry has a vector of pointers to the contexts, and the first thread's comes first. */
static ms_range find_contexts(const ms_asan *asan)
{
    ms_range rest = asan->allocator, room;
    ms_range pointer = ms_asan_variable(asan, "_ZN6__asanL20asan_thread_registryE");
    if (pointer.end)
        rest = ms_range_shift((ms_range){0, UINT64_C(8) * REGISTRY_WORDS},
                              ms_word_at(asan->memory, pointer.start));
    for (uint64_t count; (rest.start = ms_next_nonzero_word(asan->memory, rest)) < rest.end;
         rest.start += 8)
        if (read_vector(asan, rest.start, &room, &count) &&
            (pointer.end || find_record(asan, ms_word_at(asan->memory, room.start))))
            return (ms_range){room.start, room.start + 8 * count};
    return (ms_range){0};
}

/* Behind the caches are counters, and those of each size add up to the first. 0 if none do. */
static uint64_t find_counters(const ms_asan *asan, uint64_t record)
{
    for (uint64_t offset = CACHES_SIZE; record && offset + 8 * COUNTERS <= RECORD_SIZE;
         offset += 8) {
        uint64_t counters = record + offset, mallocs = ms_word_at(asan->memory, counters), sum = 0;
        for (uint64_t i = FIRST_MALLOCS_BY_SIZE; mallocs && i < COUNTERS; i++)
            sum += ms_word_at(asan->memory, counters + 8 * i);
        if (mallocs && sum == mallocs)
            return offset;
    }
    return 0;
}

bool ms_asan_count_freed(const ms_asan *asan, uint64_t *out)
{
    ms_range contexts = find_contexts(asan);
    uint64_t offset = 0;
    for (uint64_t at = contexts.start; at < contexts.end && !offset; at += 8)
        offset = find_counters(asan, find_record(asan, ms_word_at(asan->memory, at)));
    *out = 0;
    for (uint64_t at = contexts.start; at < contexts.end && offset; at += 8) {
        uint64_t record = find_record(asan, ms_word_at(asan->memory, at));
        *out += record ? ms_word_at(asan->memory, record + offset + 8 * FREED_BYTES) : 0;
    }
    return offset;
}

/* Contexts are cut from mappings that hold only the runtime's small records. */
static ms_error *add_threads(const ms_asan *asan, ms_ranges *out)
{
    ms_range contexts = find_contexts(asan);
    for (uint64_t at = contexts.start; at < contexts.end; at += 8) {
        uint64_t context = ms_word_at(asan->memory, at);
        MS_TRY(add_mapped(asan, ms_align_down(context, MS_PAGE_SIZE), 1, out));
        MS_TRY(add_mapped(asan, find_record(asan, context), RECORD_SIZE, out));
    }
    return NULL;
}

/* Vectors, and hash tables: their buckets of at least two words, two counts, and their number. */
static ms_error *add_members(const ms_asan *asan, ms_range variable, ms_ranges *out)
{
    for (uint64_t i = 0; i < REGISTRY_WORDS && 8 * (i + 3) <= ms_range_size(variable); i++) {
        uint64_t at = variable.start + 8 * i, count,
                 buckets = ms_number_at(asan->memory, at + 16, 4);
        ms_range room;
        if (read_vector(asan, at, &room, &count))
            MS_TRY(add_mapped(asan, room.start, ms_range_size(room), out));
        else if (!(buckets & (buckets - 1)))
            MS_TRY(add_mapped(asan, room.start, 16 * buckets, out));
    }
    return NULL;
}

/* GCC 12 keeps a pointer to each call stack, and packs those into small mappings. */
static ms_error *add_traces(const ms_asan *asan, uint64_t part, ms_range *area, ms_ranges *out)
{
    for (uint64_t i = 0; i < PART_ENTRIES; i++) {
        uint64_t trace = ms_word_at(asan->memory, part + 8 * i);
        if (!trace && i)
            break;
        if (!trace || trace % MS_PAGE_SIZE || ms_range_has(*area, trace))
            continue;
        *area = (ms_range){trace, trace + TRACE_AREA};
        MS_TRY(add_mapped(asan, trace, TRACE_AREA, out));
    }
    return NULL;
}

static ms_error *add_call_stacks(const ms_asan *asan, ms_ranges *out)
{
    ms_range depot = ms_asan_variable(asan, "_ZN11__sanitizerL8theDepotE");
    ms_range traces = ms_asan_variable(asan, "_ZN11__sanitizerL9tracePtrsE"), area = {0};
    ms_range store = ms_asan_variable(asan, "_ZN11__sanitizerL10stackStoreE");
    if (ms_range_size(depot) != DEPOT_SIZE)
        return NULL;
    for (uint64_t i = 0; i < PART_LIMIT; i++) {
        uint64_t part = ms_word_at(asan->memory, depot.end - 8 * (PARTS - i));
        if (!part)
            break;
        MS_TRY(add_mapped(asan, part, (uint64_t)PART_ENTRIES * NODE_SIZE, out));
        if (ms_range_size(traces) != 8 + 8 * PARTS)
            continue;
        part = ms_word_at(asan->memory, traces.start + 8 + 8 * i);
        MS_TRY(add_mapped(asan, part, (uint64_t)PART_ENTRIES * 8, out));
        MS_TRY(add_traces(asan, part, &area, out));
    }
    if (ms_range_size(store) != (STORE_PARTS + 1) * STORE_ENTRY)
        return NULL;
    for (uint64_t at = store.start + STORE_ENTRY, part;
         at < store.end && (part = ms_word_at(asan->memory, at)); at += STORE_ENTRY)
        if (ms_number_at(asan->memory, at + STORE_STATE, 1) != STORE_PACKED)
            MS_TRY(add_mapped(asan, part, STORE_PART_SIZE, out));
    return NULL;
}

/* The runtime has a malloc of its own, whose map has a byte for each aligned region. */
static ms_error *add_internal_heap(const ms_asan *asan, ms_ranges *out)
{
    ms_range heap = ms_asan_variable(asan, "_ZN11__sanitizerL26internal_alloc_placeholderE");
    if (ms_range_size(heap) != INTERNAL_HEAP_SIZE)
        return NULL;
    uint64_t first = heap.start + 8;
    for (ms_range rest = {first, first + UINT64_C(8) * PARTS};
         (rest.start = ms_next_nonzero_word(asan->memory, rest)) < rest.end; rest.start += 8) {
        uint8_t part[MAP_PART_ENTRIES];
        uint64_t region = (rest.start - first) / 8 * MAP_PART_ENTRIES;
        uint64_t address = ms_word_at(asan->memory, rest.start);
        if (!ms_memory_read(asan->memory, address, part, sizeof part))
            continue;
        MS_TRY(add_mapped(asan, address, sizeof part, out));
        for (size_t i = 0; i < sizeof part; i++)
            if (part[i])
                MS_TRY(add_mapped(asan, (region + i) * INTERNAL_REGION, INTERNAL_REGION, out));
    }
    return NULL;
}

ms_error *ms_asan_add_tables(const ms_asan *asan, ms_ranges *out)
{
    static const char *const registries[] = {
        "_ZN6__asanL27thread_registry_placeholderE",
        "_ZZN6__asanL11InitThreadsEvE27thread_registry_placeholder",
        "_ZZN6__asanL11InitThreadsEvE23thread_data_placeholder"};
    MS_AUTO(ms_array_free) ms_ranges found = {0};
    MS_TRY(add_threads(asan, &found));
    for (size_t i = 0; i < MS_COUNT(registries); i++)
        MS_TRY(add_members(asan, ms_asan_variable(asan, registries[i]), &found));
    MS_TRY(add_call_stacks(asan, &found));
    MS_TRY(add_internal_heap(asan, &found));
    return ms_ranges_add_unsorted(out, &found);
}
