/* Every user of ms_work_run, on many threads, for ThreadSanitizer to watch. */
#include <stdio.h>

#include "core/base/file.h"
#include "core/capture/fill.h"
#include "core/file/stream.h"
#include "core/numeric/numbers.h"

#define REQUIRE(condition) require(condition, #condition)
#define SIZE (UINT64_C(16) << 20)
#define COUNT (SIZE / sizeof(uint32_t))
#define BASE UINT64_C(0x10000000)
#define STRIDE 3000 /* between changed elements, so that some pages are shared */

static const ms_platform platform = {.pointer_size = 8};
static ms_range everything = {BASE, BASE + SIZE};
static const ms_ranges ranges = {&everything, 1, 1};
static ms_work work = {.threads = 8};
static uint32_t numbers[COUNT];

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "FAILED: %s\n", what);
    _exit(1);
}

static void must(ms_error *error)
{
    require(!error, error ? error->message : "");
}

static ms_error *read_numbers(ms_space *space, uint64_t address, void *bytes, size_t size,
                              size_t *got)
{
    (void)space;
    memcpy(bytes, (char *)numbers + (address - BASE), *got = size);
    return NULL;
}

static ms_memory take(ms_store *store, const ms_memory *base, uint64_t defer_after)
{
    static const ms_space_ops ops = {.read = read_numbers};
    static ms_space space = {&ops, .concurrent = true};
    ms_memory memory = {"host", platform, store};
    must(ms_memory_fill(
        &memory, &(ms_fill){&space, &ranges, .base = base, .defer_after = defer_after}, &work));
    return memory;
}

static void compare(ms_memory *old, ms_memory *new)
{
    const uint64_t expected = (COUNT + STRIDE - 1) / STRIDE;
    MS_AUTO(ms_delta_free) ms_delta delta = {0};
    must(ms_delta_scan(&delta, old, new, &ranges, &work));
    REQUIRE(delta.changed == expected);

    ms_types *types;
    const ms_type *element;
    ms_summary summary;
    must(ms_types_create(&types));
    must(ms_types_builtin(types, "int", platform, &element));
    must(ms_numbers_summarize(&(ms_numbers){&delta, BASE, element, {1, {COUNT}}, 0, everything},
                              &(ms_tolerance){0}, &work, &summary));
    REQUIRE(summary.changed == expected);
    ms_types_free(types);
}

static ms_memory through_a_file(ms_memory *memory)
{
    MS_AUTO(ms_file_drop) ms_file *file = NULL;
    MS_AUTO(ms_chunk_writer_free) ms_chunk_writer container = {0};
    MS_AUTO(ms_stream_plan_free) ms_stream_plan plan = {0};
    const ms_file_extents *planned;
    must(ms_file_create("race.msnap", MS_FILE_ATOMIC, &file));
    must(ms_chunk_writer_begin(&container, &file->sink));
    must(ms_stream_plan_add(&plan, memory, &work, &planned));
    ms_file_extents extents = {0};
    MS_EACH (extent, planned)
        must(ms_file_extents_add(&extents, *extent));
    must(ms_stream_write(&plan, &container, &work));
    must(ms_chunk_writer_end(&container));
    must(ms_file_commit(file));

    MS_AUTO(ms_input_drop) ms_input *input = NULL;
    MS_AUTO(ms_array_free) ms_chunks directory = {0};
    MS_AUTO(ms_space_drop) ms_space *stream = NULL, *space = NULL;
    uint64_t size;
    must(ms_input_open("race.msnap", &work, &input));
    unlink("race.msnap");
    must(ms_chunks_list(input->fd, input->size, &directory));
    must(ms_stream_open(input, &directory, true, &stream, &size));
    must(ms_file_extents_space_create(&extents, stream, platform, &space));
    ms_memory back = {"host", platform, memory->store};
    must(ms_memory_defer(&back, space, NULL));
    return back;
}

int main(void)
{
    MS_AUTO(ms_store_drop) ms_store *store = NULL;
    must(ms_store_create(&store));
    ms_store_set_limit(store, SIZE / 2); /* the rest spills */
    for (uint32_t i = 0; i < COUNT; i += 16)
        numbers[i] = i * 2654435761U;
    MS_AUTO(ms_memory_free) ms_memory old = take(store, NULL, 0);
    for (size_t i = 0; i < COUNT; i += STRIDE)
        numbers[i] ^= 1;
    MS_AUTO(ms_memory_free)
    ms_memory new = take(store, &old, 0), live = take(store, &old, 1 << 20),
              imported = through_a_file(&old);
    compare(&old, &new);
    compare(&imported, &live);
    return 0;
}
