/*
 * Words that differ between two processes only because the process does: pointers to the same
 * thing, however they are disguised, and the kernel's and the C library's random values and ids.
 */

#include "core/arch/arch.h"
#include "core/diff/pair/internal.h"

enum {
    /* An area that moved by less could pass for a changed number. The low half of a pointer must
     * match exactly, so it needs less. */
    LEAST_SHIFT_FOR_TOP = 1 << 24,
    LEAST_SHIFT_FOR_BOTTOM = 1 << 16,
};

typedef struct {
    uint64_t old, new;
} values;

typedef struct {
    ms_pairing *pairing;
    ms_diff_space *space;
    uint64_t word;
    values canary, guard;
} classifier;

static bool maps_to(const classifier *c, uint64_t old, uint64_t new, bool wants_object)
{
    const ms_pair *pair = MS_FIND(&c->pairing->by_old, old);
    uint64_t back = old;
    if (!pair || (wants_object && !pair->is_compared) ||
        pair->partner + (old - pair->range.start) != new)
        return false;
    /* In a pool, the same offset may hold another object. */
    ms_pairing_find(c->pairing, new, &back);
    return back == old;
}

/* A pointer just past an object's end belongs to that object too. */
static bool is_same_target(const classifier *c, values v)
{
    /* The whole diff would show that elsewhere: in the target, or in the other pointers. */
    if (MS_FIND(&c->pairing->contested, v.new))
        return false;
    return maps_to(c, v.old, v.new, false) || maps_to(c, v.old - 1, v.new - 1, true);
}

static bool is_disguised_pointer(const classifier *c, uint64_t address, values v)
{
    ms_platform platform = c->space->new->platform;
    values plain = {ms_arch_demangle_pointer(platform, v.old, c->guard.old),
                    ms_arch_demangle_pointer(platform, v.new, c->guard.new)};
    if (c->guard.old && (plain.old == plain.new || is_same_target(c, plain)))
        return true;
    /* A link that an allocator left behind in a block. */
    MS_EACH_ALLOCATOR (allocator) {
        if (!(*allocator)->unmask_link)
            continue;
        values link = {(*allocator)->unmask_link(ms_old_address(c->space, address), v.old),
                       (*allocator)->unmask_link(address, v.new)};
        if ((!link.old && !link.new) || is_same_target(c, link))
            return true;
    }
    return false;
}

/* Uninitialised memory holds parts of old pointers, whose other bytes have been written over. */
static bool is_part_of_pointer(const classifier *c, values v)
{
    if (c->word != 8)
        return false;
    unsigned low = (unsigned)__builtin_ctzll(v.old ^ v.new) & ~7U;
    unsigned high = (unsigned)__builtin_clzll(v.old ^ v.new) & ~7U;
    uint64_t mask = UINT64_MAX >> ms_min(high, 32);
    MS_EACH (area, &c->pairing->found[MS_PAIR_AREA]) {
        uint64_t shift = area->range.start - area->partner, step = UINT64_C(1) << low;
        uint64_t distance = ms_min(shift, -shift);
        ms_range tops = {area->range.start >> low, (area->range.end >> low) + 1};
        bool top_is_left = distance >= LEAST_SHIFT_FOR_TOP && low && v.new >> 32 &&
                           ms_range_has(tops, v.new >> low) &&
                           v.new - v.old - shift + step - 1 < 2 * step - 1;
        bool bottom_is_left = distance >= LEAST_SHIFT_FOR_BOTTOM && high >= 24 &&
                              ((v.new - v.old - shift) & mask) == 0 &&
                              ((v.new - area->range.start) & mask) < ms_range_size(area->range);
        if (top_is_left || bottom_is_left)
            return true;
    }
    return false;
}

/* Whole pointers, of which at least one leads to an object that has a partner. */
static bool has_known_target(const classifier *c, values v)
{
    const ms_diff *diff = c->pairing->diff;
    const ms_pair *old = MS_FIND(&c->pairing->by_old, v.old);
    const ms_pair *new = MS_FIND(&c->pairing->by_new, v.new);
    return ((old && old->is_compared) || (new &&new->is_compared)) &&
           MS_FIND(&diff->old->mappings, v.old) && MS_FIND(&diff->new->mappings, v.new);
}

static bool is_id(const classifier *c, values v)
{
    const ms_diff *diff = c->pairing->diff;
    if (v.old == diff->old->pid && v.new == diff->new->pid)
        return diff->new->mappings.count;
    MS_EACH (thread, &diff->new->threads) {
        const ms_thread *old = v.new == thread->id.tid ? ms_paired_thread(diff, thread) : NULL;
        if (old && v.old == old->id.tid)
            return diff->new->mappings.count;
    }
    return false;
}

/* The low bytes of a leftover may have been written over, but five random ones are evidence. */
static bool is_secret(const classifier *c, values v, values secret)
{
    unsigned low = (unsigned)__builtin_ctzll(v.old ^ v.new) & ~7U;
    if (c->word == 4 || low > 32)
        low = 0;
    return secret.old && v.old >> low == secret.old >> low && v.new >> low == secret.new >> low;
}

