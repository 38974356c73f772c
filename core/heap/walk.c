/*
 * The breadth-first walk. The array of records is its queue, so no list is too deep for it.
 *
 * In a diff it goes in rounds, and a pointer waits for the round of its kind. So an object keeps
 * the name that it had before, even where a cursor or a parameter now gives it a shorter one.
 */
#include "core/heap/internal.h"

enum {
    POLL_INTERVAL = 1024, /* nodes */
};

typedef enum {
    STEADY,  /* the pointer's path leads to the same object on both sides */
    CHANGED, /* it led elsewhere, or nowhere */
    LAST,    /* a description says that any other path is better */
    SUSPECT, /* it dangled, and its block has been handed out again since */
    ROUNDS,
} round_kind;

typedef struct {
    ms_node_id node;
    bool was_scanned; /* so its containers and the earlier rounds' pointers have been followed */
} waiting_node;
typedef MS_ARRAY(waiting_node) waiting_nodes;

/* An object that lost a dispute in an earlier walk. */
typedef struct {
    uint64_t address;
    uint32_t layout;
} barred_object;

typedef struct {
    ms_graph *graph;
    round_kind round;
    bool is_rescan;
    size_t next; /* the first node that has not been expanded */
    waiting_nodes waiting;
    MS_ARRAY(barred_object) barred; /* sorted */
} walker;

static void free_walker(walker *w)
{
    ms_array_free(&w->waiting);
    ms_array_free(&w->barred);
    ms_array_free(&w->graph->global_counts);
    ms_graph_forget_vtables(w->graph);
    ms_graph_forget_holders(w->graph);
}

static ms_error *postpone(walker *w, ms_node_id node, bool was_scanned)
{
    if (w->waiting.count && w->waiting.items[w->waiting.count - 1].node == node)
        return NULL;
    return MS_APPEND(&w->waiting, (waiting_node){node, was_scanned});
}

static round_kind round_of(const ms_graph *graph, uint64_t value, uint64_t old_value, ms_range old)
{
    if (!graph->old)
        return STEADY;
    if (!graph->old->is_same_process)
        return ms_range_size(old) ? STEADY : CHANGED;
    return value != old_value ? CHANGED : ms_range_size(old) ? STEADY : SUSPECT;
}

/* Whether the block's new owner is known, though not by a type that could contradict another. */
static bool has_untyped_owner(const ms_graph *graph, const ms_block *block)
{
    const ms_block_use *use = block ? &graph->uses[block - graph->blocks->all.items] : NULL;
    return use && use->first && !use->has_record;
}

static ms_error *take_pointer(ms_graph *graph, void *context, const ms_pointer_site *site,
                              uint64_t value)
{
    walker *w = context;
    ms_target_room room;
    bool is_reference = ms_type_is_runtime_reference(site->layout->type);
    if (!ms_graph_room(graph, value, &room) ||
        (!is_reference && ms_graph_is_runtime_block(graph, room.block)))
        return NULL;
    uint64_t old_value = ms_graph_old_pointer(graph, site, value);
    ms_range old = ms_graph_old_room(graph, old_value);
    round_kind round = round_of(graph, value, old_value, old);
    if (round < LAST && ms_site_is_last(site))
        round = LAST;
    if (round > w->round)
        return postpone(w, site->node, true);
    if ((w->is_rescan && round < w->round) ||
        (round == SUSPECT && has_untyped_owner(graph, room.block)))
        return NULL;
    if (is_reference)
        return ms_graph_follow_reference(graph, site, value, old_value, &room);
    ms_holder_verdict verdict = MS_HOLDER_OWNS;
    size_t first = graph->records.count;
    if (site->layout->tenure >= MS_TENURE_SHARES)
        MS_TRY(ms_graph_judge_holder(graph, site, &verdict));
    if (verdict != MS_HOLDER_WAS_MOVED)
        MS_TRY(ms_graph_follow_pointer(graph, site, value, &room, old));
    if (verdict == MS_HOLDER_MAY_OWN)
        ms_graph_doubt_nodes(graph, first);
    return NULL;
}

