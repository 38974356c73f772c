#include "core/report/call.h"
#include "core/select/named_types.h"
#include "core/session/listeners/listeners.h"

enum {
    WARNING_LIMIT = 3,
};

typedef struct {
    unsigned events;
    ms_tally *tally;
    const ms_what *what;
} stopper;

/* Libraries pass floats as `uchar *`, so only the user can say that bytes are just that. */
static bool may_hide_floats(const stopper *self, const ms_object *buffer)
{
    const ms_type *element = buffer->type ? ms_type_innermost(buffer->type) : NULL;
    if (!element || element->kind != MS_TYPE_INT || element->size != 1)
        return !element;
    MS_EACH (word, &self->what->named_types)
        if (ms_named_type_matches(*word, buffer->name, buffer->allocation))
            return false;
    return buffer->form == MS_NAME_OF_ELEMENTS &&
           !(self->what->type && strcmp(self->what->type, element->name) == 0);
}

/* Warns of the first few changed buffers in which the value that we wait for would go unseen. */
static ms_error *on_diff(void *state, ms_operation *op, const ms_interval *interval)
{
    stopper *self = state;
    ms_tally_lines *doubts = &self->tally->doubts;
    if (!(self->events & (MS_STOP_ON_NAN | MS_STOP_ON_INF)))
        return NULL;
    MS_EACH (group, &interval->diff->groups) {
        const ms_object *object = &group->place.object;
        if (group->class != MS_CLASS_DEVICE || !object->name || !may_hide_floats(self, object) ||
            doubts->count >= WARNING_LIMIT)
            continue;
        size_t told = doubts->count;
        ms_tally_add(doubts,
                     "the type of %.100s is %s, so %s there goes unseen; trace with -t "
                     "%.100s=TYPE, such as float, f64, f16, bf16, int or u8",
                     object->name, object->type ? "only bytes" : "unknown",
                     self->events & MS_STOP_ON_NAN ? "a NaN" : "an Inf", object->name);
        if (doubts->count == told)
            continue;
        ms_sink *out = ms_operation_out(op);
        ms_sink_add(out, "warning: ");
        ms_sink_add_name(out, doubts->lines[told]);
        ms_sink_add(out, "\n");
    }
    return NULL;
}

static bool has_nan(const stopper *self, const ms_interval *interval)
{
    return self->events & MS_STOP_ON_NAN && interval->nans;
}

static bool has_infinity(const stopper *self, const ms_interval *interval)
{
    return self->events & MS_STOP_ON_INF && interval->infinities;
}

static const char *find_event(const stopper *self, const ms_interval *interval)
{
    if (interval->is_fault && self->events)
        return "the device faulted";
    if (has_nan(self, interval))
        return "it made a new NaN";
    if (has_infinity(self, interval))
        return "it made a new Inf";
    return self->events & MS_STOP_ON_CHANGE && interval->has_changed ? "it made a change" : NULL;
}

static const char *on_end(void *state, ms_operation *op, const ms_interval *interval)
{
    (void)op;
    stopper *self = state;
    if (interval->error == &ms_interrupted)
        return "interrupted";
    const char *event = find_event(self, interval);
    return event ? ms_tally_event(self->tally, interval, event) : NULL;
}

static void on_stop(void *state, ms_operation *op, const ms_interval *interval, const char *reason)
{
    const stopper *self = state;
    ms_sink *out = ms_operation_out(op);
    MS_AUTO(ms_text_free) ms_text value = {0}, details = {0};
    if (interval->diff && (has_nan(self, interval) || has_infinity(self, interval)))
        ms_error_free(ms_diff_format_first_nan(interval->diff, !has_nan(self, interval), &value));
    ms_call_format_details(&details, &interval->id);
    ms_interval_write_line(out, "Stopped after ", interval, reason);
    ms_write_line(out, "  ", &value);
    ms_write_line(out, "  ", &details);
}

static void on_close(void *state, ms_operation *op, bool is_exit)
{
    (void)op;
    static const char *const results[] = {"no change", "no new NaN", "no new Inf",
                                          "no new corruption"};
    const stopper *self = state;
    for (size_t i = 0; i < MS_COUNT(results) && is_exit && !self->tally->events.count; i++)
        if (self->events >> i & 1)
            ms_tally_add(&self->tally->results, "%s", results[i]);
}

ms_error *ms_listen_stop(ms_series *series, unsigned events, ms_tally *tally)
{
    static const ms_listener listener = {.needs_nans = true,
                                         .on_diff = on_diff,
                                         .on_end = on_end,
                                         .on_stop = on_stop,
                                         .on_close = on_close};
    stopper *self;
    MS_TRY(ms_series_listen_new(series, &listener, sizeof *self, (void **)&self));
    *self = (stopper){events, tally, &series->what};
    return NULL;
}
