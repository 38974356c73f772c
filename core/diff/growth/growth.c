/*
 * Blocks that came and went are counted under their labels. A block that both sides have counts
 * only if it has become unreachable, or was evidently freed and used again.
 */
#include "core/diff/growth/labels.h"

enum {
    COMPARED_WORDS = 32, /* to tell whether a block still holds the same object */
};

/* A block in use on both sides, with the same bounds. */
typedef struct {
    const ms_block *old, *new;
} twins;

/* A block that looks as it did, though an untyped word now gives it another row. */
typedef struct {
    const ms_block *block;
    size_t from, to;
} move;

typedef struct {
    ms_labeller labeller;
    MS_ARRAY(move) moves;
    MS_ARRAY(twins) lost, changed; /* unreachable or doubted now; or else with other contents */
} counter;

static void free_counter(counter *c)
{
    ms_labeller_end(&c->labeller);
    ms_array_free(&c->lost);
    ms_array_free(&c->changed);
    ms_array_free(&c->moves);
}

static void add(ms_block_count *count, const ms_block *block, int sign)
{
    count->blocks += sign;
    count->bytes = (int64_t)((uint64_t)count->bytes + (uint64_t)sign * ms_range_size(block->range));
}

static void offer_example(ms_range *example, const ms_block *block)
{
    if (!example->end)
        *example = block->range;
}

/* From better to worse. */
typedef enum {
    KEPT,
    DOUBTED,
    LOST,
} fate;

static fate fate_in(const ms_reach *reach, size_t block)
{
    return ms_reach_is_lost(reach, block)             ? LOST
           : reach->states[block] == MS_REACH_DOUBTED ? DOUBTED
                                                      : KEPT;
}

static fate fate_of(const ms_labelled_side *side, const ms_block *block)
{
    return side->is_proven ? fate_in(&side->reach, ms_side_index(side, block)) : KEPT;
}

static ms_loss *loss_of(ms_growth_row *row, fate end)
{
    return end == LOST ? &row->unreachable : end == DOUBTED ? &row->doubted : NULL;
}

static void note_guesses(ms_growth_row *row, const ms_labelled_side *side, const ms_block *block,
                         const ms_label *label)
{
    row->is_guess |= label->traits.is_guess;
    if (row->owner && !row->is_owner_guess)
        row->is_owner_guess = ms_side_guesses_owner(side, block);
}

static void count_block(ms_labeller *self, const ms_labelled_side *side, const ms_block *block,
                        const ms_label *label)
{
    ms_growth_row *row = &self->growth->rows.items[label->row];
    int sign = side->is_old ? -1 : 1;
    ms_loss *loss = loss_of(row, fate_of(side, block));
    add(&row->net, block, sign);
    note_guesses(row, side, block, label);
    if (loss && (!side->is_old || self->diff->processes != MS_ONE_PROCESS))
        add(&loss->all, block, sign);
    offer_example(side->is_old ? &row->removed : loss ? &loss->example : &row->added, block);
}

static ms_error *label_block(ms_labeller *self, ms_labelled_side *side, const ms_block *block,
                             const ms_label **out)
{
    ms_block_owner known;
    MS_TRY(ms_work_poll(self->diff->work));
    MS_TRY(ms_labeller_ownership(self, side, block, &known));
    *out = NULL;
    if (known.is_in_container && !self->may_scan)
        return NULL;
    return ms_labeller_label(self, side, block, &known, out);
}

static ms_error *take_block(void *context, ms_change_kind kind, const ms_block *block)
{
    ms_labeller *self = context;
    ms_labelled_side *side = kind == MS_ADDED ? &self->new : &self->old;
    const ms_label *label;
    MS_TRY(label_block(self, side, block, &label));
    if (label)
        count_block(self, side, block, label);
    return NULL;
}

static ms_error *sort_out_twins(counter *c, twins pair)
{
    ms_labeller *self = &c->labeller;
    if (fate_of(&self->new, pair.new) != KEPT)
        return MS_APPEND(&c->lost, pair);
    ms_range range = pair.new->range;
    if (ms_delta_next(&self->diff->spaces.items->delta, range) == range.end)
        return NULL;
    MS_TRY(ms_work_poll(self->diff->work));
    ms_block_owner known;
    const char *classes[2] = {0};
    MS_TRY(ms_labeller_ownership(self, &self->new, pair.new, &known));
    if (!known.type) {
        MS_TRY(ms_labeller_class(self, &self->old, pair.old, &classes[0]));
        MS_TRY(ms_labeller_class(self, &self->new, pair.new, &classes[1]));
    }
    return classes[0] != classes[1] || !known.is_steady ? MS_APPEND(&c->changed, pair) : NULL;
}

