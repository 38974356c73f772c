#include <stdio.h>

#include "core/report/call.h"
#include "core/session/listeners/listeners.h"

void ms_tally_add(ms_tally_lines *lines, const char *format, ...)
{
    if (lines->count == MS_TALLY_LINES)
        return;
    char *added = lines->lines[lines->count];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(added, MS_TALLY_LINE_SIZE, format, args);
    va_end(args);
    for (size_t i = 0; i < lines->count; i++)
        if (strcmp(lines->lines[i], added) == 0)
            return;
    lines->count++;
}

static void add_first(ms_tally_lines *lines, const ms_interval *interval, const char *text)
{
    MS_AUTO(ms_text_free) ms_text call = {0};
    if (lines->count)
        return;
    ms_call_format(&call, &interval->id);
    ms_tally_add(lines, "%.160s: %s", ms_text_string(&call), text);
}

const char *ms_tally_event(ms_tally *tally, const ms_interval *interval, const char *reason)
{
    add_first(&tally->events, interval, reason);
    return reason;
}

static const char *on_end(void *state, ms_operation *op, const ms_interval *interval)
{
    (void)op;
    ms_tally *tally = state;
    tally->outcomes[interval->outcome]++;
    MS_AUTO(ms_text_free) ms_text why = {0};
    if (ms_interval_is_incomplete(interval, &why) && !tally->incomplete++)
        add_first(&tally->first_incomplete, interval, ms_text_string(&why));
    if (!*tally->first_problem)
        (void)snprintf(tally->first_problem, sizeof tally->first_problem, "%s",
                       ms_text_string(&interval->problem));
    return NULL;
}

ms_error *ms_listen_tally(ms_series *series, ms_tally *tally)
{
    static const ms_listener listener = {.on_end = on_end};
    return ms_series_listen(series, &listener, tally);
}

uint64_t ms_tally_under_way(const ms_tally *tally)
{
    uint64_t left = tally->begun;
    for (int i = 0; i < MS_OUTCOME_COUNT; i++)
        left -= tally->outcomes[i];
    return left;
}
