/* What a diff changed, as a selection: a program's idle noise, for --ignore-changed. */
#include "core/diff/changes.h"

typedef struct {
    ms_selection *out;
    ms_ranges unsorted; /* changes come in the report's order */
} collector;

static void free_collector(collector *c)
{
    ms_array_free(&c->unsorted);
}

/* The whole value: a counter does not tick in the same bytes every time. */
static ms_error *add_change(void *context, const ms_change *change)
{
    collector *c = context;
    const ms_group *group = change->group;
    ms_range range = change->range;
    if (group->kind != MS_MODIFIED)
        return NULL;
    if (change->bit_size)
        return MS_APPEND(&c->out->bitfields,
                         (ms_bit_range){range.start, change->bit_offset, change->bit_size});
    if (!change->type && !group->place.object.type)
        range =
            ms_range_clip(group->range, (ms_range){ms_align_down(range.start, 4),
                                                   ms_next_boundary(range.end - 1, 4, UINT64_MAX)});
    if (strcmp(group->space->name, MS_HOST_SPACE) != 0)
        return ms_objects_add(&c->out->objects, &c->out->arena,
                              &(ms_object){range, group->space->name});
    ms_range *last = c->unsorted.count ? &c->unsorted.items[c->unsorted.count - 1] : NULL;
    if (!last || last->end != range.start)
        return MS_APPEND(&c->unsorted, range);
    last->end = range.end;
    return NULL;
}

ms_error *ms_diff_select_changed(ms_diff *diff, ms_selection *out)
{
    MS_AUTO(free_collector) collector c = {out};
    MS_AUTO(ms_array_free) ms_ranges changed = {0};
    MS_TRY(ms_diff_walk(diff, &(ms_visitor){add_change, NULL, &c}));
    MS_SORT(&c.unsorted, ms_range_compare);
    MS_EACH (range, &c.unsorted)
        MS_TRY(ms_ranges_add(&changed, *range));
    return ms_ranges_unite(&out->ranges, &changed);
}
