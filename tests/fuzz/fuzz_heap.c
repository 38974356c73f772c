/*
 * The walks of malloc's chunks, of pointers and of containers: a real program's types over bytes
 * that have been scribbled on. The input is a subject, a pairing, options and then edits.
 */
#include "core/alloc/allocator.h"
#include "core/report/damage.h"
#include "core/report/where.h"
#include "core/value/runtime.h"
#include "tests/fuzz/scribble.h"

typedef struct {
    ms_range range;
    uint8_t *bytes;
} copied_extent;

/* A subject's FUZZ_POST memory, where it can be changed. */
typedef struct {
    ms_space space;
    MS_ARRAY(copied_extent) extents;
    fuzz_canvas canvas;
} copied_memory;

static ms_error *read_copy(ms_space *space, uint64_t address, void *bytes, size_t size, size_t *got)
{
    const copied_memory *copy = (copied_memory *)space;
    const copied_extent *extent = MS_FIND(&copy->extents, address);
    *got = extent ? ms_min(size, extent->range.end - address) : 0;
    if (extent)
        memcpy(bytes, extent->bytes + (address - extent->range.start), *got);
    return NULL;
}

/* The program's own variables and the heap are added thrice, to be hit more often. */
static void add_regions(fuzz_canvas *canvas, const ms_snapshot *snapshot, copied_extent extent)
{
    MS_EACH (mapping, &snapshot->mappings) {
        if (!ms_range_overlaps(mapping->range, extent.range))
            continue;
        ms_range part = ms_range_clip(mapping->range, extent.range);
        const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, part.start);
        bool is_own = loaded ? !loaded->order : strcmp(mapping->name, "[heap]") == 0;
        bool is_walked = !loaded || ms_allocators_live_in(snapshot, loaded->module);
        for (int n = is_own ? 3 : is_walked; n--;)
            fuzz_canvas_add(canvas, part, extent.bytes + (part.start - extent.range.start));
    }
}

static void copy_memory(copied_memory *copy, const ms_snapshot *snapshot)
{
    static const ms_space_ops ops = {.read = read_copy};
    copy->space = (ms_space){&ops, snapshot->host.platform};
    copy->canvas.word_size = snapshot->host.platform.pointer_size;
    MS_EACH (extent, &snapshot->host.extents) {
        if (extent->state != MS_EXTENT_DEFERRED)
            continue;
        copied_extent copied = {extent->range, malloc(ms_range_size(extent->range))};
        fuzz_must(ms_memory_copy(&snapshot->host, copied.range, copied.bytes));
        fuzz_must(MS_APPEND(&copy->extents, copied));
        add_regions(&copy->canvas, snapshot, copied);
    }
}

/* As `memsnap where` does, which also finds and names the words that point there. */
static void explain_a_block(const ms_snapshot *snapshot, unsigned choice)
{
    MS_EACH (mapping, &snapshot->mappings) {
        if (strcmp(mapping->name, "[heap]") != 0)
            continue;
        MS_AUTO(ms_address_info_free) ms_address_info info = {0};
        MS_AUTO(ms_text_free) ms_text text = {0};
        MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(&text);
        ms_memory_space memory = ms_memory_as_space(&snapshot->host);
        if (fuzz_ok(ms_address_info_find(&info, snapshot, mapping->range.start + 32 * choice,
                                         &(ms_work){0})))
            fuzz_ok(ms_write_address(&sink, &info, &memory.space));
    }
}

static void verify(const ms_snapshot *snapshot)
{
    MS_AUTO(ms_verification_free) ms_verification result = {0};
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(&text);
    if (fuzz_ok(ms_verify(snapshot, 3, &(ms_work){0}, &result)))
        ms_write_verification(&sink, (ms_named_snapshot){"damaged", snapshot}, &result);
}

static void run(fuzz_input input)
{
    static copied_memory copies[FUZZ_SUBJECT_LIMIT];
    unsigned subject = fuzz_take_subject(&input, "msnap");
    unsigned pairing = fuzz_take(&input, 1), options = fuzz_take(&input, 1);
    const ms_snapshot *post = fuzz_shared_snapshot(subject, FUZZ_POST);
    copied_memory *copy = &copies[subject];
    if (!copy->extents.count)
        copy_memory(copy, post);

    /* It borrows all that `post` has but its bytes. */
    ms_snapshot damaged = *post;
    damaged.host.source = &copy->space;
    damaged.host.cache = NULL;
    fuzz_scribble(&copy->canvas, input);
    const ms_snapshot *sound = fuzz_shared_snapshot(subject, pairing % 3);
    bool is_old = pairing / 3 % 3 == 0;
    fuzz_diff(fuzz_shared_session(), is_old ? &damaged : sound, is_old ? sound : &damaged, options);
    if (options % 2)
        verify(&damaged);
    else
        explain_a_block(&damaged, options);
    fuzz_canvas_restore(&copy->canvas);
    free(damaged.host.cache);
}

/* What every search of the table relies on. */
static void check_table(const ms_blocks *blocks)
{
    uint64_t end = 0;
    MS_EACH (segment, &blocks->segments) {
        if (segment->range.start < end || segment->range.end <= segment->range.start)
            fuzz_fail("segments are out of order");
        end = segment->range.start;
        for (size_t i = segment->first; i < segment->first + segment->count; i++) {
            ms_range block = blocks->all.items[i].range;
            if (block.start < end || block.end < block.start || block.end > segment->range.end)
                fuzz_fail("blocks are out of order, or outside their segment");
            end = block.end;
        }
        end = segment->range.end;
    }
}

