#include "core/diff/order.h"

#include "core/arch/arch.h"
#include "core/base/file.h"
#include "core/diff/heap/heap.h"
#include "core/heap/origin.h"

enum {
    NEAR_FRAMES = 2, /* so many come before the globals and the heap */
};

/* The fields by which groups are sorted, most significant first. */
enum {
    KEY_TIER,
    KEY_IS_HARMLESS,
    KEY_DISTANCE,
    KEY_CLASS,
    KEY_THREAD,
    KEY_FRAME,
    KEY_MODULE_OR_RANK,
    KEY_SHAPE,
    KEY_SPACE_OR_PATH,
    KEY_ADDRESS,
    KEY_COUNT,
};

typedef enum {
    AT_HAND,
    IN_OUTER_FRAME,
    IN_OTHER_THREAD,
} distance;

typedef struct {
    uint64_t key[KEY_COUNT];
    const ms_group *group;
} keyed_group;

static ms_origin origin_of(const ms_group *group)
{
    const ms_diff *diff = group->space->diff;
    const ms_heap_nodes *nodes = &group->heap.nodes;
    const ms_heap_side *side = group->kind == MS_REMOVED ? &diff->heap->old : &diff->heap->new;
    if (nodes->object || nodes->via)
        return ms_graph_origin(side->graph, nodes->object ? nodes->object : nodes->via);
    if (group->place.frame)
        return (ms_origin){ms_snapshot_module_at(diff->new, group->place.frame->pc)};
    return (ms_origin){group->place.module, group->place.symbol};
}

/* Runtimes and allocators are often linked into the executable, where only their names tell. */
static bool is_runtime_symbol(const ms_symbol *symbol)
{
    static const char *const prefixes[] = {
        "__", "_IO_", "std::", "tcmalloc::", "je_", "_rjem_", "_mi_"};
    for (size_t i = 0; symbol && i < MS_COUNT(prefixes); i++)
        if (ms_starts_with(symbol->name, prefixes[i]))
            return true;
    return false;
}

/* The library that the user is looking at counts as the program, unless that is a stop in libc. */
static bool is_program(const ms_snapshot *snapshot, const ms_loaded_module *loaded)
{
    if (!loaded || loaded->order == 0 || loaded->is_jit)
        return true;
    const ms_frame *frame = ms_snapshot_selected_frame(snapshot);
    return frame && ms_range_has(loaded->range, frame->pc) &&
           !ms_module_runs_threads(loaded->module);
}

static bool is_internal(const ms_diff *diff, ms_origin origin)
{
    if (!origin.module)
        return is_runtime_symbol(origin.symbol);
    const ms_runtime *runtime = ms_diff_runtime(diff);
    if (runtime && runtime->module == origin.module && runtime->is_whole_module)
        return true;
    return is_runtime_symbol(origin.symbol) || (!is_program(diff->new, origin.module) &&
                                                ms_is_system_path(origin.module->module->path));
}

ms_range ms_group_return_slot(const ms_group *group)
{
    ms_platform platform = group->space->new->platform;
    const ms_abi *abi = ms_arch_of(platform)->abi;
    const ms_frame *frame = group->place.frame;
    if (!abi || abi->link || !frame || ms_range_size(frame->range) < platform.pointer_size)
        return (ms_range){0};
    return (ms_range){frame->range.end - platform.pointer_size, frame->range.end};
}

/* A second call from another place changes it too, but to an address in code. */
static bool has_lost_return_address(const ms_group *group)
{
    const ms_diff *diff = group->space->diff;
    ms_range slot = ms_range_clip(ms_group_return_slot(group), group->range);
    uint64_t old, new;
    return ms_range_size(slot) == diff->new->host.platform.pointer_size &&ms_memory_read_pointer(
                                      group->space->old, slot.start, &old) &&
           ms_memory_read_pointer(group->space->new, slot.start, &new) &&
           old != new &&ms_snapshot_is_code(diff->old, old) && !ms_snapshot_is_code(diff->new, new);
}

bool ms_group_is_warned_of(const ms_group *group)
{
    const ms_diff *diff = group->space->diff;
    if (group->kind != MS_MODIFIED || group->parts || group->class >= MS_FIRST_HIDDEN_CLASS ||
        group->space != diff->spaces.items)
        return false;
    MS_EACH (warning, &diff->warnings)
        if (!warning->is_old && ms_range_overlaps(warning->damaged, group->range))
            return true;
    return false;
}

static bool is_damage(const ms_group *group)
{
    return ms_group_is_warned_of(group) || group->heap.kind == MS_HEAP_HEADER ||
           ms_group_is_in_free_block(group) ||
           (group->place.frame && has_lost_return_address(group));
}

static ms_tier tier_of_name(const ms_group *group)
{
    return group->is_fresh || group->heap.is_fresh ? MS_TIER_FRESH
           : group->is_guess                       ? MS_TIER_GUESS
                                                   : MS_TIER_FACT;
}

