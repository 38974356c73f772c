/*
 * Writes that ran from one block into the next, where the two touch and no header shows it. Two
 * neighbours change together all the time, so the second must be the same object on both sides, and
 * the bytes must look like one write that had no business there.
 */
#include <inttypes.h>

#include "core/diff/heap/heap.h"
#include "core/types/scalar.h"
#include "core/verify/wording.h"
#include "core/where/scan.h"

enum {
    WARNING_LIMIT = 3,
    TAIL_SIZE = 8,      /* of what is read at the end of the first block */
    SPILL_LIMIT = 4096, /* of what is read of the second */
    SHORTEST_TAIL = 2,
    SHORTEST_SPILL = 2,
    CONVINCING_SPILL = 8,
    BUFFER_SIZE = 512, /* from here on, blocks of plain bytes may be filled in turn on purpose */
    FEW_CROSSINGS = 2, /* any more of text into text are the program's habit */
    /* Searches of all memory: as many as read SEARCH_MIB, within these limits. */
    FEWEST_SEARCHES = 3,
    MOST_SEARCHES = 16,
    SEARCH_MIB = 1024,
    CHAIN_LIMIT = 16, /* of the blocks that one overflow may have filled whole */
    HITS_TRIED = 4096,
    HOLDER_REACH = 32, /* into a block, for a pointer that lies behind a header */
};

typedef enum {
    INNOCENT,
    PLAUSIBLE, /* unless many boundaries look alike */
    CERTAIN,
} evidence;

/* What the graph says lies at an address. */
typedef enum {
    UNKNOWN_CONTENT,
    BYTES,
    NUMBERS, /* an array of them */
    POINTER,
    OTHER_FIELD,
} content;

typedef struct {
    const ms_block *first, *second;
    uint64_t tail; /* how many bytes of text or of a fill end the first block, up to TAIL_SIZE */
    bool is_text, is_fill; /* the tail */
    uint64_t spill;        /* how far the same goes on in the second block */
} crossing;

typedef struct {
    ms_range written; /* from the end of the block that was overrun */
    const ms_block *overrun;
    evidence weight;
} overflow;

typedef struct {
    ms_diff *diff;
    const ms_blocks *blocks;
    ms_delta *delta;
    const ms_memory *old, *new;
    uint64_t word;
    uint64_t searches_left;
    size_t alike; /* boundaries that text or a fill runs across, but for those inside an overflow */
    MS_ARRAY(overflow) found;
} search;

static bool take_search(search *self)
{
    if (!self->searches_left)
        return false;
    self->searches_left--;
    return true;
}

static uint8_t byte_at(const ms_memory *memory, uint64_t address)
{
    uint64_t value = 0;
    ms_memory_read_unsigned(memory, address, 1, &value);
    return (uint8_t)value;
}

static bool has_changed(const search *self, uint64_t start, uint64_t size)
{
    return ms_delta_next(self->delta, (ms_range){start, start + size}) < start + size;
}

static bool is_address(const ms_snapshot *snapshot, uint64_t value)
{
    return MS_FIND(&snapshot->mappings, value) || MS_FIND(&snapshot->host.extents, value);
}

static uint64_t word_at(const ms_memory *memory, uint64_t address)
{
    uint64_t value;
    return ms_memory_read_pointer(memory, address, &value) ? value : 0;
}

