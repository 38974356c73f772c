#include "core/session/launches.h"

#include "core/capture/fill.h"
#include "core/device/describe.h"
#include "core/device/launch.h"
#include "core/select/saved.h"
#include "core/session/internal.h"
#include "core/session/take.h"
#include "core/trace/frames.h"

static void free_launch(ms_open_launch *ended)
{
    ms_interval_free(&ended->interval);
    ms_snapshot_drop_draft(&ended->host);
    ms_device_requests_free(&ended->requests);
}

void ms_launch_event_free(ms_launch_event *e)
{
    free_launch(&e->launch);
    ms_capture_end(&e->capture);
    ms_arena_free(&e->arena);
    ms_operation_end(&e->op);
}

void ms_launches_forget(ms_launches *self)
{
    MS_EACH (open, &self->open)
        free_launch(open);
    ms_array_free(&self->open);
    ms_name_cache_free(&self->names);
    ms_caller_cache_free(&self->callers);
    ms_window_close(&self->window);
    self->element = NULL;
    self->missed = 0;
}

static ms_error *scope_of(void *context, ms_scope *out)
{
    ms_launch_event *e = context;
    if ((e->needs_stop = e->is_running))
        return ms_fail("the program is running");
    if (!e->capture.snapshot) {
        MS_TRY(ms_launch_select_caller(e->job, e->op.host.target));
        MS_TRY(ms_take_begin(&e->op, &e->capture));
    }
    *out = ms_capture_scope(&e->capture);
    out->evaluator = NULL;
    return NULL;
}

static ms_error *resolve_element(ms_launch_event *e)
{
    ms_launches *self = e->self;
    ms_scope scope;
    if (self->element || !self->trace->series->what.type)
        return NULL;
    MS_TRY(scope_of(e, &scope));
    return ms_resolve_type(&scope, self->trace->series->what.type, &self->element);
}

/* A word that does not resolve is no error: it may name a buffer that only other kernels have. */
static void ignore_words(ms_launch_event *e, const ms_scope *scope, ms_named_snapshot old)
{
    MS_EACH (word, &e->self->trace->series->view.ignored) {
        MS_AUTO(ms_text_free) ms_text named = {0};
        const char *what =
            !scope && ms_name_by_place(e->job, *word, &named) ? ms_text_string(&named) : *word;
        ms_error_free(
            ms_select_ignored(what, scope, old, old, &e->launch.interval.comparison.ignored));
    }
}

static ms_error *resolve_what(ms_launch_event *e)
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

ms_error *ms_launch_open(ms_launch_event *e)
{
    e->launch.job = e->job->address;
    e->launch.interval.error = resolve_what(e);
    if (e->self->trace->series->what.parts & MS_PART_DEVICE)
        e->job->wire.flags |= MS_JOB_ALL;
    MS_TRY(ms_job_answer(e->job, e->op.host.target, &e->launch.requests.wire));
    MS_TRY(MS_APPEND(&e->self->open, e->launch));
    e->launch = (ms_open_launch){0};
    return NULL;
}

static ms_error *make_snapshots(ms_launch_event *e, ms_snapshot **old, ms_snapshot **new)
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

static ms_namer namer_of(ms_launch_event *e)
{
    ms_launches *self = e->self;
    return (ms_namer){&self->names,
                      e->op.session->module_set,
                      e->job->reader->platform,
                      e->job->name,
                      self->element,
                      scope_of,
                      e,
                      &self->trace->series->what};
}

