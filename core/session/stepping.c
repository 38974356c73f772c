#include "core/session/stepping.h"

#include "core/report/inventory.h"
#include "core/select/what.h"
#include "core/session/blaming.h"
#include "core/session/listeners/listeners.h"
#include "core/session/steps.h"

typedef struct {
    ms_series *automatic; /* null while `auto` is off */
    ms_series *for_move;  /* for a move that is under way, unless `automatic` reports it */
    bool is_waiting;      /* a command is inside the debugger's move, and will report by itself */
    uint64_t process_id, stop_id; /* the last stop that was dealt with */
    uint64_t steps;               /* reported in that process */
} stepping;

static void clear(ms_series **series)
{
    ms_series_drop(series);
    *series = NULL;
}

static void destroy(void *state)
{
    stepping *s = state;
    clear(&s->automatic);
    clear(&s->for_move);
}

static ms_error *stepping_of(ms_operation *op, stepping **out)
{
    static const ms_feature feature = {sizeof(stepping), destroy};
    return ms_workspace_feature(op->workspace, &feature, (void **)out);
}

ms_error *ms_stepping_review(ms_operation *op)
{
    stepping *s;
    MS_TRY(stepping_of(op, &s));
    ms_target *target = op->host.target;
    if (!target || !target->stepper)
        return NULL;
    return target->stepper->report_stops(target,
                                         s->automatic || s->for_move || ms_blaming_is_active(op));
}

static ms_error *report_stop(ms_operation *op, stepping *s)
{
    MS_AUTO(ms_series_drop) ms_series *for_move = MS_TAKE(s->for_move);
    ms_target *target = op->host.target;
    if (target->process_id != s->process_id) {
        clear(&for_move);
        s->steps = 0;
    }
    s->process_id = target->process_id;
    s->stop_id = target->stepper->stop_id(target);
    MS_TRY(ms_blaming_stopped(op));
    if (for_move)
        MS_TRY(ms_steps_finish(for_move, op, s->steps + 1));
    if (!s->automatic)
        return NULL;
    return for_move ? ms_steps_catch_up(s->automatic, op)
                    : ms_steps_finish(s->automatic, op, s->steps + 1);
}

ms_error *ms_stepping_stopped(ms_operation *op)
{
    stepping *s;
    MS_TRY(stepping_of(op, &s));
    ms_target *target = op->host.target;
    if (s->is_waiting || !target || !target->stepper || target->state != MS_PROCESS_STOPPED ||
        (s->process_id == target->process_id && s->stop_id == target->stepper->stop_id(target)))
        return NULL;
    /* An error becomes a warning: failing would cut short the user's own stop hooks. */
    ms_error *error = report_stop(op, s);
    if (error) {
        error = ms_error_wrap(error, "memsnap has no diff for this stop");
        ms_write_remark(ms_operation_out(op), "warning", error->message);
        ms_error_free(error);
    }
    return ms_stepping_review(op);
}

/* Counts a step that has been printed, and keeps the snapshot from before it. */
static ms_error *keep_previous(void *state, ms_operation *op, const ms_interval *step)
{
    ((stepping *)state)->steps++;
    return ms_workspace_keep_as_oldest(op->workspace, MS_PREVIOUS_NAME, step->diff->old);
}

static ms_error *add_listeners(stepping *s, ms_series *series)
{
    static const ms_listener keeper = {.on_diff = keep_previous};
    MS_TRY(ms_listen_print(series, "'memdiff " MS_PREVIOUS_NAME " -A' lists all"));
    return ms_series_listen(series, &keeper, s);
}

static ms_error *prepare_move(ms_operation *op, stepping *s, ms_series **given, bool is_default)
{
    clear(&s->for_move);
    if (s->process_id != op->host.target->process_id)
        s->steps = s->stop_id = 0;
    s->process_id = op->host.target->process_id;
    /* Start from the present, to leave out what the user has changed since the stop. */
    if (s->automatic && is_default)
        return ms_steps_catch_up(s->automatic, op);
    MS_TRY(add_listeners(s, *given));
    MS_TRY(ms_steps_begin(*given, op));
    s->for_move = MS_TAKE(*given);
    return NULL;
}

static ms_error *move(ms_operation *op, stepping *s, ms_move how)
{
    ms_target *target = op->host.target;
    ms_sink *out = ms_operation_out(op);
    bool waits = target->stepper->waits(target);
    MS_TRY(ms_sink_flush(out));
    if (!waits)
        MS_TRY(ms_stepping_review(op));
    s->is_waiting = waits;
    /* Breakpoint callbacks need the lock, and may come on another thread. */
    pthread_mutex_unlock(&op->session->lock);
    ms_error *error = target->stepper->move(target, how, out);
    pthread_mutex_lock(&op->session->lock);
    s->is_waiting = false;
    if (!error && !waits)
        return NULL;
    if (!error && target->state == MS_PROCESS_STOPPED)
        return report_stop(op, s);
    clear(&s->for_move);
    if (!error)
        ms_sink_add(out, "The program has ended, so there is nothing to compare.\n");
    return error;
}

ms_error *ms_stepping_require_movable(const ms_target *target)
{
    MS_TRY(ms_require_stopped(target));
    return target->stepper ? NULL : ms_fail("a core file cannot move; step a live process");
}

ms_error *ms_stepping_move(ms_operation *op, ms_series *taken, bool is_default, ms_move how)
{
    MS_AUTO(ms_series_drop) ms_series *series = taken;
    stepping *s;
    MS_TRY(stepping_of(op, &s));
    MS_TRY(prepare_move(op, s, &series, is_default));
    return move(op, s, how);
}

ms_error *ms_stepping_require_followable(const ms_target *target)
{
    if (!target)
        return ms_fail("there is no program to follow; load or attach to one first");
    return target->stepper ? NULL : ms_fail("a core file never stops again; follow a live process");
}

ms_error *ms_stepping_auto_on(ms_operation *op, ms_series *taken)
{
    MS_AUTO(ms_series_drop) ms_series *series = taken;
    const ms_target *target = op->host.target;
    stepping *s;
    MS_TRY(stepping_of(op, &s));
    MS_TRY(add_listeners(s, series));
    if (target->state == MS_PROCESS_STOPPED)
        MS_TRY(ms_steps_begin(series, op));
    clear(&s->automatic);
    s->automatic = MS_TAKE(series);
    return ms_stepping_review(op);
}

ms_error *ms_stepping_auto_off(ms_operation *op)
{
    stepping *s;
    MS_TRY(stepping_of(op, &s));
    clear(&s->automatic);
    return ms_stepping_review(op);
}

ms_error *ms_stepping_auto_print(ms_operation *op)
{
    stepping *s;
    MS_TRY(stepping_of(op, &s));
    ms_sink *out = ms_operation_out(op);
    if (!s->automatic) {
        ms_sink_add(out, "Stops show no diff.\n");
        return NULL;
    }
    MS_AUTO(ms_text_free) ms_text words = {0};
    ms_what_format(&s->automatic->what, &words);
    ms_sink_add(out, "Each stop shows what changed in ");
    ms_sink_add_name(out, words.length ? ms_text_string(&words) : "the whole process");
    ms_sink_add(out, " since the one before.\n");
    return ms_text_check(&words);
}
