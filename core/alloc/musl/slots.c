/* Finds the block in each slot, and makes the checks that free would make of it. */
#include "core/alloc/musl/internal.h"

enum {
    /* The second byte of a header has the slot's index, and above it the bytes left over. */
    INDEX_MASK = 31,
    SPARE_SHIFT = 5,
    SPARE_IS_IN_TAIL = 5,          /* their number is then in the slot's last four, after a zero */
    FURTHER_IN = 7 << SPARE_SHIFT, /* the rest of this header says how far in the block lies */
    OFFSET_LIMIT = 1 << 16,        /* in units; a larger one has four bytes of its own */
    NESTING_LIMIT = 8,
};

typedef struct {
    ms_blocks *own;
    const ms_blocks *earlier;
    const ms_memory *memory;
    ms_work *work;
    const ms_musl_group *next, *end; /* the groups that have not been walked */
} walker;

typedef struct {
    const ms_musl_group *group;
    unsigned index;
    ms_range range; /* without the next slot's header */
} slot;

typedef struct {
    uint64_t mark; /* zero, unless the offset is a long one */
    uint64_t info, offset;
} header;

static bool read_header(const walker *self, uint64_t address, header *out)
{
    uint8_t bytes[MS_MUSL_HEADER];
    if (!ms_memory_read(self->memory, address - sizeof bytes, bytes, sizeof bytes))
        return false;
    *out = (header){bytes[0], bytes[1], ms_decode_unsigned(self->memory->platform, bytes + 2, 2)};
    return true;
}

/* The first byte of a header is also the check byte of the slot before. */
static ms_error *add_damage(walker *self, ms_range range, uint64_t block, bool is_repaired)
{
    ms_blocks *own = self->own;
    if (own->damage.count)
        range.start = ms_max(range.start, own->damage.items[own->damage.count - 1].range.end);
    if (range.start >= range.end)
        return NULL;
    return MS_APPEND(&own->damage, (ms_damage){range, block, MS_DAMAGE_HEADER, is_repaired});
}

static ms_error *add_block(walker *self, const slot *in, ms_range range, ms_block_state state)
{
    const ms_musl_group *group = in->group;
    return MS_APPEND(&self->own->all,
                     (ms_block){range, (uint8_t)state,
                                .has_own_mapping = group->is_mapped && group->slots == 1});
}

static ms_error *add_unknown(walker *self, ms_range range)
{
    return ms_ranges_add(&self->own->unknown, range);
}

/* For a used slot whose block cannot be measured. `start` is where that is, or 0 if unknown. */
static ms_error *add_damaged(walker *self, const slot *in, ms_range wrong, uint64_t start)
{
    const ms_blocks *earlier = self->earlier;
    size_t index = earlier ? MS_SEEK(&earlier->all, in->range.start) : 0;
    const ms_block *before =
        earlier && index < earlier->all.count ? &earlier->all.items[index] : NULL;
    if (before && before->state == MS_BLOCK_USED && before->allocator == self->own->reader &&
        before->range.start >= in->range.start && before->range.end <= in->range.end &&
        (!start || start == before->range.start)) {
        MS_TRY(add_damage(self, wrong, before->range.start, true));
        return add_block(self, in, before->range, MS_BLOCK_USED);
    }
    MS_TRY(add_damage(self, wrong, start ? start : wrong.end, false));
    return add_unknown(self, in->range);
}

static bool is_block_header(const walker *self, const slot *in, uint64_t start, header found)
{
    uint64_t offset = (start - in->group->range.start) / MS_MUSL_UNIT - 1;
    if ((found.info & INDEX_MASK) != in->index || found.info >> SPARE_SHIFT > SPARE_IS_IN_TAIL)
        return false;
    if (offset < OFFSET_LIMIT)
        return found.offset == offset;
    return found.mark && !found.offset && ms_number_at(self->memory, start - 8, 4) == offset;
}

/* Zeros follow the block and the slot. */
static ms_error *add_measured(walker *self, const slot *in, uint64_t start, header found)
{
    uint64_t end = in->range.end, spare = found.info >> SPARE_SHIFT;
    uint8_t tail[SPARE_IS_IN_TAIL + 1];
    if (!ms_memory_read(self->memory, end - SPARE_IS_IN_TAIL, tail, sizeof tail))
        return add_unknown(self, in->range);
    if (spare == SPARE_IS_IN_TAIL) {
        spare = ms_decode_unsigned(self->memory->platform, tail + 1, 4);
        if (tail[0] || spare < SPARE_IS_IN_TAIL || spare > end - start)
            return add_damaged(self, in, (ms_range){end - SPARE_IS_IN_TAIL, end}, start);
    }
    uint64_t check = ms_number_at(self->memory, end - spare, 1) ? end - spare
                     : tail[SPARE_IS_IN_TAIL]                   ? end
                                                                : 0;
    if (check)
        MS_TRY(add_damage(self, (ms_range){check, check + 1}, start, false));
    return add_block(self, in, (ms_range){start, end - spare}, MS_BLOCK_USED);
}

