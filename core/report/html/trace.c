/*
 * The page for a trace: one line for each call, with the buffers that it had and changed. Heat maps
 * and then calls stop at a budget, beyond which only calls that made a NaN still get in.
 */
#include <inttypes.h>
#include <xxhash.h>

#include "core/diff/verdict.h"
#include "core/report/fields.h"
#include "core/report/html/html.h"
#include "core/report/html/page.h"

enum {
    ROW_BUDGET = 3000000,      /* bytes */
    ARGUMENT_BUDGET = 1500000, /* of those, after which calls go without their arguments */
    DETAIL_BUDGET = 500000,
    NAN_RESERVE = 300000, /* on top of each */
    BUFFER_LIMIT = 64,    /* of one call */
    WARNING_LIMIT = 4,
    ARGUMENT_LIMIT = 16,
};

static const ms_heat_limits heat_limits = {.maps = 4, .side = 64, .bytes = 20000};

typedef struct buffer {
    const char *name;
    const char *lane; /* its allocation; null if its name is all that is known of it */
    uint64_t size, changed, new_nan; /* a size of 0 is unknown */
} buffer;

typedef struct call_row {
    ms_diff *diff;
    buffer buffers[BUFFER_LIMIT + 1];
    size_t count;
    buffer *current;
    uint64_t new_nan;
    ms_text name, lane;
    ms_arena arena;
} call_row;

static void call_row_free(call_row *row)
{
    ms_text_free(&row->name);
    ms_text_free(&row->lane);
    ms_arena_free(&row->arena);
}

static bool is_chosen(const call_row *row, const buffer *listed)
{
    return strcmp(listed->name, ms_text_string(&row->name)) == 0 &&
           strcmp(listed->lane ? listed->lane : "", ms_text_string(&row->lane)) == 0;
}

/* Makes the buffer of row->name and row->lane the current one. */
static ms_error *choose_buffer(call_row *row, uint64_t size)
{
    const char *name = ms_text_string(&row->name);
    for (row->current = row->buffers; row->current < row->buffers + row->count; row->current++)
        if (is_chosen(row, row->current))
            return NULL;
    if (row->count > BUFFER_LIMIT) {
        row->current--;
        return NULL;
    }
    bool is_last = row->count++ == BUFFER_LIMIT;
    *row->current = (buffer){ms_arena_string(&row->arena, is_last ? "(others)" : name),
                             .size = is_last ? 0 : size};
    if (!is_last && row->lane.length &&
        !(row->current->lane = ms_arena_string(&row->arena, row->lane.data)))
        return &ms_no_memory;
    MS_TRY(ms_text_check(&row->lane));
    return row->current->name ? ms_text_check(&row->name) : &ms_no_memory;
}

/*
 * The name includes the object's space, because an OpenMP variable has the same name on the host
 * and on the device.
 */
static ms_error *choose_object(call_row *row, const ms_object *object)
{
    ms_text_truncate(&row->name, 0);
    ms_text_truncate(&row->lane, 0);
    ms_object_format(&row->name, object);
    if (object->space && object->allocation)
        ms_text_format(&row->lane, "buffer%" PRIu32 " (%s)", object->allocation, object->space);
    else if (object->space)
        ms_text_format(&row->name, " (%s)", object->space);
    return choose_buffer(row, ms_range_size(object->range));
}

static ms_error *add_group(call_row *row, const ms_group *group)
{
    if (group->place.object.name) {
        MS_TRY(choose_object(row, &group->place.object));
    } else {
        ms_text_truncate(&row->name, 0);
        ms_text_truncate(&row->lane, 0);
        ms_format_area(&row->name, group);
        MS_TRY(choose_buffer(row, 0));
    }
    row->current->changed += group->changed - group->filtered;
    ms_nan_count found = {0};
    MS_TRY(ms_group_count_new_nans(row->diff, group, MS_NANS_IN_ARRAYS, &found));
    row->current->new_nan += found.nans;
    row->new_nan += found.nans;
    return NULL;
}

/* Lists the changed buffers first, so that BUFFER_LIMIT drops unchanged ones. */
static ms_error *gather(call_row *row)
{
    MS_EACH (group, &row->diff->groups)
        if (group->changed)
            MS_TRY(add_group(row, group));
    MS_EACH (object, &row->diff->new->objects)
        if (object->name && row->count < BUFFER_LIMIT)
            MS_TRY(choose_object(row, object));
    return NULL;
}

/* Writes a name in full the first time. After that it writes its index among the full names. */
static void add_name(ms_json *json, const char *key, ms_page_memo *memo, const char *name)
{
    uint64_t hash = XXH3_64bits(name, strlen(name)) | 1;
    size_t slot = (hash >> 1) % MS_PAGE_NAME_SLOTS;
    while (memo->names[slot].hash && memo->names[slot].hash != hash)
        slot = (slot + 1) % MS_PAGE_NAME_SLOTS;
    if (memo->names[slot].hash) {
        ms_json_unsigned(json, key, memo->names[slot].number);
        return;
    }
    if (memo->names_written < MS_PAGE_NAME_SLOTS / 2) {
        memo->names[slot].hash = hash;
        memo->names[slot].number = memo->names_written;
    }
    memo->names_written++;
    ms_page_add_name(json, key, name);
}

