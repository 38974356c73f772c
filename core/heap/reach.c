#include "core/heap/reach.h"

#include <inttypes.h>

#include "core/alloc/allocator.h"
#include "core/heap/owners.h"
#include "core/snapshot/stacks.h"

enum {
    SWEEP_SHARE = 64, /* a queue with more than this share of the blocks is taken by address */
    DESCRIPTOR_SLACK = 64,
    POLL_INTERVAL = 1024, /* blocks */
    HEADER_LIMIT = 32,    /* bytes that a program may keep in front of what it points at */
    USUAL_ROUNDING = 16,  /* sizes are mostly rounded up by fewer bytes than this */
};

_Static_assert(MS_REACH_UNSEEN == 0, "the states are the marks of an ms_block_set");

ms_error *ms_reach_begin(ms_reach *reach, const ms_blocks *blocks, ms_address_map *address_map,
                         ms_work *work)
{
    *reach = (ms_reach){blocks,
                        address_map,
                        work,
                        calloc(blocks->all.count + 1, sizeof *reach->states),
                        calloc(blocks->all.count + 1, sizeof *reach->holders),
                        .leader = MS_NO_BLOCK};
    if (!reach->states || !reach->holders)
        return &ms_no_memory;
    /* No address is in a block of no bytes. */
    for (size_t i = 0; i < blocks->all.count; i++)
        if (blocks->all.items[i].state != MS_BLOCK_USED ||
            !ms_range_size(blocks->all.items[i].range))
            reach->states[i] = MS_REACH_GIVEN;
    return NULL;
}

void ms_reach_free(ms_reach *reach)
{
    free(reach->states);
    free(reach->holders);
    free(reach->is_new);
    free(reach->has_start_held);
    ms_array_free(&reach->older);
    ms_array_free(&reach->doubtful);
    ms_block_set_free(&reach->sought);
    ms_array_free(&reach->queue);
    *reach = (ms_reach){0};
}

/* An allocator's variables keep none of its own blocks. They do keep what it got from another. */
static ms_error *is_bookkeeping(ms_reach *reach, uint64_t address, const ms_block *block, bool *out)
{
    const ms_snapshot *snapshot = reach->blocks->snapshot;
    ms_place place;
    ms_address_map_find_area(reach->address_map, address, &place);
    *out = MS_FIND(&reach->blocks->state, address) != NULL;
    if (!place.module)
        return NULL;
    if (!ms_block_allocator(block)->lives_in(snapshot, place.module->module)) {
        *out = false;
        return NULL;
    }
    MS_TRY(ms_address_map_find(reach->address_map, address, &place));
    *out |= place.symbol && ms_allocators_own_symbol(snapshot, place.module->module, place.symbol);
    return NULL;
}

typedef struct ms_waiting_word {
    uint64_t address;
    size_t block;
    const ms_block *holder; /* with `value`, only for a doubtful one */
    uint64_t value;
} waiting_word;

static bool is_older(const ms_reach *reach, uint64_t address, uint64_t value, size_t block)
{
    uint64_t before;
    return reach->earlier && reach->is_new[block] &&
           ms_memory_read_pointer(&reach->earlier->snapshot->host, address, &before) &&
           before == value;
}

/* The block that is being scanned already had this word when it pointed at nothing. */
static bool has_dangled(const ms_reach *reach, uint64_t address, uint64_t value, size_t block)
{
    if (!is_older(reach, address, value, block) ||
        reach->is_new[reach->scanned - reach->blocks->all.items])
        return false;
    const ms_block *before = ms_blocks_find(reach->earlier, value);
    return !before || before->state != MS_BLOCK_USED;
}

/* Some programs know a block only by the address behind a header. */
static bool points_inside(const ms_reach *reach, uint64_t value, size_t block)
{
    uint64_t offset = value - reach->blocks->all.items[block].range.start;
    return offset &&
           (offset > HEADER_LIMIT || !reach->has_start_held || reach->has_start_held[block]);
}