static ms_error *add_used(walker *self, const slot *in, header first)
{
    uint64_t size = ms_range_size(in->range), start = in->range.start;
    bool is_further_in = first.info == FURTHER_IN && first.offset * MS_MUSL_UNIT < size;
    uint64_t nearest = is_further_in ? first.offset * MS_MUSL_UNIT : 0;
    /* A huge alignment puts the block further in than the first header can say. */
    for (uint64_t at = nearest; at < size; at += (uint64_t)OFFSET_LIMIT * MS_MUSL_UNIT) {
        header found = first;
        if (at && !read_header(self, start + at, &found))
            return add_unknown(self, in->range);
        if (is_block_header(self, in, start + at, found)) {
            if (found.mark && at < (uint64_t)OFFSET_LIMIT * MS_MUSL_UNIT)
                MS_TRY(add_damage(self, ms_range_shift((ms_range){0, 1}, start + at - 4),
                                  start + at, false));
            return add_measured(self, in, start + at, found);
        }
        if (!is_further_in)
            break;
    }
    return add_damaged(self, in, (ms_range){start + nearest - MS_MUSL_HEADER, start + nearest}, 0);
}

/* A free slot remembers where its last block began, but not where that ended. */
static ms_error *add_free(walker *self, const slot *in, header first)
{
    ms_range range = in->range;
    if (first.info == FURTHER_IN && first.offset * MS_MUSL_UNIT < ms_range_size(range))
        range.start += first.offset * MS_MUSL_UNIT;
    return add_block(self, in, range, MS_BLOCK_FREE);
}

/* Takes the next group if it lies in the slot. */
static const ms_musl_group *take_nested(walker *self, const slot *in)
{
    while (self->next < self->end && self->next->range.start < in->range.start)
        self->next++;
    const ms_musl_group *group = self->next;
    if (group == self->end || group->is_mapped || group->range.end > in->range.end + MS_MUSL_HEADER)
        return NULL;
    return self->next++;
}

static ms_error *walk_group(walker *self, const ms_musl_group *group, unsigned depth)
{
    ms_range head = {group->range.start, group->range.start + MS_MUSL_UNIT};
    uint64_t record;
    MS_TRY(ms_work_poll(self->work));
    bool has_lost_record =
        ms_memory_read_pointer(self->memory, head.start, &record) && record != group->record;
    for (slot in = {group}; in.index < group->slots; in.index++) {
        in.range = ms_range_shift((ms_range){0, group->stride - MS_MUSL_HEADER},
                                  head.end + in.index * group->stride);
        const ms_musl_group *nested = take_nested(self, &in);
        bool is_free = group->free_slots >> in.index & 1;
        header first;
        if (has_lost_record && !in.index) {
            /* The first header is likely to be lost too, and zeros there would pass for one. */
            if (!is_free && !nested) {
                MS_TRY(add_damaged(self, &in, head, 0));
                continue;
            }
            MS_TRY(add_damage(self, head, head.end, false));
        }
        if (!read_header(self, in.range.start, &first) || (nested && depth == NESTING_LIMIT))
            MS_TRY(add_unknown(self, in.range));
        else if (is_free)
            MS_TRY(add_free(self, &in, first));
        else
            MS_TRY(nested ? walk_group(self, nested, depth + 1) : add_used(self, &in, first));
    }
    return NULL;
}

ms_error *ms_musl_walk(ms_blocks *own, const ms_blocks *earlier, const ms_musl_groups *groups,
                       ms_work *work)
{
    walker self = {own, earlier, &own->snapshot->host, work, groups->items, groups->items};
    self.end += groups->count;
    for (uint64_t end = 0; self.next < self.end;) {
        const ms_musl_group *group = self.next++;
        if (group->range.start < end || !(group->is_mapped || group->is_donated) ||
            !MS_FIND(&self.memory->extents, group->range.start) ||
            !MS_FIND(&self.memory->extents, group->range.end - 1)) {
            own->complete = 0;
            continue;
        }
        MS_TRY(walk_group(&self, group, 0));
        MS_TRY(ms_blocks_add_segment(own, group->range));
        end = group->range.end;
    }
    return NULL;
}
