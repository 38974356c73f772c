/* Keeps the two runs in step, and words what is found. */
#include <inttypes.h>

#include "core/report/call.h"
#include "core/session/reference/internal.h"

void ms_call_finding_free(ms_call_finding *finding)
{
    ms_comparison_free(&finding->comparison);
    ms_array_free(&finding->divergence.inputs);
    ms_call_record_free(&finding->good);
    ms_arena_free(&finding->arena);
    *finding = (ms_call_finding){0};
}

ms_report ms_finding_report(const ms_call_finding *finding, const ms_view *view, ms_sink *out)
{
    ms_report report = ms_view_report(view, finding->comparison.diff, out);
    report.call = finding->divergence.kind ? &finding->id : NULL;
    report.way_to_all = "-A lists all";
    report.divergence = &finding->divergence;
    return report;
}

void ms_reference_rewind(ms_reference *reference)
{
    ms_reference_progress *progress = &reference->progress;
    ms_sightings_clear(&progress->sightings);
    ms_array_free(&progress->partners[0]);
    ms_array_free(&progress->partners[1]);
    *progress = (ms_reference_progress){0};
}

static bool is_filtered(const ms_reference *reference)
{
    const ms_recorded_trace *good = &reference->good->trace;
    return reference->filter && reference->bad.pattern && !good->pattern && !good->skip &&
           !good->function;
}

ms_error *ms_reference_check(const ms_reference *reference)
{
    const ms_recorded_trace *good = &reference->good->trace, *bad = &reference->bad;
    const char *name = reference->good_name, *other = reference->bad_name;
    if (!good->function != !bad->function)
        return ms_fail("%s is a recording of %s, and %s is of %s", name,
                       good->function ? good->function : "kernel launches", other,
                       bad->function ? bad->function : "kernel launches");
    if (!*good->what != !*bad->what)
        return ms_fail("only %s is over '%s'; trace both runs over the same WHAT",
                       *good->what ? name : other, *good->what ? good->what : bad->what);
    if (strcmp(good->pattern ? good->pattern : "", bad->pattern ? bad->pattern : "") != 0 &&
        !is_filtered(reference))
        return ms_fail("%s has %s%s, and %s has %s%s; give both runs the same", name,
                       good->pattern ? "--match " : "no --match",
                       good->pattern ? good->pattern : "", other,
                       bad->pattern ? "--match " : "none", bad->pattern ? bad->pattern : "");
    return NULL;
}

static const char *noun(const ms_reference *reference, uint64_t count)
{
    static const char *const nouns[2][2] = {{"launches", "launch"}, {"calls", "call"}};
    return nouns[reference->bad.function != NULL][count == 1];
}

/* The recording's next call among those that the bad run traces too. `found` is false at its end.
 */
static ms_error *read_next(ms_reference *reference, ms_work *work, ms_call_record *out, bool *found)
{
    ms_reference_progress *progress = &reference->progress;
    for (*found = false; !*found && progress->place < reference->good->count;) {
        MS_TRY(ms_work_poll(work));
        MS_TRY(ms_recording_read(reference->good, progress->place++, out));
        if (is_filtered(reference)) {
            if (!reference->filter(reference->context, &out->id))
                continue;
            out->id.index = ++progress->matched;
        }
        *found = out->id.index > reference->bad.skip && out->id.index <= reference->bad.last;
    }
    return NULL;
}

/* An OpenMP region's name ends with its line, which moves from build to build. */
static size_t lasting_length(const char *name)
{
    const char *colon = strrchr(name, ':');
    bool has_line = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
    return has_line ? (size_t)(colon - name) : strlen(name);
}

/* The user names a function for each run, so only a kernel's name can tell of a difference. */
static bool is_same_call(const ms_reference *reference, const ms_traced_call *good,
                         const ms_traced_call *bad)
{
    size_t length = lasting_length(good->name);
    return good->index == bad->index &&
           (reference->bad.function ||
            (length == lasting_length(bad->name) && memcmp(good->name, bad->name, length) == 0));
}

static void format_call(ms_text *out, const ms_traced_call *call)
{
    ms_call_format(out, call);
    if (call->site)
        ms_text_format(out, " (%s)", call->site);
}

/* A diff of nothing, which doubts nothing. */
static ms_error *make_blank_diff(const ms_reference *reference, ms_operation *op,
                                 ms_comparison *out)
{
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *nothing = NULL;
    MS_TRY(ms_snapshot_create(op->session->module_set, op->session->store,
                              (ms_platform){.pointer_size = 8}, &nothing));
    return ms_diff_create((ms_named_snapshot){reference->good_name, nothing},
                          (ms_named_snapshot){reference->bad_name, nothing}, &(ms_diff_options){0},
                          op->host.work, &out->diff);
}

