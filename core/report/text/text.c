/* A text report: the headline, the warnings, the body, and an account of what it does not show. */
#include <inttypes.h>

#include "core/diff/verdict.h"
#include "core/report/call.h"
#include "core/report/damage.h"
#include "core/report/text/blocks.h"
#include "core/report/text/fit.h"
#include "core/report/text/heap.h"

enum {
    NAN_SEARCH_LIMIT = 64 << 10, /* changed bytes, each of which may cost a visit */
    WARNING_LIMIT = 8,
    RANGES_SHOWN = 3,
};

static void write_side(ms_sink *out, const char *name, const ms_snapshot *snapshot)
{
    ms_sink_add_name(out, name);
    if (!*snapshot->location)
        return;
    ms_sink_add(out, " (");
    ms_sink_add_name(out, snapshot->location);
    ms_sink_add(out, ")");
}

static void write_line(ms_sink *out, const char *lead, const char *text)
{
    ms_sink_add(out, lead);
    ms_sink_add_name(out, text);
    ms_sink_add(out, "\n");
}

static void write_divergence(const ms_report *report)
{
    const ms_divergence *divergence = report->divergence;
    ms_sink *out = report->out;
    MS_AUTO(ms_text_free) ms_text details = {0}, sides = {0};
    write_line(out, "", divergence->headline);
    /* Those that count come first, and leave no room for memory that may never be read. */
    size_t count = divergence->inputs.count, shown = 0;
    for (int counts = 1; counts >= 0; counts--) {
        MS_EACH (input, &divergence->inputs) {
            bool is_idle = divergence->inputs_differ && input->origin == MS_INPUT_UNINITIALISED;
            if (input->counts != counts ||
                (report->line_budget && (is_idle || shown == WARNING_LIMIT)))
                continue;
            write_line(out, "  ", input->text);
            shown++;
        }
    }
    if (shown < count)
        ms_sink_format(out, "  ... and %s more (-A lists all)\n", ms_count(count - shown).text);
    if (report->call && divergence->shows_details)
        ms_call_format_details(&details, report->call);
    if (details.length)
        write_line(out, "", ms_text_string(&details));
    ms_text_format(&sides, "Results, as %s -> %s:", report->diff->old_name, report->diff->new_name);
    if (report->diff->groups.count)
        write_line(out, "", ms_text_string(&sides));
}

static void write_headline(const ms_report *report)
{
    MS_AUTO(ms_text_free) ms_text verdict = {0};
    ms_sink *out = report->out;
    if (report->call) {
        ms_sink_format(out, "%s #%" PRIu64 " ", report->call->kind, report->call->index);
        ms_sink_add_name(out, report->call->name);
    } else {
        write_side(out, report->diff->old_name, report->diff->old);
        ms_sink_add(out, " -> ");
        write_side(out, report->diff->new_name, report->diff->new);
    }
    if (report->verdict)
        ms_text_add(&verdict, report->verdict);
    else
        ms_diff_format_verdict(&verdict, report->diff);
    ms_sink_add(out, ": ");
    ms_sink_add_name(out, ms_text_string(&verdict));
    ms_sink_add(out, "\n");
}

/* A warning of corruption is long, so each of its clauses gets a line. */
static void write_warning(ms_sink *out, const ms_warning *warning)
{
    if (warning->advice.count)
        ms_write_clauses(out, warning->text);
    else
        write_line(out, "", warning->text);
    ms_write_advice(out, &warning->advice);
}

static void write_warnings(const ms_report *report)
{
    ms_sink *out = report->out;
    size_t count = report->diff->warnings.count;
    size_t shown = report->line_budget ? ms_min(count, WARNING_LIMIT) : count;
    for (size_t i = 0; i < shown; i++) {
        const ms_warning *warning = &report->diff->warnings.items[i];
        /* A series would repeat it under every change. */
        if (warning->code == MS_WARNING_NOT_FOLLOWED && report->call && report->diff->groups.count)
            continue;
        ms_report_color(out, MS_YELLOW,
                        warning->code == MS_WARNING_NOTE ||
                                warning->code == MS_WARNING_MAY_OVERLAP ||
                                warning->code == MS_WARNING_DESCRIPTION ||
                                warning->code == MS_WARNING_NOT_FOLLOWED ||
                                warning->code == MS_WARNING_NO_BLOCK_BOUNDS ||
                                warning->code == MS_WARNING_DIFFERENT_PROCESSES
                            ? "note: "
                            : "warning: ");
        write_warning(out, warning);
    }
    if (shown < count)
        ms_sink_format(out, "... and %s more warnings\n", ms_count(count - shown).text);
}

