#include "core/base/sink.h"

#include <sys/ioctl.h>

#include "core/base/scope.h"

enum {
    BATCH = 64 * 1024,
};

static void write_pending(ms_sink *sink)
{
    if (!sink->error)
        sink->error = ms_text_check(&sink->pending);
    if (!sink->error && sink->pending.length)
        sink->error = sink->write(sink->context, sink->pending.data, sink->pending.length);
    sink->drained += sink->pending.length;
    ms_text_truncate(&sink->pending, 0);
    sink->pending.failed = false;
}

void ms_sink_drain(ms_sink *sink)
{
    if (sink->pending.length >= BATCH)
        write_pending(sink);
}

void ms_sink_add(ms_sink *sink, const char *string)
{
    ms_text_add(&sink->pending, string);
    ms_sink_drain(sink);
}

void ms_sink_add_bytes(ms_sink *sink, const void *bytes, size_t size)
{
    ms_text_add_bytes(&sink->pending, bytes, size);
    ms_sink_drain(sink);
}

void ms_sink_add_name(ms_sink *sink, const char *name)
{
    ms_text_add_name(&sink->pending, name);
    ms_sink_drain(sink);
}

void ms_sink_format(ms_sink *sink, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ms_text_vformat(&sink->pending, format, args);
    va_end(args);
    ms_sink_drain(sink);
}

ms_error *ms_sink_flush(ms_sink *sink)
{
    write_pending(sink);
    return MS_TAKE(sink->error);
}

void ms_sink_free(ms_sink *sink)
{
    ms_text_free(&sink->pending);
    ms_error_free(MS_TAKE(sink->error));
}

static ms_error *append(void *text, const char *bytes, size_t size)
{
    ms_text_add_bytes(text, bytes, size);
    return ms_text_check(text);
}

ms_sink ms_sink_to_text(ms_text *text)
{
    return (ms_sink){.write = append, .context = text};
}

ms_screen ms_screen_of(int fd)
{
    struct winsize window;
    return ioctl(fd, TIOCGWINSZ, &window) == 0 ? (ms_screen){window.ws_row, window.ws_col}
                                               : (ms_screen){0};
}
