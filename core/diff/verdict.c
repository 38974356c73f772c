#include "core/diff/verdict.h"

static uint64_t count_blocks(const ms_diff *diff)
{
    return diff->blocks.allocated.count + diff->blocks.freed.count;
}

ms_verdict ms_diff_verdict(const ms_diff *diff)
{
    if (ms_diff_visible(diff) || count_blocks(diff) || diff->groups.count)
        return MS_VERDICT_DIFFERENT;
    return diff->totals.one_sided || !diff->totals.compared ? MS_VERDICT_UNSURE : MS_VERDICT_SAME;
}

static ms_error *explain_difference(const ms_diff *diff)
{
    uint64_t changed = ms_diff_visible(diff), blocks = count_blocks(diff);
    if (changed)
        return ms_fail_as(MS_ERROR_DIFFERENT, "memory differs: %s byte%s changed",
                          ms_count(changed).text, ms_plural(changed));
    if (blocks)
        return ms_fail_as(MS_ERROR_DIFFERENT, "memory differs: %s heap block%s allocated or freed",
                          ms_count(blocks).text, blocks == 1 ? " was" : "s were");
    return ms_fail_as(MS_ERROR_DIFFERENT, "memory differs: %s was added and %s removed",
                      ms_size(diff->totals.added).text, ms_size(diff->totals.removed).text);
}

ms_error *ms_diff_require_same(const ms_diff *diff)
{
    ms_verdict verdict = ms_diff_verdict(diff);
    if (verdict != MS_VERDICT_UNSURE)
        return verdict == MS_VERDICT_DIFFERENT ? explain_difference(diff) : NULL;
    if (diff->totals.one_sided)
        return ms_fail("no change was seen, but %s could be read on one side only",
                       ms_size(diff->totals.one_sided).text);
    return ms_fail("no memory could be compared");
}
