#include "core/diff/diff.h"

#include "core/diff/internal.h"
#include "core/value/containers.h"

enum {
    MANY_OF_A_TYPE = 8,
};

const char *ms_class_name(ms_class class)
{
    static const char *const names[MS_CLASS_COUNT] = {
        "local",    "global",      "tls",       "device",  "heap",
        "other",    "dead-stack",  "allocator", "freed",   "loader",
        "debugger", "per-process", "relocated", "ignored", "tolerance"};
    return names[class];
}

ms_error *ms_diff_warn(ms_diff *diff, ms_warning_code code, const char *format, ...)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    va_list args;
    va_start(args, format);
    ms_text_vformat(&text, format, args);
    va_end(args);
    MS_TRY(ms_text_check(&text));
    MS_EACH (earlier, &diff->warnings)
        if (strcmp(earlier->text, ms_text_string(&text)) == 0)
            return NULL;
    const char *kept = ms_arena_string(&diff->arena, ms_text_string(&text));
    return kept ? MS_APPEND(&diff->warnings, (ms_warning){code, kept}) : &ms_no_memory;
}

bool ms_diff_lists(const ms_diff *diff, ms_class class)
{
    return class < MS_FIRST_HIDDEN_CLASS || diff->options.shown & (1U << class) ||
           (diff->options.raw && class != MS_CLASS_IGNORED);
}

uint64_t ms_diff_visible(const ms_diff *diff)
{
    uint64_t visible = diff->totals.changed;
    for (int i = 0; i < MS_CLASS_COUNT; i++)
        visible -= diff->totals.hidden[i];
    return visible;
}

ms_error *ms_diff_check(const ms_diff *diff)
{
    MS_EACH (space, &diff->spaces)
        if (space->delta.failed)
            return ms_fail("%s memory could not be read a second time, so this diff is incomplete; "
                           "save a second snapshot and compare the two",
                           space->name);
    return NULL;
}

static ms_error *pass_on_notes(ms_diff *diff)
{
    const ms_selection *selections[] = {diff->options.only, diff->options.ignored};
    for (size_t i = 0; i < MS_COUNT(selections); i++)
        if (selections[i])
            MS_EACH (note, &selections[i]->notes)
                MS_TRY(ms_diff_warn(diff, MS_WARNING_NOTE, "%s", *note));
    MS_EACH (note, &diff->old->notes)
        MS_TRY(ms_diff_warn(diff, MS_WARNING_CAPTURE, "%s", *note));
    MS_EACH (note, &diff->new->notes)
        MS_TRY(ms_diff_warn(diff, MS_WARNING_CAPTURE, "%s", *note));
    return NULL;
}

static ms_error *scan(ms_diff *diff, ms_diff_space *space)
{
    if (!space->compared.count)
        return NULL;
    ms_delta *delta = &space->delta;
    MS_TRY(ms_delta_scan(delta, space->old, space->new, &space->compared, diff->work));
    MS_TRY(ms_ranges_subtract(&space->compared, &delta->unreadable));
    MS_TRY(ms_ranges_subtract(&space->readable, &delta->unreadable));
    MS_TRY(ms_ranges_unite(&space->unreadable, &delta->unreadable));
    diff->totals.one_sided += ms_ranges_size(&delta->unreadable);
    diff->totals.changed += delta->changed;
    diff->totals.runs += delta->runs;
    MS_TRY(ms_pairing_find_noise(diff, space));
    MS_TRY(ms_diff_gather_selected(diff, space));
    return ms_diff_attribute(diff, space);
}

bool ms_group_is_aggregate(const ms_group *group)
{
    const ms_type *type = group->place.object.type;
    ms_container container;
    if (type && !group->space->pairing &&
        ms_container_of(type, group->space->new->platform, &container))
        return container.kind == MS_CONTAINER_ARRAY;
    return type && !ms_type_is_scalar(type) && !ms_type_is_text(type);
}

/* Damage, names, pointers into blocks, bare blocks; and last what another row tells. */
static uint64_t heap_rank(const ms_group *group)
{
    const ms_heap_place *heap = &group->heap;
    if (group->parts)
        return 9;
    if (heap->is_fresh || heap->is_in_container_row)
        return 8;
    if (heap->is_block)
        return heap->node ? heap->is_repeat : heap->via ? 2 : 3;
    if (heap->is_header || heap->is_free || heap->container)
        return 0;
    uint64_t rank = heap->node ? 2 * heap->is_repeat : ms_range_size(heap->block) ? 4 : 6;
    return rank + !heap->is_brief;
}

/* The order of the report, most significant first. */
static void sort_key(const ms_group *group, uint64_t key[static 7])
{
    const ms_place *place = &group->place;
    key[0] = group->kind == MS_MODIFIED ? group->class : MS_CLASS_COUNT;
    key[0] += group->kind != MS_MODIFIED && !group->heap.is_block;
    key[1] = place->thread ? place->thread->id.number : 0;
    key[2] = place->frame ? place->frame->number : place->thread ? UINT64_MAX : 0;
    key[3] = place->module ? place->module->order : 0;
    /* Lone values come together, so that they can share a heading. */
    key[4] = !place->object.name ? 2 : group->kind == MS_MODIFIED && ms_group_is_aggregate(group);
    key[5] = (uintptr_t)group->space;
    key[6] = group->range.start;
    if (!group->heap.is_placed && !group->heap.is_block)
        return;
    /* Nodes are numbered by the length of their paths. */
    uint32_t node = group->heap.node ? group->heap.node : group->heap.via_node;
    key[1] = key[2] = 0;
    key[3] = 1 + heap_rank(group);
    key[4] = group->kind;
    key[5] = node ? node : UINT64_MAX;
}