void ms_write_heading(const ms_report *report)
{
    if (report->divergence)
        write_divergence(report);
    else
        write_headline(report);
    write_warnings(report);
}

static void format_hidden(ms_text *out, const ms_totals *totals)
{
    static const char *const phrases[MS_CLASS_COUNT] = {
        [MS_CLASS_DEAD_STACK] = "dead stack",      [MS_CLASS_ALLOCATOR] = "allocator bookkeeping",
        [MS_CLASS_FREED] = "freed blocks",         [MS_CLASS_LOADER] = "loader",
        [MS_CLASS_DEBUGGER] = "debugger pages",    [MS_CLASS_PER_PROCESS] = "per-process words",
        [MS_CLASS_RELOCATED] = "relocated",        [MS_CLASS_IGNORED] = "ignored",
        [MS_CLASS_TOLERANCE] = "within tolerance", [MS_CLASS_NOISE] = "noise",
        [MS_CLASS_LEFTOVER] = "leftover"};
    const char *lead = "Not shown: ";
    for (int i = 0; i < MS_CLASS_COUNT; i++) {
        if (totals->hidden[i]) {
            ms_text_format(out, "%s%s %s", lead, phrases[i], ms_size(totals->hidden[i]).text);
            lead = ", ";
        }
    }
    if (totals->hidden_mappings) {
        ms_text_format(out, "%s%s of debugger, stack, allocator or ignored mappings", lead,
                       ms_size(totals->hidden_mappings).text);
        lead = ", ";
    }
    ms_text_add(out, *lead == ',' ? " (--show CLASS)\n" : "");
}

/* Only what the diff's record has: the rest was ignored, or is nothing that could have changed. */
static ms_error *keep_recorded(const ms_diff_space *space, const ms_ranges *missing, ms_ranges *out)
{
    MS_EACH (gap, &space->diff->gaps.all)
        if (strcmp(gap->space ? gap->space : MS_HOST_SPACE, space->name) == 0)
            MS_TRY(ms_ranges_add_common(out, &gap->ranges, missing));
    return NULL;
}

static void format_gaps(ms_text *out, const ms_diff_space *space, const ms_ranges *missing,
                        const char *label)
{
    MS_AUTO(ms_array_free) ms_ranges recorded = {0};
    ms_error *error = keep_recorded(space, missing, &recorded);
    out->failed |= error != NULL;
    ms_error_free(error);
    const ms_ranges *gaps = &recorded;
    if (!gaps->count)
        return;
    ms_text_format(out, "%s: %s at ", label, ms_size(ms_ranges_size(gaps)).text);
    if (strcmp(space->name, MS_HOST_SPACE) != 0) {
        ms_text_add_name(out, space->name);
        ms_text_add(out, " ");
    }
    for (size_t i = 0; i < gaps->count && i < RANGES_SHOWN; i++)
        ms_text_format(out, "%s0x%" PRIx64 "..0x%" PRIx64, i ? ", " : "", gaps->items[i].start,
                       gaps->items[i].end);
    ms_text_add(out, gaps->count > RANGES_SHOWN ? ", ...\n" : "\n");
}

void ms_format_gaps(ms_text *out, const ms_diff *diff)
{
    MS_EACH (space, &diff->spaces) {
        format_gaps(out, space, &space->unreadable, "Unreadable, so not compared");
        format_gaps(out, space, &space->not_captured,
                    "Not captured on both sides, so not compared");
    }
}

/* Says what was skipped, so that "no change" does not mislead. */
static void format_scope(ms_text *out, const ms_diff *diff)
{
    uint64_t devices = 0;
    MS_EACH (mapping, &diff->new->mappings)
        devices += ms_mapping_is_device(mapping);
    if (devices)
        ms_text_format(out, "Skipped: read-only memory, and %s kernel or device mapping%s\n",
                       ms_count(devices).text, ms_plural(devices));
}

