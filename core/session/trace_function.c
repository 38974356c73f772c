/* `memsnap trace FUNCTION`: a snapshot as each call begins, and a diff as it ends. */
#include "core/report/inventory.h"
#include "core/session/function_names.h"
#include "core/session/internal.h"
#include "core/session/take.h"
#include "core/trace/calls.h"
#include "core/trace/frames.h"
#include "core/types/scalar.h"

enum {
    /* After so many calls in a row have freed too much to be noted, only one in so many is tried.
     */
    NOTING_PATIENCE = 8,
};

typedef struct function_trace {
    ms_trace *trace;
    ms_calls *calls;
    size_t open;      /* calls under way */
    uint64_t unnoted; /* calls in a row whose frees were not all noted */
    bool has_hinted;  /* about what its WHAT has come to mean */
    ms_caller_cache callers;
    uint64_t process_id; /* that they are in */
    ms_function_names names;
} function_trace;

typedef struct traced_call {
    ms_interval interval;
    const ms_snapshot *before;
    ms_frees frees;
    ms_arena arena; /* for its site and arguments */
} traced_call;

static const char *const endings[] = {
    [MS_END_JUMPED] = "longjmp left it",
    [MS_END_THREW] = "an exception left it",
    [MS_END_EXITED] = "its thread or the process exited",
    [MS_END_LOST] = "it was never seen to end",
    [MS_END_DROPPED] = "the trace was ended first",
};

/* Null unless it is a parameter and a number. A pointer would differ from run to run. */
static const char *format_argument(const ms_capture *capture, const ms_local *local,
                                   ms_arena *arena)
{
    const ms_type *type = local->type;
    uint8_t bytes[MS_SCALAR_LIMIT];
    if (!local->is_parameter || local->function || !type || !ms_type_is_scalar(type) ||
        type->kind == MS_TYPE_POINTER || type->size > sizeof bytes)
        return NULL;
    if (local->place == MS_LOCAL_VALUE && type->size <= sizeof local->where)
        ms_encode_unsigned(capture->reader->platform, local->where, bytes, type->size);
    else if (local->place != MS_LOCAL_IN_MEMORY ||
             !ms_space_read(capture->reader, local->where, bytes, type->size))
        return MS_UNKNOWN_VALUE;
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_format_scalar(&text, &(ms_scalar){type, bytes, .platform = capture->reader->platform});
    return ms_arena_string(arena, ms_text_string(&text));
}

static ms_error *take_arguments(const ms_capture *capture, traced_call *traced, bool keeps_unknown)
{
    const ms_frame *frame = ms_snapshot_selected_frame(capture->snapshot);
    if (!frame || !frame->local_count)
        return NULL;
    ms_traced_call *id = &traced->interval.id;
    ms_call_argument *arguments =
        ms_arena_alloc(&traced->arena, frame->local_count * sizeof *arguments);
    for (size_t i = 0; arguments && i < frame->local_count; i++) {
        const char *value = format_argument(capture, &frame->locals[i], &traced->arena);
        if (value && (keeps_unknown || strcmp(value, MS_UNKNOWN_VALUE) != 0))
            arguments[id->argument_count++] = (ms_call_argument){frame->locals[i].name, value};
    }
    id->arguments = arguments;
    return arguments ? NULL : &ms_no_memory;
}

static ms_error *take_site(function_trace *self, const ms_hit *hit, const ms_open_call *open)
{
    traced_call *traced = open->data;
    ms_caller caller;
    if (self->process_id != hit->target->process_id)
        ms_caller_cache_free(&self->callers);
    self->process_id = hit->target->process_id;
    MS_TRY(
        ms_caller_find(&self->callers, hit->target, &open->entry.return_address, 1, "", &caller));
    traced->interval.id.site = caller.site ? ms_arena_string(&traced->arena, caller.site) : NULL;
    return NULL;
}

static ms_error *take_before(function_trace *self, ms_operation *op, ms_capture *capture,
                             traced_call *traced)
{
    const ms_trace *trace = self->trace;
    MS_TRY(ms_take_into(op, capture, &trace->series->what, trace->series->last));
    const ms_snapshot *before = capture->snapshot;
    const ms_view *view = &trace->series->view;
    if (!self->has_hinted && !trace->is_silent && (view->is_text || view->output))
        MS_EACH (hint, &before->hints)
            ms_write_remark(ms_operation_out(op), "note", *hint);
    self->has_hinted = true;
    ms_scope scope = ms_capture_scope(capture);
    scope.evaluator = NULL;
    ms_named_snapshot named = {MS_BEFORE_NAME, before};
    MS_TRY(ms_comparison_ignore(&traced->interval.comparison, op, view, &scope, named, named));
    traced->before = ms_snapshot_retain(before);
    ms_series_set_last(trace->series, before);
    return take_arguments(capture, traced, trace->record || trace->against);
}

/*
 * Words may name parameters, and recordings hold them. Unoptimised code puts them in place only in
 * its prologue.
 */
static bool needs_parameters(const ms_trace *trace)
{
    return trace->series->what.expressions.count || trace->series->what.devices.count ||
           trace->series->view.ignored.count || trace->record || trace->against;
}

