/*
 * Holds every pointer against the pairing, which each object has from just one of its paths. Where
 * blocks were allocated in another order, a pointer can have the same bytes in both processes and
 * yet lead to another object. No comparison of bytes shows that, so it is listed from here.
 */
#include "core/diff/heap/heap.h"
#include "core/diff/pair/internal.h"
#include "core/heap/origin.h"

typedef struct {
    ms_pairing *pairing;
    ms_graph *graph;
    ms_ranges listed;    /* overlapping objects share pointers */
    ms_ranges contested; /* in any order */
    ms_text name;
} search;

static void free_search(search *self)
{
    ms_array_free(&self->listed);
    ms_array_free(&self->contested);
    ms_text_free(&self->name);
}

/* Whether both processes have the pointer, and its old value if so. */
static bool read_old_pointer(const ms_pairing *pairing, ms_graph_pointer pointer, uint64_t *old)
{
    uint64_t place;
    return ms_pairing_find(pairing, pointer.address, &place) &&
           ms_memory_read_pointer(&pairing->diff->old->host, place, old) && *old;
}

/* Also true for a target that has no partner, since that is listed itself. */
static bool leads_to_partner(const ms_pairing *pairing, ms_graph_pointer pointer, uint64_t old)
{
    uint64_t partner;
    /* A pointer just past an object's end belongs to that object too. */
    if (pointer.is_end && ms_pairing_find(pairing, pointer.value - 1, &partner) &&
        partner == old - 1)
        return true;
    return !ms_pairing_find(pairing, pointer.value, &partner) || partner == old;
}

/* An object such as None is shared by references that have nothing to do with each other. */
static bool leads_to_constant(const search *self, ms_graph_pointer pointer, uint64_t old)
{
    return ms_graph_is_of_runtime(self->graph, pointer.node) &&
           ms_snapshot_module_at(self->pairing->diff->new, pointer.value) &&
           leads_to_partner(self->pairing, pointer, old);
}

static ms_error *find_contested(void *context, ms_graph_pointer pointer)
{
    search *self = context;
    uint64_t old;
    if (!read_old_pointer(self->pairing, pointer, &old) ||
        leads_to_partner(self->pairing, pointer, old) ||
        MS_FIND(self->pairing->wanted, pointer.value))
        return NULL;
    return MS_APPEND(&self->contested, (ms_range){pointer.value, pointer.value + 1});
}

static ms_error *check_pointer(void *context, ms_graph_pointer pointer)
{
    search *self = context;
    ms_pairing *pairing = self->pairing;
    ms_diff *diff = pairing->diff;
    uint64_t old;
    if (!MS_FIND(pairing->wanted, pointer.address) || !read_old_pointer(pairing, pointer, &old) ||
        old != pointer.value || MS_FIND(&self->listed, pointer.address) ||
        leads_to_constant(self, pointer, old) ||
        (leads_to_partner(pairing, pointer, old) && !MS_FIND(&pairing->contested, pointer.value)))
        return NULL;
    ms_object object;
    MS_TRY(ms_graph_name_pointer(self->graph, pointer, MS_PATH_EXACT, &self->name, &object));
    if (object.name && !(object.name = ms_arena_string(&diff->arena, object.name)))
        return &ms_no_memory;
    ms_range range = {pointer.address, pointer.address + diff->new->host.platform.pointer_size};
    MS_TRY(ms_ranges_add(&self->listed, range));
    size_t count = diff->groups.count;
    MS_TRY(ms_pair_lone(pairing, MS_ADDED, range, &object, MS_DETAIL_OTHER_TARGET));
    if (diff->groups.count == count)
        return NULL;
    ms_group *group = &diff->groups.items[count];
    return group->place.frame ? NULL
                              : ms_graph_frame(self->graph, pointer.node, &group->heap.frame);
}

/* With randomised addresses, no object lies where one of the other process does. */
static bool may_have_any(const ms_pairing *pairing)
{
    const ms_memory *old = &pairing->diff->old->host;
    MS_EACH (pair, &pairing->by_new)
        if (pair->is_compared && pair->partner != pair->range.start &&
            MS_FIND(&old->extents, pair->range.start))
            return true;
    return false;
}

ms_error *ms_pair_check_targets(ms_pairing *pairing)
{
    MS_AUTO(free_search) search self = {pairing, pairing->diff->heap->new.graph};
    if (self.graph && pairing->diff->options.only) {
        MS_TRY(ms_graph_each_pointer(self.graph, find_contested, &self));
        MS_TRY(ms_ranges_add_unsorted(&pairing->contested, &self.contested));
    }
    if (!self.graph || !(pairing->contested.count || may_have_any(pairing)))
        return NULL;
    return ms_graph_each_pointer(self.graph, check_pointer, &self);
}