/* Gives the finding its headline, and a diff if it has none. */
static ms_error *complete(const ms_reference *reference, ms_operation *op, const ms_text *headline,
                          ms_call_finding *out)
{
    MS_TRY(ms_text_check(headline));
    if (!out->comparison.diff)
        MS_TRY(make_blank_diff(reference, op, &out->comparison));
    ms_diff *diff = out->comparison.diff;
    /* Two processes at two places go without saying, and so does an empty diff. */
    if (!diff->old->objects.count && !diff->old->modules.count) {
        ms_gaps_free(&diff->gaps);
        diff->gaps = (ms_gaps){0};
        diff->warnings.count = 0;
    }
    size_t kept = 0;
    MS_EACH (warning, &diff->warnings)
        if (warning->code != MS_WARNING_DIFFERENT_PROCESSES &&
            warning->code != MS_WARNING_DIFFERENT_STOPS)
            diff->warnings.items[kept++] = *warning;
    diff->warnings.count = kept;
    if (*reference->progress.doubt)
        MS_TRY(ms_diff_warn(diff, MS_WARNING_NOT_COVERED, "%s", reference->progress.doubt));
    out->divergence.headline = ms_arena_string(&out->arena, ms_text_string(headline));
    return out->divergence.headline ? NULL : &ms_no_memory;
}

/* Either call is null if its run has ended. */
static ms_error *part(ms_reference *reference, ms_operation *op, const ms_traced_call *good,
                      const ms_traced_call *bad, ms_call_finding *out)
{
    MS_AUTO(ms_text_free) ms_text headline = {0};
    reference->progress.has_parted = true;
    out->id = bad ? *bad : *good;
    out->divergence.kind = MS_DIVERGENCE_SEQUENCE;
    out->divergence.good_name = good ? good->name : NULL;
    ms_text_format(&headline, "the sequences of %s differ: %s ", noun(reference, 2),
                   reference->bad_name);
    ms_text_add(&headline, bad ? "has " : "ends");
    if (bad)
        format_call(&headline, bad);
    ms_text_format(&headline, " where %s %s", reference->good_name, good ? "has " : "ends");
    if (good)
        format_call(&headline, good);
    return complete(reference, op, &headline, out);
}

static void doubt_end(ms_reference *reference, const char *name, ms_run_end how)
{
    uint64_t same = reference->progress.same;
    ms_reference_doubt(reference, "%s %s, so nothing was compared after the first %s %s", name,
                       how == MS_RUN_LEFT ? "was ended before its program"
                                          : "is cut short, as by a crash, a kill or a full disk",
                       ms_count(same).text, noun(reference, same));
}

static void format_inputs(ms_text *out, const ms_call_pair *pair)
{
    const ms_divergence *divergence = &pair->finding->divergence;
    if (divergence->inputs_differ) {
        ms_text_add(out, "its inputs already differed:");
    } else if (divergence->inputs_are_unknown) {
        ms_text_add(out, "what it read is not known without a WHAT, but before it these differed:");
    } else {
        ms_text_add(out, "its inputs were the same");
        if (*pair->reference->bad.what)
            ms_text_format(out, " within %.100s", pair->reference->bad.what);
        ms_text_add(out, divergence->inputs.count ? ", except that:" : "");
    }
}

static ms_error *word_results(const ms_call_pair *pair)
{
    ms_call_finding *finding = pair->finding;
    MS_AUTO(ms_text_free) ms_text headline = {0};
    MS_TRY(ms_pair_compare_arguments(pair));
    finding->id = pair->bad->id;
    finding->divergence.good_name = pair->good->id.name;
    format_call(&headline, &pair->bad->id);
    ms_text_format(&headline, " differs from %s", pair->reference->good_name);
    /* --match has numbered the launches anew. */
    if (is_filtered(pair->reference))
        ms_text_format(&headline, ":%zu", pair->reference->progress.place);
    ms_text_add(&headline, "; ");
    format_inputs(&headline, pair);
    return complete(pair->reference, pair->op, &headline, finding);
}

static void doubt_call(ms_reference *reference, const char *run, const ms_call_record *call)
{
    if (call->problem)
        ms_reference_doubt(reference, "%s #%" PRIu64 " %.100s is incomplete in %s: %s",
                           call->id.kind, call->id.index, call->id.name, run, call->problem);
}