static ms_error *follow_container(ms_graph *graph, const ms_pointer_site *site)
{
    ms_holder_verdict verdict = MS_HOLDER_OWNS;
    size_t first = graph->records.count;
    if (site->layout->tenure == MS_TENURE_OWNS)
        MS_TRY(ms_graph_judge_holder(graph, site, &verdict));
    if (verdict != MS_HOLDER_WAS_MOVED)
        MS_TRY(ms_graph_follow_container(graph, site));
    if (verdict == MS_HOLDER_MAY_OWN)
        ms_graph_doubt_nodes(graph, first);
    return NULL;
}

static ms_error *take_container(ms_graph *graph, void *context, const ms_pointer_site *site)
{
    walker *w = context;
    if (ms_site_is_last(site) && w->round < LAST)
        return postpone(w, site->node, true);
    bool is_due = !w->is_rescan || (ms_site_is_last(site) && w->round == LAST);
    return is_due ? follow_container(graph, site) : NULL;
}

static ms_error *take_pools(ms_graph *graph, void *context, const ms_pointer_site *site)
{
    return ((walker *)context)->is_rescan
               ? NULL
               : MS_APPEND(&graph->pool_owners, (ms_part){site->layout->described, site->address});
}

static ms_error *scan(walker *w, ms_node_id id, bool is_rescan)
{
    w->is_rescan = is_rescan;
    return ms_graph_scan(w->graph, id, &(ms_scanner){take_pointer, take_container, w, take_pools});
}

static int compare_barred(const void *left, const void *right)
{
    const barred_object *a = left, *b = right;
    return a->address != b->address ? MS_ORDER(a->address, b->address)
                                    : MS_ORDER(a->layout, b->layout);
}

static bool is_barred(const walker *w, const ms_record *record)
{
    return w->barred.count && record->edge != MS_EDGE_ROOT &&
           bsearch(&(barred_object){record->address, record->layout}, w->barred.items,
                   w->barred.count, sizeof *w->barred.items, compare_barred);
}

/* Containers are followed at once, so one that did not exist before must wait as a whole. */
static bool must_wait(const walker *w, ms_node_id id)
{
    const ms_record *record = &w->graph->records.items[id];
    return w->round == STEADY && record->has_moved &&
           ms_record_layout(w->graph, record)->has_containers &&
           !ms_range_size(ms_graph_old_range(w->graph, id));
}

static ms_error *expand(walker *w, size_t end)
{
    ms_graph *graph = w->graph;
    for (; w->next < ms_min(end, graph->records.count); w->next++) {
        ms_node_id id = (ms_node_id)w->next;
        if (id % POLL_INTERVAL == 0)
            MS_TRY(ms_work_poll(graph->work));
        if (!is_barred(w, &graph->records.items[id]))
            MS_TRY(must_wait(w, id) ? postpone(w, id, false) : scan(w, id, false));
    }
    return NULL;
}

static ms_error *run_later_rounds(walker *w)
{
    while (++w->round < ROUNDS) {
        MS_AUTO(ms_array_free) waiting_nodes nodes = w->waiting;
        size_t known = w->graph->faults.count;
        w->waiting = (waiting_nodes){0};
        MS_EACH (waiting, &nodes) {
            MS_TRY(ms_work_poll(w->graph->work));
            MS_TRY(scan(w, waiting->node, waiting->was_scanned));
        }
        MS_TRY(expand(w, SIZE_MAX));
        /* What only such paths reach may be garbage that a collector is halfway through. */
        for (size_t i = known; w->round >= LAST && i < w->graph->faults.count; i++)
            w->graph->faults.items[i].is_entry = false;
    }
    return NULL;
}