static ms_error *find_twins(counter *c)
{
    const ms_blocks *old = c->labeller.old.blocks, *new = c->labeller.new.blocks;
    const ms_diff_space *host = c->labeller.diff->spaces.items;
    MS_AUTO(ms_array_free) ms_ranges wanted = {0};
    MS_TRY(ms_ranges_add_difference(&wanted, &host->compared, &host->ignored));
    size_t next = 0;
    MS_EACH (range, &wanted) {
        for (size_t i = MS_SEEK(&new->all, range->start);
             i < new->all.count &&new->all.items[i].range.start < range->end; i++) {
            const ms_block *block = &new->all.items[i];
            while (next < old->all.count && old->all.items[next].range.start < block->range.start)
                next++;
            if (next == old->all.count)
                return NULL;
            const ms_block *twin = &old->all.items[next];
            if (block->state == MS_BLOCK_USED && twin->state == MS_BLOCK_USED &&
                block->range.start >= range->start && twin->range.start == block->range.start &&
                twin->range.end == block->range.end && twin->allocator == block->allocator)
                MS_TRY(sort_out_twins(c, (twins){twin, block}));
        }
    }
    return NULL;
}

/* Keeps those that were better off before. Any other block was reachable, or it could not be so
 * now, nor have been freed; so this scan needs no names, and looks for few addresses. */
static ms_error *keep_newly_lost(counter *c)
{
    ms_labeller *self = &c->labeller;
    if (!c->lost.count)
        return NULL;
    MS_AUTO(ms_reach_free) ms_reach before = {0};
    MS_TRY(ms_reach_begin(&before, self->old.blocks, self->diff->old_map, self->diff->work));
    memset(before.states, MS_REACH_GIVEN, self->old.blocks->all.count);
    MS_EACH (pair, &c->lost)
        before.states[ms_side_index(&self->old, pair->old)] = MS_REACH_UNSEEN;
    /* The same words are to be doubted, as far as the blocks still hold the same objects. */
    before.graph = self->new.reach.graph;
    MS_TRY(ms_reach_scan(&before));
    size_t kept = 0;
    MS_EACH (pair, &c->lost)
        if (fate_in(&before, ms_side_index(&self->old, pair->old)) < fate_of(&self->new, pair->new))
            c->lost.items[kept++] = *pair;
    c->lost.count = kept;
    return NULL;
}

/* An object keeps its class, and most of what it held. */
static ms_error *is_same_object(ms_labeller *self, twins pair, bool *out)
{
    const char *classes[2];
    MS_TRY(ms_labeller_class(self, &self->old, pair.old, &classes[0]));
    MS_TRY(ms_labeller_class(self, &self->new, pair.new, &classes[1]));
    size_t word = self->diff->new->host.platform.pointer_size, held = 0, kept = 0;
    for (uint64_t n = ms_min(ms_range_size(pair.new->range) / word, COMPARED_WORDS); n--;) {
        uint64_t at = pair.new->range.start + n *word, before = 0, after = 0;
        ms_memory_read_pointer(&self->diff->old->host, at, &before);
        ms_memory_read_pointer(&self->diff->new->host, at, &after);
        held += before || after;
        kept += before && before == after;
    }
    *out = classes[0] == classes[1] && (classes[0] || 2 * kept >= held);
    return NULL;
}

/* A lost block keeps the name that it had, and passes it on to what only it holds. */
static ms_error *count_dropped(counter *c)
{
    ms_labeller *self = &c->labeller;
    MS_EACH (pair, &c->lost) {
        const ms_label *label;
        bool is_same;
        MS_TRY(is_same_object(self, *pair, &is_same));
        MS_TRY(label_block(self, &self->old, pair->old, &label));
        if (!is_same) {
            count_block(self, &self->old, pair->old, label);
            continue;
        }
        ms_growth_row *row = &self->growth->rows.items[label->row];
        self->new.labels[ms_side_index(&self->new, pair->new)] = label;
        ms_loss *loss = loss_of(row, fate_of(&self->new, pair->new));
        add(&loss->all, pair->new, 1);
        add(&loss->dropped, pair->new, 1);
        note_guesses(row, &self->old, pair->old, label);
        offer_example(&loss->example, pair->new);
        pair->new = NULL;
    }
    MS_EACH (pair, &c->lost)
        if (pair->new)
            MS_TRY(take_block(self, MS_ADDED, pair->new));
    return NULL;
}

/* With other contents and another label, it is another block. */
static ms_error *count_reused(counter *c)
{
    ms_labeller *self = &c->labeller;
    MS_EACH (pair, &c->changed) {
        const ms_label *old, *new;
        MS_TRY(label_block(self, &self->old, pair->old, &old));
        MS_TRY(label_block(self, &self->new, pair->new, &new));
        bool is_same = old->row == new->row;
        /* An untyped word may be a leftover, so its owner alone is too little to go by. */
        if (!is_same &&
            self->new.reach.states[ms_side_index(&self->new, pair->new)] != MS_REACH_GIVEN)
            MS_TRY(is_same_object(self, *pair, &is_same));
        if (is_same && old->row != new->row)
            MS_TRY(MS_APPEND(&c->moves, (move){pair->new, old->row, new->row}));
        if (is_same)
            continue;
        count_block(self, &self->old, pair->old, old);
        count_block(self, &self->new, pair->new, new);
    }
    return NULL;
}

