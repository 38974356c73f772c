#include "commands/diff_recordings.h"

#include "commands/shared_options.h"
#include "core/session/reference/reference.h"

static ms_error *read_types(ms_operation *op, const ms_args *args, ms_what *what, ms_view *view)
{
    MS_TRY(ms_what_from_args(args, args->before_dashes, what));
    if (!ms_what_is_empty(what) || view->ignored_changes.count)
        return ms_fail("recordings are compared over all that they hold; --ignore NAME leaves a "
                       "buffer out, and FILE:afterN is one launch's result as a snapshot");
    if (what->named_types.count)
        return ms_fail(
            "-t NAME=TYPE goes with --record; here, a plain -t types the buffers that have none");
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *layout = NULL;
    MS_TRY(ms_snapshot_create(op->session->module_set, op->session->store,
                              (ms_platform){.pointer_size = 8}, &layout));
    return what->type ? ms_resolve_type(&(ms_scope){layout}, what->type, &view->diff.element)
                      : NULL;
}

/* `call` is where `out` borrows from. */
static ms_error *search(ms_operation *op, ms_reference *reference, const ms_recording *bad,
                        ms_call_record *call, ms_call_finding *out)
{
    for (size_t place = 0; place < bad->count; place++) {
        MS_TRY(ms_work_poll(op->host.work));
        MS_TRY(ms_recording_read(bad, place, call));
        MS_TRY(ms_reference_compare(reference, op, call, NULL, out));
        if (out->divergence.kind)
            return NULL;
        ms_call_finding_free(out);
    }
    MS_TRY(ms_reference_end(reference, op, bad->ending, out));
    return out->divergence.kind ? NULL : ms_reference_sum_up(reference, op, out);
}

ms_error *ms_diff_recordings(ms_operation *op, const ms_args *args, ms_view *view,
                             const ms_opened files[2])
{
    MS_AUTO(ms_what_free) ms_what what = {0};
    MS_AUTO(ms_recording_drop) ms_recording *good = NULL, *bad = NULL;
    MS_TRY(read_types(op, args, &what, view));
    MS_TRY(ms_open_recording(op, &files[0], &good));
    MS_TRY(ms_open_recording(op, &files[1], &bad));
    MS_AUTO(ms_reference_rewind)
    ms_reference reference = {good, good->path, bad->path, view, bad->trace};
    MS_AUTO(ms_call_record_free) ms_call_record call = {0};
    MS_AUTO(ms_call_finding_free) ms_call_finding finding = {0};
    MS_TRY(ms_reference_check(&reference));
    MS_TRY(search(op, &reference, bad, &call, &finding));
    finding.divergence.shows_details = true;
    ms_report report = ms_finding_report(&finding, view, NULL);
    /* A page with a call would be the start of a trace's. */
    report.call = view->page ? NULL : report.call;
    MS_TRY(ms_view_print_report(op, view, report));
    if (finding.divergence.kind)
        return ms_fail_as(MS_ERROR_DIFFERENT, "%s", "");
    return *reference.progress.doubt
               ? ms_fail("cannot tell whether the runs differ: %s", reference.progress.doubt)
               : NULL;
}