static ms_error *compare(ms_launch_event *e)
{
    ms_launches *self = e->self;
    MS_AUTO(ms_array_free) ms_objects objects = {0};
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *old = NULL, *new = NULL;
    MS_TRY(MS_TAKE(e->launch.interval.error));
    MS_TRY(resolve_element(e));
    ms_namer namer = namer_of(e);
    MS_TRY(ms_device_requests_name(&e->launch.requests, e->job, &namer, &e->arena, &objects));
    const char *old_name = e->launch.host ? MS_BEFORE_NAME : MS_LIVE_NAME;
    MS_TRY(make_snapshots(e, &old, &new));
    if (e->caller.site) {
        MS_TRY(ms_snapshot_set(old, &old->location, e->caller.site));
        MS_TRY(ms_snapshot_set(new, &new->location, e->caller.site));
    }
    MS_TRY(ms_launch_fill(e->job, &objects, old, new, e->op.host.work));
    ms_named_snapshot before = {old_name, old}, after = {MS_LIVE_NAME, new};
    MS_TRY(ms_comparison_ignore_kept(&e->launch.interval.comparison, &e->op,
                                     &self->trace->series->view, before, before));
    ignore_words(e, NULL, before);
    return ms_comparison_diff(&e->launch.interval.comparison, &self->trace->series->view, before,
                              after, e->op.host.work);
}

void ms_launch_reopen(ms_launch_event *e)
{
    MS_EACH (open, &e->self->open) {
        if (open->job == e->job->address) {
            e->launch = *open;
            *open = e->self->open.items[--e->self->open.count];
            return;
        }
    }
}

static ms_error *describe(ms_launch_event *e)
{
    ms_traced_call *id = &e->launch.interval.id;
    ms_namer namer = namer_of(e);
    ms_error *error = ms_launch_describe(e->job, &namer, &e->arena, id);
    id->left_out = e->job->wire.left_out + e->self->missed;
    MS_TRY(error);
    error = ms_caller_find(&e->self->callers, e->is_running ? NULL : e->op.host.target,
                           e->job->wire.callers, MS_JOB_CALLERS, id->name, &e->caller);
    e->needs_stop |= error && e->is_running;
    id->site = e->caller.site;
    return error;
}

void ms_launch_compare(ms_launch_event *e)
{
    ms_interval *interval = &e->launch.interval;
    ms_window_follow(&e->self->window, e->self->agent, e->op.host.target, e->job);
    interval->process_id = e->self->trace->process_id;
    interval->is_fault = e->job->wire.flags & MS_JOB_FAULTED;
    ms_error *error = describe(e);
    if (!error)
        error = compare(e);
    ms_error_free(interval->error);
    interval->error = error;
}

static ms_error *copy_devices(ms_launch_event *e, const ms_snapshot *old, ms_snapshot *copy)
{
    MS_EACH (object, &old->objects)
        MS_TRY(ms_objects_add(&copy->objects, &copy->arena, object));
    MS_EACH (gap, &old->gaps.all)
        MS_TRY(ms_gaps_add(&copy->gaps, gap));
    MS_EACH (device, &old->devices) {
        MS_AUTO(ms_array_free) ms_ranges ranges = {0};
        ms_memory_space bytes = ms_memory_as_space(device);
        ms_memory *memory;
        MS_TRY(ms_memory_ranges(device, MS_ANY_STATE, &ranges));
        MS_TRY(ms_snapshot_add_device(copy, device->name, device->platform, &memory));
        ms_fill fill = {device->source ? device->source : &bytes.space, &ranges};
        MS_TRY(ms_memory_fill(memory, &fill, e->op.host.work));
    }
    return NULL;
}

ms_error *ms_launch_copy_inputs(ms_launch_event *e, const ms_snapshot *old, const ms_snapshot **out)
{
    ms_scope scope;
    if (old->modules.count) {
        *out = ms_snapshot_retain(old);
        return NULL;
    }
    MS_TRY(scope_of(e, &scope));
    ms_snapshot *copy = e->capture.snapshot;
    if (*old->location)
        MS_TRY(ms_snapshot_set(copy, &copy->location, old->location));
    MS_TRY(ms_snapshot_set(copy, &copy->what, "a launch's buffers"));
    MS_TRY(copy_devices(e, old, copy));
    *out = ms_snapshot_retain(copy);
    return NULL;
}
