/*
 * Two calls that were compared over host memory, which is paired as for any two processes. Those
 * differ in much that has nothing to do with a call. So unless a WHAT says what to compare, a
 * call's results are what it changed, in either run.
 */
#include <inttypes.h>

#include "core/diff/pair/pair.h"
#include "core/diff/verdict.h"
#include "core/session/reference/internal.h"

enum {
    INPUTS_LISTED = 4,
};

static ms_error *select_written(const ms_call_pair *pair, const ms_call_record *call,
                                ms_selection *out)
{
    MS_AUTO(ms_diff_drop) ms_diff *diff = NULL;
    MS_AUTO(ms_selection_free) ms_selection changed = {0};
    ms_diff_options options = {.shown = pair->reference->view->diff.shown,
                               .hides_heap_growth = true};
    MS_TRY(ms_diff_create((ms_named_snapshot){"before", call->before},
                          (ms_named_snapshot){"after", call->after}, &options, pair->op->host.work,
                          &diff));
    MS_TRY(ms_diff_select_changed(diff, &changed));
    MS_EACH (bits, &changed.bitfields)
        MS_TRY(ms_ranges_add(
            &changed.ranges,
            (ms_range){bits->address, bits->address + (bits->offset + bits->size + 7U) / 8}));
    MS_EACH (group, &diff->groups)
        if (group->kind == MS_ADDED && group->space == diff->spaces.items &&
            group->heap.kind != MS_HEAP_BULK_BLOCKS)
            MS_TRY(ms_ranges_add(&changed.ranges, group->range));
    return ms_ranges_unite(&out->ranges, &changed.ranges);
}

/* Replaces the finding's diff with one of only what was written, or with none if nothing was. */
static ms_error *narrow_to_written(const ms_call_pair *pair)
{
    ms_comparison *all = &pair->finding->comparison;
    const ms_pairing *pairing = all->diff->spaces.items->pairing;
    MS_AUTO(ms_comparison_free) ms_comparison written = {.is_narrowed = true};
    MS_AUTO(ms_selection_free) ms_selection in_good = {0};
    MS_TRY(select_written(pair, pair->good, &in_good));
    MS_TRY(pairing ? ms_pairing_carry(pairing, &in_good.ranges, &written.only.ranges)
                   : ms_ranges_unite(&written.only.ranges, &in_good.ranges));
    MS_TRY(select_written(pair, pair->bad, &written.only));
    written.only.parts = pair->bad->after->parts & MS_PART_DEVICE;
    ms_comparison_free(all);
    *all = written;
    written = (ms_comparison){0};
    return all->only.ranges.count || all->only.parts
               ? ms_pair_diff(pair, pair->good->after, pair->bad->after, all)
               : NULL;
}

static void format_origin(ms_text *out, const ms_reference_progress *progress, const char *kind,
                          ms_input_difference *input)
{
    input->index = progress->last_index;
    input->origin = !progress->last_index || progress->was_same ? MS_INPUT_COPY : MS_INPUT_UNKNOWN;
    if (!progress->last_index)
        ms_text_format(out, ": it differed before the first traced %s",
                       *kind == 'k' ? "launch" : "call");
    else if (progress->was_same)
        ms_text_format(out, ": the program did it after %s #%" PRIu64 ", outside what is traced",
                       kind, progress->last_index);
    else if (progress->first_inexact)
        ms_text_format(out, ": results have differed since %s #%" PRIu64, kind,
                       progress->first_inexact);
}

static ms_error *add_inputs(const ms_call_pair *pair)
{
    MS_AUTO(ms_comparison_free) ms_comparison inputs = {0};
    MS_TRY(ms_pair_diff(pair, pair->good->before, pair->bad->before, &inputs));
    for (size_t i = 0; i < inputs.diff->groups.count && i < INPUTS_LISTED; i++) {
        const ms_group *group = &inputs.diff->groups.items[i];
        MS_AUTO(ms_text_free) ms_text text = {0};
        ms_input_difference input = {group->place.object.name ? group->place.object.name : "",
                                     .counts = true};
        MS_TRY(ms_format_first_change(&text, inputs.diff, group));
        format_origin(&text, &pair->reference->progress, pair->bad->id.kind, &input);
        MS_TRY(ms_pair_add_input(pair, input, &text));
    }
    return NULL;
}

ms_error *ms_pair_compare_host(const ms_call_pair *pair)
{
    ms_reference_progress *progress = &pair->reference->progress;
    ms_finding *finding = pair->finding;
    MS_TRY(ms_pair_diff(pair, pair->good->after, pair->bad->after, &finding->comparison));
    bool is_same = ms_diff_verdict(finding->comparison.diff) == MS_VERDICT_SAME;
    if (!is_same && pair->bad->after->parts & MS_PART_PROCESS)
        MS_TRY(narrow_to_written(pair));
    const ms_diff *diff = finding->comparison.diff;
    progress->compared += diff ? diff->totals.compared : 0;
    if (diff && ms_diff_verdict(diff) == MS_VERDICT_DIFFERENT) {
        finding->divergence.kind = MS_DIVERGENCE_RESULTS;
        MS_TRY(add_inputs(pair));
    } else if (diff && ms_diff_first_doubt(diff)) {
        MS_AUTO(ms_text_free) ms_text why = {0};
        ms_gap_format(&why, ms_diff_first_doubt(diff));
        ms_reference_doubt(pair->reference, "%s #%" PRIu64 " was not compared in full: %s",
                           pair->bad->id.kind, pair->bad->id.index, ms_text_string(&why));
    }
    progress->last_index = pair->bad->id.index;
    progress->was_same = is_same;
    return NULL;
}
