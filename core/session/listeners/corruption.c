/* --stop-on corruption: checks the heap after each call, and tells new damage from old. */
#include "core/report/damage.h"
#include "core/session/listeners/listeners.h"

typedef struct {
    ms_tally *tally;
    bool has_reports; /* the console has shown the diff's warnings by the time of a stop */
    bool has_begun;
    uint64_t process_id;
    ms_ranges known; /* the damage that was there at the start, or has stopped the program */
    /* For the interval at hand. */
    const char *reason;
    ms_verification after;
    const ms_finding *finding; /* in `after`; null if the diff's warning is the reason */
} watcher;

enum {
    NAMED = 256, /* findings of each kind, since a new one may come after many old ones */
};

static const ms_finding *first_outside(const ms_verification *result, const ms_ranges *known)
{
    MS_EACH (finding, &result->findings)
        if (finding->is_certain && !ms_ranges_overlap(known, finding->range))
            return finding;
    return NULL;
}

static ms_error *add_findings(const ms_verification *result, ms_ranges *out)
{
    MS_AUTO(ms_array_free) ms_ranges list = {0};
    MS_EACH (finding, &result->findings)
        if (finding->is_certain)
            MS_TRY(MS_APPEND(&list, finding->range));
    return ms_ranges_add_unsorted(out, &list);
}

static bool has_new_warning(const ms_diff *diff)
{
    MS_EACH (warning, &diff->warnings)
        if (ms_range_size(warning->damaged) && !warning->is_old)
            return true;
    return false;
}

static void tell_of_old_damage(ms_operation *op, const ms_interval *interval,
                               const ms_finding *finding)
{
    ms_sink *out = ms_operation_out(op);
    ms_interval_write_line(out, "warning: before ", interval,
                           "the heap was damaged already; only further damage stops the program");
    if (finding->text)
        ms_write_finding(out, finding);
}

/* For an interval after which there is damage that is not yet known. */
static ms_error *find_cause(watcher *self, ms_operation *op, const ms_interval *interval)
{
    MS_AUTO(ms_verification_free) ms_verification before = {0};
    MS_AUTO(ms_array_free) ms_ranges old = {0};
    MS_TRY(ms_diff_verify(interval->diff, true, 0, &before));
    MS_TRY(add_findings(&before, &old));
    MS_TRY(ms_ranges_unite(&old, &self->known));
    const ms_finding *unknown = first_outside(&self->after, &self->known);
    if ((self->finding = first_outside(&self->after, &old))) {
        self->reason = "it damaged the heap";
    } else if (self->has_begun) {
        self->finding = unknown;
        self->reason = "the heap was damaged before it began, and after the call before it";
    } else {
        tell_of_old_damage(op, interval, unknown);
        ms_tally_add(&self->tally->doubts, "the heap was damaged before the first traced call");
    }
    return NULL;
}

static ms_error *on_diff(void *state, ms_operation *op, const ms_interval *interval)
{
    watcher *self = state;
    if (self->process_id != interval->process_id) {
        self->process_id = interval->process_id;
        self->has_begun = false;
        self->known.count = 0;
    }
    ms_verification_free(&self->after);
    self->after = (ms_verification){0};
    self->reason = NULL;
    self->finding = NULL;
    MS_TRY(ms_diff_verify(interval->diff, false, NAMED, &self->after));
    if (first_outside(&self->after, &self->known))
        MS_TRY(find_cause(self, op, interval));
    else if (ms_verification_verdict(&self->after) == MS_HEAP_UNSURE && !self->known.count)
        ms_tally_add(&self->tally->doubts, "after some calls, this was not checked: %s",
                     ms_verification_doubt(&self->after));
    if (has_new_warning(interval->diff)) {
        self->reason = "it corrupted memory";
        self->finding = NULL;
    }
    self->has_begun = true;
    /* Damage that has been mended may be done again. One that could not be seen is kept. */
    if (!ms_verification_doubt(&self->after))
        self->known.count = 0;
    return add_findings(&self->after, &self->known);
}

static const char *on_end(void *state, ms_operation *op, const ms_interval *interval)
{
    (void)op;
    watcher *self = state;
    if (!interval->diff)
        self->reason = NULL;
    return self->reason ? ms_tally_event(self->tally, interval, self->reason) : NULL;
}

static void on_stop(void *state, ms_operation *op, const ms_interval *interval, const char *reason)
{
    (void)reason;
    const watcher *self = state;
    ms_sink *out = ms_operation_out(op);
    if (!self->reason)
        return;
    if (self->finding && self->finding->text)
        ms_write_finding(out, self->finding);
    MS_EACH (warning, &interval->diff->warnings) {
        if (self->has_reports || !ms_range_size(warning->damaged) || warning->is_old)
            continue;
        ms_sink_add(out, "warning: ");
        ms_write_clauses(out, warning->text);
        ms_write_advice(out, &warning->advice);
    }
}

static void destroy(void *state)
{
    watcher *self = state;
    ms_array_free(&self->known);
    ms_verification_free(&self->after);
}

ms_error *ms_listen_corruption(ms_series *series, bool has_reports, ms_tally *tally)
{
    static const ms_listener listener = {
        .on_diff = on_diff, .on_end = on_end, .on_stop = on_stop, .destroy = destroy};
    watcher *self;
    MS_TRY(ms_series_listen_new(series, &listener, sizeof *self, (void **)&self));
    *self = (watcher){tally, has_reports};
    return NULL;
}
