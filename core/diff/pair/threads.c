/* Pairing threads by their order, frames by their call chain, and locals by name. */
#include "core/diff/pair/internal.h"
#include "core/snapshot/stacks.h"

enum {
    ARGUMENT_LIMIT = 1 << 20,
    START_UP_STACK = 1024, /* what start-up code uses, where a debugger stops unwinding at main */
    STRING_LIMIT = 128 * 1024, /* the kernel's, for one argument */
};

static size_t rank_of(const ms_snapshot *snapshot, const ms_thread *thread)
{
    size_t rank = 0;
    MS_EACH (other, &snapshot->threads)
        rank += other->id.number < thread->id.number;
    return rank;
}

/* Debuggers keep counting across processes, so only the order of the numbers means anything. */
const ms_thread *ms_paired_thread(const ms_diff *diff, const ms_thread *thread)
{
    size_t rank = rank_of(diff->new, thread);
    if (rank < diff->old->threads.count &&
        rank_of(diff->old, &diff->old->threads.items[rank]) == rank)
        return &diff->old->threads.items[rank];
    MS_EACH (old, &diff->old->threads)
        if (rank_of(diff->old, old) == rank)
            return old;
    return NULL;
}

/* The optimiser may say that a local "is" some global that holds its value. That is not its own. */
static bool has_own_memory(const ms_snapshot *snapshot, const ms_frame *frame,
                           const ms_local *local)
{
    if (local->place != MS_LOCAL_IN_MEMORY || local->is_static || !local->type)
        return false;
    if (ms_range_has(frame->range, local->where) || !ms_snapshot_module_at(snapshot, local->where))
        return true;
    MS_EACH (thread, &snapshot->threads)
        if (ms_range_has(ms_thread_live_stack(thread), local->where))
            return true;
    return false;
}

static ms_range range_of(const ms_local *local)
{
    return (ms_range){local->where, local->where + local->type->size};
}

/* Counted from the outermost block, so that shadowed variables pair with each other. */
const ms_local *ms_local_counterpart(const ms_frame *own, const ms_local *local,
                                     const ms_frame *other)
{
    size_t outer = 0;
    for (const ms_local *next = local + 1; other && next < own->locals + own->local_count; next++)
        outer += strcmp(next->name, local->name) == 0;
    for (size_t i = other ? other->local_count : 0; i-- > 0;)
        if (strcmp(other->locals[i].name, local->name) == 0 && !outer--)
            return ms_types_agree(local->type, other->locals[i].type) ? &other->locals[i] : NULL;
    return NULL;
}

bool ms_frames_share_function(const ms_frame *a, const ms_frame *b)
{
    return strcmp(a->function ? a->function : "", b->function ? b->function : "") == 0;
}

const ms_frame *ms_paired_frame(const ms_pairing *pairing, const ms_thread *thread,
                                const ms_frame *frame)
{
    const ms_common_frames *common = &pairing->frames[thread - pairing->diff->new->threads.items];
    if (!common->count || frame >= common->new_end)
        return NULL;
    size_t depth = (size_t)(common->new_end - frame);
    return depth <= common->count ? common->old_end - depth : NULL;
}

/* An array whose bounds the optimiser has lost is there all the same, with a size of 0. */
static bool lacks_size(const ms_frame *frame, const char *name)
{
    for (size_t i = 0; frame && i < frame->local_count; i++) {
        const ms_local *local = &frame->locals[i];
        if (local->type && !local->type->size && strcmp(local->name, name) == 0)
            return true;
    }
    return false;
}

/* `other` is null if the other process made no such call. */
static ms_error *pair_locals(ms_pairing *pairing, ms_change_kind kind, const ms_frame *own,
                             const ms_frame *other)
{
    const ms_snapshot *own_side = kind == MS_ADDED ? pairing->diff->new : pairing->diff->old;
    const ms_snapshot *other_side = kind == MS_ADDED ? pairing->diff->old : pairing->diff->new;
    for (size_t i = 0; i < own->local_count; i++) {
        const ms_local *local = &own->locals[i];
        if (!has_own_memory(own_side, own, local))
            continue;
        const ms_local *partner = ms_local_counterpart(own, local, other);
        if (!partner && other && (!local->type->size || lacks_size(other, local->name)))
            continue;
        if (!partner || !has_own_memory(other_side, other, partner))
            MS_TRY(ms_pair_lone(
                pairing, kind, range_of(local),
                &(ms_object){range_of(local), .name = local->name, .type = local->type},
                MS_DETAIL_UNPAIRED_LOCAL));
        else if (kind == MS_ADDED)
            MS_TRY(ms_pair_add(pairing, MS_PAIR_THREAD, range_of(partner), range_of(local), true));
    }
    return NULL;
}