/* Reads the first block's tail, and follows it into the second. */
static void measure(const search *self, crossing *own)
{
    uint64_t boundary = own->second->range.start;
    uint8_t tail[TAIL_SIZE];
    if (ms_range_size(own->first->range) < TAIL_SIZE || !has_changed(self, boundary - 2, 2) ||
        !ms_memory_read(self->new, boundary - TAIL_SIZE, tail, TAIL_SIZE))
        return;
    /* Blanks, zeros and ones are what innocent code clears with. */
    uint8_t last = tail[TAIL_SIZE - 1];
    own->is_fill = last && last != ' ' && last != UINT8_MAX;
    for (size_t i = 0; i < TAIL_SIZE; i++) {
        own->tail = ms_is_text_byte(tail[i]) ? own->tail + 1 : 0;
        own->is_fill &= tail[i] == last;
    }
    own->is_text = own->tail >= SHORTEST_TAIL;
    own->tail = own->is_fill ? TAIL_SIZE : own->tail;
    if ((!own->is_text && !own->is_fill) ||
        is_address(self->diff->new, word_at(self->new, boundary)))
        return;
    uint8_t old[SPILL_LIMIT], new[SPILL_LIMIT];
    size_t limit = ms_min(ms_range_size(own->second->range), SPILL_LIMIT);
    if (!ms_memory_read(self->old, boundary, old, limit) ||
        !ms_memory_read(self->new, boundary, new, limit))
        return;
    for (size_t i = 0; i < limit && i - own->spill <= TAIL_SIZE; i++) {
        if (own->is_text ? !ms_is_text_byte(new[i]) : new[i] != last)
            break;
        own->spill = new[i] != old[i] ? i + 1 : own->spill;
    }
    for (size_t i = 0; i < own->spill && own->is_fill; i++)
        own->is_fill = new[i] == last;
}

static ms_error *find_content(const search *self, uint64_t address, content *out)
{
    ms_graph *graph = self->diff->heap->new.graph;
    ms_node_id id = ms_graph_find(graph, address).node;
    ms_node node;
    *out = UNKNOWN_CONTENT;
    if (!id)
        return NULL;
    MS_TRY(ms_graph_node(graph, id, &node));
    if (!node.type || !ms_range_has(node.range, address))
        return NULL;
    const ms_type *element = ms_type_innermost(node.type);
    ms_part part = {node.type, node.range.start};
    while (part.type->kind != MS_TYPE_UNION && ms_part_child_at(&part, address, &part))
        continue;
    bool is_array = element != node.type && ms_type_is_scalar(element);
    if (part.type->is_char || (part.type->size == 1 && (is_array || !ms_type_is_record(node.type))))
        *out = BYTES;
    else if (is_array && element->kind != MS_TYPE_POINTER)
        *out = NUMBERS;
    else if (address < node.known_end && ms_type_is_scalar(part.type))
        *out = part.type->kind == MS_TYPE_POINTER ? POINTER : OTHER_FIELD;
    return NULL;
}

/* The words that point at a block. */
typedef struct {
    bool has_steady; /* one that has not changed, in a global or in another block in use */
    bool has_new; /* one that has, as a new owner's would, or a free list's; or too many to tell */
    bool has_start; /* any at all that points at its very start */
} holders;

static ms_error *find_holders(search *self, const ms_block *block, holders *out)
{
    ms_range range = block->range;
    ms_needles needles = {.count = 1, .kind = MS_TYPE_INT};
    needles.items[0] = (ms_needle){self->word, NULL, range.start,
                                   ms_min(range.end, range.start + HOLDER_REACH) - 1};
    MS_AUTO(ms_hits_free) ms_hits hits = {0};
    out->has_new = !take_search(self);
    if (!out->has_new)
        MS_TRY(ms_hits_find(&hits, self->new, &needles, self->diff->work));
    out->has_new |= hits.total > HITS_TRIED;
    ms_scan_hit hit = {0};
    for (bool has_hit = true; has_hit && !out->has_new;) {
        MS_TRY(ms_hits_next(&hits, hit.address + 1, &hit, &has_hit));
        ms_place place;
        ms_address_map_find_area(self->diff->new_map, hit.address, &place);
        const ms_block *holder = ms_blocks_find(self->blocks, hit.address);
        if (!has_hit || holder == block || place.area == MS_AREA_STACK ||
            place.area == MS_AREA_DEAD_STACK)
            continue;
        uint64_t end;
        ms_byte_use use = ms_blocks_use(self->blocks, hit.address, &end);
        out->has_start |= word_at(self->new, hit.address) == range.start &&
                          (use == MS_BYTES_USED || use == MS_BYTES_UNKNOWN);
        /* A cursor that has run past the end of the first block points just behind the start. */
        if (word_at(self->old, hit.address) != word_at(self->new, hit.address))
            out->has_new |= word_at(self->new, hit.address) == range.start;
        else
            out->has_steady |= holder ? holder->state == MS_BLOCK_USED : place.module != NULL;
    }
    return NULL;
}

