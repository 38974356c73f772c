#include "commands/command.h"
#include "core/capture/internal.h"
#include "core/linux/pins.h"
#include "core/report/inventory.h"
#include "core/session/page_tracking.h"
#include "core/session/take.h"
#include "core/snapshot/names.h"
#include "core/target/control.h"

extern const ms_command ms_command_track;

/* Through the C library's syscall(), which takes no lock. A failure must not show in errno. */
static ms_error *make_system_call(void *context, uint64_t number, uint64_t argument, int *result)
{
    const ms_capture *capture = context;
    ms_target *target = capture->setup.target;
    uint64_t function;
    if (!ms_capture_find_symbol(capture, "syscall", &function))
        return ms_fail("the program has no syscall() to call; let it run to main first");
    ms_variable errno_variable = {0};
    uint8_t saved[4];
    ms_error_free(ms_find_variable(capture->snapshot, "errno", &errno_variable));
    uint64_t address = errno_variable.range.start;
    bool has_errno = address && ms_space_read(capture->reader, address, saved, sizeof saved);
    uint64_t returned;
    MS_TRY(target->control->call(target, MS_OTHERS_WAIT, function, (uint64_t[]){number, argument},
                                 2, &returned));
    *result = (int)returned;
    if (*result < 0 && has_errno)
        return target->memory->ops->write(target->memory, address, saved, sizeof saved);
    return NULL;
}

static ms_error *start(ms_page_tracking *tracking, ms_capture *capture)
{
    const ms_target *target = capture->setup.target;
    if (!capture->is_local || !target->control)
        return ms_fail("%s", capture->reader_reason);
    tracking->target_process_id = target->process_id;
    tracking->process_id = capture->snapshot->process_id;
    return ms_tracker_create(capture->snapshot, make_system_call, capture, &tracking->tracker);
}

static ms_error *print_on(ms_operation *op, ms_page_tracking *tracking, ms_snapshot *layout)
{
    const char *pause_reason;
    MS_TRY(ms_process_find_pins(layout->pid, &layout->mappings, &layout->arena, &pause_reason));
    ms_sink *out = ms_operation_out(op);
    uint64_t size = ms_tracker_size(tracking->tracker);
    tracking->has_reported_pause = pause_reason != NULL;
    if (pause_reason) {
        ms_sink_add(out, "Tracking is on, but paused while ");
        ms_sink_add_name(out, pause_reason);
        ms_sink_add(out, ": a device can write unseen, so every page is read.\n");
    } else if (size) {
        ms_sink_format(out, "Tracking is on, and covers %s.\n", ms_size(size).text);
    } else {
        ms_sink_add(out, "Tracking is on: after the next save, only written pages are read.\n");
    }
    return NULL;
}

static ms_error *print_off(ms_operation *op)
{
    ms_sink_add(ms_operation_out(op), "Tracking is off.\n");
    return NULL;
}

/* Tracking only saves time, so its absence is a remark and not an error that ends a script. */
static ms_error *print_why_not(ms_operation *op, ms_error *reason)
{
    if (reason == &ms_no_memory || reason == &ms_interrupted)
        return reason;
    ms_sink *out = ms_operation_out(op);
    ms_sink_add(out, "Tracking stays off, and every page is read as usual: ");
    ms_sink_add_name(out, reason->message);
    ms_sink_add(out, ".\n");
    ms_error_free(reason);
    return NULL;
}

static ms_error *report_or_start(ms_operation *op, ms_page_tracking *tracking, bool is_wanted)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_take_begin(op, &capture));
    ms_page_tracking_review(tracking, &capture);
    tracking->has_hinted |= is_wanted;
    ms_error *reason = is_wanted && !tracking->tracker ? start(tracking, &capture) : NULL;
    if (reason)
        return print_why_not(op, reason);
    return tracking->tracker ? print_on(op, tracking, capture.snapshot) : print_off(op);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    static const char *const states[] = {"on", "off", NULL};
    enum {
        ON,
        OFF,
        ASK
    };
    size_t wish = ASK;
    if (args->words.count > 1)
        return ms_usage_error(&ms_command_track, "too many words");
    if (args->words.count)
        MS_TRY(ms_option_choose("state", args->words.items[0], states, &wish));
    ms_page_tracking *tracking;
    MS_TRY(ms_page_tracking_of(op, &tracking));
    const ms_target *target = op->host.target;
    bool is_gone =
        !target || target->state == MS_PROCESS_NONE || target->state == MS_PROCESS_EXITED;
    if (wish == OFF || is_gone)
        ms_page_tracking_end(tracking);
    return wish == ON || tracking->tracker ? report_or_start(op, tracking, wish == ON)
                                           : print_off(op);
}

const ms_command ms_command_track = {
    .name = "track",
    .front_ends = MS_IN_DEBUGGER,
    .usage = "[on|off]",
    .summary = "Have the kernel track written pages, so that only those are read",
    .details = "Saves and diffs then cost what changed, and not what there is. It speeds up the\n"
               "snapshots taken after it, and ends with the process or at an exec.\n"
               "It needs a local process on Linux 6.7 or later. Switching it on has the program\n"
               "open a userfaultfd and close it again. Bare, it says whether tracking is on.\n\n"
               "Examples:\n"
               "  memsnap track on\n"
               "  memsnap track off\n",
    .run = run,
};