static ms_error *pair_frame(ms_pairing *pairing, const ms_frame *old, const ms_frame *new)
{
    if (old)
        MS_TRY(pair_locals(pairing, MS_REMOVED, old, new));
    if (new)
        MS_TRY(pair_locals(pairing, MS_ADDED, new, old));
    if (!old || !new || ms_range_size(old->range) != ms_range_size(new->range))
        return NULL;
    /* Where the variables are known, the rest of a frame is saved registers and leftovers. */
    return ms_pair_add(pairing, MS_PAIR_OBJECT, old->range, new->range, !new->file);
}

/* The C library's code that starts a thread keeps uninitialised buffers, and nothing of the
 * program's. */
static bool is_start_up(const ms_snapshot *snapshot, const ms_frame *frame)
{
    const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, frame->pc);
    const char *function = frame->function ? frame->function : "";
    return (loaded && ms_module_runs_threads(loaded->module)) || strcmp(function, "_start") == 0 ||
           ms_starts_with(function, "__libc_start");
}

static size_t count_own_frames(const ms_snapshot *snapshot, const ms_thread *thread)
{
    size_t count = thread->frames.count;
    while (count && is_start_up(snapshot, &thread->frames.items[count - 1]))
        count--;
    return count;
}

static ms_error *pair_frames(ms_pairing *pairing, const ms_thread *old, const ms_thread *new)
{
    size_t i = count_own_frames(pairing->diff->old, old),
           j = count_own_frames(pairing->diff->new, new);
    ms_common_frames *common = &pairing->frames[new - pairing->diff->new->threads.items];
    if (i && j)
        *common = (ms_common_frames){old->frames.items + i, new->frames.items + j};
    for (; i && j; i--, j--, common->count++) {
        const ms_frame *before = &old->frames.items[i - 1], *after = &new->frames.items[j - 1];
        if (!ms_frames_share_function(before, after))
            break;
        MS_TRY(pair_frame(pairing, before, after));
    }
    if (!old->frames.count || !new->frames.count)
        return NULL;
    if (i || j)
        MS_TRY(ms_diff_warn(pairing->diff, MS_WARNING_DIFFERENT_STOPS,
                            "thread %u stopped in different functions in the two runs",
                            new->id.number));
    while (i)
        MS_TRY(pair_frame(pairing, &old->frames.items[--i], NULL));
    while (j)
        MS_TRY(pair_frame(pairing, NULL, &new->frames.items[--j]));
    return NULL;
}

/* Locals pair by their frames, so those of frames that were not found have no partner. */
static ms_error *record_lost_frames(ms_diff *diff, const ms_thread *old, const ms_thread *new)
{
    unsigned asked = diff->old->parts & diff->new->parts;
    if (diff->options.only)
        asked &= diff->options.only->parts;
    if (!(asked & MS_PART_STACK) || !ms_range_has(old->stack, old->sp) ||
        !ms_range_has(new->stack, new->sp) ||
        (ms_stack_is_unwound(diff->old, old) && ms_stack_is_unwound(diff->new, new)))
        return NULL;
    return ms_gaps_add_text(&diff->gaps, MS_GAP_OUTER_FRAMES, MS_PART_STACK,
                            "thread %u could not be unwound to its start, so the locals of its "
                            "outer frames were not compared; try another debugger or another stop",
                            new->id.number);
}

static ms_error *pair_thread(ms_pairing *pairing, const ms_thread *old, const ms_thread *new)
{
    MS_TRY(ms_pair_add(pairing, MS_PAIR_THREAD, old->control, new->control, true));
    MS_TRY(pair_frames(pairing, old, new));
    MS_TRY(record_lost_frames(pairing->diff, old, new));
    /* The kernel starts each stack at a random depth, so stacks line up at their pointers. */
    if (!ms_range_has(old->stack, old->sp) || !ms_range_has(new->stack, new->sp))
        return NULL;
    uint64_t below = ms_min(old->sp - old->stack.start, new->sp - new->stack.start);
    return ms_pair_add(pairing, MS_PAIR_AREA, (ms_range){old->sp - below, old->stack.end},
                       (ms_range){new->sp - below, new->stack.end}, false);
}

