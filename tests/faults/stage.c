#include "tests/faults/stage.h"

#include <fcntl.h>
#include <stdio.h>

#include "commands/line.h"
#include "tests/faults/inject.h"

static const char *const stop_names[] = {"before", "after", "other"};

static void require(ms_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "cannot set the stage: %s\n", error->message);
    _exit(2);
}

void stage_open(stage *self)
{
    require(ms_module_set_create(&self->debuggers_library));
    for (size_t i = 0; i < MS_COUNT(stop_names); i++) {
        char path[32];
        snprintf(path, sizeof path, "../%s.core", stop_names[i]);
        require(debuggee_open(path, 1 + i / 2, self->debuggers_library, &self->stops[i]));
    }
    self->present = self->stops;
    require(ms_session_create(&self->session));
    self->session->settings.threads = 1; /* so that events come in one order */
}

void stage_close(stage *self)
{
    ms_session_free(self->session);
    for (size_t i = 0; i < MS_COUNT(self->stops); i++)
        debuggee_close(&self->stops[i]);
    ms_module_set_free(self->debuggers_library);
}

static ms_error *print(void *context, const char *bytes, size_t size)
{
    outcome *out = context;
    if (inject_fails(FAULT_DEBUGGER) || size > sizeof out->bytes - out->size)
        return ms_fail("the console is gone");
    memcpy(out->bytes + out->size, bytes, size);
    out->printed = out->size += size;
    return NULL;
}

static bool is_interrupted(void *context)
{
    (void)context;
    return inject_fails(FAULT_INTERRUPT);
}

static ms_error *run_words(stage *self, const ms_words *words, outcome *out)
{
    for (size_t i = 0; i < MS_COUNT(stop_names); i++) {
        if (words->items[0][0] == '@' && strcmp(words->items[0] + 1, stop_names[i]) == 0) {
            self->present = &self->stops[i];
            return NULL;
        }
    }
    const ms_command *command;
    inject_pause(true);
    require(ms_command_find(words->items[0], MS_IN_LLDB | MS_IN_PROGRAM, &command));
    inject_pause(false);
    MS_AUTO(ms_sink_free) ms_sink sink = {.write = print, .context = out};
    ms_work work = {.interrupted = is_interrupted};
    ms_host host = {command->front_ends & MS_IN_LLDB ? MS_IN_LLDB : MS_IN_PROGRAM, "a core",
                    &self->present->target, &sink, &work};
    return ms_error_except(
        ms_command_run(command, self->session, &host, words->count - 1, words->items + 1),
        MS_ERROR_DIFFERENT);
}

size_t stage_run(stage *self, const char *line, outcome *out)
{
    MS_AUTO(ms_line_free) ms_line split = {0};
    inject_pause(true);
    require(ms_line_split(line, &split));
    inject_pause(false);
    out->printed = out->size = 0;
    ms_error *error = run_words(self, &split.words, out);
    size_t events = inject_stop();
    out->failed = error != NULL;
    snprintf(out->message, sizeof out->message, "%s", error ? error->message : "");
    ms_error_free(error);

    MS_AUTO(ms_close_fd) int fd = open(OUTPUT_FILE, O_RDONLY);
    ssize_t size = read(fd, out->bytes + out->size, sizeof out->bytes - out->size);
    out->size += size > 0 ? (size_t)size : 0;
    return events;
}

void stage_prepare(stage *self, const char *lines)
{
    static outcome result;
    while (*lines) {
        char line[256];
        int length = (int)strcspn(lines, ";");
        snprintf(line, sizeof line, "%.*s", length, lines);
        stage_run(self, line, &result);
        if (result.failed)
            require(ms_fail("%s: %s", line, result.message));
        lines += length + (lines[length] == ';');
    }
}
