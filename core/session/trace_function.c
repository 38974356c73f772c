/* `memsnap trace FUNCTION`: a snapshot as each call begins, and a diff as it ends. */
#include "core/session/take.h"
#include "core/session/tracing.h"
#include "core/trace/calls.h"
#include "core/trace/frames.h"

typedef struct function_trace {
    ms_trace *trace;
    ms_calls *calls;
    const ms_snapshot *base; /* the latest, whose pages the next will mostly share */
    size_t open;
} function_trace;

typedef struct traced_call {
    uint64_t index;
    const ms_snapshot *before;
    ms_comparison comparison;
    ms_error *error;
} traced_call;

static const char *const endings[] = {
    [MS_END_JUMPED] = "longjmp left it",
    [MS_END_THREW] = "an exception left it",
    [MS_END_EXITED] = "its thread or the process exited",
    [MS_END_LOST] = "it was never seen to end",
    [MS_END_DROPPED] = "the trace was ended first",
};

static void set_base(function_trace *self, const ms_snapshot *base)
{
    ms_snapshot_drop(&self->base);
    self->base = base ? ms_snapshot_retain(base) : NULL;
}

static ms_error *take_before(function_trace *self, ms_operation *op, ms_capture *capture,
                             traced_call *traced)
{
    const ms_trace *trace = self->trace;
    MS_TRY(ms_take_into(op, capture, &trace->what, self->base));
    const ms_snapshot *before = capture->snapshot;
    ms_scope scope = ms_capture_scope(capture);
    scope.evaluator = NULL;
    ms_named_snapshot named = {"before", before};
    MS_TRY(ms_comparison_ignore(&traced->comparison, op, &trace->view, &scope, named, named));
    traced->before = ms_snapshot_retain(before);
    set_base(self, before);
    return NULL;
}

/* Words may name parameters, which unoptimised code puts in place only in its prologue. */
static bool has_words(const ms_trace *trace)
{
    return trace->what.expressions.count || trace->what.devices.count || trace->view.ignored.count;
}

static ms_error *look(function_trace *self, const ms_hit *hit, ms_open_call *open, bool at_entry)
{
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_trace_enter(self->trace, hit, &op));
    MS_TRY(ms_take_begin(&op, &capture));
    const ms_thread *thread = ms_snapshot_thread(capture.snapshot, open->thread);
    if (thread) {
        open->stack = thread->stack;
        open->descriptor = thread->control.start;
    }
    if (at_entry && has_words(self->trace) &&
        (open->body = ms_snapshot_body_start(capture.snapshot, hit->pc)))
        return NULL;
    return take_before(self, &op, &capture, open->data);
}

/* The index of this call, or 0 if it is not to be traced. */
static uint64_t count_call(function_trace *self, const ms_hit *hit)
{
    ms_trace *trace = self->trace;
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    ms_error_free(ms_trace_enter(trace, hit, &op));
    if (trace->has_ended ||
        !ms_trace_matches(trace,
                          hit->is_inlined || !hit->function ? trace->function : hit->function) ||
        ++trace->matched <= trace->skip)
        return 0;
    if (trace->matched == trace->last)
        ms_calls_close(self->calls, hit->target);
    trace->has_ended = trace->matched == trace->last;
    trace->tally.calls++;
    return trace->matched;
}

static bool finish(function_trace *self, const ms_hit *hit, ms_trace_result result)
{
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    result.traced.kind = "function";
    result.traced.name = self->trace->function;
    if (hit)
        ms_error_free(ms_trace_enter(self->trace, hit, &op));
    return ms_trace_finish_call(self->trace, hit ? &op : NULL, result);
}

static bool on_begin(void *context, const ms_hit *hit, ms_open_call *open)
{
    function_trace *self = context;
    uint64_t index = count_call(self, hit);
    traced_call *traced = index ? calloc(1, sizeof *traced) : NULL;
    if (index && !traced)
        finish(self, hit, (ms_trace_result){.traced.index = index, .error = &ms_no_memory});
    if (!traced)
        return false;
    traced->index = index;
    open->data = traced;
    traced->error = look(self, hit, open, true);
    self->open++;
    return true;
}

static void on_body(void *context, const ms_hit *hit, ms_open_call *open)
{
    traced_call *traced = open->data;
    traced->error = look(context, hit, open, false);
}

static void on_miss(void *context, const ms_hit *hit, ms_error *error)
{
    uint64_t index = count_call(context, hit);
    if (index)
        finish(context, hit, (ms_trace_result){.traced.index = index, .error = error});
    else
        ms_error_free(error);
}

static ms_error *compare(function_trace *self, const ms_hit *hit, const ms_open_call *open)
{
    traced_call *traced = open->data;
    if (!traced->before)
        return ms_fail("its body was never reached");
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *after = NULL;
    MS_TRY(ms_trace_enter(self->trace, hit, &op));
    MS_TRY(ms_take_again(&op, traced->before, &after));
    if (open->thread == hit->target->thread)
        ms_snapshot_unwind(after, open->entry.return_sp);
    return ms_comparison_diff(&traced->comparison, &self->trace->view,
                              (ms_named_snapshot){"before", traced->before},
                              (ms_named_snapshot){MS_LIVE_NAME, after}, op.host.work);
}

static bool on_end(void *context, const ms_hit *hit, ms_open_call *open, ms_call_ending ending)
{
    function_trace *self = context;
    MS_AUTO_FREE traced_call *traced = open->data;
    if (hit && !traced->error)
        traced->error = compare(self, hit, open);
    bool stop = finish(self, hit,
                       (ms_trace_result){.traced.index = traced->index,
                                         .diff = traced->comparison.diff,
                                         .error = traced->error,
                                         .abandoned = endings[ending]});
    ms_comparison_free(&traced->comparison);
    ms_snapshot_drop(&traced->before);
    if (!--self->open && self->trace->has_ended)
        set_base(self, NULL);
    return stop;
}

static void review(void *source, ms_target *target)
{
    function_trace *self = source;
    ms_calls_review(self->calls, target);
    if (target->state == MS_PROCESS_EXITED)
        set_base(self, NULL);
}

static void destroy(void *source, ms_target *target)
{
    function_trace *self = source;
    if (self->calls)
        ms_calls_free(self->calls, target);
    set_base(self, NULL);
    free(self);
}

ms_error *ms_trace_function(ms_operation *op, ms_trace *trace)
{
    ms_target *target = op->host.target;
    function_trace *self = calloc(1, sizeof *self);
    if (!self)
        return &ms_no_memory;
    self->trace = trace;
    trace->source = self;
    trace->review = review;
    trace->destroy = destroy;
    ms_call_watcher watcher = {on_begin, on_body, on_end,
                               on_miss,  self,    ms_what_has_devices(&trace->what)};
    MS_TRY(ms_calls_follow(target, trace->function, &watcher, &self->calls));
    trace->is_pending = !ms_calls_are_located(self->calls, target);
    return NULL;
}
