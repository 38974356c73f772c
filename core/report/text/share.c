#include "core/report/text/share.h"

enum {
    ROWS_ASSURED = 3, /* a block is given so many lines, if it can use them, or none */
    FIRST_SCREEN =
        18, /* lines of 24 that a headline and a note leave; an object with more is huge */
    HUGE_ROWS_ASSURED = 6,
    NAMES_WIDTH = 74,
};

typedef struct {
    ms_text_blocks *blocks;
    size_t left;
    const ms_passage *last; /* of the program's own changes, so it pushes none of them down */
    size_t huge_rows;       /* that any other passage gets, if it is huge */
} sharing;

static size_t rows_shown(const ms_text_block *block)
{
    size_t shown = 0;
    MS_EACH (passage, &block->passages)
        shown += passage->shown;
    return shown;
}

/* With its heading, and a line for what is left out. */
static size_t lines_of(const ms_text_block *block, size_t shown)
{
    bool is_cut = block->is_cut || shown < block->rows.count;
    MS_EACH (passage, &block->passages)
        is_cut |= passage->is_cut;
    return 1 + shown + is_cut;
}

static ms_passage *next_to_grow(const sharing *s, const ms_text_block *block)
{
    ms_passage *best = NULL;
    MS_EACH (passage, &block->passages) {
        bool is_huge = passage != s->last && (passage->is_cut || passage->count > FIRST_SCREEN);
        if (passage->shown < (is_huge ? ms_min(passage->count, s->huge_rows) : passage->count) &&
            (!best || passage->shown + passage->wait < best->shown + best->wait))
            best = passage;
    }
    return best;
}

/* Gives a block its first rows, if that takes no more than `room` lines. */
static bool start(sharing *s, ms_text_block *block, size_t most, size_t room)
{
    size_t rows = block->rows.count <= most ? block->rows.count : most - 1;
    if (block->is_shown || (!rows && !block->is_fold))
        return true;
    if (lines_of(block, rows) > room)
        return false;
    block->is_shown = true;
    s->left -= lines_of(block, rows);
    while (rows--)
        next_to_grow(s, block)->shown++;
    return true;
}

static bool grow(sharing *s, ms_text_block *block)
{
    ms_passage *passage = block->is_shown ? next_to_grow(s, block) : NULL;
    size_t shown = rows_shown(block), cost = lines_of(block, shown + 1) - lines_of(block, shown);
    if (!passage || cost > s->left)
        return false;
    passage->shown++;
    s->left -= cost;
    return true;
}

/* Each gets one more row in turn, while more than `kept` lines are left. */
static void grow_all(sharing *s, ms_tier last_tier, size_t kept)
{
    for (bool grew = true; grew;) {
        grew = false;
        MS_EACH (block, s->blocks)
            grew |= block->tier <= last_tier && (!kept || s->left > kept) && grow(s, block);
    }
}

static const ms_passage *last_own_passage(const ms_text_blocks *blocks)
{
    const ms_passage *last = NULL;
    MS_EACH (block, blocks)
        if (block->passages.count && (block->tier <= MS_TIER_UNTYPED || !last))
            last = &block->passages.items[block->passages.count - 1];
    return last;
}

/* Huge objects get more rows while what follows them stays on the first screen. */
static void grow_huge(sharing *s)
{
    size_t used = 0;
    MS_EACH (block, s->blocks)
        used += block->is_shown ? lines_of(block, rows_shown(block)) : 0;
    s->huge_rows = FIRST_SCREEN;
    for (size_t before = 0; before < used;) {
        before = used;
        MS_EACH (block, s->blocks)
            used += used < FIRST_SCREEN && grow(s, block);
    }
}

/* Starts the blocks of named changes while more than `kept` lines are left. Locals, globals and the
 * heap take turns, so that none crowds out the rest. */
static void start_named(sharing *s, size_t kept)
{
    for (bool started = true; started;) {
        started = false;
        bool has_had_turn[MS_TIER_UNTYPED][MS_CLASS_COUNT] = {0};
        MS_EACH (block, s->blocks) {
            if (block->tier >= MS_TIER_UNTYPED || block->is_shown || !block->rows.count ||
                has_had_turn[block->tier][block->class])
                continue;
            has_had_turn[block->tier][block->class] = true;
            started |= s->left > kept && start(s, block, ROWS_ASSURED, s->left - kept);
        }
    }
}

void ms_share_lines(ms_text_blocks *blocks, size_t budget)
{
    sharing s = {blocks, budget, last_own_passage(blocks), HUGE_ROWS_ASSURED};
    /* Named changes have the first claim to a small budget, and to three quarters of another. */
    start_named(&s, budget > FIRST_SCREEN ? budget / 4 : 0);
    grow_all(&s, MS_TIER_OWN_LIBRARY, budget / 2);
    /* Then each other kind gets a mention, first what came and went. */
    for (int pass = 0; pass < 2; pass++)
        MS_EACH (block, blocks)
            if ((pass || block->counts_items) &&
                (block == blocks->items || block->tier != block[-1].tier))
                start(&s, block, ROWS_ASSURED - 1, s.left);
    start_named(&s, 0);
    grow_all(&s, MS_TIER_OWN_LIBRARY, budget / 6);
    MS_EACH (block, blocks)
        if (!start(&s, block, ROWS_ASSURED, s.left))
            break;
    grow_all(&s, MS_TIER_HIDDEN, 0);
    grow_huge(&s);
}

void ms_format_unshown(ms_text *out, const ms_text_blocks *blocks)
{
    size_t start = out->length;
    bool has_more = false;
    /* First one name for each block of which there is no sign at all. */
    for (int pass = 0; pass < 2; pass++) {
        MS_EACH (block, blocks) {
            MS_EACH (passage, &block->passages) {
                bool leads = !block->is_shown && passage == block->passages.items;
                if (block->tier >= MS_TIER_UNTYPED || !passage->name || passage->shown ||
                    !passage->count || leads != (pass == 0))
                    continue;
                size_t before = out->length;
                ms_text_format(out, "%s%s", before == start ? "Also changed: " : ", ",
                               passage->name);
                if (before > start && out->length - start > NAMES_WIDTH) {
                    ms_text_truncate(out, before);
                    has_more = true;
                }
            }
            has_more |= block->tier < MS_TIER_UNTYPED && block->is_cut;
        }
    }
    if (out->length > start)
        ms_text_add(out, has_more ? ", ...\n" : "\n");
}