/* Takes the snapshot from before the call, or puts that off until the end of its prologue. */
static ms_error *begin_snapshot(function_trace *self, const ms_hit *hit, ms_open_call *open,
                                bool at_entry)
{
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_trace_enter(self->trace, hit, &op));
    MS_TRY(ms_take_begin(&op, &capture));
    capture.skips_registers = !self->trace->series->view.diff.is_for_growth;
    ms_snapshot_select_real_frame(capture.snapshot);
    const ms_thread *thread = ms_snapshot_thread(capture.snapshot, open->thread);
    if (at_entry && !self->trace->is_silent)
        MS_TRY(take_site(self, hit, open));
    if (thread) {
        open->stack = thread->stack;
        open->descriptor = thread->control.start;
    }
    if (at_entry && needs_parameters(self->trace) &&
        (open->body = ms_snapshot_body_start(capture.snapshot, hit->pc)))
        return NULL;
    if (at_entry && !needs_parameters(self->trace))
        MS_TRY(ms_snapshot_forget_unstored(capture.snapshot));
    return take_before(self, &op, &capture, open->data);
}

/* The index of this call, or 0 if it is not to be traced. */
static uint64_t count_call(function_trace *self, const ms_hit *hit)
{
    ms_trace *trace = self->trace;
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    ms_error_free(ms_trace_enter(trace, hit, &op));
    const char *name = ms_function_names_shown(&self->names, hit->name_index);
    if (!name)
        name = hit->is_inlined || !hit->function ? trace->function : hit->function;
    if (trace->has_ended || !ms_trace_matches(trace, name) || ++trace->matched <= trace->skip)
        return 0;
    if (trace->matched == trace->last)
        ms_calls_close(self->calls, hit->target);
    trace->has_ended = trace->matched == trace->last;
    trace->tally.begun++;
    return trace->matched;
}

/* Returns whether the program should stop. `hit` is null outside a breakpoint's callback. */
static bool finish(function_trace *self, const ms_hit *hit, ms_interval *interval)
{
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    if (hit)
        ms_error_free(ms_trace_enter(self->trace, hit, &op));
    interval->id.kind = "function";
    interval->id.name = self->trace->function;
    interval->process_id = self->trace->process_id;
    interval->id.left_out = self->trace->skip;
    bool stop = ms_series_finish(self->trace->series, hit ? &op : NULL, interval);
    if (stop && hit)
        ms_trace_keep_inputs(&op, interval->diff ? interval->diff->old : NULL, NULL);
    if (hit)
        ms_trace_flush(self->trace);
    return stop;
}

/* For a call that cannot be followed. Takes over `error`. */
static void finish_uncompared(function_trace *self, const ms_hit *hit, uint64_t index,
                              ms_error *error)
{
    MS_AUTO(ms_interval_free) ms_interval interval = {.id.index = index, .error = error};
    finish(self, hit, &interval);
}

static bool on_begin(void *context, const ms_hit *hit, ms_open_call *open)
{
    function_trace *self = context;
    uint64_t index = count_call(self, hit);
    traced_call *traced = index ? calloc(1, sizeof *traced) : NULL;
    if (index && !traced)
        finish_uncompared(self, hit, index, &ms_no_memory);
    if (!traced)
        return false;
    traced->interval.id.index = index;
    open->data = traced;
    open->frees = self->trace->notes_frees ? &traced->frees : NULL;
    traced->frees.has_missed_one =
        self->unnoted > NOTING_PATIENCE && self->unnoted % NOTING_PATIENCE;
    traced->interval.error = begin_snapshot(self, hit, open, true);
    self->open++;
    return true;
}

static void on_body(void *context, const ms_hit *hit, ms_open_call *open)
{
    traced_call *traced = open->data;
    traced->interval.error = begin_snapshot(context, hit, open, false);
}

static void on_miss(void *context, const ms_hit *hit, ms_error *error)
{
    uint64_t index = count_call(context, hit);
    if (index)
        finish_uncompared(context, hit, index, error);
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
    traced->interval.comparison.freed_nothing = !open->may_have_freed;
    traced->interval.comparison.frees = open->frees;
    return ms_comparison_diff(&traced->interval.comparison, &self->trace->series->view,
                              (ms_named_snapshot){MS_BEFORE_NAME, traced->before},
                              (ms_named_snapshot){MS_LIVE_NAME, after}, op.host.work);
}

static bool on_end(void *context, const ms_hit *hit, ms_open_call *open, ms_call_ending ending)
{
    function_trace *self = context;
    MS_AUTO_FREE traced_call *traced = open->data;
    if (hit && !traced->interval.error)
        traced->interval.error = compare(self, hit, open);
    traced->interval.abandoned = endings[ending];
    bool stop = finish(self, hit, &traced->interval);
    ms_interval_free(&traced->interval);
    ms_snapshot_drop(&traced->before);
    if (open->may_have_freed)
        self->unnoted = traced->frees.has_missed_one ? self->unnoted + 1 : 0;
    ms_frees_free(&traced->frees);
    ms_arena_free(&traced->arena);
    if (!--self->open && self->trace->has_ended)
        ms_series_set_last(self->trace->series, NULL);
    return stop;
}

static void review(void *source, ms_target *target)
{
    function_trace *self = source;
    ms_calls_review(self->calls, target);
    if (target->state == MS_PROCESS_EXITED)
        ms_series_set_last(self->trace->series, NULL);
}

static void destroy(void *source, ms_target *target)
{
    function_trace *self = source;
    if (self->calls)
        ms_calls_free(self->calls, target);
    ms_caller_cache_free(&self->callers);
    ms_function_names_free(&self->names);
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
                               on_miss,  self,    ms_what_has_devices(&trace->series->what)};
    const ms_what *what = &trace->series->what;
    watcher.watches_frees = ms_what_is_empty(what) || what->parts & MS_PART_HEAP;
    watcher.notes_frees = trace->notes_frees;
    MS_TRY(ms_function_names_find(&self->names, op->session->module_set, target, trace->function));
    MS_TRY(ms_calls_follow(target, self->names.asked.items, &watcher, &self->calls));
    trace->is_pending = !ms_calls_are_located(self->calls, target);
    return NULL;
}
