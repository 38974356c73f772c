/* `memsnap trace --kernels`: from the agent's events to a diff of each launch. */
#include "core/device/describe.h"
#include "core/device/launch.h"
#include "core/device/requests.h"
#include "core/device/window.h"
#include "core/select/saved.h"
#include "core/session/internal.h"
#include "core/session/take.h"
#include "core/trace/frames.h"

/* What the user's WHAT meant as one launch began. */
typedef struct launch {
    uint64_t job;
    /* Null unless it names host memory. It is not shared until the buffers have been added. */
    ms_snapshot *host;
    ms_device_requests requests;
    ms_interval interval;
} launch;

typedef struct kernel_trace {
    ms_trace *trace;
    uint32_t generation;
    uint64_t process_id;
    ms_agent *agent;
    ms_window window;
    ms_name_cache names;
    const ms_type *element; /* -t, once resolved */
    MS_ARRAY(launch) launches;
} kernel_trace;

/* One event from the agent. Most need no names, so `capture` begins only on demand. */
typedef struct event {
    kernel_trace *self;
    ms_operation op;
    ms_job *job;
    ms_capture capture;
    launch launch;
    ms_arena arena;
} event;

static void free_launch(launch *ended)
{
    ms_interval_free(&ended->interval);
    ms_snapshot_drop_draft(&ended->host);
    ms_device_requests_free(&ended->requests);
}

static void free_event(event *e)
{
    free_launch(&e->launch);
    ms_capture_end(&e->capture);
    ms_arena_free(&e->arena);
    ms_operation_end(&e->op);
}

static void forget_process(kernel_trace *self)
{
    MS_EACH (open, &self->launches)
        free_launch(open);
    ms_array_free(&self->launches);
    ms_name_cache_free(&self->names);
    ms_window_close(&self->window);
    self->element = NULL;
}

static ms_error *scope_of(void *context, ms_scope *out)
{
    event *e = context;
    if (!e->capture.snapshot) {
        MS_TRY(ms_launch_select_caller(e->job, e->op.host.target));
        MS_TRY(ms_take_begin(&e->op, &e->capture));
    }
    *out = ms_capture_scope(&e->capture);
    out->evaluator = NULL;
    return NULL;
}

static ms_error *resolve_element(event *e)
{
    kernel_trace *self = e->self;
    ms_scope scope;
    if (self->element || !self->trace->series->what.type)
        return NULL;
    MS_TRY(scope_of(e, &scope));
    return ms_resolve_type(&scope, self->trace->series->what.type, &self->element);
}

/* A word that does not resolve is no error: it may name a buffer that only other kernels have. */
static void ignore_words(event *e, const ms_scope *scope, ms_named_snapshot old)
{
    MS_EACH (word, &e->self->trace->series->view.ignored)
        ms_error_free(
            ms_select_ignored(*word, scope, old, old, &e->launch.interval.comparison.ignored));
}

static ms_error *resolve_what(event *e)
{
    const ms_what *what = &e->self->trace->series->what;
    ms_scope scope;
    MS_TRY(scope_of(e, &scope));
    MS_TRY(resolve_element(e));
    MS_TRY(ms_device_requests_make(&scope, &what->devices, e->self->element, &e->launch.requests));
    ms_what on_host = *what;
    on_host.devices.count = 0;
    on_host.parts &= ~MS_PART_DEVICE;
    on_host.type = on_host.expressions.count ? on_host.type : NULL;
    if (ms_what_is_empty(&on_host))
        return NULL;
    MS_TRY(ms_take_into(&e->op, &e->capture, &on_host, NULL));
    ignore_words(e, &scope, (ms_named_snapshot){MS_BEFORE_NAME, e->capture.snapshot});
    e->launch.host = MS_TAKE(e->capture.snapshot);
    ms_snapshot_unwind(e->launch.host, e->job->wire.return_sp);
    return NULL;
}

static ms_error *begin_launch(event *e)
{
    e->launch.job = e->job->address;
    e->launch.interval.error = resolve_what(e);
    if (e->self->trace->series->what.parts & MS_PART_DEVICE)
        e->job->wire.flags |= MS_JOB_ALL;
    MS_TRY(ms_job_answer(e->job, e->op.host.target, &e->launch.requests.wire));
    MS_TRY(MS_APPEND(&e->self->launches, e->launch));
    e->launch = (launch){0};
    return NULL;
}

static ms_error *make_snapshots(event *e, ms_snapshot **old, ms_snapshot **new)
{
    ms_session *session = e->op.session;
    if (e->launch.host) {
        *old = MS_TAKE(e->launch.host);
        MS_TRY(ms_take_again(&e->op, *old, new));
        ms_snapshot_unwind(*new, e->job->wire.return_sp);
        return NULL;
    }
    MS_TRY(ms_snapshot_create(session->module_set, session->store, e->job->reader->platform, old));
    return ms_snapshot_create(session->module_set, session->store, e->job->reader->platform, new);
}

static ms_namer namer_of(event *e)
{
    kernel_trace *self = e->self;
    return (ms_namer){&self->names,
                      e->op.session->module_set,
                      e->job->reader->platform,
                      e->job->name,
                      self->element,
                      scope_of,
                      e,
                      &self->trace->series->what};
}

