/*
 * `memsnap trace --kernels`: the agent's events. A launch comes by the channel, while the program
 * runs. It comes by a breakpoint too if there is something to print or to ask the debugger, and
 * where there is no channel.
 */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "core/device/channel.h"
#include "core/device/display_name.h"
#include "core/device/shortcuts.h"
#include "core/device/unseen.h"
#include "core/report/inventory.h"
#include "core/session/internal.h"
#include "core/session/launches.h"
#include "core/session/take.h"

enum {
    HITS_WORTH_A_SHORTCUT = 2,
    LOCK_PATIENCE_NS = 100000000,
};

/* A launch that the listeners have had. */
typedef struct finished {
    uint64_t job, index;
    bool stops;
    ms_caller caller;
    const ms_snapshot *inputs; /* retained, or null; good only while the agent waits */
} finished;

typedef struct kernel_trace {
    ms_launches launches; /* first, so that an event leads here */
    uint32_t generation;
    uint64_t process_id;
    uint32_t loads; /* of the agent */
    ms_unseen *unseen;

    ms_channel *channel;
    unsigned hits[MS_AGENT_SLOTS];
    ms_shortcuts wanted, shortcuts;
    /* For the channel's thread: the target less its debugger, and what it has left to do. */
    ms_target running;
    ms_space *reader;
    ms_sink console; /* only its settings */
    ms_text unprinted;
    finished pending;
} kernel_trace;

static void forget_pending(kernel_trace *self)
{
    ms_snapshot_drop(&self->pending.inputs);
    self->pending = (finished){0};
}

/* `target` may be null. */
static void forget_process(kernel_trace *self, ms_target *target)
{
    if (self->channel)
        ms_channel_close(MS_TAKE(self->channel));
    if (target && target->state == MS_PROCESS_STOPPED && target->process_id == self->process_id)
        ms_shortcuts_undo(&self->shortcuts, target);
    ms_array_free(&self->shortcuts);
    ms_array_free(&self->wanted);
    memset(self->hits, 0, sizeof self->hits);
    forget_pending(self);
    ms_text_free(&self->unprinted);
    ms_space_drop(&self->reader);
    self->reader = NULL;
    ms_launches_forget(&self->launches);
}

static void own_up_to_missed(ms_launches *self)
{
    uint64_t count = self->agent->missed_launches;
    self->agent->missed_launches = 0;
    if (count && !self->missed)
        ms_tally_add(&self->trace->tally.unseen,
                     "launches went by unseen before #%s, as happens under 'step' or Ctrl-C, "
                     "during a read by hand, and as a trace begins",
                     ms_count(self->trace->skip + self->trace->tally.begun + 1).text);
    self->missed += count;
}

static finished finish(ms_launch_event *e)
{
    ms_trace *trace = e->self->trace;
    ms_interval *interval = &e->launch.interval;
    trace->has_ended = ++trace->tally.begun == trace->last - trace->skip;
    bool stops = ms_series_finish(trace->series, &e->op, interval);
    return (finished){e->job->address, e->job->wire.index, stops, e->caller,
                      stops && interval->diff ? ms_snapshot_retain(interval->diff->old) : NULL};
}

static void release(void *context)
{
    const ms_launch_event *e = context;
    kernel_trace *self = (kernel_trace *)e->self;
    if (!ms_sink_position(e->op.host.out) && !self->unprinted.length && !e->self->trace->has_ended)
        ms_channel_release(self->channel);
}

static bool has_own_bytes(const ms_snapshot *snapshot)
{
    MS_EACH (device, &snapshot->devices)
        if (device->source)
            return false;
    return true;
}

