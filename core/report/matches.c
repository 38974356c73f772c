#include "core/report/matches.h"

#include <inttypes.h>

#include "core/base/json.h"
#include "core/report/fields.h"
#include "core/types/scalar.h"
#include "core/value/preview.h"

enum {
    SCREEN_ROWS = 16,
    NAME_WIDTH_LIMIT = 36, /* of the column; a longer name pushes the rest along */
    VALUE_WIDTH = 32,
};

static const struct {
    const char *json, *text;
} kinds[MS_MATCH_KINDS] = {
    [MS_MATCH_NAMED] = {"live", "named"},
    [MS_MATCH_LIBRARY] = {"live", "in system libraries"},
    [MS_MATCH_UNNAMED] = {"live", "unnamed"},
    [MS_MATCH_REGISTER] = {"register", "in registers"},
    [MS_MATCH_FREE] = {"free", "in free blocks"},
    [MS_MATCH_DEAD_STACK] = {"dead-stack", "in dead stack"},
    [MS_MATCH_ALLOCATOR] = {"allocator", "in allocator bookkeeping"},
};

void ms_format_match_place(ms_text *out, const ms_match *match, const ms_match_name *name)
{
    const ms_place *place = &match->place;
    const ms_block *block = match->block;
    if (match->kind == MS_MATCH_REGISTER) {
        ms_text_format(out, "thread %u register %s", place->thread->id.number, match->reg.name);
    } else if (match->kind == MS_MATCH_DEAD_STACK && !place->thread) {
        ms_text_add(out, "dead stack of a finished thread");
    } else if (block && name->label.length) {
        ms_text_add(out, "heap");
    } else if (block && match->kind != MS_MATCH_ALLOCATOR) {
        ms_text_format(out, "%sblock 0x%" PRIx64 "+%" PRIu64,
                       ms_block_is_free(block) ? "free " : "", block->range.start,
                       match->range.start - block->range.start);
    } else if (place->frame) {
        ms_text_format(out, "thread %u frame #%u %s", place->thread->id.number,
                       place->frame->number,
                       place->frame->function ? place->frame->function : "(unknown function)");
    } else {
        ms_format_area(out, &(ms_group){.place = *place});
        ms_text_add(out, match->kind == MS_MATCH_FREE ? ", free" : "");
    }
    if (match->kind == MS_MATCH_ALLOCATOR)
        ms_text_add(out, ", allocator bookkeeping");
    if (name->via.length)
        ms_text_format(out, ", via %s", name->via.data);
}

void ms_format_match_counts(ms_text *out, const ms_match_summary *summary)
{
    const char *lead = "";
    for (size_t kind = 0; kind < MS_MATCH_KINDS; kind++) {
        if (summary->counts[kind]) {
            ms_text_format(out, "%s%s %s", lead, ms_count(summary->counts[kind]).text,
                           kinds[kind].text);
            lead = ", ";
        }
    }
}

typedef struct {
    const ms_find_report *report;
    ms_match_name name;
    ms_text text;
    ms_json json;
    size_t name_width;
    uint64_t rows, listed;
    bool has_guess;
} writer;

static void free_writer(writer *w)
{
    ms_match_name_free(&w->name);
    ms_text_free(&w->text);
}

/* Escaped. A field says what it holds, since the bytes may mean something else there. */
static void format_field(ms_text *out, const writer *w, const ms_match *match)
{
    const ms_part *field = &w->name.field;
    if (!field->type || !(ms_type_is_scalar(field->type) || ms_type_is_text(field->type)))
        return;
    ms_text_add_name(out, field->type->name);
    ms_text_add(out, " = ");
    ms_preview(out, &w->report->search->snapshot->host, field->type, field->address, VALUE_WIDTH);
    ms_text_add(out, match->is_misfit ? " (only its bytes match)" : "");
    ms_text_add(out, ", ");
}

static ms_error *write_row(void *context, const ms_match *match)
{
    writer *w = context;
    ms_sink *out = w->report->out;
    if (w->rows++ == w->report->limit || out->error)
        return &ms_stop;
    MS_TRY(ms_search_name(w->report->search, match, &w->name));
    w->listed += match->count;
    w->has_guess |= w->name.is_guess;
    ms_sink_add(out, w->name.is_guess ? "? " : "  ");
    if (match->kind != MS_MATCH_REGISTER)
        ms_sink_format(out, "0x%" PRIx64 "  ", match->range.start);
    const ms_text *label = &w->name.label;
    if (label->length) {
        ms_sink_add_name(out, label->data);
        ms_sink_format(out, "%*s  ", (int)(ms_max(w->name_width, label->length) - label->length),
                       "");
        format_field(&out->pending, w, match);
    }
    ms_text_truncate(&w->text, 0);
    ms_format_match_place(&w->text, match, &w->name);
    ms_sink_add_name(out, ms_text_string(&w->text));
    if (match->count > 1)
        ms_sink_format(out, "  (and %s more there)", ms_count(match->count - 1).text);
    ms_sink_add(out, "\n");
    return ms_text_check(&w->text);
}