static int64_t kept_blocks(const ms_growth_row *row)
{
    return row->net.blocks - row->unreachable.all.blocks - row->doubted.all.blocks;
}

/* A move is believed where it explains why one owner seems to grow and another to shrink. */
static void count_moves(counter *c)
{
    ms_growth_row *rows = c->labeller.growth->rows.items;
    MS_EACH (each, &c->moves) {
        if (kept_blocks(&rows[each->from]) <= 0 || kept_blocks(&rows[each->to]) >= 0)
            continue;
        add(&rows[each->from].net, each->block, -1);
        add(&rows[each->to].net, each->block, 1);
    }
}

static ms_error *count_one_process(counter *c)
{
    ms_labeller *self = &c->labeller;
    MS_TRY(find_twins(c));
    MS_TRY(keep_newly_lost(c));
    self->old.has_dropped = c->lost.count;
    MS_TRY(count_dropped(c));
    MS_TRY(count_reused(c));
    MS_TRY(ms_heap_each_lone_block(self->diff, MS_ADDED, take_block, self));
    MS_TRY(ms_heap_each_lone_block(self->diff, MS_REMOVED, take_block, self));
    count_moves(c);
    return NULL;
}

/* Two processes share no block, so each is counted whole. */
static ms_error *count_two_processes(ms_labeller *self)
{
    MS_TRY(ms_labeller_scan(self, &self->old));
    if (!self->old.is_proven && self->new.is_proven)
        return ms_fail("'%s' is of another process, and does not show which of its blocks are "
                       "reachable; save it again, whole",
                       self->diff->old_name);
    self->old.is_proven &= self->new.is_proven;
    MS_EACH (block, &self->new.blocks->all)
        if (block->state == MS_BLOCK_USED)
            MS_TRY(take_block(self, MS_ADDED, block));
    MS_EACH (block, &self->old.blocks->all)
        if (block->state == MS_BLOCK_USED)
            MS_TRY(take_block(self, MS_REMOVED, block));
    return NULL;
}

static int compare_rows(const void *left, const void *right)
{
    const ms_growth_row *a = left, *b = right;
    if (a->net.bytes != b->net.bytes)
        return MS_ORDER(b->net.bytes, a->net.bytes);
    int order = strcmp(a->owner ? a->owner : "", b->owner ? b->owner : "");
    return order ? order : strcmp(a->type, b->type);
}

static void finish(ms_growth *growth)
{
    size_t kept = 0;
    MS_EACH (row, &growth->rows) {
        if (row->unreachable.all.blocks <= 0)
            row->unreachable.all = (ms_block_count){0};
        if (row->doubted.all.blocks <= 0)
            row->doubted.all = (ms_block_count){0};
        ms_block_count_add(&growth->net, row->net);
        ms_block_count_add(&growth->unreachable, row->unreachable.all);
        ms_block_count_add(&growth->doubted, row->doubted.all);
        if (row->net.blocks || row->net.bytes || row->unreachable.all.blocks ||
            row->doubted.all.blocks)
            growth->rows.items[kept++] = *row;
    }
    growth->rows.count = kept;
    MS_SORT(&growth->rows, compare_rows);
}

ms_error *ms_growth_find(ms_growth *growth, ms_diff *diff)
{
    if (!(diff->old->parts & diff->new->parts &MS_PART_HEAP))
        return ms_fail("--growth needs the heap, which '%s' does not hold; save the whole process",
                       diff->old->parts & MS_PART_HEAP ? diff->new_name : diff->old_name);
    if (diff->processes != MS_ONE_PROCESS && diff->options.only)
        return ms_fail("across two processes --growth counts the whole heap; leave out the WHAT");
    MS_AUTO(free_counter) counter c = {0};
    MS_TRY(ms_labeller_begin(&c.labeller, diff, growth, true));
    MS_TRY(ms_labeller_scan(&c.labeller, &c.labeller.new));
    MS_TRY(diff->processes == MS_ONE_PROCESS ? count_one_process(&c)
                                             : count_two_processes(&c.labeller));
    growth->is_in_allocator = c.labeller.new.blocks->is_busy;
    finish(growth);
    return ms_diff_check(diff);
}

ms_error *ms_growth_group_blocks(ms_growth *growth, ms_diff *diff, ms_change_kind kind)
{
    MS_AUTO(ms_labeller_end) ms_labeller labeller = {0};
    MS_TRY(ms_labeller_begin(&labeller, diff, growth, false));
    MS_TRY(ms_heap_each_lone_block(diff, kind, take_block, &labeller));
    finish(growth);
    return NULL;
}

void ms_growth_free(ms_growth *growth)
{
    ms_array_free(&growth->rows);
    ms_arena_free(&growth->arena);
}
