#include "commands/batch/steps.h"

#include "commands/shared_options.h"
#include "core/session/take.h"

void ms_batch_request_free(ms_batch_request *request)
{
    ms_args_free(&request->args);
    ms_array_free(&request->words);
    ms_arena_free(&request->arena);
}

static ms_error *load_descriptions(ms_operation *op, const ms_args *args)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    const ms_snapshot *program = NULL;
    if (ms_args_has(args, "describe"))
        MS_TRY(ms_take_program(op, &capture, &program));
    return ms_describe_from_args(op, args, program);
}

ms_error *ms_batch_make_trace(ms_operation *op, int channel, const ms_option *own,
                              ms_batch_request *request, ms_trace **out)
{
    MS_AUTO(ms_text_free) ms_text contents = {0};
    for (int kind = 0; kind != MS_BATCH_GO;) {
        MS_TRY(ms_batch_receive(channel, &kind, &contents));
        const char *word = ms_arena_string(&request->arena, ms_text_string(&contents));
        if (kind == MS_BATCH_WORD)
            MS_TRY(word ? MS_APPEND(&request->words, word) : &ms_no_memory);
        else if (kind != MS_BATCH_GO)
            return ms_fail("the memsnap that started this debugger has gone");
    }
    static const ms_option describe[] = {MS_DESCRIBE_OPTION, {0}};
    const ms_option *const tables[] = {ms_trace_options, ms_view_options, ms_what_options,
                                       own ? own : describe, NULL};
    MS_TRY(ms_require_stopped(op->host.target));
    MS_TRY(ms_args_parse(tables, request->words.count, request->words.items, &request->args));
    MS_TRY(ms_trace_require_traceable(op->host.target));
    MS_TRY(load_descriptions(op, &request->args));
    return ms_trace_from_args(&request->args, out);
}

static ms_error *send_and_wait(int channel, ms_batch_message kind, const char *bytes, size_t size)
{
    MS_AUTO(ms_text_free) ms_text contents = {0};
    int reply;
    MS_TRY(ms_batch_send(channel, kind, bytes, size));
    return ms_batch_receive(channel, &reply, &contents);
}

ms_error *ms_batch_arm(int channel)
{
    return send_and_wait(channel, MS_BATCH_ARMED, "", 0);
}

/* Waits until it has been printed, or the program's own output could overtake it. */
static ms_error *send_output(void *context, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += MS_BATCH_MESSAGE_LIMIT)
        MS_TRY(send_and_wait(*(int *)context, MS_BATCH_OUTPUT, bytes + at,
                             ms_min(size - at, MS_BATCH_MESSAGE_LIMIT)));
    return NULL;
}

ms_sink ms_batch_output(int *channel)
{
    return (ms_sink){.write = send_output, .context = channel};
}

ms_error *ms_batch_end_step(int channel, ms_error *error)
{
    if (error)
        ms_error_free(
            ms_batch_send(channel, MS_BATCH_UNSURE, error->message, strlen(error->message)));
    return error;
}

ms_error *ms_batch_require_end(const ms_target *target)
{
    if (target && target->state != MS_PROCESS_EXITED && target->state != MS_PROCESS_NONE)
        return ms_fail("the program stopped at a trap or a signal, before its end");
    return NULL;
}
