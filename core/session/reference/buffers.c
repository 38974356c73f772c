/*
 * Two launches, buffer by buffer. Equal digests settle most without a byte being read. What each
 * launch leaves is remembered, which tells how a later launch's input came to differ.
 */
#include <inttypes.h>

#include "core/diff/verdict.h"
#include "core/session/reference/internal.h"

typedef struct {
    ms_input_origin origin;
    uint64_t index; /* as in ms_input_difference */
    bool counts;    /* for an uninitialised buffer: what launches wrote was beyond the tolerance */
    enum {
        IN_BOTH,
        IN_GOOD,
        IN_BAD
    } copied; /* for a copy: the runs that are known to have one */
} difference;

typedef struct {
    uint64_t index;
    uint64_t unseen; /* launches until then that were not compared, or not in full */
    ms_digest good, bad;
    difference left;
} sighting;

typedef struct {
    const ms_call_pair *pair;
    ms_buffer_pairs all, unequal;
    MS_ARRAY(difference) inputs; /* one for each of `all` */
} launch;

static void free_launch(launch *l)
{
    ms_array_free(&l->all);
    ms_array_free(&l->unequal);
    ms_array_free(&l->inputs);
}

static const char *name_of(const ms_object *buffer)
{
    return buffer->name ? buffer->name : "a buffer";
}

static bool is_readable(const ms_buffer_pair *buffer)
{
    return buffer->good && buffer->bad && ms_digest_is_known(buffer->good_digests.before) &&
           ms_digest_is_known(buffer->good_digests.after) &&
           ms_digest_is_known(buffer->bad_digests.before) &&
           ms_digest_is_known(buffer->bad_digests.after);
}

static bool is_ignored(const ms_call_pair *pair, const ms_object *buffer)
{
    MS_EACH (word, &pair->reference->view->ignored)
        if (buffer->name && strcmp(*word, buffer->name) == 0)
            return true;
    return false;
}

/* Only the order of allocation says that a new buffer is another, and a port may change that. */
static const char *way_out(const ms_buffer_pair *buffer)
{
    return buffer->is_new ? "; if they are only made in another order, add --by-name" : "";
}

/* Appends how the launch's buffer is not the good one's, whatever is in it. */
static void format_mismatch(ms_text *out, const ms_call_pair *pair, const ms_buffer_pair *buffer)
{
    const ms_object *good = buffer->good, *bad = buffer->bad;
    /* A buffer that one launch left out is a doubt already. */
    if (is_ignored(pair, bad ? bad : good) || (!good && pair->good->problem) ||
        (!bad && pair->bad->problem))
        return;
    if (!good || !bad)
        ms_text_format(out, "%s: only %s has this buffer", name_of(bad ? bad : good),
                       bad ? pair->reference->bad_name : pair->reference->good_name);
    else if (buffer->is_other)
        ms_text_format(
            out, "%s  buffer%" PRIu32 " -> buffer%" PRIu32 ": it was given another allocation%s",
            name_of(bad), good->allocation, bad->allocation, way_out(buffer));
    else if (ms_range_size(good->range) != ms_range_size(bad->range))
        ms_text_format(out, "%s  %s -> %s bytes: the buffer has another size", name_of(bad),
                       ms_count(ms_range_size(good->range)).text,
                       ms_count(ms_range_size(bad->range)).text);
}

static ms_error *add_mismatches(const launch *l)
{
    MS_EACH (buffer, &l->all) {
        MS_AUTO(ms_text_free) ms_text text = {0};
        format_mismatch(&text, l->pair, buffer);
        ms_input_difference input = {name_of(buffer->bad ? buffer->bad : buffer->good),
                                     MS_INPUT_CALLER, .counts = true};
        if (text.length)
            MS_TRY(ms_pair_add_input(l->pair, input, &text));
    }
    return NULL;
}

/* Only where the names are the parameters' own in both runs. */
static ms_error *add_swap(const launch *l, const ms_buffer_pair *buffer)
{
    const ms_object *good = buffer->good, *bad = buffer->bad;
    bool is_swapped = false;
    if (good && bad && good->name && bad->name && bad->allocation &&
        strcmp(good->name, bad->name) != 0)
        MS_EACH (other, &l->all)
            is_swapped |= other->good && strcmp(name_of(other->good), bad->name) == 0;
    if (!is_swapped)
        return NULL;
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_format(&text, "%s: it is buffer%" PRIu32 ", which %s passes as %s%s", bad->name,
                   bad->allocation, l->pair->reference->good_name, good->name, way_out(buffer));
    return ms_pair_add_input(
        l->pair, (ms_input_difference){bad->name, MS_INPUT_CALLER, .counts = true}, &text);
}

