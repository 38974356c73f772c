/*
 * Along each dimension the array is cut into bands of identical layers, or into a repeating
 * sequence of such bands; one layer of each band is then cut along the next dimension. Every step
 * compares whole words of the bitmap, so a billion short rows cost no more than a few long ones.
 */
#include "core/numeric/boxes.h"

enum {
    BANDS_IN_A_PERIOD = 8,
    PROBE_LIMIT = 1 << 16, /* lookups, in finding one dimension's bounds */
};

typedef struct {
    const ms_index_set *set;
    const ms_shape *shape;
    bool members;
    ms_box box; /* the slices chosen in the outer dimensions */
    ms_boxes *out;
} search;

/* `count` layers of `size` elements each, along one dimension. */
typedef struct {
    const ms_index_set *set;
    uint64_t base, size, count;
} layers;

static ms_slice solid(uint64_t first, uint64_t last)
{
    return (ms_slice){first, last, 1, 1};
}

static uint64_t layer_size(const ms_shape *shape, unsigned dimension)
{
    uint64_t size = 1;
    while (++dimension < shape->rank)
        size *= shape->lengths[dimension];
    return size;
}

/* For how many layers the sequence from `later` on repeats the one from `first` on. */
static uint64_t repeats(const layers *l, uint64_t first, uint64_t later)
{
    return ms_index_set_match(l->set, l->base + first * l->size, l->base + later * l->size,
                              (l->count - later) * l->size) /
           l->size;
}

static uint64_t band_end(const layers *l, uint64_t first)
{
    return first + 1 + repeats(l, first, first + 1);
}

/* The layers from `first` on that are described together: one band, or a period of several. */
static ms_range find_stretch(const layers *l, uint64_t first, uint64_t *period)
{
    ms_range band = {first, band_end(l, first)};
    uint64_t next = band.end;
    for (int i = 0; i < BANDS_IN_A_PERIOD && next - first < l->count - next; i++) {
        uint64_t more = repeats(l, first, next);
        /* Two equal bands may be chance, so a period needs a third. */
        if (more >= next - first + ms_range_size(band)) {
            *period = next - first;
            return (ms_range){first, next + more};
        }
        next = band_end(l, next);
    }
    *period = ms_range_size(band);
    return band;
}

/* A band, and its copies every `period` layers up to `end`. */
static ms_slice repeat_band(ms_range band, uint64_t period, uint64_t end)
{
    if (band.start + period >= end)
        return solid(band.start, band.end - 1);
    uint64_t last_copy = band.start + (end - 1 - band.start) / period * period;
    uint64_t width = ms_range_size(band);
    return (ms_slice){band.start, ms_min(last_copy + width, end) - 1, width, period};
}

/* Adds the boxes of the sub-array at flat index `base`. False if there are too many. */
static bool cut(search *s, unsigned dimension, uint64_t base)
{
    ms_range all = {base, base + 1};
    if (dimension == s->shape->rank) {
        if (ms_index_set_find(s->set, all, s->members) == all.end)
            return true;
        if (s->out->count == MS_BOX_LIMIT)
            return false;
        s->out->items[s->out->count++] = s->box;
        return true;
    }
    layers l = {s->set, base, layer_size(s->shape, dimension), s->shape->lengths[dimension]};
    all.end = base + l.count * l.size;
    while ((all.start = ms_index_set_find(s->set, all, s->members)) < all.end) {
        uint64_t period;
        ms_range stretch = find_stretch(&l, (all.start - base) / l.size, &period);
        for (ms_range band = {stretch.start, 0}; band.start < stretch.start + period;
             band.start = band.end) {
            band.end = period == ms_range_size(stretch)
                           ? stretch.end
                           : ms_min(band_end(&l, band.start), stretch.start + period);
            s->box.slices[dimension] = repeat_band(band, period, stretch.end);
            if (!cut(s, dimension + 1, base + band.start * l.size))
                return false;
        }
        all.start = base + stretch.end * l.size;
    }
    return true;
}

