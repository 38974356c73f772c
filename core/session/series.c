#include "core/session/series.h"

#include "core/diff/verdict.h"

void ms_interval_free(ms_interval *interval)
{
    ms_comparison_free(&interval->comparison);
    ms_error_free(interval->error);
    ms_text_free(&interval->problem);
    ms_call_record_free(&interval->record);
}

bool ms_interval_is_incomplete(const ms_interval *interval, ms_text *why)
{
    const ms_gap *doubt = interval->diff ? ms_diff_first_doubt(interval->diff) : NULL;
    if (doubt)
        ms_gap_format(why, doubt);
    else if (!interval->diff)
        ms_text_add(why, ms_text_string(&interval->problem));
    return doubt || !interval->diff;
}

ms_error *ms_series_create(ms_series **out)
{
    *out = calloc(1, sizeof **out);
    return *out ? NULL : &ms_no_memory;
}

void ms_series_free(ms_series *series)
{
    MS_EACH (entry, &series->subscriptions)
        if (entry->listener->destroy)
            entry->listener->destroy(entry->state);
    ms_array_free(&series->subscriptions);
    ms_series_set_last(series, NULL);
    ms_view_free(&series->view);
    ms_what_free(&series->what);
    ms_arena_free(&series->arena);
    free(series);
}

ms_error *ms_series_listen(ms_series *series, const ms_listener *listener, void *state)
{
    return MS_APPEND(&series->subscriptions, (ms_subscription){listener, state});
}

ms_error *ms_series_listen_new(ms_series *series, const ms_listener *listener, size_t size,
                               void **state)
{
    *state = ms_arena_alloc(&series->arena, size);
    return *state ? ms_series_listen(series, listener, *state) : &ms_no_memory;
}

void ms_series_set_last(ms_series *series, const ms_snapshot *snapshot)
{
    const ms_snapshot *retained = snapshot ? ms_snapshot_retain(snapshot) : NULL;
    ms_address_map_drop(&series->last_map);
    ms_snapshot_drop(&series->last);
    series->last_map = NULL;
    series->last = retained;
}

ms_error *ms_series_advance(ms_series *series, ms_operation *op, ms_interval *interval,
                            const ms_snapshot *present)
{
    ms_comparison *comparison = &interval->comparison;
    /* A map caches names. After a swallowed error they may be wrong, and symbols are read anew. */
    if (series->swallowed_errors == ms_swallowed_count())
        comparison->old_map = series->last_map;
    ms_error *error = ms_comparison_diff(comparison, &series->view,
                                         (ms_named_snapshot){MS_LIVE_NAME, series->last},
                                         (ms_named_snapshot){MS_LIVE_NAME, present}, op->host.work);
    comparison->old_map = NULL;
    ms_series_set_last(series, present);
    if (error)
        return error;
    series->last_map = ms_address_map_retain(comparison->diff->new_map);
    series->swallowed_errors = op->session->swallowed_errors;
    return NULL;
}

static ms_listener gather_needs(const ms_series *series)
{
    ms_listener needs = {0};
    MS_EACH (entry, &series->subscriptions) {
        needs.needs_nans |= entry->listener->needs_nans;
        needs.needs_record |= entry->listener->needs_record;
    }
    return needs;
}

static ms_error *deliver_diff(const ms_series *series, ms_operation *op, ms_interval *interval)
{
    ms_diff *diff = interval->diff;
    if (interval->abandoned)
        MS_TRY(ms_diff_warn(diff, MS_WARNING_CALL_ABANDONED,
                            "it did not return: %s; these are its changes up to then",
                            interval->abandoned));
    if (gather_needs(series).needs_nans && diff->groups.count && !diff->options.raw)
        MS_TRY(ms_diff_count_new_nans(diff, &interval->nans, &interval->infinities));
    MS_EACH (entry, &series->subscriptions)
        if (entry->listener->on_diff)
            MS_TRY(entry->listener->on_diff(entry->state, op, interval));
    return NULL;
}

static void decide_outcome(ms_interval *interval)
{
    const ms_diff *diff = interval->comparison.diff;
    ms_verdict verdict = diff ? ms_diff_verdict(diff) : MS_VERDICT_UNSURE;
    interval->has_changed = verdict == MS_VERDICT_DIFFERENT;
    if (interval->error)
        ms_text_format(&interval->problem, "not compared: %s", interval->error->message);
    else if (interval->abandoned)
        ms_text_format(&interval->problem, "it did not return: %s", interval->abandoned);
    else if (diff && verdict == MS_VERDICT_UNSURE)
        ms_gap_format(&interval->problem, ms_diff_first_doubt(diff));

    if (interval->abandoned)
        interval->outcome = MS_OUTCOME_ABANDONED;
    else if (interval->error || verdict == MS_VERDICT_UNSURE)
        interval->outcome = MS_OUTCOME_FAILED;
    else
        interval->outcome = interval->has_changed ? MS_OUTCOME_DIFFERENT : MS_OUTCOME_SAME;
}

static ms_error *fill_record(ms_interval *interval)
{
    ms_call_record *record = &interval->record;
    const ms_diff *diff = interval->diff;
    MS_AUTO(ms_text_free) ms_text why = {0};
    if (ms_interval_is_incomplete(interval, &why) &&
        !(record->problem = ms_arena_string(&record->arena, ms_text_string(&why))))
        return &ms_no_memory;
    if (!diff)
        return NULL;
    record->before = ms_snapshot_retain(diff->old);
    record->after = ms_snapshot_retain(diff->new);
    return ms_call_record_digest(record, !diff->totals.changed && !diff->groups.count &&
                                             !diff->totals.unreadable);
}

static void make_record(ms_interval *interval)
{
    ms_error *error = fill_record(interval);
    if (error) {
        ms_call_record_free(&interval->record);
        interval->record.problem = "its bytes could not be read";
    }
    ms_error_free(error);
    interval->record.id = interval->id;
}

/* Returns the first reason to stop, or null. */
static const char *deliver_end(const ms_series *series, ms_operation *op,
                               const ms_interval *interval)
{
    const char *first = NULL;
    MS_EACH (entry, &series->subscriptions) {
        const char *reason =
            entry->listener->on_end ? entry->listener->on_end(entry->state, op, interval) : NULL;
        first = first ? first : reason;
    }
    return first;
}

bool ms_series_finish(ms_series *series, ms_operation *op, ms_interval *interval)
{
    interval->diff = interval->error ? NULL : interval->comparison.diff;
    if (interval->diff && (interval->error = deliver_diff(series, op, interval)))
        interval->diff = NULL;
    decide_outcome(interval);
    if (gather_needs(series).needs_record)
        make_record(interval);
    const char *reason = deliver_end(series, op, interval);
    if (interval->release && !reason)
        interval->release(interval->context);
    MS_EACH (entry, &series->subscriptions)
        if (interval->release && entry->listener->on_release)
            entry->listener->on_release(entry->state, op, interval);
    if (reason && op)
        MS_EACH (entry, &series->subscriptions)
            if (entry->listener->on_stop)
                entry->listener->on_stop(entry->state, op, interval, reason);
    return reason;
}

void ms_series_close(ms_series *series, ms_operation *op, bool is_exit)
{
    MS_EACH (entry, &series->subscriptions)
        if (entry->listener->on_close)
            entry->listener->on_close(entry->state, op, is_exit);
}
