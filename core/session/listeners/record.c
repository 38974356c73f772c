#include <errno.h>
#include <sys/file.h>

#include "core/base/file.h"
#include "core/base/inputs.h"
#include "core/session/tracing.h"

typedef struct {
    ms_trace *trace;
    ms_recorded_trace description;
    uint64_t process_id; /* whose file is open, or was */
    ms_file *file;       /* null once it has ended or failed */
    ms_recorder *recorder;
    uint64_t calls;
} recording;

static void close_file(void *state)
{
    recording *self = state;
    ms_recorder_drop(&self->recorder);
    ms_file_drop(&self->file);
    self->recorder = NULL;
    self->file = NULL;
}

/* Takes the lock first, so as not to empty a file that another rank is writing. */
static ms_error *claim(ms_file *file)
{
    if (flock(file->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return ms_fail(
            "another trace is recording to '%s'; %%r or %%p in the name gives each its own",
            file->path);
    return ftruncate(file->fd, 0) == 0 || errno == EINVAL
               ? NULL
               : ms_fail_errno("cannot write '%s'", file->path);
}

static ms_error *create(const ms_trace *trace, ms_file_mode mode, ms_file **out)
{
    MS_AUTO(ms_text_free) ms_text path = {0};
    MS_TRY(ms_expand_run_path(trace->record, trace->pid, &path));
    if (!trace->against)
        ms_inputs_allow_update(path.data, MS_HOLDS_RECORDING);
    return ms_file_create(path.data, mode, out);
}

static ms_error *open_file(recording *self)
{
    close_file(self);
    self->calls = 0;
    MS_TRY(create(self->trace, MS_FILE_UNTRUNCATED, &self->file));
    MS_TRY(claim(self->file));
    return ms_recorder_create(&self->file->sink, &self->description, &self->recorder);
}

static ms_error *follow_process(recording *self)
{
    if (self->process_id == self->trace->process_id)
        return NULL;
    self->process_id = self->trace->process_id;
    return open_file(self);
}

/* Takes `error`. Returns a reason to stop. */
static const char *fail(recording *self, ms_operation *op, ms_error *error)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    if (!error)
        return NULL;
    ms_text_format(&text, "the recording ends after %s: %s", ms_count(self->calls).text,
                   error->message);
    ms_tally_add(&self->trace->tally.doubts, "%s", ms_text_string(&text));
    if (op)
        ms_write_line(ms_operation_out(op), "error: ", &text);
    close_file(self);
    ms_error_free(error);
    return "it could not be recorded";
}

static const char *on_end(void *state, ms_operation *op, const ms_interval *interval)
{
    recording *self = state;
    ms_error *error = op ? follow_process(self) : NULL;
    if (!error && self->recorder)
        error =
            ms_recorder_add(self->recorder, &interval->record, op ? op->host.work : &(ms_work){0});
    self->calls += !error;
    return fail(self, op, error);
}

static void on_close(void *state, ms_operation *op, bool is_exit)
{
    recording *self = state;
    ms_tally *tally = &self->trace->tally;
    ms_run_ending ending = {is_exit ? MS_RUN_EXITED : MS_RUN_LEFT,
                            tally->unseen.count ? tally->unseen.lines[0] : NULL};
    ms_error *error = is_exit ? follow_process(self) : NULL;
    if (!error && self->recorder)
        error = ms_recorder_end(self->recorder, ending);
    if (!error && self->recorder) {
        ms_tally_add(&tally->results, "recorded in %s (%s)", self->file->path,
                     ms_size(ms_recorder_size(self->recorder)).text);
        error = ms_file_commit(self->file);
    }
    fail(self, op, error);
    close_file(self);
}

/* A mistake in the path shows now, while an earlier recording there stays until the run begins. */
static ms_error *check_path(const ms_trace *trace)
{
    MS_AUTO(ms_file_drop) ms_file *trial = NULL;
    if (!trace->pid && strchr(trace->record, '%'))
        return NULL;
    return create(trace, MS_FILE_ATOMIC, &trial);
}

ms_error *ms_listen_record(ms_trace *trace)
{
    static const ms_listener listener = {
        .needs_record = true, .on_end = on_end, .on_close = on_close, .destroy = close_file};
    recording *self;
    MS_TRY(ms_error_wrap(check_path(trace), "--record"));
    MS_TRY(ms_series_listen_new(trace->series, &listener, sizeof *self, (void **)&self));
    *self = (recording){trace, .process_id = UINT64_MAX};
    return ms_trace_describe(trace, &self->description);
}