static void add_buffer(ms_json *json, ms_page_memo *memo, const buffer *used)
{
    ms_json_begin_array(json, NULL);
    if (used->lane) {
        ms_json_begin_array(json, NULL);
        add_name(json, NULL, memo, used->name);
        add_name(json, NULL, memo, used->lane);
        ms_json_end(json);
    } else {
        add_name(json, NULL, memo, used->name);
    }
    ms_json_unsigned(json, NULL, used->size);
    if (used->changed)
        ms_json_unsigned(json, NULL, used->changed);
    if (used->new_nan)
        ms_json_unsigned(json, NULL, used->new_nan);
    ms_json_end(json);
}

static void add_extent(ms_text *out, const uint64_t *sizes, unsigned dimensions)
{
    for (unsigned i = 0; i < dimensions; i++)
        ms_text_format(out, "%s%" PRIu64, i ? " x " : "", sizes[i]);
}

static ms_error *add_launch(ms_json *json, ms_page_memo *memo, const ms_traced_call *call)
{
    if (call->site)
        add_name(json, "site", memo, call->site);
    MS_AUTO(ms_text_free) ms_text text = {0};
    add_extent(&text, call->grid, call->dimensions);
    if (call->dimensions && call->block[0]) {
        ms_text_add(&text, ", block ");
        add_extent(&text, call->block, call->dimensions);
    }
    if (text.length)
        add_name(json, "grid", memo, text.data);
    ms_text_truncate(&text, 0);
    for (size_t i = 0; i < ms_min(call->argument_count, ARGUMENT_LIMIT); i++)
        ms_text_format(&text, "%s%s = %s", i ? ", " : "", call->arguments[i].name,
                       call->arguments[i].value);
    if (call->argument_count > ARGUMENT_LIMIT)
        ms_text_add(&text, ", ...");
    /* Not through the memo, which values that never come again would fill. */
    if (text.length && memo->row_bytes < ARGUMENT_BUDGET)
        ms_page_add_name(json, "arguments", text.data);
    return ms_text_check(&text);
}

static ms_error *add_doubts(ms_json *json, ms_page_memo *memo, const ms_diff *diff)
{
    uint64_t missed = 0;
    MS_EACH (gap, &diff->gaps.all)
        missed += ms_gap_is_doubt(gap) ? ms_ranges_size(&gap->ranges) : 0;
    if (missed)
        ms_json_unsigned(json, "not_compared", missed);
    MS_AUTO(ms_text_free) ms_text verdict = {0};
    if (ms_diff_first_doubt(diff)) {
        ms_diff_format_verdict(&verdict, diff);
        add_name(json, "unsure", memo, ms_text_string(&verdict));
    }
    return ms_text_check(&verdict);
}

static ms_error *add_row(ms_json *json, const ms_report *report, const call_row *row)
{
    const ms_diff *diff = report->diff;
    ms_json_unsigned(json, "index", report->call->index);
    ms_json_unsigned(json, "changed", ms_diff_visible(diff));
    add_name(json, "name", report->page, report->call->name);
    ms_json_begin_array(json, "buffers");
    for (size_t i = 0; i < row->count; i++)
        add_buffer(json, report->page, &row->buffers[i]);
    ms_json_end(json);
    MS_TRY(add_launch(json, report->page, report->call));
    MS_TRY(add_doubts(json, report->page, diff));
    if (!diff->warnings.count)
        return NULL;
    ms_json_begin_array(json, "warnings");
    for (size_t i = 0; i < ms_min(diff->warnings.count, WARNING_LIMIT); i++)
        add_name(json, NULL, report->page, diff->warnings.items[i].text);
    ms_json_end(json);
    return NULL;
}

static void add_closing_note(const ms_report *report)
{
    MS_AUTO(ms_text_free) ms_text note = {0};
    ms_text_format(&note,
                   "The page is full: from #%" PRIu64 " on it has only the first calls "
                   "that made a NaN. Trace with --skip, --match or --json for the rest.",
                   report->call->index);
    ms_json json = ms_page_open_document(report->out, "note");
    ms_json_text(&json, "text", &note);
    ms_page_close_document(&json);
}

/* Builds the document in memory first, so the page never holds half a call. */
static ms_error *add_call(const ms_report *report, const call_row *row)
{
    ms_page_memo *memo = report->page;
    uint64_t reserve = row->new_nan ? NAN_RESERVE : 0;
    if (memo->row_bytes > ROW_BUDGET + reserve) {
        if (!memo->is_full)
            add_closing_note(report);
        memo->is_full = true;
        return NULL;
    }
    MS_AUTO(ms_text_free) ms_text document = {0};
    MS_AUTO(ms_sink_free) ms_sink staged = ms_sink_to_text(&document);
    ms_json json = ms_page_open_document(&staged, "call");
    uint64_t detail_start = ms_sink_position(&staged);
    if (report->diff->groups.count && memo->detail_bytes < DETAIL_BUDGET + reserve)
        MS_TRY(ms_page_add_heat(&json, report->diff, heat_limits));
    uint64_t row_start = ms_sink_position(&staged);
    MS_TRY(add_row(&json, report, row));
    ms_page_close_document(&json);
    MS_TRY(ms_sink_flush(&staged));
    ms_sink_add_bytes(report->out, document.data, document.length);
    memo->detail_bytes += row_start - detail_start;
    memo->row_bytes += document.length - row_start + MS_PAGE_OPENING_SIZE;
    return NULL;
}

ms_error *ms_report_html_call(const ms_report *report)
{
    if (!report->continues) {
        memset(report->page, 0, sizeof *report->page);
        ms_page_begin(report->out);
    }
    MS_AUTO(call_row_free) call_row row = {report->diff};
    MS_TRY(gather(&row));
    MS_TRY(ms_diff_check(report->diff));
    return add_call(report, &row);
}