static ms_error *write_screenful(writer *w)
{
    ms_search *search = w->report->search;
    ms_sink *out = w->report->out;
    ms_match_summary summary = {0};
    ms_error *error = ms_search_summarise(search, SCREEN_ROWS, &summary);
    MS_AUTO(ms_array_free) ms_matches first = summary.first;
    MS_TRY(error);
    MS_EACH (match, &first) {
        MS_TRY(ms_search_name(search, match, &w->name));
        if (w->name.label.length <= NAME_WIDTH_LIMIT)
            w->name_width = ms_max(w->name_width, w->name.label.length);
    }
    ms_work_finish(search->work);
    MS_EACH (match, &first) {
        MS_TRY(write_row(w, match));
        summary.counts[match->kind] -= match->count;
    }
    ms_text_truncate(&w->text, 0);
    ms_format_match_counts(&w->text, &summary);
    if (w->text.length)
        ms_sink_format(out, "Not listed: %s (-A lists all)\n", w->text.data);
    return ms_text_check(&w->text);
}

typedef void omission_taker(writer *w, const char *phrase);

MS_PRINTF(3, 4) static void omit(writer *w, omission_taker *take, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ms_text_truncate(&w->text, 0);
    ms_text_vformat(&w->text, format, args);
    va_end(args);
    take(w, ms_text_string(&w->text));
}

/* Gives a phrase for each thing that was not searched. */
static ms_error *each_omission(writer *w, omission_taker *take)
{
    const ms_search *search = w->report->search;
    const ms_snapshot *snapshot = search->snapshot;
    if ((snapshot->parts & MS_PART_PROCESS) == MS_PART_PROCESS)
        omit(w, take, "code and other read-only memory");
    else if (snapshot->pid && snapshot->what && *snapshot->what)
        omit(w, take, "all but what was saved (%s)", snapshot->what);
    if (!ms_sought_is_text(w->report->sought) && snapshot->threads.count &&
        !ms_snapshot_has_registers(snapshot))
        omit(w, take, "registers");
    if (snapshot->devices.count)
        omit(w, take, "device buffers");
    if (search->hits.unreadable.count)
        omit(w, take, "%s that cannot be read, from 0x%" PRIx64,
             ms_size(ms_ranges_size(&search->hits.unreadable)).text,
             search->hits.unreadable.items[0].start);
    if (search->hits.untouched.count)
        omit(w, take, "%s that the program never touched",
             ms_size(ms_ranges_size(&search->hits.untouched)).text);
    MS_EACH (gap, &snapshot->gaps.all) {
        if (gap->cause == MS_GAP_NO_MODULE_FILE || gap->cause == MS_GAP_NOT_FOLLOWED)
            continue;
        if (gap->ranges.count)
            omit(w, take, "%s from 0x%" PRIx64 " (%s)", ms_size(ms_ranges_size(&gap->ranges)).text,
                 gap->ranges.items[0].start, ms_gap_cause_name(gap->cause));
        else
            omit(w, take, "%s (%s)", ms_gap_subject(gap), ms_gap_cause_name(gap->cause));
    }
    if (w->report->sought->is_aligned)
        omit(w, take, "unaligned addresses (--unaligned)");
    if (w->report->sought->is_width_a_guess)
        omit(w, take, "narrower integers (-t short)");
    return ms_text_check(&w->text);
}

static void write_omission(writer *w, const char *phrase)
{
    ms_sink_add(w->report->out, w->rows++ ? "; " : "Not searched: ");
    ms_sink_add_name(w->report->out, phrase);
}

static uint64_t total_of(const ms_search *search)
{
    return search->hits.total + search->registers.count;
}

