#include "core/session/take.h"

#include "core/device/devices.h"
#include "core/file/core.h"
#include "core/select/runtime.h"
#include "core/session/describe.h"
#include "core/session/page_tracking.h"
#include "core/value/owned_ranges.h"

/*
 * The never-read list, plus the writable memory that the target's core lacks. Borrowed. For what a
 * core lacks, a debugger may answer with zeros, or with a library's initial data from its file. So
 * we look at the core ourselves, and never ask for those addresses.
 */
static ms_error *find_off_limits(ms_operation *op, const ms_ranges **out)
{
    static const ms_feature feature = {sizeof(ms_ranges), ms_array_free};
    const ms_target *target = op->host.target;
    *out = &op->session->settings.never_read;
    if (!target || target->link != MS_LINK_CORE || !target->core_path)
        return NULL;
    ms_ranges *both;
    MS_TRY(ms_workspace_feature(op->workspace, &feature, (void **)&both));
    both->count = 0;
    /* The debugger knows kinds of core that we do not, and the file may have gone. */
    MS_TRY(ms_error_except(ms_core_find_gaps(target->core_path, both), MS_ERROR_OTHER));
    MS_TRY(ms_ranges_unite(both, *out));
    *out = both;
    return NULL;
}

static ms_error *begin(ms_operation *op, bool is_step, ms_capture *capture)
{
    ms_session *session = op->session;
    const ms_ranges *off_limits;
    MS_TRY(find_off_limits(op, &off_limits));
    return ms_capture_begin(capture, &(ms_capture_setup){
                                         .target = op->host.target,
                                         .module_set = session->module_set,
                                         .store = session->store,
                                         .memo = &op->workspace->memo,
                                         .work = op->host.work,
                                         .debugger_reader = session->settings.debugger_reader,
                                         .never_read = off_limits,
                                         .is_step = is_step,
                                     });
}

ms_error *ms_take_begin(ms_operation *op, ms_capture *capture)
{
    MS_TRY(begin(op, false, capture));
    return ms_describe_program(op, capture->snapshot);
}

ms_error *ms_take_begin_step(ms_operation *op, ms_capture *capture)
{
    return begin(op, true, capture);
}

ms_error *ms_take_program(ms_operation *op, ms_capture *capture, const ms_snapshot **out)
{
    const ms_target *target = op->host.target;
    bool is_stopped = target && target->state == MS_PROCESS_STOPPED;
    if (is_stopped)
        MS_TRY(ms_take_begin(op, capture));
    *out = is_stopped ? capture->snapshot : ms_snapshots_latest(&op->workspace->snapshots);
    return NULL;
}

ms_error *ms_take_agent(ms_operation *op, ms_agent **out)
{
    static const ms_feature feature = {sizeof(ms_agent)};
    const ms_settings *settings = &op->session->settings;
    MS_TRY(ms_workspace_feature(op->workspace, &feature, (void **)out));
    (*out)->settings.timeout_ms = settings->device_timeout_ms;
    (*out)->settings.size_limit = settings->device_limit;
    (*out)->debugger_reader = settings->debugger_reader;
    return NULL;
}

ms_error *ms_take_open_device(ms_operation *op, ms_capture *capture, const ms_object *object,
                              ms_space **out)
{
    ms_agent *agent;
    MS_TRY(ms_take_agent(op, &agent));
    return ms_devices_open(agent, capture, object, out);
}

ms_error *ms_take_select(ms_operation *op, ms_capture *capture, const ms_what *what,
                         ms_selection *out)
{
    ms_scope scope = ms_capture_scope(capture);
    MS_TRY(ms_select(&scope, what, out));
    if (!ms_what_has_devices(what))
        return NULL;
    ms_agent *agent;
    MS_TRY(ms_take_agent(op, &agent));
    return ms_devices_select(agent, capture, &what->devices, what->parts & MS_PART_DEVICE, out);
}

static ms_error *read_host(ms_operation *op, const ms_agent *agent, ms_capture *capture,
                           const ms_selection *selection, const ms_capture_options *options)
{
    if (agent->address && agent->process_id == capture->setup.target->process_id)
        MS_TRY(ms_ranges_add(&capture->snapshot->debugger_pages, ms_agent_range(agent)));
    return ms_capture_tracked(op, capture, selection, options);
}

/* Reading a device runs code in the program, so the host's bytes are taken after that. */
ms_error *ms_take_read(ms_operation *op, ms_capture *capture, const ms_selection *selection,
                       const ms_capture_options *options)
{
    ms_agent *agent;
    MS_TRY(ms_take_agent(op, &agent));
    MS_TRY(ms_devices_capture(agent, capture, &selection->objects, options->base));
    return read_host(op, agent, capture, selection, options);
}