static bool serve_locked(kernel_trace *self, uint64_t address)
{
    ms_trace *trace = self->launches.trace;
    MS_AUTO(ms_sink_free) ms_sink out = ms_sink_to_text(&self->unprinted);
    MS_AUTO(ms_job_free) ms_job job = {0};
    ms_work work = {0};
    MS_AUTO(ms_launch_event_free) ms_launch_event e = {&self->launches, &job, .is_running = true};
    out.color = self->console.color;
    out.width = self->console.width;
    ms_error *error = ms_operation_begin(
        &e.op, trace->session, &(ms_host){trace->front_end, NULL, &self->running, &out, &work});
    if (!error)
        error = ms_job_read_through(&job, self->reader, address);
    ms_error_free(error);
    if (error || job.wire.generation != self->generation || self->pending.job || trace->has_ended)
        return false;
    own_up_to_missed(&self->launches);
    ms_launch_compare(&e);
    if (e.needs_stop)
        return false;
    ms_interval *interval = &e.launch.interval;
    const ms_diff *diff = interval->comparison.diff;
    if (diff && has_own_bytes(diff->old) && has_own_bytes(diff->new)) {
        interval->release = release;
        interval->context = &e;
    }
    finished done = finish(&e);
    ms_error_free(ms_sink_flush(&out));
    if (done.stops || trace->has_ended || self->unprinted.length)
        self->pending = done;
    return !self->pending.job;
}

static bool serve(void *context, uint64_t address)
{
    kernel_trace *self = context;
    pthread_mutex_t *lock = &self->launches.trace->session->lock;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += LOCK_PATIENCE_NS;
    until =
        (struct timespec){until.tv_sec + until.tv_nsec / 1000000000, until.tv_nsec % 1000000000};
    if (pthread_mutex_timedlock(lock, &until) != 0)
        return false;
    bool is_done = serve_locked(self, address);
    pthread_mutex_unlock(lock);
    return is_done;
}

/* A WHAT is resolved by the debugger as each launch begins, and the console is the debugger's. */
static bool stops_at_every_launch(const ms_trace *trace)
{
    return !ms_what_is_empty(&trace->series->what) ||
           (!trace->is_quiet && !trace->against && !trace->series->view.output);
}

static ms_error *open_channel(kernel_trace *self, ms_target *target)
{
    if (self->channel || self->launches.trace->has_ended ||
        !(self->channel = ms_channel_open(self->launches.agent, target)))
        return NULL;
    self->running = (ms_target){.id = target->id,
                                .process_id = target->process_id,
                                .pid = target->pid,
                                .state = MS_PROCESS_RUNNING,
                                .link = target->link};
    MS_TRY(ms_agent_open_reader(self->launches.agent, target, &self->reader));
    if (self->reader == target->memory)
        ms_space_release(MS_TAKE(self->reader));
    else if (!stops_at_every_launch(self->launches.trace))
        ms_channel_serve(self->channel, serve, self);
    return NULL;
}

static void print_unprinted(kernel_trace *self, ms_operation *op)
{
    ms_sink *out = ms_operation_out(op);
    ms_sink_add(out, ms_text_string(&self->unprinted));
    ms_text_free(&self->unprinted);
    self->console = (ms_sink){.color = out->color, .width = out->width};
}

static ms_error *enter(kernel_trace *self, const ms_hit *hit, ms_operation *op)
{
    MS_TRY(ms_trace_enter(self->launches.trace, hit, op));
    if (self->process_id != hit->target->process_id || self->loads != self->launches.agent->loads)
        forget_process(self, NULL);
    self->process_id = hit->target->process_id;
    self->loads = self->launches.agent->loads;
    print_unprinted(self, op);
    return open_channel(self, hit->target);
}

