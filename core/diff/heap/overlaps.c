/* Warnings of objects that overlap in a pool, where that is new or their common bytes changed. */
#include "core/diff/heap/heap.h"
#include "core/verify/wording.h"

enum {
    WARNING_LIMIT = 2,
};

/* If the pool had been reset, whatever now comes before the second would have changed the first. */
static bool was_built_over(ms_diff *diff, const ms_collision *collision)
{
    ms_range shared = ms_collision_shared(collision);
    return collision->first.is_steady && !collision->second.is_steady &&
           !ms_diff_is_unchanged(diff, shared) &&
           ms_diff_is_unchanged(diff, (ms_range){collision->first.range.start, shared.start});
}

static ms_error *warn(ms_diff *diff, const ms_collision *collision, bool is_certain)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_adviser adviser = ms_diff_adviser(diff);
    ms_warning warning = {is_certain ? MS_WARNING_OBJECTS_OVERLAP : MS_WARNING_MAY_OVERLAP};
    if (is_certain)
        warning.damaged = ms_collision_shared(collision);
    warning.is_old = collision->first.is_steady && collision->second.is_steady;
    MS_TRY(ms_describe_collision(&adviser, collision, is_certain, &text, &warning.advice));
    return ms_diff_add_warning(diff, warning, &text);
}

ms_error *ms_heap_warn_of_overlaps(ms_diff *diff)
{
    const ms_graph *graph = diff->heap->new.graph;
    const ms_collision *doubtful = NULL;
    size_t count = 0;
    if (!graph)
        return NULL;
    MS_EACH (collision, ms_graph_collisions(graph)) {
        ms_range shared = ms_collision_shared(collision);
        bool has_changed = ms_delta_next(&diff->spaces.items->delta, shared) < shared.end;
        bool is_new = !collision->first.is_steady || !collision->second.is_steady;
        bool is_certain = collision->is_proven || was_built_over(diff, collision);
        if (!is_certain && has_changed && !doubtful)
            doubtful = collision;
        if (is_certain && (has_changed || is_new) && count++ < WARNING_LIMIT)
            MS_TRY(warn(diff, collision, true));
    }
    if (count > WARNING_LIMIT)
        return ms_diff_warn(diff, MS_WARNING_OBJECTS_OVERLAP,
                            "%s more pair%s of objects overlap ('memsnap verify -A' lists all)",
                            ms_count(count - WARNING_LIMIT).text, ms_plural(count - WARNING_LIMIT));
    return doubtful && !count ? warn(diff, doubtful, false) : NULL;
}
