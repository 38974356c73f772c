/* What came of a traced run: said as the program exits, and the verdict of `memsnap run`. */
#include "core/session/internal.h"

static void format_count(ms_text *out, const ms_trace *trace, uint64_t count)
{
    if (trace->function)
        ms_text_format(out, "%s call%s of %s", ms_count(count).text, ms_plural(count),
                       trace->function);
    else
        ms_text_format(out, "%s kernel launch%s", ms_count(count).text, count == 1 ? "" : "es");
}

static void find_doubts(const ms_trace *trace, ms_tally_lines *out)
{
    const ms_tally *tally = &trace->tally;
    const char *narrowed = trace->skip          ? " after those that --skip leaves out"
                           : trace->has_pattern ? " that --match lets through"
                                                : "";
    if (!tally->begun && trace->function)
        ms_tally_add(out, "no call of %s was seen%s%s", trace->function, narrowed,
                     trace->is_pending ? "; check its name, and that it is not inlined" : "");
    else if (!tally->begun && !*trace->open_launch)
        ms_tally_add(out, "no kernel launch was seen%s%s", narrowed,
                     *narrowed ? "" : "; memsnap hooks CUDA, OpenCL and LLVM's OpenMP offload");
    if (tally->incomplete)
        ms_tally_add(out, "%s of them %s not compared in full, first %s",
                     ms_count(tally->incomplete).text, tally->incomplete == 1 ? "was" : "were",
                     tally->first_incomplete.lines[0]);
    for (size_t i = 0; i < tally->unseen.count; i++)
        ms_tally_add(out, "%s", tally->unseen.lines[i]);
    for (size_t i = 0; i < tally->doubts.count; i++)
        ms_tally_add(out, "%s", tally->doubts.lines[i]);
    MS_AUTO(ms_text_free) ms_text count = {0};
    format_count(&count, trace, tally->begun);
    if (!trace->has_exited && *trace->open_launch)
        ms_tally_add(out, "%s had begun, and did not finish", trace->open_launch);
    else if (!trace->has_exited)
        ms_tally_add(out, "the program was not seen to exit, after %s", ms_text_string(&count));
    else if (ms_tally_under_way(tally))
        ms_tally_add(out, "a call was still under way at the end");
}

static void format_summary(ms_text *out, const ms_trace *trace, bool has_doubts)
{
    const ms_tally *tally = &trace->tally;
    ms_text_add(out, "Traced ");
    format_count(out, trace, tally->begun);
    if (trace->has_ended && tally->begun == trace->last - trace->skip)
        ms_text_add(out, ", up to --limit");
    if (tally->events.count)
        ms_text_format(out, "; the first event was at %s", tally->events.lines[0]);
    for (size_t i = 0; i < tally->results.count && tally->begun; i++)
        ms_text_format(out, "; %s", tally->results.lines[i]);
    if (has_doubts && tally->begun)
        ms_text_add(out, "; not all was covered");
}

ms_error *ms_trace_conclude(ms_trace *trace, ms_text *summary)
{
    ms_tally_lines doubts = {0};
    find_doubts(trace, &doubts);
    format_summary(summary, trace, doubts.count && !trace->tally.events.count);
    if (trace->tally.events.count)
        return ms_fail_as(MS_ERROR_DIFFERENT, "%s", trace->tally.events.lines[0]);
    MS_AUTO(ms_text_free) ms_text all = {0};
    for (size_t i = 0; i < doubts.count; i++)
        ms_text_format(&all, "%s%s", i ? ". Also, " : "", doubts.lines[i]);
    return doubts.count ? ms_fail("%s", ms_text_string(&all)) : NULL;
}

static void write_summary(ms_sink *out, const ms_trace *trace)
{
    MS_AUTO(ms_text_free) ms_text summary = {0};
    ms_tally_lines doubts = {0};
    find_doubts(trace, &doubts);
    format_summary(&summary, trace, doubts.count);
    ms_text_add(&summary, ".");
    ms_write_line(out, "", &summary);
    for (size_t i = 0; i < doubts.count; i++) {
        ms_sink_add(out, "warning: ");
        ms_sink_add_name(out, doubts.lines[i]);
        ms_sink_add(out, "\n");
    }
}

static bool on_exit_of_program(void *context, const ms_hit *hit)
{
    ms_trace *trace = context;
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    ms_error *error = ms_trace_enter(trace, hit, &op);
    if (!error && !hit->is_inlined && !trace->has_exited) {
        trace->has_exited = true;
        if (trace->on_exit)
            trace->on_exit(trace->source, &op);
        ms_series_close(trace->series, &op, true);
        if (!trace->console)
            write_summary(ms_operation_out(&op), trace);
        ms_trace_flush(trace);
    }
    ms_error_free(error);
    return false;
}

ms_error *ms_trace_watch_exit(ms_trace *trace, ms_target *target)
{
    if (trace->is_silent || (trace->function && !trace->stop_on && !trace->record &&
                             !trace->against && !trace->console))
        return NULL;
    /* Handlers that run at exit may still launch kernels, so this is the very last function. musl's
     * exit calls it by its other name. */
    ms_breakpoint_request request = {.functions = (const char *[]){"_exit", "_Exit", NULL},
                                     .handler = on_exit_of_program,
                                     .context = trace,
                                     .are_exported = !trace->function};
    return target->control->add_breakpoint(target, &request, &trace->at_exit);
}