static ms_error *compare(event *e)
{
    kernel_trace *self = e->self;
    MS_AUTO(ms_array_free) ms_objects objects = {0};
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *old = NULL, *new = NULL;
    ms_window_follow(&self->window, self->agent, e->op.host.target, e->job);
    MS_TRY(MS_TAKE(e->launch.interval.error));
    MS_TRY(resolve_element(e));
    ms_namer namer = namer_of(e);
    MS_TRY(ms_device_requests_name(&e->launch.requests, e->job, &namer, &e->arena, &objects));
    const char *old_name = e->launch.host ? MS_BEFORE_NAME : MS_LIVE_NAME;
    MS_TRY(make_snapshots(e, &old, &new));
    MS_TRY(ms_launch_fill(e->job, &objects, old, new, e->op.host.work));
    ms_named_snapshot before = {old_name, old}, after = {MS_LIVE_NAME, new};
    MS_TRY(ms_comparison_ignore_kept(&e->launch.interval.comparison, &e->op,
                                     &self->trace->series->view, before, before));
    ignore_words(e, NULL, before);
    return ms_comparison_diff(&e->launch.interval.comparison, &self->trace->series->view, before,
                              after, e->op.host.work);
}

static ms_error *end_launch(event *e)
{
    ms_trace *trace = e->self->trace;
    ms_target *target = e->op.host.target;
    MS_EACH (open, &e->self->launches) {
        if (open->job == e->job->address) {
            e->launch = *open;
            *open = e->self->launches.items[--e->self->launches.count];
            break;
        }
    }
    /* It began under an earlier trace. */
    if (e->job->wire.generation != e->self->generation)
        return NULL;
    ms_interval *interval = &e->launch.interval;
    ms_namer namer = namer_of(e);
    MS_TRY(ms_launch_describe(e->job, &namer, &e->arena, &interval->id));
    interval->process_id = trace->process_id;
    interval->is_fault = e->job->wire.flags & MS_JOB_FAULTED;
    interval->error = compare(e);
    trace->tally.begun++;
    bool stop = ms_series_finish(trace->series, &e->op, interval);
    trace->has_ended = trace->tally.begun == trace->last - trace->skip;
    if (trace->has_ended) {
        ms_hooks_stop(trace->traces->hooks, target);
        ms_window_close(&e->self->window);
    }
    return stop ? ms_hooks_stop_after(trace->traces->hooks, target, e->job) : NULL;
}

static ms_error *answer_question(event *e)
{
    const ms_trace *trace = e->self->trace;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_kernel_display_name(e->job->name, &name);
    if (ms_trace_matches(trace, ms_text_string(&name)) || ms_trace_matches(trace, e->job->name))
        e->job->wire.flags |= MS_JOB_WANTED;
    return ms_job_answer(e->job, e->op.host.target, NULL);
}

static ms_error *on_event(void *context, const ms_hit *hit, ms_job *job)
{
    MS_AUTO(free_event) event e = {context, .job = job};
    MS_TRY(ms_trace_enter(e.self->trace, hit, &e.op));
    if (e.self->process_id != hit->target->process_id)
        forget_process(e.self);
    e.self->process_id = hit->target->process_id;
    return job->wire.kind == MS_JOB_ASK      ? answer_question(&e)
           : job->wire.kind == MS_JOB_BEFORE ? begin_launch(&e)
                                             : end_launch(&e);
}

static bool on_failure(void *context, const ms_hit *hit, ms_error *error)
{
    kernel_trace *self = context;
    self->trace->has_ended = true;
    ms_sink_add(hit->out, "error: kernels are no longer traced: ");
    ms_sink_add_name(hit->out, error->message);
    ms_sink_add(hit->out, "\n");
    ms_error_free(error);
    return true;
}

static void review(void *source, ms_target *target)
{
    if (target->state == MS_PROCESS_EXITED)
        forget_process(source);
}

static void destroy(void *source, ms_target *target)
{
    kernel_trace *self = source;
    if (target && self->trace->traces->hooks && !self->trace->is_replaced)
        ms_hooks_stop(self->trace->traces->hooks, target);
    forget_process(self);
    free(self);
}

ms_error *ms_trace_kernels(ms_operation *op, ms_trace *trace)
{
    ms_agent *agent;
    kernel_trace *self = calloc(1, sizeof *self);
    if (!self)
        return &ms_no_memory;
    self->trace = trace;
    trace->source = self;
    trace->review = review;
    trace->destroy = destroy;
    MS_TRY(ms_take_agent(op, &agent));
    if (!trace->traces->hooks)
        MS_TRY(ms_hooks_create(agent, &trace->traces->hooks));
    self->agent = agent;
    ms_wire_settings *settings = &agent->settings;
    self->generation = ++settings->generation;
    settings->asks_names = trace->has_pattern;
    settings->asks_before = !ms_what_is_empty(&trace->series->what);
    settings->skip = trace->skip;
    settings->last = trace->last;
    return ms_hooks_start(trace->traces->hooks, op->host.target,
                          &(ms_hook_listener){on_event, on_failure, self});
}