ms_tier ms_group_tier(const ms_group *group)
{
    const ms_place *place = &group->place;
    /* Between two runs, an object that only one has is as telling as a new value. */
    if (group->kind != MS_MODIFIED && ms_diff_is_paired(group->space->diff) && place->object.type &&
        group->class < MS_FIRST_HIDDEN_CLASS && group->detail != MS_DETAIL_UNPAIRED_LOCAL)
        return MS_TIER_FRESH;
    if (group->kind != MS_MODIFIED)
        return ms_group_is_whole_blocks(group) ? MS_TIER_BLOCKS : MS_TIER_ONE_SIDED;
    if (group->class >= MS_FIRST_HIDDEN_CLASS)
        return MS_TIER_HIDDEN;
    if (ms_group_is_folded(group) && !is_damage(group))
        return MS_TIER_NOISE;
    if (group->is_selected || group->class == MS_CLASS_DEVICE)
        return tier_of_name(group);
    if (group->is_new_frame)
        return MS_TIER_ENTERED;
    if (is_damage(group))
        return MS_TIER_FACT;
    if (place->area == MS_AREA_STACK && !place->object.name)
        return MS_TIER_SLOTS;
    ms_origin origin = origin_of(group);
    if (place->area == MS_AREA_THREAD_CONTROL || is_internal(group->space->diff, origin))
        return MS_TIER_INTERNAL;
    bool is_typed = place->object.type || group->heap.kind == MS_HEAP_CONTAINER;
    if (!is_typed || group->hints.is_in_container_row)
        return MS_TIER_UNTYPED;
    return is_program(group->space->diff->new, origin.module) ? tier_of_name(group)
                                                              : MS_TIER_OWN_LIBRARY;
}

static bool is_in_other_thread(const ms_group *group)
{
    return group->place.thread && group->place.thread->id.number != group->space->diff->new->thread;
}

/* The number of the last of the selected thread's NEAR_FRAMES innermost frames that have facts. */
static uint32_t find_last_near_frame(const ms_diff *diff)
{
    uint32_t first = 0, last = UINT32_MAX;
    for (unsigned i = 0; i < NEAR_FRAMES; i++, first = last + 1) {
        last = UINT32_MAX;
        MS_EACH (group, &diff->groups) {
            const ms_frame *frame = group->place.frame;
            if (frame && frame->number >= first && frame->number < last &&
                !is_in_other_thread(group) && ms_group_tier(group) == MS_TIER_FACT)
                last = frame->number;
        }
        if (last == UINT32_MAX)
            break;
    }
    return last;
}

/* An event loop's own variables change all the time, and so do other threads'. */
static distance distance_of(const ms_group *group, ms_tier tier, uint32_t last_near_frame)
{
    const ms_frame *frame = group->place.frame;
    if (is_in_other_thread(group))
        return IN_OTHER_THREAD;
    bool is_outer = tier == MS_TIER_FACT && frame && frame->number > last_near_frame &&
                    frame->number != group->space->diff->new->frame && !group->is_selected;
    return is_outer ? IN_OUTER_FRAME : AT_HAND;
}

static keyed_group key_group(const ms_group *group, uint32_t last_near_frame)
{
    const ms_place *place = &group->place;
    ms_tier tier = ms_group_tier(group);
    keyed_group keyed = {{[KEY_TIER] = tier, [KEY_ADDRESS] = group->range.start}, group};
    uint64_t *key = keyed.key;
    key[KEY_IS_HARMLESS] = !ms_group_is_warned_of(group);
    if (group->kind == MS_MODIFIED) {
        key[KEY_DISTANCE] = distance_of(group, tier, last_near_frame);
        key[KEY_CLASS] = group->class;
    } else if (group->heap.kind == MS_HEAP_BLOCK) {
        key[KEY_DISTANCE] = is_internal(group->space->diff, origin_of(group));
    }
    if (group->heap.kind != MS_HEAP_NONE) {
        key[KEY_MODULE_OR_RANK] = 1 + ms_heap_rank_of(group);
        key[KEY_SHAPE] = group->kind;
        key[KEY_SPACE_OR_PATH] = ms_heap_path_order(group);
        return keyed;
    }
    key[KEY_THREAD] = place->thread ? place->thread->id.number : 0;
    key[KEY_FRAME] = place->frame ? place->frame->number : place->thread ? UINT64_MAX : 0;
    key[KEY_MODULE_OR_RANK] = place->module ? place->module->order : 0;
    /* Lone values come together, so that they can share a heading. */
    key[KEY_SHAPE] =
        !place->object.name ? 2 : group->kind == MS_MODIFIED && ms_group_is_aggregate(group);
    key[KEY_SPACE_OR_PATH] = (uintptr_t)group->space;
    return keyed;
}

static int compare_keys(const void *a, const void *b)
{
    const keyed_group *x = a, *y = b;
    for (size_t i = 0; i < KEY_COUNT; i++)
        if (x->key[i] != y->key[i])
            return MS_ORDER(x->key[i], y->key[i]);
    return MS_ORDER(x->group, y->group);
}

static ms_error *sort(ms_diff *diff)
{
    MS_AUTO(ms_array_free) MS_ARRAY(keyed_group) keyed = {0};
    MS_AUTO(ms_array_free) MS_ARRAY(ms_group) sorted = {0};
    uint32_t last_near_frame = find_last_near_frame(diff);
    MS_EACH (group, &diff->groups)
        MS_TRY(MS_APPEND(&keyed, key_group(group, last_near_frame)));
    MS_SORT(&keyed, compare_keys);
    MS_EACH (next, &keyed)
        MS_TRY(MS_APPEND(&sorted, *next->group));
    for (size_t i = 0; i < sorted.count; i++)
        diff->groups.items[i] = sorted.items[i];
    return NULL;
}

ms_error *ms_diff_sort_groups(ms_diff *diff)
{
    MS_TRY(sort(diff));
    /* Which groups are repeats depends on the order, and changes it. */
    return ms_heap_mark_repeats(diff) ? sort(diff) : NULL;
}