/* An allocator's key may have no symbol, but is the only lone random word in its section. */
static bool is_allocator_key(const classifier *c, ms_range word, values v)
{
    uint64_t top = c->word * 8 - 12;
    if (!(v.old >> top) && !(v.new >> top))
        return false;
    ms_place place;
    ms_address_map_find_area(c->pairing->diff->new_map, word.start, &place);
    if (!place.section || !ms_allocators_may_keep_key_in(place.module->module, place.section))
        return false;
    /* Text, such as an address that inet_ntoa left, has no high bits. */
    return (v.old | v.new) & UINT64_C(0x8080808080808080) &&
           ms_delta_count(&c->space->delta, word) >= c->word - 1 &&
           !ms_delta_count(&c->space->delta, ms_range_shift(word, c->word));
}

static bool read_both(const classifier *c, uint64_t address, size_t size, values *out)
{
    return ms_memory_read_unsigned(c->space->old, address, size, &out->old) &&
           ms_memory_read_unsigned(c->space->new, address, size, &out->new);
}

/* Looks at the changed byte at `address`, and sets `end` past the bytes that it has classified. */
static ms_error *classify_byte(const classifier *c, uint64_t address, uint64_t *end)
{
    ms_pairing *pairing = c->pairing;
    ms_range word = {ms_align_down(address, c->word)}, half = {ms_align_down(address, 4)};
    *end = word.end = word.start + c->word;
    half.end = half.start + 4;
    values v;
    if (read_both(c, word.start, c->word, &v) && v.old != v.new) {
        if (is_secret(c, v, c->canary) || is_secret(c, v, c->guard) || is_allocator_key(c, word, v))
            return ms_ranges_add(&pairing->per_process, word);
        if (is_same_target(c, v) || is_disguised_pointer(c, word.start, v))
            return ms_ranges_add(&pairing->relocated, word);
        /* The same offset in the heap is no excuse if it holds another object. */
        if (has_known_target(c, v))
            return NULL;
        if (is_part_of_pointer(c, v))
            return ms_ranges_add(&pairing->relocated, word);
    }
    *end = half.end;
    if (read_both(c, half.start, 4, &v) && v.old != v.new) {
        if (is_id(c, v))
            return ms_ranges_add(&pairing->per_process, half);
        /* What was written over the other half may differ as well. */
        if (is_part_of_pointer(c, v))
            return ms_ranges_add(&pairing->relocated, half);
    }
    /* In a packed struct. A move by whole pages leaves the lowest byte or two as they were. */
    for (uint64_t start = address - 2; start <= address; start++) {
        if (start % c->word && read_both(c, start, c->word, &v) && v.old >> 24 &&
            is_same_target(c, v)) {
            *end = start + c->word;
            return ms_ranges_add(&pairing->relocated, (ms_range){start, *end});
        }
    }
    return NULL;
}

/* The first nonzero word that `locate` finds in a thread's descriptor. */
static uint64_t read_secret(const ms_snapshot *snapshot,
                            uint64_t (*locate)(ms_platform, uint64_t descriptor))
{
    uint64_t value = 0;
    MS_EACH (thread, &snapshot->threads) {
        uint64_t address = locate(snapshot->host.platform, thread->control.start);
        if (address && !value)
            ms_memory_read_pointer(&snapshot->host, address, &value);
    }
    return value;
}

ms_error *ms_pairing_find_noise(ms_diff *diff, ms_diff_space *space)
{
    if (!ms_diff_is_paired(diff) || space != diff->spaces.items)
        return NULL;
    classifier c = {space->pairing,
                    space,
                    diff->new->host.platform.pointer_size,
                    {read_secret(diff->old, ms_arch_canary_address),
                     read_secret(diff->new, ms_arch_canary_address)},
                    {read_secret(diff->old, ms_arch_pointer_guard_address),
                     read_secret(diff->new, ms_arch_pointer_guard_address)}};
    for (uint64_t at = 0;
         (at = ms_delta_next(&space->delta, (ms_range){at, UINT64_MAX})) < UINT64_MAX;) {
        MS_TRY(ms_work_poll(diff->work));
        MS_TRY(classify_byte(&c, at, &at));
    }
    return NULL;
}

void ms_pairing_classify(const ms_pairing *pairing, uint64_t address, ms_group *group)
{
    if (!pairing)
        return;
    const ms_pair *pair = MS_FIND_NARROWING(&pairing->by_new, address, &group->range);
    /* A name either led to these old bytes, or is fresh and has no use for them. */
    if (pair && pair->is_by_place && !group->is_selected && !group->heap.nodes.object)
        group->is_paired_by_place = group->is_guess = true;
    /* Such a group stands for the container's row, whatever its own bytes are. */
    bool is_row = group->heap.kind == MS_HEAP_CONTAINER && !group->heap.container->rules;
    if (group->class >= MS_FIRST_HIDDEN_CLASS || is_row)
        return;
    if (MS_FIND_NARROWING(&pairing->relocated, address, &group->range))
        group->class = MS_CLASS_RELOCATED;
    else if (MS_FIND_NARROWING(&pairing->per_process, address, &group->range))
        group->class = MS_CLASS_PER_PROCESS;
}