/* argc, as many pointers to higher places on the stack, and a null. */
static bool is_argument_vector(const ms_memory *memory, uint64_t address, uint64_t end)
{
    uint64_t word = memory->platform.pointer_size, count, pointer;
    if (!ms_memory_read_pointer(memory, address, &count) || !count || count > ARGUMENT_LIMIT)
        return false;
    for (uint64_t i = 1; i <= count; i++)
        if (!ms_memory_read_pointer(memory, address + i * word, &pointer) ||
            !ms_range_has((ms_range){address + count * word, end}, pointer))
            return false;
    return ms_memory_read_pointer(memory, address + (count + 1) * word, &pointer) && !pointer;
}

/* Where the kernel put argc, just above the first thread's frames; 0 if that is unknown. */
static uint64_t find_arguments(const ms_snapshot *snapshot)
{
    uint64_t word = snapshot->host.platform.pointer_size;
    MS_EACH (thread, &snapshot->threads) {
        if (thread->id.tid != snapshot->pid || !thread->frames.count)
            continue;
        uint64_t start =
            ms_align_down(thread->frames.items[thread->frames.count - 1].range.start, word);
        for (uint64_t at = start; at - start < START_UP_STACK && at < thread->stack.end; at += word)
            if (is_argument_vector(&snapshot->host, at, thread->stack.end))
                return at;
    }
    return 0;
}

static ms_range string_at(const ms_memory *memory, uint64_t address)
{
    ms_range string = {address, address};
    for (uint64_t byte = 1; byte && ms_range_size(string) < STRING_LIMIT &&
                            ms_memory_read_unsigned(memory, string.end, 1, &byte);)
        string.end++;
    return string;
}

/* Pairs two null-terminated vectors of strings, and moves both addresses past them. */
static ms_error *pair_strings(ms_pairing *pairing, uint64_t at[2])
{
    const ms_memory *memories[] = {&pairing->diff->old->host, &pairing->diff->new->host};
    uint64_t word = memories[0]->platform.pointer_size, strings[2] = {1, 1};
    for (int n = 0; n < ARGUMENT_LIMIT && (strings[0] || strings[1]); n++) {
        if (strings[0] && strings[1])
            MS_TRY(ms_pair_add(pairing, MS_PAIR_THREAD, (ms_range){at[0], at[0] + word},
                               (ms_range){at[1], at[1] + word}, true));
        for (int side = 0; side < 2; side++) {
            if (!strings[side])
                continue;
            if (!ms_memory_read_pointer(memories[side], at[side], &strings[side]))
                return NULL;
            at[side] += word;
        }
        if (strings[0] && strings[1])
            MS_TRY(ms_pair_add(pairing, MS_PAIR_THREAD, string_at(memories[0], strings[0]),
                               string_at(memories[1], strings[1]), true));
    }
    return NULL;
}

ms_error *ms_pair_threads(ms_pairing *pairing)
{
    ms_diff *diff = pairing->diff;
    if (!(pairing->frames = calloc(diff->new->threads.count + 1, sizeof *pairing->frames)))
        return &ms_no_memory;
    MS_EACH (thread, &diff->new->threads) {
        const ms_thread *old = ms_paired_thread(diff, thread);
        if (old)
            MS_TRY(pair_thread(pairing, old, thread));
        else
            MS_TRY(ms_pair_lone(pairing, MS_ADDED, ms_thread_live_stack(thread), NULL,
                                MS_DETAIL_UNPAIRED));
    }
    MS_EACH (thread, &diff->old->threads)
        if (rank_of(diff->old, thread) >= diff->new->threads.count)
            MS_TRY(ms_pair_lone(pairing, MS_REMOVED, ms_thread_live_stack(thread), NULL,
                                MS_DETAIL_UNPAIRED));
    if (strcmp(diff->old->location, diff->new->location) != 0)
        MS_TRY(ms_diff_warn(diff, MS_WARNING_DIFFERENT_STOPS,
                            "the two runs stopped at different places"));

    uint64_t word = diff->new->host.platform.pointer_size;
    uint64_t at[] = {find_arguments(diff->old), find_arguments(diff->new)};
    if (!at[0] || !at[1])
        return NULL;
    at[0] += word;
    at[1] += word;
    MS_TRY(pair_strings(pairing, at));
    return pair_strings(pairing, at);
}