/* A block that was freed and allocated again looks like one that stayed. */
static ms_error *is_same_object(search *self, const ms_block *block, bool *out)
{
    ms_graph *graph = self->diff->heap->new.graph;
    ms_heap_owner owner = ms_graph_find(graph, block->range.start);
    ms_node_id id = owner.node ? owner.node : owner.via;
    ms_node node = {0};
    holders found = {0};
    if (id)
        MS_TRY(ms_graph_node(graph, id, &node));
    bool is_steady = ms_range_size(node.old) && node.old.start == node.start;
    /* What a description made of it may have been lost with the very bytes in question. */
    is_steady |= node.source && node.old_source == node.source && !node.in_container &&
                 !has_changed(self, node.source, self->word);
    *out = self->diff->heap->freed_nothing;
    if (*out || (id && (!is_steady || !node.known_end)))
        return NULL;
    MS_TRY(find_holders(self, block, &found));
    *out = (is_steady || found.has_steady) && !found.has_new;
    return NULL;
}

/* Whether the text on both sides of the boundary lies in one piece somewhere else, as a copy's
 * source. */
static ms_error *has_source(search *self, const crossing *own, bool *out)
{
    uint8_t text[2 * TAIL_SIZE];
    size_t size = ms_min(own->tail + own->spill, sizeof text);
    ms_needles needles = {{{size, text}}, 1, MS_TYPE_ARRAY};
    MS_AUTO(ms_hits_free) ms_hits hits = {0};
    if (size > TAIL_SIZE && take_search(self) &&
        ms_memory_read(self->new, own->second->range.start - own->tail, text, size))
        MS_TRY(ms_hits_find(&hits, self->new, &needles, self->diff->work));
    ms_scan_hit hit = {0};
    bool has_hit = hits.total > 1;
    for (unsigned tries = 0; has_hit && !*out && tries < HITS_TRIED; tries++) {
        MS_TRY(ms_hits_next(&hits, hit.address + 1, &hit, &has_hit));
        const ms_block *block = ms_blocks_find(self->blocks, hit.address);
        *out = has_hit && (!block || hit.address + size <= block->range.end);
    }
    return NULL;
}

/* Whether its first word pointed somewhere, and is now neither a pointer nor a small number. */
static bool has_lost_pointer(const search *self, const crossing *own)
{
    uint64_t start = own->second->range.start;
    uint64_t old = word_at(self->old, start), new = word_at(self->new, start);
    uint64_t negated = -new &(UINT64_MAX >> (64 - 8 * self->word));
    /* A tag may be kept in the top two bytes. */
    uint64_t untagged = self->word == 8 && !own->spill ? new << 16 >> 16 : new;
    if (!is_address(self->diff->old, old) || new < MS_PAGE_SIZE || negated < MS_PAGE_SIZE)
        return false;
    if (!is_address(self->diff->new, untagged))
        return true;
    /* The terminator of a string that just fills its block clears the pointer's first byte. */
    const ms_block *was = ms_blocks_find(&self->diff->heap->old.blocks, old);
    const ms_block *is = ms_blocks_find(self->blocks, new);
    return own->is_text && !byte_at(self->new, start) &&
           !has_changed(self, start + 1, self->word - 1) && was && was->range.start == old &&
           !(is && is->range.start == new);
}

static bool was_binary(const search *self, const crossing *own)
{
    for (uint64_t i = 0; i < ms_min(own->spill, TAIL_SIZE); i++) {
        uint8_t byte = byte_at(self->old, own->second->range.start + i);
        if (byte && byte < 0x80 && !ms_is_text_byte(byte))
            return true;
    }
    return false;
}