static ms_error *compare(const ms_call_pair *pair)
{
    ms_reference_progress *progress = &pair->reference->progress;
    const ms_call_record *good = pair->good, *bad = pair->bad;
    const ms_call_finding *finding = pair->finding;
    doubt_call(pair->reference, pair->reference->good_name, good);
    doubt_call(pair->reference, pair->reference->bad_name, bad);
    if (good->after && bad->after) {
        bool has_host = good->after->host.extents.count || bad->after->host.extents.count;
        MS_TRY(ms_error_wrap(has_host ? ms_pair_compare_host(pair) : ms_pair_compare_buffers(pair),
                             "%s #%" PRIu64, bad->id.kind, bad->id.index));
    }
    const ms_diff *diff = finding->comparison.diff;
    bool is_tolerated = diff && diff->totals.hidden[MS_CLASS_TOLERANCE];
    progress->incomplete += good->problem || bad->problem;
    if (!progress->first_inexact && (is_tolerated || finding->divergence.kind))
        progress->first_inexact = bad->id.index;
    if (finding->divergence.kind)
        return word_results(pair);
    progress->same++;
    progress->tolerated += is_tolerated;
    return NULL;
}

ms_error *ms_reference_compare(ms_reference *reference, ms_operation *op, const ms_call_record *bad,
                               const ms_selection *ignored, ms_call_finding *out)
{
    const ms_recording *good = reference->good;
    if (reference->progress.has_parted)
        return NULL;
    if (bad->id.index <= good->trace.skip ||
        (bad->id.index > good->trace.last && !is_filtered(reference))) {
        ms_reference_doubt(reference, "%s #%" PRIu64 " was not compared: --%s left it out of %s",
                           bad->id.kind, bad->id.index,
                           bad->id.index <= good->trace.skip ? "skip" : "limit",
                           reference->good_name);
        reference->progress.incomplete++;
        return NULL;
    }
    bool found;
    MS_TRY(read_next(reference, op->host.work, &out->good, &found));
    if (!found && good->ending.how != MS_RUN_EXITED) {
        doubt_end(reference, reference->good_name, good->ending.how);
        return NULL;
    }
    if (!found || !is_same_call(reference, &out->good.id, &bad->id))
        return part(reference, op, found ? &out->good.id : NULL, &bad->id, out);
    return compare(&(ms_call_pair){reference, op, &out->good, bad, ignored, out});
}

ms_error *ms_reference_end(ms_reference *reference, ms_operation *op, ms_run_ending ending,
                           ms_call_finding *out)
{
    const ms_recording *good = reference->good;
    bool found = false;
    if (reference->progress.has_parted)
        return NULL;
    MS_TRY(read_next(reference, op->host.work, &out->good, &found));
    if (found && ending.how == MS_RUN_EXITED)
        return part(reference, op, &out->good.id, NULL, out);
    bool is_limited = reference->progress.same == reference->bad.last - reference->bad.skip;
    if (found || (ending.how == MS_RUN_CUT_SHORT && !is_limited))
        doubt_end(reference, reference->bad_name, ending.how);
    if (good->ending.how == MS_RUN_CUT_SHORT && !is_limited)
        doubt_end(reference, reference->good_name, good->ending.how);
    if (good->ending.unseen || ending.unseen)
        ms_reference_doubt(reference, "in %s, %s",
                           good->ending.unseen ? reference->good_name : reference->bad_name,
                           good->ending.unseen ? good->ending.unseen : ending.unseen);
    if (!reference->progress.same)
        ms_reference_doubt(reference, "the two runs have no %s to compare", noun(reference, 1));
    return NULL;
}

void ms_reference_format_result(ms_text *out, const ms_reference *reference)
{
    const ms_reference_progress *progress = &reference->progress;
    ms_text_format(out,
                   *progress->doubt ? "no difference from %s in what was compared"
                                    : "the same results as %s",
                   reference->good_name);
    if (progress->tolerated)
        ms_text_format(out, ", %s of them only within the tolerance, from #%" PRIu64 " on",
                       ms_count(progress->tolerated).text, progress->first_inexact);
}

ms_error *ms_reference_sum_up(const ms_reference *reference, ms_operation *op, ms_call_finding *out)
{
    const ms_reference_progress *progress = &reference->progress;
    MS_AUTO(ms_text_free) ms_text headline = {0};
    ms_text_format(&headline, "%s: %s %s with ", reference->bad_name, ms_count(progress->same).text,
                   noun(reference, progress->same));
    ms_reference_format_result(&headline, reference);
    MS_TRY(complete(reference, op, &headline, out));
    out->comparison.diff->totals.compared = progress->compared;
    return NULL;
}