static const ms_group *first_group_in(const ms_diff *diff, const ms_object *buffer)
{
    MS_EACH (group, &diff->groups)
        if (ms_diff_space_has(group->space, buffer) &&
            ms_range_overlaps(group->range, buffer->range))
            return group;
    return NULL;
}

static difference explain_input(const launch *l, const ms_buffer_pair *buffer, ms_seen seen,
                                const sighting *last, uint64_t unseen)
{
    ms_digest good = buffer->good_digests.before, bad = buffer->bad_digests.before;
    if (ms_digests_agree(good, bad) || buffer->is_other ||
        ms_range_size(buffer->good->range) != ms_range_size(buffer->bad->range))
        return (difference){MS_INPUT_NONE};
    if (ms_digests_agree(good, last->good) && ms_digests_agree(bad, last->bad))
        return last->left;
    if (unseen != last->unseen ||
        (seen == MS_SEEN_OTHERWISE && l->pair->reference->progress.first_inexact))
        return (difference){MS_INPUT_UNKNOWN, last->index, true};
    if (ms_buffer_pair_is_uninitialised(buffer))
        return (difference){MS_INPUT_UNINITIALISED};
    bool good_has_none = buffer->good->is_uninitialised || ms_digests_agree(good, last->good);
    bool bad_has_none = buffer->bad->is_uninitialised || ms_digests_agree(bad, last->bad);
    return (difference){MS_INPUT_COPY, last->index,
                        .copied = bad_has_none    ? IN_GOOD
                                  : good_has_none ? IN_BAD
                                                  : IN_BOTH};
}

static difference explain_result(const launch *l, const ms_buffer_pair *buffer, difference input)
{
    const ms_diff *diff = l->pair->finding->comparison.diff;
    const ms_buffer_digests *good = &buffer->good_digests, *bad = &buffer->bad_digests;
    if (ms_digests_agree(good->after, bad->after))
        return (difference){MS_INPUT_NONE};
    bool is_written =
        !ms_digests_agree(good->before, good->after) || !ms_digests_agree(bad->before, bad->after);
    if (!is_written || !ms_diff_has_change_in(diff, buffer->bad))
        return input;
    bool was_so = input.origin == MS_INPUT_LAUNCH;
    return (difference){MS_INPUT_LAUNCH, was_so ? input.index : l->pair->bad->id.index,
                        (was_so && input.counts) || first_group_in(diff, buffer->bad)};
}

static ms_error *follow(launch *l, const ms_buffer_pair *buffer)
{
    const ms_call_pair *pair = l->pair;
    ms_reference_progress *progress = &pair->reference->progress;
    difference input = {MS_INPUT_NONE};
    if (is_readable(buffer)) {
        ms_seen seen;
        sighting *last;
        uint64_t unseen = pair->good->id.left_out + pair->bad->id.left_out + progress->incomplete;
        progress->sightings.size = sizeof *last;
        MS_TRY(ms_sightings_visit(&progress->sightings, buffer->bad, &seen, (void **)&last));
        input = explain_input(l, buffer, seen, last, unseen);
        *last = (sighting){pair->bad->id.index, unseen, buffer->good_digests.after,
                           buffer->bad_digests.after, explain_result(l, buffer, input)};
    }
    return MS_APPEND(&l->inputs, input);
}

static void format_origin(ms_text *out, const launch *l, const ms_buffer_pair *buffer,
                          difference input)
{
    uint64_t first_inexact = l->pair->reference->progress.first_inexact;
    if (input.origin == MS_INPUT_LAUNCH) {
        ms_text_format(out, "an earlier launch did it, and it has differed since kernel #%" PRIu64,
                       input.index);
        return;
    }
    if (input.origin == MS_INPUT_UNINITIALISED) {
        ms_text_add(out,
                    "what was never initialised in it differs, which matters only if it is read");
        return;
    }
    const ms_reference *reference = l->pair->reference;
    if (input.copied)
        ms_text_format(out, "%s: only %s changed it by a copy",
                       input.copied == IN_GOOD ? "a copy is missing" : "a copy did it",
                       input.copied == IN_GOOD ? reference->good_name : reference->bad_name);
    else
        ms_text_add(out, input.origin == MS_INPUT_COPY ? "a copy did it, as from the host,"
                         : ms_buffer_pair_is_uninitialised(buffer)
                             ? "it was never initialised, or a launch that was not compared did it"
                             : "a copy did it, or a launch that was not compared,");
    if (input.index)
        ms_text_format(out, " after kernel #%" PRIu64, input.index);
    else
        ms_text_add(out, " before its first use");
    if (input.origin == MS_INPUT_COPY && input.copied != IN_GOOD && first_inexact)
        ms_text_format(out,
                       "; results have differed since kernel #%" PRIu64 ", and may be its source",
                       first_inexact);
}