/* A runtime's objects are named before any C pointer is followed, in rounds of their own. */
static ms_error *find_runtime_nodes(walker *w, const ms_objects *given)
{
    ms_graph *graph = w->graph;
    if (given)
        MS_TRY(ms_graph_add_given(graph, given, true));
    MS_TRY(expand(w, SIZE_MAX));
    MS_TRY(ms_graph_add_runtime_roots(graph, false));
    MS_TRY(expand(w, SIZE_MAX));
    round_kind first = w->round;
    MS_TRY(run_later_rounds(w));
    if (!ms_graph_needs_libraries(graph)) {
        graph->idle.has_any = true;
        return NULL;
    }
    w->round = first;
    graph->is_in_libraries = !graph->options.is_by_lifetime;
    MS_TRY(ms_graph_add_runtime_roots(graph, true));
    MS_TRY(expand(w, SIZE_MAX));
    graph->is_in_libraries = false;
    return run_later_rounds(w);
}

static ms_error *find_nodes(walker *w, const ms_objects *given)
{
    w->next = 1;
    round_kind first = w->round = w->graph->options.is_by_lifetime ? CHANGED : STEADY;
    if (w->graph->runtime)
        MS_TRY(find_runtime_nodes(w, given));
    w->graph->first_of_c = (ms_node_id)w->graph->records.count;
    w->round = first;
    for (unsigned level = 0; level < MS_ROOT_LEVELS; level++) {
        MS_TRY(ms_graph_add_roots(w->graph, given, level));
        MS_TRY(expand(w, w->graph->options.is_by_lifetime ? SIZE_MAX : w->graph->records.count));
    }
    MS_TRY(expand(w, SIZE_MAX));
    MS_TRY(run_later_rounds(w));
    MS_TRY(ms_graph_add_waiting_keys(w->graph));
    return ms_graph_resolve_overlaps(w->graph);
}

/* Makes a guess of all that was found by way of a node that lost, and lists those nodes. */
static ms_error *pass_on_disputes(walker *w)
{
    ms_record *records = w->graph->records.items;
    ms_node_id listed = 0;
    for (ms_record *record = records + 1; record < records + w->graph->records.count; record++) {
        const ms_record *parent = &records[record->parent];
        if (parent->follows_dispute && !parent->is_barred)
            record->is_disputed = record->follows_dispute = true;
        if (!parent->is_barred || !parent->is_disputed)
            continue;
        if (record->parent != listed && !parent->follows_dispute)
            MS_TRY(MS_APPEND(&w->barred, (barred_object){parent->address, parent->layout}));
        listed = record->parent;
        record->follows_dispute = !record->is_disputed;
        record->is_disputed = record->is_barred = true;
    }
    MS_SORT(&w->barred, compare_barred);
    return NULL;
}

static void forget_nodes(ms_graph *graph)
{
    graph->records.count = 1;
    graph->slot_keys.count = graph->holders.dead.count = graph->holders.were_dead.count = 0;
    graph->roots.count = graph->dangling.count = graph->spans.count = graph->moves.count = 0;
    graph->global_counts.count = graph->faults.count = graph->pool_owners.count = graph->repeats =
        0;
    memset(graph->uses, 0, graph->blocks->all.count * sizeof *graph->uses);
}

ms_error *ms_graph_walk(ms_graph *graph, const ms_objects *given)
{
    MS_AUTO(free_walker) walker w = {graph};
    MS_TRY(find_nodes(&w, given));
    graph->holders.are_known = true;
    if (graph->holders.need_walk) {
        forget_nodes(graph);
        MS_TRY(find_nodes(&w, given));
    }
    MS_TRY(ms_graph_find_collisions(graph));
    MS_TRY(pass_on_disputes(&w));
    if (!w.barred.count)
        return NULL;
    /* What was reached through a stale pointer may have a sound path as well. */
    forget_nodes(graph);
    MS_TRY(find_nodes(&w, given));
    return pass_on_disputes(&w);
}
