#include "core/heap/pools.h"
#include "core/verify/internal.h"

const char *ms_finding_name(ms_finding_kind kind)
{
    static const char *const names[MS_FINDING_KIND_COUNT] = {
        [MS_FINDING_HEADER] = "heap-header-overwritten",
        [MS_FINDING_FREE_BLOCK] = "write-after-free",
        [MS_FINDING_DOUBLE_FREE] = "double-free",
        [MS_FINDING_BAD_FREE] = "bad-free",
        [MS_FINDING_OVERLAP] = "objects-overlap",
        [MS_FINDING_DANGLING] = "dangling-pointer",
        [MS_FINDING_PAST_END] = "past-block-end",
        [MS_FINDING_NONSENSE] = "broken-container"};
    return names[kind];
}

void ms_verification_free(ms_verification *result)
{
    ms_array_free(&result->findings);
    ms_array_free(&result->allocators);
    ms_array_free(&result->unchecked);
    ms_arena_free(&result->arena);
}

static int compare_findings(const void *left, const void *right)
{
    const ms_finding *a = left, *b = right;
    if (a->is_certain != b->is_certain)
        return MS_ORDER(b->is_certain, a->is_certain);
    if (!a->text != !b->text)
        return MS_ORDER(!a->text, !b->text);
    return a->kind != b->kind ? MS_ORDER(a->kind, b->kind) : ms_range_compare(a, b);
}

ms_error *ms_verify_heap(const ms_blocks *blocks, ms_graph *graph, const ms_snapshot *before,
                         size_t named, ms_work *work, ms_verification *out)
{
    ms_verifier self = {blocks, graph, {&out->arena, blocks->snapshot, before}, work, named};
    self.result = out;
    MS_TRY(ms_verify_bookkeeping(&self));
    MS_TRY(ms_verify_objects(&self));
    MS_TRY(ms_verify_claims(&self));
    MS_SORT(&out->findings, compare_findings);
    MS_TRY(ms_verify_crash(&self));
    return ms_verify_coverage(&self);
}

ms_error *ms_verify(const ms_snapshot *snapshot, size_t named, ms_work *work, ms_verification *out)
{
    MS_AUTO(ms_address_map_drop) ms_address_map *map = NULL;
    MS_AUTO(ms_blocks_free) ms_blocks blocks = {0};
    MS_AUTO(ms_graph_drop) ms_graph *graph = NULL;
    MS_TRY(ms_address_map_create(snapshot, &map));
    MS_TRY(ms_heap_read_blocks(&blocks, snapshot, map, NULL, work));
    MS_TRY(ms_graph_create(&blocks, map, &snapshot->objects, NULL, work, &graph));
    return ms_verify_heap(&blocks, graph, NULL, named, work, out);
}

const char *ms_verification_doubt(const ms_verification *result)
{
    MS_EACH (unchecked, &result->unchecked)
        if (unchecked->is_doubt)
            return unchecked->text;
    return NULL;
}

ms_heap_verdict ms_verification_verdict(const ms_verification *result)
{
    if (result->findings.count && result->findings.items->is_certain)
        return MS_HEAP_DAMAGED;
    return ms_verification_doubt(result) ? MS_HEAP_UNSURE : MS_HEAP_SOUND;
}
