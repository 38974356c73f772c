/*
 * Two calls that were compared over host memory, which is paired as for any two processes. Those
 * differ in much that has nothing to do with a call. So unless a WHAT says what to compare, a
 * call's results are what it changed, in either run.
 */
#include <inttypes.h>

#include "core/base/file.h"
#include "core/diff/pair/pair.h"
#include "core/diff/verdict.h"
#include "core/session/reference/internal.h"

enum {
    INPUTS_LISTED = 4,
};

/* Another thread's frames in system libraries, as of MPI's helper, change whatever the call does.
 */
static ms_error *drop_bystanders(const ms_snapshot *snapshot, ms_ranges *written)
{
    MS_AUTO(ms_array_free) ms_ranges frames = {0};
    MS_EACH (thread, &snapshot->threads) {
        MS_EACH (frame, &thread->frames) {
            const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, frame->pc);
            if (thread->id.number != snapshot->thread && loaded &&
                ms_is_system_path(loaded->module->path))
                MS_TRY(ms_ranges_add(&frames, frame->range));
        }
    }
    return ms_ranges_subtract(written, &frames);
}

static ms_error *select_written(const ms_call_pair *pair, const ms_call_record *call,
                                ms_ranges *out)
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
    MS_TRY(drop_bystanders(call->after, &changed.ranges));
    return ms_ranges_unite(out, &changed.ranges);
}

/* What the call changed in either run, at the bad run's addresses. The finding has a diff. */
static ms_error *select_written_in_either(const ms_call_pair *pair, ms_ranges *out)
{
    const ms_pairing *pairing = pair->finding->comparison.diff->spaces.items->pairing;
    MS_AUTO(ms_array_free) ms_ranges in_good = {0};
    MS_TRY(select_written(pair, pair->good, &in_good));
    MS_TRY(pairing ? ms_pairing_carry(pairing, &in_good, out) : ms_ranges_unite(out, &in_good));
    return select_written(pair, pair->bad, out);
}

/* Replaces the finding's diff with one of only what was written, or with none if nothing was. */
static ms_error *narrow_to_written(const ms_call_pair *pair)
{
    ms_comparison *all = &pair->finding->comparison;
    MS_AUTO(ms_comparison_free) ms_comparison written = {.is_narrowed = true};
    MS_TRY(select_written_in_either(pair, &written.only.ranges));
    written.only.parts = pair->bad->after->parts & MS_PART_DEVICE;
    ms_comparison_free(all);
    *all = written;
    written = (ms_comparison){0};
    return all->only.ranges.count || all->only.parts
               ? ms_pair_diff(pair, pair->good->after, pair->bad->after, all)
               : NULL;
}

typedef struct {
    const ms_call_pair *pair;
    ms_ranges *found;
} pointer_search;

static ms_error *note_outward_pointer(void *context, const ms_change *change)
{
    const pointer_search *search = context;
    ms_values values;
    uint8_t byte;
    if (!ms_change_values(change, &values) || change->type->kind != MS_TYPE_POINTER)
        return NULL;
    uint64_t good = ms_pointer_on_side(&values, true).address,
             bad = ms_pointer_on_side(&values, false).address;
    bool leads_out = good && bad &&
                     !ms_memory_read(&search->pair->good->after->host, good, &byte, 1) &&
                     !ms_memory_read(&search->pair->bad->after->host, bad, &byte, 1);
    return leads_out ? ms_ranges_add(search->found, change->range) : NULL;
}

/*
 * A pointer that leads out of the WHAT has another value in each run. It is no result unless the
 * call has changed it. Adds those to `out`, and replaces the finding's diff with one without them.
 */
static ms_error *drop_outward_pointers(const ms_call_pair *pair, ms_ranges *out)
{
    ms_comparison *results = &pair->finding->comparison;
    MS_AUTO(ms_array_free) ms_ranges written = {0};
    ms_visitor visitor = {note_outward_pointer, NULL, &(pointer_search){pair, out}};
    MS_EACH (group, &results->diff->groups)
        MS_TRY(ms_group_walk(results->diff, group, &visitor));
    if (!out->count)
        return NULL;
    MS_TRY(select_written_in_either(pair, &written));
    MS_AUTO(ms_array_free) ms_ranges kept = {0};
    uint64_t word = pair->bad->after->host.platform.pointer_size;
    MS_EACH (range, out)
        for (ms_range one = {range->start, range->start + word}; one.end <= range->end;
             one = ms_range_shift(one, word))
            if (ms_ranges_overlap(&written, one))
                MS_TRY(ms_ranges_add(&kept, one));
    MS_TRY(ms_ranges_subtract(out, &kept));
    ms_comparison_free(results);
    *results = (ms_comparison){0};
    MS_TRY(ms_ranges_unite(&results->ignored.ranges, out));
    return ms_pair_diff(pair, pair->good->after, pair->bad->after, results);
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

static ms_error *add_inputs(const ms_call_pair *pair, const ms_ranges *ignored)
{
    MS_AUTO(ms_comparison_free) ms_comparison inputs = {0};
    ms_divergence *divergence = &pair->finding->divergence;
    bool is_whole_process = pair->bad->after->parts & MS_PART_PROCESS;
    MS_TRY(ms_ranges_unite(&inputs.ignored.ranges, ignored));
    MS_TRY(ms_pair_diff(pair, pair->good->before, pair->bad->before, &inputs));
    divergence->inputs_are_unknown = is_whole_process && inputs.diff->groups.count;
    MS_EACH (group, &inputs.diff->groups) {
        MS_AUTO(ms_text_free) ms_text text = {0};
        ms_input_difference input = {group->place.object.name ? group->place.object.name : "",
                                     .counts = !is_whole_process};
        bool is_unlikely =
            group->kind != MS_MODIFIED ||
            (group->place.module && ms_is_system_path(group->place.module->module->path));
        if (is_whole_process && is_unlikely && divergence->inputs.count)
            continue;
        MS_TRY(ms_format_first_change(&text, inputs.diff, group));
        format_origin(&text, &pair->reference->progress, pair->bad->id.kind, &input);
        MS_TRY(ms_pair_add_input(pair, input, &text));
        if (divergence->inputs.count == INPUTS_LISTED)
            break;
    }
    return NULL;
}

ms_error *ms_pair_compare_host(const ms_call_pair *pair)
{
    ms_reference_progress *progress = &pair->reference->progress;
    ms_call_finding *finding = pair->finding;
    MS_TRY(ms_pair_diff(pair, pair->good->after, pair->bad->after, &finding->comparison));
    MS_AUTO(ms_array_free) ms_ranges pointers = {0};
    bool is_whole_process = pair->bad->after->parts & MS_PART_PROCESS;
    if (!is_whole_process)
        MS_TRY(drop_outward_pointers(pair, &pointers));
    bool is_same = ms_diff_verdict(finding->comparison.diff) == MS_VERDICT_SAME;
    if (!is_same && is_whole_process)
        MS_TRY(narrow_to_written(pair));
    const ms_diff *diff = finding->comparison.diff;
    progress->compared += diff ? diff->totals.compared : 0;
    if (diff && ms_diff_verdict(diff) == MS_VERDICT_DIFFERENT) {
        finding->divergence.kind = MS_DIVERGENCE_RESULTS;
        MS_TRY(add_inputs(pair, &pointers));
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