ms_error *ms_write_matches(const ms_find_report *report)
{
    MS_AUTO(free_writer) writer w = {report};
    ms_sink *out = report->out;
    uint64_t total = total_of(report->search);
    ms_sink_format(out, "%s match%s for ", total ? ms_count(total).text : "no",
                   total > 1 ? "es" : "");
    ms_sink_add_name(out, report->sought->meaning);
    ms_sink_format(out, ", in %s of ", ms_size(report->search->hits.searched).text);
    ms_sink_add_name(out, report->snapshot_name ? report->snapshot_name : "live memory");
    if (report->sought->note) {
        ms_sink_add(out, "\nnote: ");
        ms_sink_add_name(out, report->sought->note);
    }
    ms_sink_add(out, "\n");
    if (report->is_screenful) {
        MS_TRY(write_screenful(&w));
    } else {
        MS_TRY(ms_error_except(ms_search_each(report->search, write_row, &w), MS_ERROR_STOP));
        if (w.listed < total)
            ms_sink_format(out, "Not listed: %s more (-A lists all)\n",
                           ms_count(total - w.listed).text);
    }
    ms_sink_add(out, w.has_guess ? "? marks a name that is a guess\n" : "");
    w.rows = 0;
    MS_TRY(each_omission(&w, write_omission));
    ms_sink_add(out, w.rows ? "\n" : "");
    return NULL;
}

static void write_optional(ms_json *json, const char *key, const ms_text *text)
{
    if (text->length)
        ms_json_text(json, key, text);
}

static ms_error *write_json_match(void *context, const ms_match *match)
{
    writer *w = context;
    ms_json *json = &w->json;
    const ms_match_name *name = &w->name;
    if (match->kind == MS_MATCH_REGISTER)
        return NULL;
    if (w->rows++ == w->report->limit || json->out->error)
        return &ms_stop;
    MS_TRY(ms_search_name(w->report->search, match, &w->name));
    ms_json_break(json);
    ms_json_begin_object(json, NULL);
    ms_json_address(json, "address", match->range.start);
    ms_json_string(json, "path", name->path.length ? name->path.data : NULL);
    ms_json_unsigned(json, "size", ms_range_size(match->range));
    ms_json_string(json, "state", kinds[match->kind].json);
    if (strcmp(ms_text_string(&name->label), ms_text_string(&name->path)) != 0)
        write_optional(json, "label", &name->label);
    write_optional(json, "via", &name->via);
    if (name->field.type)
        ms_json_string(json, "type", name->field.type->name);
    if (match->is_misfit)
        ms_json_bool(json, "only_bytes", true);
    if (name->is_guess)
        ms_json_bool(json, "guess", true);
    if (match->place.thread)
        ms_json_unsigned(json, "thread", match->place.thread->id.number);
    if (name->frame)
        ms_json_unsigned(json, "frame", name->frame->number);
    if (match->block) {
        ms_json_address(json, "block", match->block->range.start);
        ms_json_unsigned(json, "block_offset", match->range.start - match->block->range.start);
    }
    ms_text_truncate(&w->text, 0);
    ms_format_match_place(&w->text, match, name);
    ms_json_text(json, "place", &w->text);
    ms_json_end(json);
    return NULL;
}

static void write_json_omission(writer *w, const char *phrase)
{
    ms_json_string(&w->json, NULL, phrase);
}

static void write_json_registers(ms_json *json, const ms_search *search)
{
    ms_json_begin_array(json, "registers");
    MS_EACH (match, &search->registers) {
        ms_json_begin_object(json, NULL);
        ms_json_unsigned(json, "thread", match->place.thread->id.number);
        ms_json_string(json, "name", match->reg.name);
        ms_json_end(json);
    }
    ms_json_end(json);
}

ms_error *ms_write_matches_json(const ms_find_report *report)
{
    MS_AUTO(free_writer) writer w = {report, .json = {report->out, MS_JSON_LINES}};
    ms_json *json = &w.json;
    ms_json_begin_object(json, NULL);
    ms_json_string(json, "sought", report->sought->meaning);
    ms_json_unsigned(json, "searched", report->search->hits.searched);
    ms_json_unsigned(json, "total", report->search->hits.total);
    ms_json_break(json);
    ms_json_begin_array(json, "matches");
    ms_error *error =
        ms_error_except(ms_search_each(report->search, write_json_match, &w), MS_ERROR_STOP);
    ms_json_end_to(json, 1);
    ms_json_break(json);
    write_json_registers(json, report->search);
    ms_json_begin_array(json, "not_searched");
    error = error ? error : each_omission(&w, write_json_omission);
    ms_json_end(json);
    ms_json_bool(json, "complete", !error);
    ms_json_end(json);
    ms_sink_add(report->out, "\n");
    return error;
}