static ms_error *format_suggestion(ms_text *out, ms_diff *diff)
{
    MS_AUTO(ms_text_free) ms_text rule = {0};
    uint64_t bytes;
    MS_TRY(ms_diff_suggest_rule(diff, &rule, &bytes));
    if (!rule.length)
        return NULL;
    ms_text_format(out, "To name %s more bytes, start from this rule (memsnap help describe):\n  ",
                   ms_count(bytes).text);
    ms_text_add_name(out, rule.data);
    ms_text_add(out, "\n");
    return NULL;
}

/* Floats in structs have no summary, so a NaN among them may be in a row that was left out. */
static ms_error *format_nans(ms_text *out, ms_diff *diff)
{
    MS_AUTO(ms_text_free) ms_text first = {0};
    if (diff->options.raw || ms_diff_visible(diff) > NAN_SEARCH_LIMIT)
        return NULL;
    MS_TRY(ms_diff_format_first_nan(diff, false, &first));
    if (!first.length)
        return ms_text_check(&first);
    ms_text_add(out, "First new NaN: ");
    ms_text_add_name(out, first.data);
    ms_text_add(out, "\n");
    return NULL;
}

static ms_error *write_footer(const ms_report *report, const ms_shortfall *shortfall, bool has_body)
{
    const ms_diff *diff = report->diff;
    MS_AUTO(ms_text_free) ms_text footer = {0};
    ms_text_add(&footer, ms_text_string(&shortfall->unshown));
    /* Each step of a series must stay short, and "(new)" says enough there. */
    ms_marks explained = shortfall->marks;
    explained.is_fresh &= !report->call;
    if (report->has_explained_guess && explained.is_type_guessed) {
        if (*report->has_explained_guess)
            explained.is_type_guessed = explained.is_guess = false;
        *report->has_explained_guess = true;
    }
    ms_format_legend(&footer, diff, explained);
    ms_format_block_totals(&footer, &diff->blocks, shortfall->has_fresh);
    uint64_t omitted =
        ms_diff_visible(diff) - ms_min(ms_diff_visible(diff), shortfall->listed_bytes);
    if (omitted || shortfall->groups) {
        ms_text_format(&footer, "Not listed: %s changed byte%s", ms_count(omitted).text,
                       ms_plural(omitted));
        if (shortfall->groups)
            ms_text_format(&footer, ", and %s more place%s", ms_count(shortfall->groups).text,
                           ms_plural(shortfall->groups));
        ms_text_format(&footer, " (%s)\n",
                       report->way_to_all ? report->way_to_all : "-A lists all; -- WHAT narrows");
        if (report->line_budget && !report->call)
            MS_TRY(format_nans(&footer, report->diff));
    }
    ms_format_noise(&footer, report, &shortfall->noise);
    format_hidden(&footer, &diff->totals);
    ms_format_dangling(&footer, diff);
    ms_format_gaps(&footer, diff);
    if (report->line_budget && has_body && !report->call && !report->way_to_all)
        MS_TRY(format_suggestion(&footer, report->diff));
    if (!has_body && !report->call && !diff->options.only &&
        (diff->old->parts & MS_PART_PROCESS) == MS_PART_PROCESS)
        format_scope(&footer, diff);
    ms_sink_add(report->out, footer.length && has_body && !report->call ? "\n" : "");
    ms_sink_add(report->out, ms_text_string(&footer));
    return ms_text_check(&footer);
}

static ms_error *write_report(const ms_report *report)
{
    const ms_diff *diff = report->diff;
    bool has_body = diff->groups.count && report->limit;
    ms_write_heading(report);
    ms_sink_add(report->out, has_body && !report->call ? "\n" : "");
    MS_AUTO(ms_shortfall_free) ms_shortfall shortfall = {0};
    MS_TRY(diff->options.raw ? ms_write_runs(report, &shortfall)
                             : ms_write_blocks(report, &shortfall));
    MS_TRY(write_footer(report, &shortfall, has_body));
    return ms_diff_check(diff);
}

ms_error *ms_report_text(const ms_report *report)
{
    return ms_fit_to_screen(report, write_report);
}