static ms_error *end_launch(kernel_trace *self, ms_launch_event *e)
{
    ms_trace *trace = self->launches.trace;
    ms_target *target = e->op.host.target;
    ms_launch_reopen(e);
    /* It began under an earlier trace. */
    bool is_earlier = e->job->wire.generation != self->generation;
    self->launches.agent->missed_launches += is_earlier;
    own_up_to_missed(&self->launches);
    if (is_earlier) {
        ms_write_remark(ms_operation_out(&e->op), "warning",
                        "a launch that began under the earlier trace was not compared");
        return NULL;
    }
    finished done = self->pending;
    if (done.job == e->job->address && done.index == e->job->wire.index) {
        self->pending = (finished){0};
    } else {
        /* Its own event never came, as in a call from the debugger's prompt. */
        if (done.job == e->job->address)
            forget_pending(self);
        ms_launch_compare(e);
        done = finish(e);
    }
    if (done.stops) {
        MS_AUTO(ms_snapshot_drop) const ms_snapshot *copy = NULL;
        ms_error *error = done.inputs ? ms_launch_copy_inputs(e, done.inputs, &copy) : NULL;
        ms_trace_keep_inputs(&e->op, copy, error);
    }
    ms_snapshot_drop(&done.inputs);
    ms_trace_flush(trace);
    if (trace->has_ended) {
        ms_hooks_stop(trace->traces->hooks, target);
        ms_interval_free(&e->launch.interval);
        e->launch.interval = (ms_interval){0};
        forget_process(self, target);
    }
    return done.stops ? ms_hooks_stop_after(trace->traces->hooks, target, e->job, done.caller)
                      : NULL;
}

static bool wants(void *context, const char *kernel)
{
    return ms_trace_matches_kernel(((kernel_trace *)context)->launches.trace, kernel);
}

static ms_error *answer_question(kernel_trace *self, ms_launch_event *e)
{
    if (wants(self, e->job->name))
        e->job->wire.flags |= MS_JOB_WANTED;
    return ms_job_answer(e->job, e->op.host.target, NULL);
}

static ms_error *on_event(void *context, const ms_hit *hit, ms_job *job)
{
    kernel_trace *self = context;
    MS_AUTO(ms_launch_event_free) ms_launch_event e = {&self->launches, job};
    MS_TRY(enter(self, hit, &e.op));
    return job->wire.kind == MS_JOB_ASK      ? answer_question(self, &e)
           : job->wire.kind == MS_JOB_BEFORE ? ms_launch_open(&e)
                                             : end_launch(self, &e);
}

static ms_error *make_shortcuts(kernel_trace *self, ms_operation *op)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_take_begin(op, &capture));
    return ms_shortcuts_make(&capture, ms_agent_range(self->launches.agent), &self->wanted,
                             &self->shortcuts);
}

/* Calls that still come here after a search go through a pointer that is new, or out of reach. */
static ms_error *on_call(void *context, const ms_hit *hit, size_t slot, const ms_hook_slot *hooked)
{
    kernel_trace *self = context;
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    MS_TRY(enter(self, hit, &op));
    /* A breakpoint of the user's, or of another trace's, would be passed by. */
    if (!self->channel || !hooked->has_stub || hit->is_shared ||
        self->launches.trace->traces->all.count > 1)
        return NULL;
    ms_channel_set_gate(self->channel, slot, true);
    unsigned hits = ++self->hits[slot];
    if (hits == 1)
        MS_TRY(
            MS_APPEND(&self->wanted, (ms_shortcut){hooked->function,
                                                   self->launches.agent->fixed.shortcuts[slot]}));
    if (hits >= HITS_WORTH_A_SHORTCUT && !(hits & (hits - 1)))
        ms_error_free(make_shortcuts(self, &op));
    return NULL;
}

static bool on_failure(void *context, const ms_hit *hit, ms_error *error)
{
    kernel_trace *self = context;
    ms_trace *trace = self->launches.trace;
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    ms_error_free(ms_trace_enter(trace, hit, &op));
    trace->has_ended = true;
    forget_process(self, hit->target);
    ms_tally_add(&trace->tally.doubts, "kernels were no longer traced: %s", error->message);
    ms_sink *out = ms_operation_out(&op);
    ms_sink_add(out, "error: kernels are no longer traced: ");
    ms_sink_add_name(out, error->message);
    ms_sink_add(out, "\n");
    ms_trace_flush(trace);
    ms_error_free(error);
    return true;
}

static ms_error *look_for_regions(kernel_trace *self, ms_operation *op)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_take_begin(op, &capture));
    return ms_unseen_look(self->unseen, op->host.target, capture.snapshot);
}

