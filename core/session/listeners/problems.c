#include "core/report/call.h"
#include "core/session/listeners/listeners.h"

typedef struct {
    bool has_reports;
    uint64_t process_id;
    ms_text last; /* the problem that was last printed in that process */
} problems;

void ms_write_line(ms_sink *out, const char *lead, const ms_text *text)
{
    if (!text->length)
        return;
    ms_sink_add(out, lead);
    ms_sink_add_name(out, ms_text_string(text));
    ms_sink_add(out, "\n");
}

void ms_interval_write_line(ms_sink *out, const char *lead, const ms_interval *interval,
                            const char *text)
{
    MS_AUTO(ms_text_free) ms_text line = {0};
    ms_call_format(&line, &interval->id);
    ms_text_format(&line, ": %s", text);
    ms_write_line(out, lead, &line);
}

static const char *on_end(void *state, ms_operation *op, const ms_interval *interval)
{
    problems *self = state;
    const char *problem = ms_text_string(&interval->problem);
    if (!op || !*problem || (interval->diff && self->has_reports))
        return NULL;
    if (self->process_id == interval->process_id &&
        strcmp(problem, ms_text_string(&self->last)) == 0)
        return NULL;
    ms_interval_write_line(ms_operation_out(op), "", interval, problem);
    self->process_id = interval->process_id;
    ms_text_truncate(&self->last, 0);
    ms_text_add(&self->last, problem);
    return NULL;
}

static void destroy(void *state)
{
    ms_text_free(&((problems *)state)->last);
}

ms_error *ms_listen_problems(ms_series *series, bool has_reports)
{
    static const ms_listener listener = {.on_end = on_end, .destroy = destroy};
    problems *self;
    MS_TRY(ms_series_listen_new(series, &listener, sizeof *self, (void **)&self));
    self->has_reports = has_reports;
    return NULL;
}
