#include "plugin/gdb/bridge.h"

/* As in bridge.py. */
typedef enum {
    INTERRUPTED,
    ANSWERED,
    FAILED, /* the reply is the message */
} outcome;

typedef struct {
    ms_gdb_reply reply;
    int outcome;
} answer;

typedef void server(const ms_gdb_value *request, size_t count, answer *out);

static server *serve;
static bool interrupted;

MS_GDB_ENTRY void ms_gdb_connect(server *python)
{
    serve = python;
}

ms_error *ms_gdb_ask(const ms_gdb_value *request, size_t count, ms_gdb_reply *reply)
{
    /* Python can raise KeyboardInterrupt before a handler for it is in place, and then sets none.
     */
    answer got = {.outcome = INTERRUPTED};
    serve(request, count, &got);
    if (got.outcome == INTERRUPTED) {
        interrupted = true;
        return &ms_interrupted;
    }
    if (got.outcome == FAILED)
        return ms_fail("%s", got.reply.items[0].text);
    if (reply)
        *reply = got.reply;
    return NULL;
}

void ms_gdb_insist(const ms_gdb_value *request, size_t count)
{
    ms_error *error;
    do
        error = ms_gdb_ask(request, count, NULL);
    while (error == &ms_interrupted);
    ms_error_free(error);
}

bool ms_gdb_answered(ms_error *error, const ms_gdb_reply *reply)
{
    bool answered = !error && reply->count;
    ms_error_free(error);
    return answered;
}

ms_error *ms_gdb_keep_text(const ms_gdb_value *value, ms_arena *arena, const char **out)
{
    *out = value->text ? ms_arena_string(arena, value->text) : NULL;
    return value->text && !*out ? &ms_no_memory : NULL;
}

bool ms_gdb_was_interrupted(void)
{
    return interrupted;
}

void ms_gdb_leave(ms_error *error)
{
    if (error)
        MS_GDB_INSIST("fail", MS_GDB_TEXT(error->message));
    ms_error_free(error);
    interrupted = false;
}
