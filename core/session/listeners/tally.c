#include <stdio.h>

#include "core/session/listeners/listeners.h"

static const char *on_end(void *state, ms_operation *op, const ms_interval *interval)
{
    (void)op;
    ms_tally *tally = state;
    tally->outcomes[interval->outcome]++;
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
