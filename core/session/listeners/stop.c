#include "core/session/listeners/listeners.h"

typedef struct {
    unsigned events;
    bool has_warned;
} stopper;

/* Warns once of a changed buffer with no type, where the NaN that we wait for would go unseen. */
static ms_error *on_diff(void *state, ms_operation *op, const ms_interval *interval)
{
    stopper *self = state;
    if (!(self->events & MS_STOP_ON_NAN) || self->has_warned)
        return NULL;
    MS_EACH (group, &interval->diff->groups) {
        const ms_object *object = &group->place.object;
        if (group->class != MS_CLASS_DEVICE || object->type || !object->name)
            continue;
        self->has_warned = true;
        ms_sink *out = ms_operation_out(op);
        ms_sink_add(out, "warning: the type of ");
        ms_sink_add_name(out, object->name);
        ms_sink_add(out,
                    " is unknown, so a NaN there goes unseen; trace with -t float, f64 or f16\n");
        break;
    }
    return NULL;
}

static const char *on_end(void *state, ms_operation *op, const ms_interval *interval)
{
    (void)op;
    const stopper *self = state;
    if (interval->error == &ms_interrupted)
        return "interrupted";
    if (interval->is_fault && self->events)
        return "the device faulted";
    if (self->events & MS_STOP_ON_NAN && interval->nans)
        return "it made a new NaN";
    return self->events & MS_STOP_ON_CHANGE && interval->has_changed ? "it made a change" : NULL;
}

static void on_stop(void *state, ms_operation *op, const ms_interval *interval, const char *reason)
{
    (void)state;
    ms_interval_write_line(ms_operation_out(op), "Stopped after ", interval, reason);
}

ms_error *ms_listen_stop(ms_series *series, unsigned events)
{
    static const ms_listener listener = {
        .needs_nans = true, .on_diff = on_diff, .on_end = on_end, .on_stop = on_stop};
    stopper *self;
    MS_TRY(ms_series_listen_new(series, &listener, sizeof *self, (void **)&self));
    self->events = events;
    return NULL;
}
