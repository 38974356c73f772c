#include "core/types/subscripts.h"

#include <inttypes.h>

static const struct {
    const char *open, *between, *close;
} punctuation[MS_SUBSCRIPTS_COUNT] = {
    [MS_SUBSCRIPTS_PARENTHESES] = {"(", ",", ")"},
    [MS_SUBSCRIPTS_NUMPY] = {"[", ", ", "]"},
    [MS_SUBSCRIPTS_SUBSTRING] = {"(", ",", ")"},
    [MS_SUBSCRIPTS_COMPLEX] = {"[", ",", "]"},
};

static int64_t subscript_at(const ms_axis *axis, uint64_t ordinal)
{
    return (int64_t)((uint64_t)axis->first + ordinal * (uint64_t)ms_axis_step(axis));
}

/* `from` and `to` are both among them. */
static void add_range(ms_text *out, ms_subscripts style, int64_t from, int64_t to, int64_t step)
{
    ms_text_format(out, "%" PRId64 ":", from);
    if (style == MS_SUBSCRIPTS_NUMPY)
        to += step < 0 ? -1 : 1;
    if (style != MS_SUBSCRIPTS_NUMPY || to >= 0)
        ms_text_format(out, "%" PRId64, to);
    if (step != 1)
        ms_text_format(out, ":%" PRId64, step);
}

static void add_whole(ms_text *out, ms_subscripts style, const ms_axis *axis)
{
    if (axis->cut == MS_AXIS_FIXED)
        ms_text_format(out, "%" PRId64, axis->first);
    else if (axis->cut == MS_AXIS_RANGE)
        add_range(out, style, axis->first, subscript_at(axis, axis->count - 1), axis->step);
    else
        ms_text_add(out, ":");
}

static void add_positions(ms_text *out, ms_subscripts style, const ms_axis *axis, ms_positions at)
{
    bool is_reversed = axis->stride < 0;
    int64_t from = subscript_at(axis, is_reversed ? axis->count - 1 - at.first : at.first);
    int64_t to = subscript_at(axis, is_reversed ? axis->count - 1 - at.last : at.last);
    uint64_t apart = at.width > 1 ? 1 : ms_max(at.step, 1);
    int64_t step = (int64_t)(apart * (uint64_t)llabs(ms_axis_step(axis)));
    if (from == to && style != MS_SUBSCRIPTS_SUBSTRING) {
        ms_text_format(out, "%" PRId64, from);
    } else if (at.width > 1) {
        add_range(out, style, from, to, from < to ? step : -step);
        ms_text_format(out, " in runs of %" PRIu64 " every %" PRIu64, at.width, at.step);
    } else if (at.last - at.first + 1 == axis->count && apart == 1) {
        add_whole(out, style, axis);
    } else {
        add_range(out, style, from < to ? from : to, from < to ? to : from, step);
    }
}

void ms_format_subscripts(ms_text *out, const ms_axes *axes, const ms_positions *by_level,
                          unsigned given)
{
    if (axes->style == MS_SUBSCRIPTS_COMPLEX) {
        const ms_notation *notation = ms_notation_of(axes->language);
        if (given && by_level->first == by_level->last)
            ms_text_format(out, "%s%s", notation->member_sign,
                           ms_complex_part_name(notation, by_level->first != 0));
        return;
    }
    ms_text_add(out, punctuation[axes->style].open);
    for (unsigned i = 0; i < axes->rank; i++) {
        const uint8_t *level = memchr(axes->order, (int)i, ms_min(given, axes->levels));
        ms_text_add(out, i ? punctuation[axes->style].between : "");
        if (level)
            add_positions(out, axes->style, &axes->items[i], by_level[level - axes->order]);
        else
            add_whole(out, axes->style, &axes->items[i]);
    }
    ms_text_add(out, punctuation[axes->style].close);
    ms_text_add(out, axes->component ? axes->component : "");
}

static void add_bounds(ms_text *out, const ms_axes *axes, unsigned level)
{
    int64_t origin = ms_notation_of(axes->language)->first_subscript;
    const char *before = punctuation[axes->style].open;
    for (unsigned i = 0; i < axes->rank; i++) {
        const ms_axis *axis = &axes->items[i];
        if (!memchr(axes->order + level, (int)i, axes->levels - level))
            continue;
        bool has_lower = axis->first != origin && !axes->is_section;
        ms_text_add(out, before);
        before = punctuation[axes->style].between;
        if (has_lower)
            ms_text_format(out, "%" PRId64 ":", axis->first);
        if (axis->cut == MS_AXIS_OPEN)
            ms_text_add(out, "*");
        else
            ms_text_format(out, "%" PRId64,
                           has_lower ? subscript_at(axis, axis->count - 1) : (int64_t)axis->count);
    }
    ms_text_add(out, punctuation[axes->style].close);
}

void ms_format_bounds(ms_text *out, const ms_axes *axes)
{
    add_bounds(out, axes, 0);
}

void ms_format_shaped_name(ms_text *out, const ms_type *element, const ms_axes *axes,
                           unsigned level)
{
    if (axes->style == MS_SUBSCRIPTS_SUBSTRING) {
        ms_text_format(out, "character(len=%" PRIu64, axes->items->count);
        ms_text_format(out, element->size > 1 ? ",kind=%" PRIu64 ")" : ")", element->size);
        return;
    }
    ms_text_format(out, axes->style == MS_SUBSCRIPTS_PARENTHESES ? "%s " : "%s", element->name);
    add_bounds(out, axes, level);
}