/* For text or a fill that goes on for a while. */
static ms_error *weigh_spill(search *self, const crossing *own, content victim, evidence *out)
{
    uint64_t start = own->second->range.start, size = ms_range_size(own->second->range);
    bool is_field = victim >= POINTER, stops_inside = own->spill + 1 < size;
    if (!is_field && (self->alike > FEW_CROSSINGS + CHAIN_LIMIT || size >= BUFFER_SIZE ||
                      !own->is_text || victim == NUMBERS))
        return NULL;
    /* Objects that are no longer needed may be filled with a pattern, one after the other. */
    if (!own->is_text && has_changed(self, start + own->spill, size - own->spill))
        return NULL;
    bool is_one_write = own->is_fill, is_long = own->is_text && own->spill >= CONVINCING_SPILL;
    if (is_field) {
        if (!is_one_write && !is_long)
            MS_TRY(has_source(self, own, &is_one_write));
        *out = !is_one_write && !is_long ? INNOCENT : own->is_text ? CERTAIN : PLAUSIBLE;
        return NULL;
    }
    /* Plain bytes prove little: they may have been leftovers, in a block that is yet to be used. */
    uint64_t end = start + own->spill;
    bool was_foreign = was_binary(self, own);
    bool is_terminated = stops_inside && !byte_at(self->new, end);
    is_one_write &= stops_inside;
    is_one_write |= was_foreign && is_long && own->tail == TAIL_SIZE && is_terminated &&
                    byte_at(self->old, end);
    if (!is_one_write && !own->is_fill &&
        (was_foreign || (is_terminated && byte_at(self->old, start))))
        MS_TRY(has_source(self, own, &is_one_write));
    /* A block that is held only by a pointer into it starts with a header, which is never text. */
    holders found = {0};
    if (!is_one_write && was_foreign && is_long)
        MS_TRY(find_holders(self, own->second, &found));
    *out = is_one_write || (found.has_steady && !found.has_start) ? PLAUSIBLE : INNOCENT;
    return NULL;
}

static ms_error *weigh(search *self, const crossing *own, evidence *out)
{
    uint64_t boundary = own->second->range.start;
    bool lost_pointer = has_lost_pointer(self, own);
    *out = INNOCENT;
    if (!lost_pointer && own->spill < SHORTEST_SPILL)
        return NULL;
    ms_graph *graph;
    content culprit, victim;
    MS_TRY(ms_heap_graph(self->diff, false, &graph));
    MS_TRY(find_content(self, boundary - 1, &culprit));
    MS_TRY(find_content(self, boundary, &victim));
    if (culprit >= POINTER && !own->is_text)
        return NULL;
    bool is_text = own->is_text && (own->tail == TAIL_SIZE || own->spill >= self->word);
    if (lost_pointer && victim == POINTER && (is_text || culprit == NUMBERS))
        *out = CERTAIN;
    else if (own->spill >= SHORTEST_SPILL)
        MS_TRY(weigh_spill(self, own, victim, out));
    bool is_same = false;
    if (*out)
        MS_TRY(is_same_object(self, own->second, &is_same));
    *out = is_same ? *out : INNOCENT;
    return NULL;
}

/* Goes back over the blocks that the same text has filled from end to end. */
static const ms_block *find_overrun(const search *self, const crossing *own)
{
    const ms_block *block = own->first;
    for (; own->spill && block > self->blocks->all.items; block--) {
        crossing before = {block - 1, block};
        if (block[-1].range.end != block->range.start || block[-1].state != MS_BLOCK_USED)
            break;
        measure(self, &before);
        /* A block that is new, or was text before, may just as well be where the write began. */
        const ms_block *old = ms_blocks_find(&self->diff->heap->old.blocks, block->range.start);
        if (before.spill < ms_range_size(block->range) || before.is_fill != own->is_fill || !old ||
            old->state != MS_BLOCK_USED)
            break;
    }
    return block;
}

