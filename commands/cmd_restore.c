#include "commands/command.h"
#include "commands/shared_options.h"
#include "core/report/inventory.h"
#include "core/restore/restore.h"
#include "core/session/take.h"

extern const ms_command ms_command_restore;

static const ms_option own_options[] = {
    {"force", 0, NULL, "rewind a whole process, or write to a frame or a block that is gone"},
    {0},
};

typedef struct {
    const ms_object *buffer;
    ms_restore plan;
    ms_space *space; /* null if nothing differs */
} device_job;

typedef struct {
    ms_operation *op;
    const char *name;
    const ms_snapshot *saved;
    bool force;
    ms_what what;
    ms_selection selection;
    const ms_selection *only; /* null for all */
    ms_capture capture, second_capture;
    ms_restore host;
    MS_ARRAY(device_job) devices;
} restore;

static void free_restore(restore *r)
{
    MS_EACH (job, &r->devices) {
        ms_restore_free(&job->plan);
        ms_space_drop(&job->space);
    }
    ms_array_free(&r->devices);
    ms_restore_free(&r->host);
    ms_capture_end(&r->second_capture);
    ms_capture_end(&r->capture);
    ms_selection_free(&r->selection);
    ms_what_free(&r->what);
}

static ms_error *plan_device(restore *r, const ms_object *buffer, ms_range range)
{
    ms_object part = *buffer;
    part.range = range;
    MS_TRY(MS_APPEND(&r->devices, (device_job){buffer}));
    device_job *job = &r->devices.items[r->devices.count - 1];
    MS_TRY(ms_error_wrap(
        ms_restore_plan_device(&job->plan, r->saved, r->capture.snapshot, &part, r->op->host.work),
        "%s", buffer->name ? buffer->name : buffer->space));
    return job->plan.delta.changed ? ms_take_open_device(r->op, &r->capture, buffer, &job->space)
                                   : NULL;
}

static ms_error *plan_named_device(restore *r, const ms_object *wanted)
{
    MS_EACH (buffer, &r->saved->objects)
        if (buffer->space && strcmp(buffer->space, wanted->space) == 0 &&
            ms_range_has(buffer->range, wanted->range.start))
            return plan_device(r, buffer, wanted->range);
    return ms_fail("the snapshot does not hold the device buffer '%s'",
                   wanted->name ? wanted->name : wanted->space);
}

static ms_error *plan_devices(restore *r)
{
    bool is_all = !r->only || r->only->parts & MS_PART_DEVICE;
    MS_EACH (object, is_all ? &r->saved->objects : &r->only->objects)
        if (object->space)
            MS_TRY(is_all ? plan_device(r, object, object->range) : plan_named_device(r, object));
    return NULL;
}

static ms_error *plan_host(restore *r, ms_capture *capture)
{
    MS_TRY(ms_take_reread(r->op, capture, r->saved, r->only, false));
    return ms_restore_plan_host(&r->host, r->saved, capture->snapshot, r->only, r->force,
                                r->op->host.work);
}

/* Finding malloc's blocks takes the whole heap, which only a direct reader can afford. */
static ms_error *check_heap(restore *r)
{
    if (r->force || !r->host.may_hit_free_block || !r->capture.is_direct)
        return NULL;
    MS_AUTO(ms_capture_end) ms_capture whole = {0};
    MS_TRY(ms_take_begin(r->op, &whole));
    MS_TRY(ms_capture_host(&whole, &(ms_selection){.parts = MS_PART_PROCESS},
                           &(ms_capture_options){.base = r->saved, .transient = true}));
    return ms_restore_check_heap(&r->host, whole.snapshot, r->op->host.work);
}