/* Many a struct ends with a pointer, so the place alone is too little to go by. */
static bool is_doubtful(const ms_reach *reach, uint64_t address, uint64_t value, size_t block)
{
    const ms_block *holder = reach->scanned;
    if (!holder || holder->range.end - address >= USUAL_ROUNDING ||
        address == holder->range.start ||
        !ms_block_fits(reach->blocks, holder, address - holder->range.start))
        return false;
    return points_inside(reach, value, block) ||
           (reach->graph && ms_is_past_object(reach->graph, holder, address)) ||
           has_dangled(reach, address, value, block);
}

static ms_error *hold(ms_reach *reach, uint64_t address, size_t block)
{
    reach->states[block] = reach->leader == MS_NO_BLOCK ? MS_REACH_QUEUED : MS_REACH_LOST_HELD;
    reach->holders[block] = address;
    reach->unseen--;
    return MS_APPEND(&reach->queue, block);
}

static ms_error *take_word(ms_reach *reach, uint64_t address, uint64_t value, bool is_root)
{
    size_t index = ms_block_set_find(&reach->sought, value);
    if (index == MS_NO_BLOCK)
        return NULL;
    const ms_block *block = &reach->blocks->all.items[index];
    bool is_other_leader = reach->states[index] == MS_REACH_LOST && index != reach->leader;
    if (reach->states[index] != MS_REACH_UNSEEN && !is_other_leader)
        return NULL;
    if (reach->is_noting_starts) {
        reach->has_start_held[index] |= value == block->range.start && block != reach->scanned;
        return NULL;
    }
    if (!reach->is_doubting && is_doubtful(reach, address, value, index))
        return reach->is_scanned ? NULL
                                 : MS_APPEND(&reach->doubtful,
                                             (waiting_word){address, index, reach->scanned, value});
    if (is_other_leader) {
        reach->states[index] = MS_REACH_LOST_HELD;
        reach->holders[index] = address;
        return NULL;
    }
    bool is_ignored = false;
    if (is_root)
        MS_TRY(is_bookkeeping(reach, address, block, &is_ignored));
    if (is_ignored)
        return NULL;
    return is_older(reach, address, value, index)
               ? MS_APPEND(&reach->older, (waiting_word){address, index})
               : hold(reach, address, index);
}

/* The first address from `at` on whose bytes are there, and may be other than zero. */
static uint64_t skip_blank(const ms_memory *memory, uint64_t at, uint64_t end)
{
    for (size_t i = MS_SEEK(&memory->extents, at); i < memory->extents.count; i++) {
        const ms_extent *extent = &memory->extents.items[i];
        if (extent->range.start >= end)
            break;
        if (extent->state == MS_EXTENT_STORED || extent->state == MS_EXTENT_DEFERRED)
            return ms_max(at, extent->range.start);
    }
    return end;
}

static ms_error *scan_range(ms_reach *reach, ms_range range, bool is_root)
{
    const ms_memory *memory = &reach->blocks->snapshot->host;
    ms_platform platform = memory->platform;
    size_t word = platform.pointer_size;
    for (uint64_t at = range.start; at < range.end;) {
        uint64_t end = ms_next_boundary(at, MS_PAGE_SIZE, range.end);
        size_t size = 0;
        const uint8_t *bytes = ms_memory_peek(memory, at, &size);
        size = bytes ? ms_min(size, end - at) : 0;
        /* Nothing that `take_word` does reads this memory, so `bytes` holds. */
        for (size_t offset = -at & (word - 1); offset + word <= size; offset += word) {
            uint64_t value = ms_decode_unsigned(platform, bytes + offset, word);
            if (ms_block_set_may_have(&reach->sought, value))
                MS_TRY(take_word(reach, at + offset, value, is_root));
        }
        at = bytes ? at + size : end;
        if (at < range.end) {
            MS_TRY(ms_work_poll(reach->work));
            at = skip_blank(memory, at, range.end);
        }
    }
    return NULL;
}