static int compare_groups(const void *a, const void *b)
{
    uint64_t x[7], y[7];
    sort_key(a, x);
    sort_key(b, y);
    for (size_t i = 0; i < MS_COUNT(x); i++)
        if (x[i] != y[i])
            return MS_ORDER(x[i], y[i]);
    return 0;
}

typedef struct {
    uint64_t wanted, other; /* counts of elements */
} shape_search;

static ms_error *find_shape(void *context, const ms_changed_array *array, bool *enter)
{
    shape_search *search = context;
    uint64_t count = ms_shape_count(&array->numbers.shape);
    *enter = false;
    search->other = count == search->wanted ? 0 : ms_max(search->other, count);
    return search->other ? NULL : &ms_stop;
}

static ms_error *check_shape(ms_diff *diff)
{
    shape_search search = {ms_shape_count(&diff->options.shape)};
    if (diff->options.shape.rank)
        MS_TRY(ms_diff_walk(diff, &(ms_visitor){NULL, find_shape, &search}));
    if (!search.other)
        return NULL;
    return ms_diff_warn(
        diff, MS_WARNING_SHAPE_UNUSED,
        "--shape has %s elements and fits no array that changed; the largest has %s",
        ms_count(search.wanted).text, ms_count(search.other).text);
}

/* A thousand objects of one type must not push the one of another off the screen. */
static void sort_groups(ms_diff *diff)
{
    size_t seen[MS_REMOVED + 1][UINT8_MAX + 1] = {0};
    bool has_repeats = false;
    MS_SORT(&diff->groups, compare_groups);
    MS_EACH (group, &diff->groups) {
        ms_heap_place *heap = &group->heap;
        heap->is_repeat = heap->node && seen[group->kind][heap->type_hash]++ >= MANY_OF_A_TYPE;
        has_repeats |= heap->is_repeat;
    }
    if (has_repeats)
        MS_SORT(&diff->groups, compare_groups);
}

static ms_error *compare(ms_diff *diff)
{
    MS_TRY(pass_on_notes(diff));
    MS_TRY(ms_address_map_create(diff->old, &diff->old_map));
    MS_TRY(ms_address_map_create(diff->new, &diff->new_map));
    MS_TRY(ms_diff_cover(diff));
    MS_EACH (space, &diff->spaces) {
        MS_TRY(scan(diff, space));
        diff->totals.compared += ms_ranges_size(&space->compared);
        diff->totals.unreadable += ms_ranges_size(&space->unreadable);
        diff->totals.not_captured += ms_ranges_size(&space->not_captured);
        if (space->delta.unsteady)
            MS_TRY(ms_diff_warn(diff, MS_WARNING_UNSTEADY,
                                "shared memory changed while it was being read"));
    }
    MS_TRY(ms_diff_count_filtered(diff));
    MS_TRY(ms_diff_add_jit_variables(diff));
    MS_TRY(ms_diff_find_blocks(diff));
    sort_groups(diff);
    MS_TRY(check_shape(diff));
    MS_TRY(ms_diff_warn_of_heap(diff));
    MS_TRY(ms_diff_warn_of_overruns(diff));
    return ms_diff_check(diff);
}

ms_error *ms_diff_create(ms_snapshot *old, ms_snapshot *new, const ms_diff_options *options,
                         ms_work *work, ms_diff **out)
{
    ms_platform a = old->host.platform, b = new->host.platform;
    if (a.big_endian != b.big_endian || a.pointer_size != b.pointer_size)
        return ms_fail("'%s' and '%s' differ in byte order or pointer size, and cannot be compared",
                       old->name, new->name);
    MS_AUTO(ms_diff_drop) ms_diff *diff = calloc(1, sizeof *diff);
    if (!diff)
        return &ms_no_memory;
    diff->old = ms_snapshot_retain(old);
    diff->new = ms_snapshot_retain(new);
    diff->options = *options;
    diff->work = work;
    MS_TRY(compare(diff));
    *out = MS_TAKE(diff);
    return NULL;
}

void ms_diff_free(ms_diff *diff)
{
    MS_EACH (space, &diff->spaces) {
        void *arrays[] = {&space->readable,   &space->compared,     &space->ignored,
                          &space->unreadable, &space->not_captured, &space->selected[0],
                          &space->selected[1]};
        for (size_t i = 0; i < MS_COUNT(arrays); i++)
            ms_array_free(arrays[i]);
        ms_delta_free(&space->delta);
        ms_pairing_free(space->pairing);
    }
    ms_diff_free_heap(diff);
    ms_array_free(&diff->spaces);
    ms_array_free(&diff->groups);
    ms_array_free(&diff->warnings);
    ms_address_map_drop(&diff->old_map);
    ms_address_map_drop(&diff->new_map);
    ms_arena_free(&diff->arena);
    ms_snapshot_release(diff->old);
    ms_snapshot_release(diff->new);
    free(diff);
}