static ms_error *plan(restore *r)
{
    MS_TRY(ms_take_begin(r->op, &r->capture));
    if (r->op->host.target->link == MS_LINK_CORE)
        return ms_fail("a core file cannot be written; restore into a live process");
    if (r->saved->process_id != r->capture.snapshot->process_id)
        return ms_fail("'%s' is from another run, whose addresses mean nothing in this one",
                       r->name);
    r->only = ms_what_is_empty(&r->what) ? NULL : &r->selection;
    if (!r->only && !r->force && (r->saved->parts & MS_PART_PROCESS) == MS_PART_PROCESS)
        return ms_fail("'%s' is the whole process, and its registers, files and kernel state "
                       "cannot go back with it; name a WHAT, or give --force",
                       r->name);
    MS_TRY(ms_take_select(r->op, &r->capture, &r->what, &r->selection));
    MS_TRY(plan_host(r, &r->capture));
    MS_TRY(check_heap(r));
    return plan_devices(r);
}

/* Reaching a device runs code in the program, so the host is compared again, and written last. */
static ms_error *apply(restore *r)
{
    ms_work *work = r->op->host.work;
    MS_EACH (job, &r->devices)
        if (job->space)
            MS_TRY(ms_restore_apply(&job->plan, job->space, work));
    if (r->devices.count && r->host.delta.changed) {
        ms_restore_free(&r->host);
        r->host = (ms_restore){0};
        MS_TRY(ms_take_begin(r->op, &r->second_capture));
        MS_TRY(plan_host(r, &r->second_capture));
    }
    return ms_restore_apply(&r->host, r->op->host.target->memory, work);
}

static void report(const restore *r, uint64_t written)
{
    ms_sink *out = ms_operation_out(r->op);
    if (written)
        ms_sink_format(out, "Restored %s byte%s from %s", ms_count(written).text,
                       ms_plural(written), r->name);
    else
        ms_sink_format(out, "Nothing to restore: that memory is as in %s", r->name);
    if (written > r->host.written)
        ms_sink_format(out, ", %s of them on a device", ms_count(written - r->host.written).text);
    ms_sink_add(out, ".\n");
    if (r->host.leaves_stack)
        ms_write_remark(out, "note",
                        "registers stay as they are, and so do the stacks, but for the variables "
                        "of calls that are still under way");
    if (r->host.leaked)
        ms_sink_format(out, "note: %s object%s that nothing refers to any more cannot be freed\n",
                       ms_count(r->host.leaked).text, ms_plural(r->host.leaked));
    if (r->host.may_upset_runtime)
        ms_write_remark(out, "warning",
                        "the interpreter's objects went back without its stack and registers, so "
                        "their reference counts may be wrong, and it may crash");
    if (r->host.left_shared)
        ms_sink_format(out, "note: %s of shared memory stays as it is, unless you name it\n",
                       ms_size(r->host.left_shared).text);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (!args->words.count)
        return ms_usage_error(&ms_command_restore, "name the snapshot to restore from");
    MS_AUTO(free_restore) restore r = {op, .force = ms_args_has(args, "force")};
    ms_named_snapshot found;
    MS_TRY(ms_workspace_find(op->workspace, args->words.items[0], &found));
    r.name = found.name;
    r.saved = found.snapshot;
    MS_TRY(ms_what_from_args(args, 1, &r.what));
    MS_TRY(ms_error_wrap(plan(&r), "nothing was restored"));
    ms_error *error = apply(&r);
    uint64_t written = r.host.written;
    MS_EACH (job, &r.devices)
        written += job->plan.written;
    if (!error) {
        report(&r, written);
        return NULL;
    }
    ms_error *partial = ms_fail("%s, after %s bytes were restored; 'memdiff %s' shows the rest",
                                error->message, ms_count(written).text, r.name);
    ms_error_free(error);
    return partial;
}

const ms_command ms_command_restore = {
    .name = "restore",
    .front_ends = MS_IN_DEBUGGER,
    .usage = "NAME [WHAT...] [--force]",
    .summary = "Write a snapshot's bytes back into the program",
    .details = "Only what differs is written, and nothing unless all of it can be. With no WHAT\n"
               "it is all that the snapshot holds, which for a whole process needs --force.\n"
               "Registers, files and the kernel's state do not go back.\n\n" MS_WHAT_HELP "\n"
               "Examples:\n"
               "  memsnap restore pre config\n"
               "  memsnap restore pre --device d_y@n\n"
               "  memsnap restore pre --force\n",
    .options = {ms_what_options, own_options},
    .run = run,
};