static ms_error *scan_block(ms_reach *reach, size_t index)
{
    reach->scanned = &reach->blocks->all.items[index];
    ms_error *error = scan_range(reach, reach->scanned->range, false);
    reach->scanned = NULL;
    return error;
}

/* Scans the blocks in use that are in `state`, and leaves them in `next`. */
static ms_error *sweep(ms_reach *reach, ms_reach_state state, ms_reach_state next)
{
    const ms_block *blocks = reach->blocks->all.items;
    for (size_t i = 0; i < reach->blocks->all.count && reach->unseen; i++) {
        if (i % POLL_INTERVAL == 0)
            MS_TRY(ms_work_poll(reach->work));
        if (reach->states[i] != state || blocks[i].state != MS_BLOCK_USED)
            continue;
        reach->states[i] = next;
        MS_TRY(scan_block(reach, i));
    }
    return NULL;
}

/* Breadth first, so that a block's holder is near a root. */
static ms_error *drain(ms_reach *reach)
{
    size_t count = reach->blocks->all.count, swept_to = 0;
    ms_reach_state held = reach->is_doubting ? MS_REACH_DOUBTED : MS_REACH_HELD;
    for (size_t next = 0; next < reach->queue.count && reach->unseen; next++) {
        if (next >= swept_to && reach->queue.count - next > count / SWEEP_SHARE + POLL_INTERVAL) {
            swept_to = reach->queue.count;
            MS_TRY(sweep(reach, MS_REACH_QUEUED, held));
        }
        size_t index = reach->queue.items[next];
        if (next % POLL_INTERVAL == 0)
            MS_TRY(ms_work_poll(reach->work));
        if (reach->states[index] != MS_REACH_QUEUED)
            continue;
        reach->states[index] = held;
        MS_TRY(scan_block(reach, index));
    }
    MS_EACH (index, &reach->queue)
        reach->states[*index] = held;
    reach->queue.count = 0;
    return NULL;
}

/* In the order in which they claim blocks: the later, the likelier to be stale. */
typedef enum {
    ROOT_VARIABLES,
    ROOT_STACKS,
    ROOT_UNKNOWN,
    ROOT_KINDS,
} root_kind;

typedef struct {
    ms_ranges of_kind[ROOT_KINDS];
} roots;

static void free_roots(roots *all)
{
    for (size_t kind = 0; kind < ROOT_KINDS; kind++)
        ms_array_free(&all->of_kind[kind]);
}

/* The C library keeps a finished thread's stack, and its descriptor there still holds blocks. */
static ms_range without_retired_stack(const ms_snapshot *snapshot, ms_range range)
{
    ms_range stack = ms_stack_find_retired(snapshot, range.start, NULL);
    if (!ms_range_size(stack))
        return range;
    uint64_t descriptor = ms_align_down(
        stack.end - ms_range_size(snapshot->threads.items[0].control), DESCRIPTOR_SLACK);
    return ms_range_clip(range, (ms_range){descriptor, UINT64_MAX});
}

static ms_error *add_roots(const ms_reach *reach, ms_range range, roots *out)
{
    const ms_blocks *blocks = reach->blocks;
    for (ms_range part = {.end = range.start}; part.end < range.end;) {
        ms_place place;
        ms_address_map_find_area(reach->address_map, part.end, &place);
        part = (ms_range){part.end, ms_min(range.end, ms_max(place.holds.end, part.end + 1))};
        /* Only a module's variables can be told apart by whose they are. */
        if (place.area == MS_AREA_DEAD_STACK ||
            (!place.module && MS_FIND_NARROWING(&blocks->state, part.start, &part)))
            continue;
        root_kind kind = place.area == MS_AREA_STACK ? ROOT_STACKS
                         : place.module              ? ROOT_VARIABLES
                                                     : ROOT_UNKNOWN;
        MS_TRY(ms_ranges_add(
            &out->of_kind[kind],
            place.area == MS_AREA_HEAP ? without_retired_stack(blocks->snapshot, part) : part));
    }
    return NULL;
}

