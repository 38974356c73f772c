#include "core/base/file.h"
#include "core/session/listeners/listeners.h"

typedef struct {
    const ms_view *view;
    const char *way_to_all;
    ms_file *file; /* null for the console */
    bool has_written, has_explained_guess;
} printer;

static ms_error *on_diff(void *state, ms_operation *op, const ms_interval *interval)
{
    printer *self = state;
    ms_sink *out = self->file ? &self->file->sink : ms_operation_out(op);
    ms_report report = ms_view_report(self->view, interval->diff, out);
    report.call = &interval->id;
    report.way_to_all = self->way_to_all;
    report.continues = self->has_written;
    report.has_explained_guess = &self->has_explained_guess;
    self->has_written = true;
    ms_error *error = self->view->format(&report);
    /* Even a report that failed is flushed: after Ctrl-C, JSON has closed itself properly. */
    ms_error *flush_error = ms_sink_flush(out);
    if (!error)
        return flush_error;
    ms_error_free(flush_error);
    return error;
}

static void destroy(void *state)
{
    ms_file_drop(&((printer *)state)->file);
}

ms_error *ms_listen_print(ms_series *series, const char *way_to_all)
{
    static const ms_listener listener = {.on_diff = on_diff, .destroy = destroy};
    printer *self;
    MS_TRY(ms_series_listen_new(series, &listener, sizeof *self, (void **)&self));
    *self = (printer){&series->view, way_to_all};
    const char *path = series->view.output;
    return path ? ms_file_create(path, MS_FILE_IN_PLACE, &self->file) : NULL;
}