static bool is_same_slice(const ms_slice *a, const ms_slice *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static bool holds(const ms_box *outer, const ms_box *inner, unsigned rank)
{
    for (unsigned d = 0; d < rank; d++) {
        const ms_slice *a = &outer->slices[d], *b = &inner->slices[d];
        if (!is_same_slice(a, b) && !(a->step == 1 && a->first <= b->first && b->last <= a->last))
            return false;
    }
    return true;
}

/* Whether `box` could be stretched over `gap` in one dimension without changing the union. */
static bool is_bridged(const ms_boxes *boxes, unsigned rank, ms_box box, unsigned dimension,
                       ms_range gap)
{
    if (gap.start >= gap.end)
        return true;
    box.slices[dimension] = solid(gap.start, gap.end - 1);
    MS_EACH (other, boxes)
        if (holds(other, &box, rank))
            return true;
    return false;
}

/* Stretches a box over a later one in line with it, or else from edge to edge. */
static bool stretch_box(ms_boxes *boxes, const ms_shape *shape, ms_box *box, unsigned dimension)
{
    ms_slice *slice = &box->slices[dimension];
    if (slice->step != 1)
        return false;
    MS_EACH (other, boxes) {
        const ms_slice *later = &other->slices[dimension];
        if (later->step != 1 || later->first < slice->first || later->last <= slice->last)
            continue;
        ms_box moved = *box;
        moved.slices[dimension] = *later;
        if (memcmp(&moved, other, sizeof moved) == 0 &&
            is_bridged(boxes, shape->rank, *box, dimension,
                       (ms_range){slice->last + 1, later->first})) {
            slice->last = later->last;
            memmove(other, other + 1,
                    (size_t)(boxes->items + --boxes->count - other) * sizeof *box);
            return true;
        }
    }
    ms_slice whole = solid(0, shape->lengths[dimension] - 1);
    if (is_same_slice(slice, &whole) ||
        !is_bridged(boxes, shape->rank, *box, dimension, (ms_range){0, slice->first}) ||
        !is_bridged(boxes, shape->rank, *box, dimension,
                    (ms_range){slice->last + 1, whole.last + 1}))
        return false;
    *slice = whole;
    return true;
}

/*
 * Cutting into bands splits a column where a row crosses it. This rejoins one such split, and
 * returns false if there is none left.
 */
static bool rejoin_one(ms_boxes *boxes, const ms_shape *shape)
{
    MS_EACH (box, boxes)
        for (unsigned d = 0; d < shape->rank; d++)
            if (stretch_box(boxes, shape, box, d))
                return true;
    return false;
}

bool ms_boxes_cover(const ms_index_set *set, const ms_shape *shape, bool members, ms_boxes *out)
{
    out->count = 0;
    if (set->overflowed || !cut(&(search){set, shape, members, .out = out}, 0, 0))
        return false;
    while (rejoin_one(out, shape))
        continue;
    return true;
}

/* Finds the bounds of the set in one dimension, skipping the members that cannot widen them. */
static ms_slice bound_dimension(const ms_index_set *set, uint64_t size, uint64_t count)
{
    uint64_t first = set->bounds.start / size, last = (set->bounds.end - 1) / size;
    if (first / count == last / count)
        return solid(first % count, last % count);
    ms_slice bound = solid(first % count, first % count), whole = solid(0, count - 1);
    ms_range rest = set->bounds;
    for (int probes = 0; probes < PROBE_LIMIT && !set->overflowed; probes++) {
        uint64_t found = ms_index_set_find(set, rest, true), layer = found / size;
        if (found == rest.end || is_same_slice(&bound, &whole))
            return bound;
        bound = solid(ms_min(bound.first, layer % count), ms_max(bound.last, layer % count));
        rest.start = (layer - layer % count + bound.last + 1) * size;
    }
    return whole;
}

ms_box ms_box_around(const ms_index_set *set, const ms_shape *shape)
{
    ms_box box = {0};
    for (unsigned d = 0; d < shape->rank; d++)
        box.slices[d] = bound_dimension(set, layer_size(shape, d), shape->lengths[d]);
    return box;
}
