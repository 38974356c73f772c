#include "plugin/gdb/host.h"

#include <unistd.h>

static ms_error *write_console(void *context, const char *bytes, size_t size)
{
    (void)context;
    return MS_GDB_ASK(NULL, "write", MS_GDB_NUMBER((uintptr_t)bytes), MS_GDB_NUMBER(size));
}

static bool interrupted(void *context)
{
    (void)context;
    ms_error_free(MS_GDB_ASK(NULL, "poll"));
    return ms_gdb_was_interrupted();
}

static void show_progress(void *context, const char *label, uint64_t done, uint64_t total)
{
    (void)context;
    MS_AUTO(ms_text_free) ms_text line = {0};
    if (label)
        ms_text_format(&line, "memsnap: %s: %s of %s (%.0f%%)", label, ms_size(done).text,
                       ms_size(total).text, total ? 100.0 * (double)done / (double)total : 0);
    ms_error_free(MS_GDB_ASK(NULL, "show_progress", MS_GDB_TEXT(ms_text_string(&line))));
}

ms_error *ms_gdb_host_begin(ms_gdb_host *self, bool in_callback)
{
    static ms_session *session;
    if (!session)
        MS_TRY(ms_session_create(&session));
    self->session = session;
    self->host = (ms_host){.front_end = MS_IN_GDB, .out = &self->sink, .work = &self->work};
    self->work = (ms_work){.interrupted = interrupted, .show = show_progress};

    ms_gdb_reply reply;
    MS_TRY(MS_GDB_ASK(&reply, "describe_console"));
    const struct {
        ms_gdb_value version, color, width;
    } *is = (const void *)reply.items;
    self->sink = (ms_sink){
        .write = write_console, .color = is->color.number, .width = (unsigned)is->width.number};
    self->sink.screen = ms_screen_of(STDOUT_FILENO);
    MS_TRY(ms_gdb_keep_text(&is->version, &self->debuggee.strings, &self->host.version));
    MS_TRY(ms_gdb_target_fill(&self->debuggee, in_callback));
    if (self->debuggee.target.id)
        self->host.target = &self->debuggee.target;
    return NULL;
}

void ms_gdb_host_end(ms_gdb_host *self)
{
    ms_work_finish(&self->work);
    if (self->sink.write)
        ms_error_free(ms_sink_flush(&self->sink));
    ms_sink_free(&self->sink);
    ms_gdb_target_free(&self->debuggee);
}