/* A frame may have its locals in memory that an allocator calls its own, as under ASan. */
static ms_error *add_locals(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_AUTO(ms_array_free) ms_ranges found = {0};
    MS_EACH (thread, &snapshot->threads)
        MS_EACH (frame, &thread->frames)
            for (const ms_local *local = frame->locals; local < frame->locals + frame->local_count;
                 local++)
                if (local->place == MS_LOCAL_IN_MEMORY && local->type && !local->is_static &&
                    !ms_range_has(thread->stack, local->where))
                    MS_TRY(MS_APPEND(&found,
                                     (ms_range){local->where, local->where + local->type->size}));
    return ms_ranges_add_unsorted(out, &found);
}

static ms_error *find_roots(const ms_reach *reach, roots *out)
{
    const ms_blocks *blocks = reach->blocks;
    MS_AUTO(ms_array_free) ms_ranges held = {0}, tiled = {0};
    MS_TRY(ms_memory_ranges(&blocks->snapshot->host,
                            1U << MS_EXTENT_STORED | 1U << MS_EXTENT_DEFERRED, &held));
    MS_EACH (segment, &blocks->segments)
        MS_TRY(ms_ranges_add(&tiled, segment->range));
    MS_TRY(ms_ranges_subtract(&tiled, &blocks->unknown));
    MS_TRY(ms_ranges_unite(&tiled, &blocks->released));
    MS_TRY(ms_ranges_subtract(&held, &tiled));
    MS_EACH (range, &held)
        MS_TRY(add_roots(reach, *range, out));
    return add_locals(blocks->snapshot, &out->of_kind[ROOT_STACKS]);
}

static ms_error *scan_registers(ms_reach *reach)
{
    MS_EACH (thread, &reach->blocks->snapshot->threads)
        for (unsigned number = 0; number < MS_GENERAL_REGISTER_LIMIT; number++)
            if (thread->registers.known >> number & 1)
                MS_TRY(take_word(reach, 0, thread->registers.values[number], false));
    return NULL;
}

/* Holds what the words point at and nothing else has reached, and all that lies beyond. */
static ms_error *take_waiting(ms_reach *reach, ms_waiting_words *words)
{
    while (words->count) {
        MS_TRY(ms_work_poll(reach->work));
        MS_EACH (word, words)
            if (reach->states[word->block] == MS_REACH_UNSEEN)
                MS_TRY(hold(reach, word->address, word->block));
        words->count = 0;
        MS_TRY(drain(reach));
    }
    return NULL;
}

static ms_error *note_starts(ms_reach *reach)
{
    if (reach->has_start_held || !reach->unseen)
        return NULL;
    if (!(reach->has_start_held = calloc(reach->blocks->all.count, 1)))
        return &ms_no_memory;
    reach->is_noting_starts = true;
    MS_TRY(sweep(reach, MS_REACH_UNSEEN, MS_REACH_UNSEEN));
    reach->is_noting_starts = false;
    return NULL;
}

/* Judges the doubtful words again, now that it can be known which of them point behind a header. */
static ms_error *clear_doubts(ms_reach *reach)
{
    MS_AUTO(ms_array_free) ms_waiting_words words = reach->doubtful;
    reach->doubtful = (ms_waiting_words){0};
    MS_EACH (word, &words) {
        if (reach->states[word->block] != MS_REACH_UNSEEN)
            continue;
        MS_TRY(note_starts(reach));
        reach->scanned = word->holder;
        MS_TRY(take_word(reach, word->address, word->value, false));
        reach->scanned = NULL;
    }
    MS_TRY(drain(reach));
    return take_waiting(reach, &reach->older);
}