static ms_error *on_load(void *context, const ms_hit *hit)
{
    kernel_trace *self = context;
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    MS_TRY(ms_trace_enter(self->launches.trace, hit, &op));
    return look_for_regions(self, &op);
}

static void on_exit_of_program(void *source, ms_operation *op)
{
    kernel_trace *self = source;
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_AUTO(ms_text_free) ms_text unseen = {0};
    ms_trace *trace = self->launches.trace;
    print_unprinted(self, op);
    own_up_to_missed(&self->launches);
    ms_error *unused = ms_check_named_types_used(&self->launches.names, &trace->series->what);
    if (unused && trace->tally.begun)
        ms_tally_add(&trace->tally.doubts, "%s", unused->message);
    ms_error_free(unused);
    ms_unseen_format(self->unseen, NULL, &unseen);
    /* The loaded modules can only excuse some of it. */
    ms_error *error = unseen.length ? ms_take_begin(op, &capture) : NULL;
    if (unseen.length && !error) {
        ms_text_truncate(&unseen, 0);
        ms_unseen_format(self->unseen, capture.snapshot, &unseen);
    }
    ms_error_free(error);
    for (char *rest = unseen.data, *line; (line = strsep(&rest, "\n")) && *line;)
        ms_tally_add(&trace->tally.unseen, "%s", line);
}

static void note_open_launch(kernel_trace *self)
{
    ms_trace *trace = self->launches.trace;
    MS_AUTO(ms_text_free) ms_text linkage_name = {0}, name = {0};
    uint64_t index = ms_channel_launch(self->channel, &linkage_name);
    *trace->open_launch = 0;
    if (!index)
        return;
    ms_kernel_display_name(ms_text_string(&linkage_name), &name);
    (void)snprintf(trace->open_launch, sizeof trace->open_launch, "kernel #%" PRIu64 " %s", index,
                   ms_text_string(&name));
}

static void review(void *source, ms_target *target)
{
    if (((kernel_trace *)source)->channel)
        note_open_launch(source);
    if (target->state == MS_PROCESS_EXITED)
        forget_process(source, NULL);
}

static void destroy(void *source, ms_target *target)
{
    kernel_trace *self = source;
    const ms_trace *trace = self->launches.trace;
    if (target && trace->traces->hooks && !trace->is_replaced)
        ms_hooks_stop(trace->traces->hooks, target);
    ms_unseen_free(self->unseen, target);
    forget_process(self, target);
    free(self);
}

ms_error *ms_trace_kernels(ms_operation *op, ms_trace *trace)
{
    ms_agent *agent;
    kernel_trace *self = calloc(1, sizeof *self);
    if (!self)
        return &ms_no_memory;
    self->launches.trace = trace;
    trace->source = self;
    trace->review = review;
    trace->on_exit = on_exit_of_program;
    trace->destroy = destroy;
    MS_TRY(ms_take_agent(op, &agent));
    if (!trace->traces->hooks)
        MS_TRY(ms_hooks_create(agent, &trace->traces->hooks));
    self->launches.agent = agent;
    agent->missed_launches = 0;
    ms_wire_settings *settings = &agent->settings;
    self->generation = ++settings->generation;
    settings->asks_names = trace->has_pattern;
    settings->asks_before = !ms_what_is_empty(&trace->series->what);
    settings->skip = trace->skip;
    settings->last = trace->last;
    ms_target *target = op->host.target;
    MS_TRY(ms_agent_check_target(target));
    target->control->watch_breakpoints(target, ms_channels_close_gates);
    MS_TRY(ms_unseen_create(target, &(ms_unseen_listener){on_load, wants, self}, &self->unseen));
    if (target->state == MS_PROCESS_STOPPED)
        MS_TRY(look_for_regions(self, op));
    return ms_hooks_start(trace->traces->hooks, target,
                          &(ms_hook_listener){on_event, on_failure, on_call, self});
}