/* Only the allocators' readers, on subjects whose diffs would take too long. */
static void run_blocks(fuzz_input input)
{
    static struct {
        ms_snapshots snapshots;
        ms_blocks sound;
        copied_memory copy;
    } subjects[FUZZ_SUBJECT_LIMIT];
    unsigned number = fuzz_take_subject(&input, "blocks"), has_earlier = fuzz_take(&input, 2) % 2;
    __typeof__(*subjects) *subject = &subjects[number];
    ms_work work = {0};
    if (!subject->snapshots.count) {
        fuzz_must(fuzz_load(fuzz_shared_session(), fuzz_subject_path(number, "blocks"),
                            &subject->snapshots));
        const ms_snapshot *post = subject->snapshots.items[FUZZ_POST].snapshot;
        fuzz_must(ms_blocks_read(&subject->sound, post, NULL, &work));
        copy_memory(&subject->copy, post);
    }
    ms_snapshot damaged = *subject->sound.snapshot;
    damaged.host.source = &subject->copy.space;
    damaged.host.cache = NULL;
    damaged.host.recent = (ms_range){0};
    fuzz_scribble(&subject->copy.canvas, input);
    MS_AUTO(ms_blocks_free) ms_blocks blocks = {0};
    MS_AUTO(ms_scratch_free) ms_scratch scratch = {0};
    fuzz_must(ms_blocks_read(&blocks, &damaged, has_earlier ? &subject->sound : NULL, &work));
    fuzz_must(ms_allocators_find_scratch(&damaged, &scratch));
    ms_blocks_freed_nothing(&subject->sound, &blocks);
    check_table(&blocks);
    fuzz_canvas_restore(&subject->copy.canvas);
    free(damaged.host.cache);
}

/* An interpreter's heap is mostly its library, so the pages that the script changed are aimed at.
 */
static void aim_at_changes(copied_memory *copy, const ms_snapshot *pre)
{
    MS_EACH (extent, &copy->extents) {
        for (uint64_t at = extent->range.start; at + MS_PAGE_SIZE <= extent->range.end;
             at += MS_PAGE_SIZE) {
            uint8_t old[MS_PAGE_SIZE], *new = extent->bytes + (at - extent->range.start);
            if (ms_memory_read(&pre->host, at, old, sizeof old) &&
                memcmp(old, new, sizeof old) != 0)
                fuzz_canvas_add(&copy->canvas, (ms_range){at, at + MS_PAGE_SIZE}, new);
        }
    }
}

/* What only `blame` asks of a live process. */
static void read_calls(const ms_snapshot *snapshot)
{
    ms_memory_space memory = ms_memory_as_space(&snapshot->host);
    ms_runtime *runtime = ms_runtime_of(&memory.space);
    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    if (!runtime)
        return;
    MS_EACH (thread, &snapshot->threads) {
        ms_runtime_stack stack = {0};
        fuzz_must(runtime->ops->stack(runtime, &memory.space, thread->id.tid, 16, &arena, &stack));
        ms_array_free(&stack.calls);
    }
    runtime->ops->function_at(runtime, &memory.space, 0);
}

/* The readers of Python's objects. The input is as for `heap`. */
static void run_python(fuzz_input input)
{
    static struct {
        ms_snapshots snapshots;
        copied_memory copy;
    } subjects[FUZZ_SUBJECT_LIMIT];
    unsigned number = fuzz_take_subject(&input, "python");
    unsigned is_old = fuzz_take(&input, 1) % 2, options = fuzz_take(&input, 1);
    __typeof__(*subjects) *subject = &subjects[number];
    if (!subject->snapshots.count) {
        fuzz_must(fuzz_load(fuzz_shared_session(), fuzz_subject_path(number, "python"),
                            &subject->snapshots));
        copy_memory(&subject->copy, subject->snapshots.items[FUZZ_POST].snapshot);
        aim_at_changes(&subject->copy, subject->snapshots.items[FUZZ_PRE].snapshot);
    }
    const ms_snapshot *sound = subject->snapshots.items[FUZZ_PRE].snapshot;
    ms_snapshot damaged = *subject->snapshots.items[FUZZ_POST].snapshot;
    damaged.host.source = &subject->copy.space;
    damaged.host.cache = NULL;
    damaged.host.recent = (ms_range){0};
    damaged.host.layout = &damaged;
    damaged.runtime = NULL;
    fuzz_scribble(&subject->copy.canvas, input);
    fuzz_diff(fuzz_shared_session(), is_old ? &damaged : sound, is_old ? sound : &damaged, options);
    read_calls(&damaged);
    fuzz_canvas_restore(&subject->copy.canvas);
    if (damaged.runtime)
        damaged.runtime->destroy(damaged.runtime);
    free(damaged.host.cache);
}

const fuzz_target fuzz_python = {"python", run_python, fuzz_mutate_edits};
const fuzz_target fuzz_blocks = {"blocks", run_blocks, fuzz_mutate_edits};
const fuzz_target fuzz_heap = {"heap", run, fuzz_mutate_edits};