ms_error *ms_reach_scan(ms_reach *reach)
{
    MS_AUTO(free_roots) roots all = {0};
    MS_TRY(ms_block_set_fill(&reach->sought, reach->blocks, reach->states));
    reach->unseen = reach->sought.count;
    MS_TRY(find_roots(reach, &all));
    for (root_kind kind = 0; kind < ROOT_KINDS; kind++) {
        MS_EACH (range, &all.of_kind[kind])
            if (reach->unseen)
                MS_TRY(scan_range(reach, *range, true));
        if (kind == ROOT_VARIABLES)
            MS_TRY(sweep(reach, MS_REACH_GIVEN, MS_REACH_GIVEN));
        MS_TRY(drain(reach));
    }
    MS_TRY(scan_registers(reach));
    MS_TRY(drain(reach));
    MS_TRY(take_waiting(reach, &reach->older));
    MS_TRY(clear_doubts(reach));
    reach->earlier = NULL;
    reach->is_doubting = true;
    MS_TRY(take_waiting(reach, &reach->doubtful));
    reach->is_doubting = false;
    reach->is_scanned = true;
    return NULL;
}

ms_error *ms_reach_trace_lost(ms_reach *reach, size_t block)
{
    if (reach->states[block] != MS_REACH_UNSEEN)
        return NULL;
    reach->states[block] = MS_REACH_LOST;
    reach->unseen--;
    reach->leader = block;
    reach->queue.count = 0;
    MS_TRY(MS_APPEND(&reach->queue, block));
    for (size_t next = 0; next < reach->queue.count; next++) {
        if ((block + next) % POLL_INTERVAL == 0)
            MS_TRY(ms_work_poll(reach->work));
        MS_TRY(scan_block(reach, reach->queue.items[next]));
    }
    return NULL;
}

ms_error *ms_reach_trace_rest(ms_reach *reach)
{
    size_t count = reach->blocks->all.count;
    MS_TRY(note_starts(reach));
    for (uint8_t is_held = 0; is_held <= 1; is_held++)
        for (size_t i = 0; i < count && reach->unseen; i++)
            if (reach->has_start_held[i] == is_held)
                MS_TRY(ms_reach_trace_lost(reach, i));
    return NULL;
}

/* The program's own memory that the snapshot has no bytes for. */
static ms_error *find_missing(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_AUTO(ms_array_free) ms_ranges held = {0}, harmless = {0};
    MS_TRY(ms_snapshot_part_ranges(snapshot, MS_PART_PROCESS & ~MS_PART_OTHER, out));
    MS_TRY(ms_memory_ranges(&snapshot->host, MS_READABLE_STATES, &held));
    MS_EACH (thread, &snapshot->threads) {
        uint64_t live = ms_stack_maybe_live(snapshot, thread).start;
        if (ms_range_has(thread->stack, live))
            MS_TRY(MS_APPEND(&harmless, (ms_range){thread->stack.start, live}));
    }
    MS_TRY(ms_ranges_add_unsorted(&held, &harmless));
    return ms_ranges_subtract(out, &held);
}

ms_error *ms_reach_find_lack(const ms_snapshot *snapshot, ms_text *out)
{
    MS_AUTO(ms_array_free) ms_ranges missing = {0};
    MS_TRY(find_missing(snapshot, &missing));
    if ((snapshot->parts & MS_PART_PROCESS) != MS_PART_PROCESS)
        ms_text_add(out, "the rest of the process");
    else if (ms_gaps_find(&snapshot->gaps, MS_GAP_NO_MEMORY_MAP) || !snapshot->mappings.count)
        ms_text_add(out, "a memory map");
    else if (ms_gaps_find(&snapshot->gaps, MS_GAP_CORE_BLANK))
        ms_text_add(out, "memory that its core has only zeros for");
    else if (missing.count)
        ms_text_format(out, "%s of memory, from 0x%" PRIx64, ms_size(ms_ranges_size(&missing)).text,
                       missing.items[0].start);
    else if (!ms_snapshot_has_registers(snapshot))
        ms_text_add(out, "the registers");
    return ms_text_check(out);
}