static ms_error *check_boundary(search *self, const ms_block *second)
{
    crossing own = {second - 1, second};
    uint64_t boundary = second->range.start;
    if (own.first->range.end != boundary || own.first->state != MS_BLOCK_USED ||
        second->state != MS_BLOCK_USED || !has_changed(self, boundary, self->word) ||
        !has_changed(self, boundary - self->word, self->word))
        return NULL;
    const ms_block *before = ms_blocks_find(&self->diff->heap->old.blocks, boundary);
    if (!before || before->state != MS_BLOCK_USED || ms_range_compare(before, second) != 0)
        return NULL;
    measure(self, &own);
    uint64_t end = boundary + (own.spill ? own.spill : self->word);
    overflow *last = self->found.count ? &self->found.items[self->found.count - 1] : NULL;
    if (last && last->written.end == boundary && own.spill) {
        last->written.end = end;
        return NULL;
    }
    evidence weight;
    self->alike += own.spill >= SHORTEST_SPILL;
    MS_TRY(weigh(self, &own, &weight));
    if (!weight)
        return NULL;
    const ms_block *overrun = find_overrun(self, &own);
    self->alike -= ms_min(self->alike, (size_t)(own.first - overrun));
    if (!own.spill)
        while (!has_changed(self, end - 1, 1))
            end--;
    return MS_APPEND(&self->found, (overflow){{overrun->range.end, end}, overrun, weight});
}

static ms_error *warn(search *self, const overflow *found)
{
    ms_graph *graph = self->diff->heap->new.graph;
    ms_range written = found->written, victim = found->overrun[1].range;
    /* With its terminator. */
    written.end += has_changed(self, written.end, 1) && !byte_at(self->new, written.end);
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_format(&text, "a write ran %s byte%s past the end of the %s-byte block ",
                   ms_count(ms_range_size(written)).text, ms_plural(ms_range_size(written)),
                   ms_count(ms_range_size(found->overrun->range)).text);
    MS_TRY(ms_format_named_block(graph, found->overrun->range.start, &text));
    ms_text_add(&text, "; into the block ");
    MS_TRY(ms_format_named_block(graph, victim.start, &text));
    ms_text_add(&text, ": ");
    ms_format_sample(self->old, written, &text);
    ms_text_add(&text, " -> ");
    ms_format_sample(self->new, written, &text);
    ms_warning warning = {MS_WARNING_BLOCK_OVERFLOW};
    warning.damaged = (ms_range){found->overrun->range.end - 1, written.end};
    ms_adviser adviser = ms_diff_adviser(self->diff);
    ms_range first = {ms_delta_next(self->delta, written), written.end};
    MS_TRY(ms_advise_blame(&adviser, first, MS_WHO_WROTE_IT, &warning.advice));
    return ms_diff_add_warning(self->diff, warning, &text);
}

static ms_error *find_overflows(search *self)
{
    const ms_blocks *blocks = self->blocks;
    uint64_t done = 0;
    MS_EACH (page, &self->delta->pages) {
        MS_TRY(ms_work_poll(self->diff->work));
        for (size_t i = ms_max(MS_SEEK(&blocks->all, page->range.start), 1);
             i < blocks->all.count && blocks->all.items[i].range.start < page->range.end; i++)
            if (blocks->all.items[i].range.start >= ms_max(done, page->range.start))
                MS_TRY(check_boundary(self, &blocks->all.items[i]));
        done = page->range.end;
    }
    return NULL;
}

static void free_search(search *self)
{
    ms_array_free(&self->found);
}

ms_error *ms_heap_warn_of_crossings(ms_diff *diff)
{
    ms_diff_space *host = diff->spaces.items;
    MS_AUTO(free_search)
    search self = {diff,         &diff->heap->new.blocks,
                   &host->delta, host->old,
                   host->new,    diff->new->host.platform.pointer_size};
    uint64_t affordable = SEARCH_MIB / ((ms_snapshot_size(diff->new) >> 20) + 1);
    self.searches_left = ms_min(ms_max(affordable, FEWEST_SEARCHES), MOST_SEARCHES);
    MS_TRY(find_overflows(&self));
    size_t count = 0;
    MS_EACH (found, &self.found)
        if ((found->weight == CERTAIN || self.alike <= FEW_CROSSINGS) && count++ < WARNING_LIMIT)
            MS_TRY(warn(&self, found));
    if (count <= WARNING_LIMIT)
        return NULL;
    return ms_diff_warn(diff, MS_WARNING_BLOCK_OVERFLOW,
                        "%s more writes ran past the end of a block",
                        ms_count(count - WARNING_LIMIT).text);
}