static ms_error *add_input(const launch *l, const ms_buffer_pair *buffer, difference input,
                           ms_diff *diff)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    bool has_garbage = ms_buffer_pair_is_uninitialised(buffer);
    /* Only its pointers or its padding differed. */
    if (!has_garbage && !ms_diff_has_change_in(diff, buffer->bad) &&
        !is_ignored(l->pair, buffer->bad))
        return NULL;
    const ms_group *group = has_garbage ? NULL : first_group_in(diff, buffer->bad);
    bool counts = has_garbage ? input.counts : group != NULL;
    if (group)
        MS_TRY(ms_format_first_change(&text, diff, group));
    if (!text.length)
        ms_text_add(&text, name_of(buffer->bad));
    if (!counts && input.origin != MS_INPUT_UNINITIALISED)
        ms_text_add(&text, is_ignored(l->pair, buffer->bad)
                               ? " differed, and is ignored"
                               : " differed only within the tolerance");
    ms_text_add(&text, ": ");
    format_origin(&text, l, buffer, input);
    return ms_pair_add_input(
        l->pair, (ms_input_difference){name_of(buffer->bad), input.origin, input.index, counts},
        &text);
}

static ms_error *add_inputs(const launch *l)
{
    MS_AUTO(ms_array_free) ms_buffer_pairs differing = {0};
    MS_AUTO(ms_comparison_free) ms_comparison comparison = {0};
    for (size_t i = 0; i < l->all.count; i++)
        if (l->inputs.items[i].origin && !ms_buffer_pair_is_uninitialised(&l->all.items[i]))
            MS_TRY(MS_APPEND(&differing, l->all.items[i]));
    MS_TRY(ms_pair_diff_buffers(l->pair, &differing, false, &comparison));
    for (size_t i = 0; i < l->all.count; i++) {
        MS_TRY(add_swap(l, &l->all.items[i]));
        if (l->inputs.items[i].origin)
            MS_TRY(add_input(l, &l->all.items[i], l->inputs.items[i], comparison.diff));
    }
    return NULL;
}

static ms_error *compare_results(launch *l)
{
    const ms_call_pair *pair = l->pair;
    ms_call_finding *finding = pair->finding;
    uint64_t equal = 0;
    MS_EACH (buffer, &l->all) {
        if (!is_readable(buffer))
            continue;
        if (ms_digests_agree(buffer->good_digests.after, buffer->bad_digests.after))
            equal += ms_range_size(buffer->bad->range);
        else
            MS_TRY(MS_APPEND(&l->unequal, *buffer));
    }
    pair->reference->progress.compared += equal;
    MS_TRY(add_mismatches(l));
    if (!l->unequal.count && !finding->divergence.inputs.count)
        return NULL;
    MS_TRY(ms_pair_diff_buffers(pair, &l->unequal, true, &finding->comparison));
    ms_diff *diff = finding->comparison.diff;
    pair->reference->progress.compared += diff->totals.compared;
    diff->totals.compared += equal;
    if (finding->divergence.inputs.count || ms_diff_verdict(diff) == MS_VERDICT_DIFFERENT)
        finding->divergence.kind = MS_DIVERGENCE_RESULTS;
    /* Bytes that have a digest were there, so the recording is damaged. */
    MS_EACH (space, &diff->spaces)
        if (space->unreadable.count)
            return ms_fail("some of its bytes cannot be read");
    return NULL;
}

ms_error *ms_pair_compare_buffers(const ms_call_pair *pair)
{
    MS_AUTO(free_launch) launch l = {pair};
    MS_TRY(ms_pair_buffers(pair, &l.all));
    MS_TRY(compare_results(&l));
    MS_EACH (buffer, &l.all)
        MS_TRY(follow(&l, buffer));
    return pair->finding->divergence.kind ? add_inputs(&l) : NULL;
}
