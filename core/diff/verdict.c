#include "core/diff/verdict.h"

static uint64_t count_blocks(const ms_diff *diff)
{
    return diff->blocks.allocated.count + diff->blocks.freed.count;
}

ms_verdict ms_diff_verdict(const ms_diff *diff)
{
    if (ms_diff_visible(diff) || count_blocks(diff) || diff->groups.count)
        return MS_VERDICT_DIFFERENT;
    return ms_diff_first_doubt(diff) ? MS_VERDICT_UNSURE : MS_VERDICT_SAME;
}

/* The gaps whose place is known go by their size, and the others by what they are. */
static void format_doubts(ms_text *out, const ms_diff *diff)
{
    const char *lead = "; not covered: ";
    uint64_t size = 0, named = 0;
    MS_EACH (gap, &diff->gaps.all) {
        if (!ms_gap_is_doubt(gap))
            continue;
        size += ms_ranges_size(&gap->ranges);
        if (gap->ranges.count || named >> gap->cause & 1)
            continue;
        named |= UINT64_C(1) << gap->cause;
        ms_text_format(out, "%s%s", lead, ms_gap_subject(gap));
        lead = ", ";
    }
    if (size)
        ms_text_format(out, "%s%s", lead, ms_size(size).text);
}

/* The WHAT with pointers that were not followed, if that is all that the diff is about. */
static const char *sole_holder(const ms_diff *diff)
{
    const ms_selection *only = diff->options.only;
    const ms_gap *gap = ms_gaps_find(&diff->gaps, MS_GAP_NOT_FOLLOWED);
    bool is_sole = only ? !only->parts && only->objects.count == 1
                        : !diff->new->parts && diff->new->objects.count == 1;
    return gap && is_sole ? gap->holder : NULL;
}

/* `place` stands for the WHAT's name, and may be null. */
static void format_unfollowed(ms_text *out, const ms_diff *diff, const char *place)
{
    uint64_t pointers = 0, holders = 0;
    bool may_have_more = false;
    MS_EACH (gap, &diff->gaps.all) {
        if (gap->cause != MS_GAP_NOT_FOLLOWED)
            continue;
        pointers += gap->pointers;
        may_have_more |= gap->may_have_more;
        place = holders++ ? "what was selected" : place ? place : gap->holder;
    }
    if (pointers)
        ms_text_format(out, "; %s%s pointer%s in %s %s not followed",
                       may_have_more ? "at least " : "", ms_count(pointers).text,
                       ms_plural(pointers), place, pointers == 1 ? "was" : "were");
    else if (holders)
        ms_text_format(out, "; %s may hold pointers that were not followed", place);
}

void ms_diff_format_reservations(ms_text *out, const ms_diff *diff)
{
    format_doubts(out, diff);
    format_unfollowed(out, diff, NULL);
}

void ms_diff_format_verdict(ms_text *out, const ms_diff *diff)
{
    const ms_totals *totals = &diff->totals;
    ms_verdict verdict = ms_diff_verdict(diff);
    ms_figure compared = ms_size(totals->compared);
    if (ms_diff_visible(diff) || (totals->changed && count_blocks(diff))) {
        ms_text_format(out, "%s byte%s changed in %s run%s", ms_count(totals->changed).text,
                       ms_plural(totals->changed), ms_count(totals->runs).text,
                       ms_plural(totals->runs));
    } else if (verdict == MS_VERDICT_DIFFERENT) {
        ms_text_add(out, "memory was added or removed");
    } else if (!totals->compared && verdict != MS_VERDICT_SAME) {
        ms_text_add(out, "nothing could be compared");
    } else if (verdict == MS_VERDICT_SAME && !totals->changed && sole_holder(diff)) {
        ms_text_format(out, "no change in %s itself", sole_holder(diff));
        format_unfollowed(out, diff, "it");
    } else {
        ms_text_format(out, "%s in the %s compared",
                       totals->changed                ? "only hidden changes"
                       : verdict == MS_VERDICT_UNSURE ? "nothing differs"
                                                      : "no change",
                       compared.text);
        ms_diff_format_reservations(out, diff);
    }
}

static ms_error *explain_doubt(const ms_diff *diff)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_gap_format(&text, ms_diff_first_doubt(diff));
    MS_TRY(ms_text_check(&text));
    return ms_fail("%s", ms_text_string(&text));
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
    ms_error *doubt = explain_doubt(diff);
    return diff->totals.compared ? ms_error_wrap(doubt, "cannot tell whether memory changed")
                                 : doubt;
}