/* For the same reason, a later snapshot takes the host's bytes first. */
static ms_error *read_again(ms_operation *op, ms_capture *capture, const ms_selection *again,
                            const ms_capture_options *options)
{
    ms_agent *agent;
    MS_TRY(ms_take_agent(op, &agent));
    ms_capture_options for_host = *options;
    for_host.transient &= !options->base->devices.count && !(again->parts & MS_PART_DEVICE);
    MS_TRY(read_host(op, agent, capture, again, &for_host));
    if (!(again->parts & MS_PART_DEVICE))
        return ms_devices_capture(agent, capture, &again->objects, options->base);
    MS_AUTO(ms_selection_free) ms_selection present = {0};
    MS_TRY(ms_devices_select_again(agent, capture, &again->objects, &present));
    return ms_devices_capture(agent, capture, &present.objects, options->base);
}

static bool has_untyped(const ms_selection *selection)
{
    uint64_t typed = 0;
    MS_EACH (object, &selection->objects)
        typed += object->type ? ms_range_size(object->range) : 0;
    return typed < ms_ranges_size(&selection->ranges);
}

ms_error *ms_take_reread(ms_operation *op, ms_capture *capture, const ms_snapshot *old,
                         const ms_selection *only, bool transient)
{
    ms_snapshot *snapshot = capture->snapshot;
    MS_AUTO(ms_selection_free) ms_selection again = {0};
    MS_AUTO(ms_array_free) ms_ranges held = {0}, within = {0};
    MS_TRY(ms_selection_repeat(old, &again));
    MS_TRY(ms_snapshot_set(snapshot, &snapshot->what, old->what));
    /* A mapping may have been made read-only since, and is still to be compared. */
    MS_TRY(ms_memory_ranges(&old->host, MS_ANY_STATE, &held));
    /* Containers may have moved or grown. With the heap, all that they hold is read anyway. */
    ms_scope scope = ms_capture_scope(capture);
    if (!(old->parts & MS_PART_HEAP))
        MS_TRY(
            ms_add_all_owned_ranges(scope.layout, scope.memory, &old->objects, scope.work, &held));
    ms_capture_options options = {.base = old, .also = &held, .transient = transient};
    /* Read only what is to be compared, unless the rest is cheap and needed to name it. */
    if (only && !only->parts && !ms_objects_have_runtime(&only->objects) &&
        (!capture->is_direct || !has_untyped(only))) {
        MS_TRY(ms_ranges_unite(&within, &only->ranges));
        options.within = &within;
    }
    return read_again(op, capture, &again, &options);
}

/*
 * The snapshot to share pages with: the latest that is at least half as large as any before it.
 * Recent pages are the likeliest to be equal, but a small snapshot has few.
 */
static const ms_snapshot *choose_base(const ms_workspace *workspace)
{
    const ms_snapshot *base = NULL;
    uint64_t largest = 0;
    MS_EACH (entry, &workspace->snapshots) {
        uint64_t size = ms_snapshot_size(entry->snapshot);
        largest = ms_max(largest, size);
        if (size >= largest / 2)
            base = entry->snapshot;
    }
    return base;
}

ms_error *ms_take_into(ms_operation *op, ms_capture *capture, const ms_what *what,
                       const ms_snapshot *base)
{
    MS_AUTO(ms_selection_free) ms_selection selection = {0};
    MS_AUTO(ms_text_free) ms_text words = {0};
    if (what->type && !what->expressions.count && !ms_what_has_devices(what))
        return ms_fail("-t needs a range or a device buffer to apply to, as in 0x1000+4K -t float");
    MS_TRY(ms_take_select(op, capture, what, &selection));
    if (ms_what_is_empty(what))
        selection.parts = MS_PART_PROCESS;

    ms_snapshot *snapshot = capture->snapshot;
    ms_what_format(what, &words);
    MS_TRY(ms_text_check(&words));
    MS_TRY(ms_snapshot_set(snapshot, &snapshot->what, ms_text_string(&words)));
    MS_EACH (note, &selection.notes) {
        const char *hint;
        MS_TRY(ms_snapshot_set(snapshot, &hint, *note));
        MS_TRY(MS_APPEND(&snapshot->hints, hint));
    }
    ms_capture_options options = {.base = base ? base : choose_base(op->workspace)};
    MS_TRY(ms_take_read(op, capture, &selection, &options));
    if (what->parts & MS_PART_DEVICE && !snapshot->devices.count)
        return ms_snapshot_note(snapshot,
                                "no device buffer is known yet: name them with --device, or "
                                "have 'memsnap trace --kernels' see them being made");
    return NULL;
}

ms_error *ms_take(ms_operation *op, const ms_what *what, const ms_snapshot **out)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_take_begin(op, &capture));
    MS_TRY(ms_take_into(op, &capture, what, NULL));
    *out = ms_snapshot_retain(capture.snapshot);
    return NULL;
}

ms_error *ms_take_again(ms_operation *op, const ms_snapshot *old, ms_snapshot **draft)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_take_begin(op, &capture));
    capture.skips_registers = !ms_snapshot_has_registers(old);
    MS_TRY(ms_take_reread(op, &capture, old, NULL, true));
    *draft = MS_TAKE(capture.snapshot);
    return NULL;
}
