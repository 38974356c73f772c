#include <inttypes.h>

#include "core/diff/verdict.h"
#include "core/report/call.h"
#include "core/session/listeners/listeners.h"

enum {
    LOGGED_LINES = 200,
    LINES_AT_A_STOP = 16,
    NAMES_SHOWN = 3,
};

typedef struct {
    ms_log *log;
    unsigned depth;
    bool prints_on_stop;
    ms_text report; /* of the interval that is being finished */
} logger;

static ms_error *write_report(logger *self, const ms_interval *interval, unsigned lines)
{
    ms_text_free(&self->report);
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(&self->report);
    MS_TRY(ms_report_text(&(ms_report){
        .diff = interval->diff,
        .out = &sink,
        .limit = MS_NO_LIMIT,
        .line_budget = lines,
        .depth = self->depth,
        .call = &interval->id,
        .way_to_all = lines == LINES_AT_A_STOP ? "'memdiff _prev -A' lists all" : NULL}));
    return ms_sink_flush(&sink);
}

static void add_names(const ms_diff *diff, ms_text *out)
{
    const char *shown[NAMES_SHOWN];
    size_t count = 0;
    MS_EACH (group, &diff->groups) {
        const char *name = group->place.object.name;
        for (size_t i = 0; name && i < count; i++)
            name = strcmp(shown[i], name) == 0 ? NULL : name;
        if (!name)
            continue;
        if (count == NAMES_SHOWN) {
            ms_text_add(out, ", ...");
            return;
        }
        ms_text_format(out, "%s%.*s", count ? ", " : " in ", MS_LOG_NAME_WIDTH, name);
        if (group->place.object.allocation && !ms_starts_with(name, "buffer"))
            ms_text_format(out, " (buffer%" PRIu32 ")", group->place.object.allocation);
        shown[count++] = name;
    }
}

/* The gaps have their own words in a summary. */
static const ms_warning *first_warning(const ms_diff *diff)
{
    MS_EACH (warning, &diff->warnings)
        if (warning->code != MS_WARNING_NOTE && warning->code != MS_WARNING_MAY_OVERLAP &&
            warning->code != MS_WARNING_NOT_COVERED && warning->code != MS_WARNING_NOT_FOLLOWED &&
            warning->code != MS_WARNING_NO_BLOCK_BOUNDS)
            return warning;
    return NULL;
}

static void add_first_clause(ms_text *out, const char *sentence)
{
    ms_text_format(out, "%s%.*s", out->length ? "; " : "",
                   (int)ms_min(strcspn(sentence, ";"), MS_LOG_NAME_LIMIT), sentence);
}

/* "4,096 B changed in y, out; 1 new NaN" */
static void format_summary(const ms_interval *interval, ms_text *out)
{
    const ms_diff *diff = interval->diff;
    const ms_gap *doubt = ms_diff_first_doubt(diff);
    ms_verdict verdict = ms_diff_verdict(diff);
    uint64_t changed = ms_diff_visible(diff);
    if (changed)
        ms_text_format(out, "%s changed", ms_size(changed).text);
    else if (verdict == MS_VERDICT_DIFFERENT)
        ms_text_add(out, "memory was added or removed");
    else if (diff->totals.compared)
        ms_text_add(out, doubt ? "not fully compared" : "no change");
    else if (doubt->cause != MS_GAP_DEVICE_NOT_READ) /* whose text says as much */
        ms_text_add(out, "nothing compared");
    add_names(diff, out);
    if (interval->nans)
        ms_text_format(out, "; %s new NaN", ms_count(interval->nans).text);
    if (interval->infinities)
        ms_text_format(out, "; %s new Inf", ms_count(interval->infinities).text);
    if (verdict == MS_VERDICT_SAME)
        ms_diff_format_reservations(out, diff);
    if (doubt && doubt->cause != MS_GAP_NOTHING_THERE) {
        MS_AUTO(ms_text_free) ms_text text = {0};
        ms_gap_format(&text, doubt);
        add_first_clause(out, ms_text_string(&text));
    }
    const ms_warning *warning = first_warning(diff);
    if (warning)
        add_first_clause(out, warning->text);
}

static void add_details(ms_text *report, const ms_traced_call *call)
{
    MS_AUTO(ms_text_free) ms_text details = {0};
    ms_call_format_details(&details, call);
    ms_text_add_name(report, ms_text_string(&details));
    ms_text_add(report, details.length ? "\n" : "");
}

static void add_entry(logger *self, const ms_interval *interval)
{
    MS_AUTO(ms_text_free) ms_text summary = {0};
    if (interval->diff) {
        format_summary(interval, &summary);
    } else {
        ms_text_free(&self->report);
        ms_text_format(&summary, "%.*s", 2 * MS_LOG_NAME_LIMIT, ms_text_string(&interval->problem));
    }
    size_t length = self->report.length;
    if (length)
        add_details(&self->report, &interval->id);
    ms_error_free(ms_log_add(self->log, &(ms_log_entry){.process_id = interval->process_id,
                                                        .index = interval->id.index,
                                                        .name = interval->id.name,
                                                        .summary = ms_text_string(&summary),
                                                        .report = self->report.data}));
    ms_text_truncate(&self->report, length);
}

static ms_error *on_diff(void *state, ms_operation *op, const ms_interval *interval)
{
    (void)op;
    return interval->release ? NULL : write_report(state, interval, LOGGED_LINES);
}

static const char *on_end(void *state, ms_operation *op, const ms_interval *interval)
{
    (void)op;
    if (!interval->release)
        add_entry(state, interval);
    return NULL;
}

/* Wording a report takes as long as a small launch does, so the next one need not wait for it. */
static void on_release(void *state, ms_operation *op, const ms_interval *interval)
{
    (void)op;
    logger *self = state;
    ms_error *error = interval->diff ? write_report(self, interval, LOGGED_LINES) : NULL;
    if (error)
        ms_text_free(&self->report);
    ms_error_free(error);
    add_entry(self, interval);
}

static void on_stop(void *state, ms_operation *op, const ms_interval *interval, const char *reason)
{
    logger *self = state;
    /* That stop has a report of its own. */
    if (!self->prints_on_stop || reason == ms_differs_reason || !interval->diff)
        return;
    ms_error_free(write_report(self, interval, LINES_AT_A_STOP));
    ms_sink_add(ms_operation_out(op), ms_text_string(&self->report));
}

static void destroy(void *state)
{
    ms_text_free(&((logger *)state)->report);
}

ms_error *ms_listen_log(ms_series *series, ms_log *log, bool prints_on_stop)
{
    static const ms_listener listener = {.needs_nans = true,
                                         .on_diff = on_diff,
                                         .on_end = on_end,
                                         .on_release = on_release,
                                         .on_stop = on_stop,
                                         .destroy = destroy};
    logger *self;
    MS_TRY(ms_series_listen_new(series, &listener, sizeof *self, (void **)&self));
    *self = (logger){log, series->view.depth, prints_on_stop};
    return NULL;
}
