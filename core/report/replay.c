/*
 * Record-and-replay lines: `OFFSET LENGTH BYTE BYTE ...` for each maximal run in each buffer. The
 * buffers are the objects that were asked for, and then whatever other ranges were compared.
 * Where the lines would not rebuild a buffer, one that starts with `# incomplete:` says why.
 */
#include <inttypes.h>

#include "core/report/report.h"

typedef struct {
    ms_object object;
    ms_diff_space *space;
    bool is_asked_for;
} buffer;
typedef MS_ARRAY(buffer) buffers;

static const ms_objects *objects_asked_for(const ms_diff *diff)
{
    const ms_selection *only = diff->options.only;
    return only && only->objects.count ? &only->objects : &diff->new->objects;
}

static bool is_in(const ms_object *object, const ms_diff_space *space)
{
    return strcmp(ms_object_space(object), space->name) == 0;
}

static bool is_host(const ms_diff_space *space)
{
    return strcmp(space->name, MS_HOST_SPACE) == 0;
}

static uint64_t not_compared(const ms_diff_space *space, ms_range range)
{
    return ms_ranges_common_size(&space->unreadable, range) +
           ms_ranges_common_size(&space->not_captured, range);
}

static ms_error *find_buffers(const ms_diff *diff, ms_diff_space *space, buffers *out)
{
    MS_AUTO(ms_array_free) ms_ranges named = {0}, rest = {0};
    MS_EACH (object, objects_asked_for(diff)) {
        if (is_in(object, space) && (ms_ranges_overlap(&space->compared, object->range) ||
                                     not_compared(space, object->range))) {
            MS_TRY(MS_APPEND(out, (buffer){*object, space, true}));
            MS_TRY(ms_ranges_add(&named, object->range));
        }
    }
    MS_TRY(ms_ranges_unite(&rest, &space->compared));
    /* Include unreadable bytes, so that a hole neither splits a buffer nor moves its start. */
    MS_TRY(ms_ranges_unite(&rest, &space->unreadable));
    MS_TRY(ms_ranges_subtract(&rest, &named));
    MS_EACH (range, &rest)
        MS_TRY(MS_APPEND(out, (buffer){{.range = *range}, space}));
    return NULL;
}

/* The parts of a buffer that --ignore leaves. */
static ms_error *find_wanted(const ms_diff *diff, const buffer *b, ms_ranges *out)
{
    const ms_selection *ignored = diff->options.ignored;
    MS_TRY(ms_ranges_add(out, b->object.range));
    if (!ignored)
        return NULL;
    if (is_host(b->space))
        return ms_ranges_subtract(out, &ignored->ranges);
    MS_EACH (object, &ignored->objects) {
        ms_range range = object->range;
        if (is_in(object, b->space))
            MS_TRY(ms_ranges_subtract(out, &(ms_ranges){&range, 1, 1}));
    }
    return NULL;
}

static ms_error *write_heading(ms_sink *out, const buffer *b)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object object = b->object;
    if (object.name && object.form == MS_NAME_OF_ELEMENTS && !object.first_index)
        ms_text_add(&name, object.name);
    else if (object.name)
        ms_object_format(&name, &object);
    else
        ms_text_format(&name, "%s%s0x%" PRIx64 "..0x%" PRIx64,
                       is_host(b->space) ? "" : b->space->name, is_host(b->space) ? "" : " ",
                       object.range.start, object.range.end);
    ms_sink_add(out, "# ");
    ms_sink_add_name(out, ms_text_string(&name));
    ms_sink_add(out, "\n");
    return ms_text_check(&name);
}

/*
 * Writes a number and returns its end. There can be a billion, and printf would take most of the
 * time.
 */
static char *put_decimal(char *at, uint64_t value)
{
    size_t length = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        length++;
    for (size_t i = length; i--; value /= 10)
        at[i] = (char)('0' + value % 10);
    return at + length;
}

static ms_error *write_run(const ms_report *report, const buffer *b, ms_range run)
{
    char line[4 * MS_PAGE_SIZE + 64];
    char *end = put_decimal(line, run.start - b->object.range.start);
    *end++ = ' ';
    end = put_decimal(end, ms_range_size(run));
    for (size_t size; run.start < run.end; run.start += size, end = line) {
        const uint8_t *bytes = ms_memory_peek(b->space->new, run.start, &size);
        if (!bytes)
            return ms_fail("cannot read %s memory at 0x%" PRIx64, b->space->name, run.start);
        size = ms_min(size, ms_range_size(run));
        for (size_t i = 0; i < size; i++) {
            *end++ = ' ';
            end = put_decimal(end, bytes[i]);
        }
        if (size == ms_range_size(run))
            *end++ = '\n';
        ms_sink_add_bytes(report->out, line, (size_t)(end - line));
        MS_TRY(ms_work_poll(report->diff->work));
        if (report->out->error)
            return ms_sink_flush(report->out);
    }
    return NULL;
}

/* Returns ms_stop at a run that the limit leaves out. */
static ms_error *write_buffer(const ms_report *report, const buffer *b, bool several,
                              uint64_t *lines)
{
    MS_AUTO(ms_array_free) ms_ranges wanted = {0};
    MS_TRY(find_wanted(report->diff, b, &wanted));
    ms_delta *delta = &b->space->delta;
    uint64_t missing = not_compared(b->space, b->object.range);
    if (several &&
        (b->is_asked_for || missing || ms_delta_next(delta, b->object.range) < b->object.range.end))
        MS_TRY(write_heading(report->out, b));
    if (missing)
        ms_sink_format(report->out, "# incomplete: %" PRIu64 " byte%s could not be compared\n",
                       missing, ms_plural(missing));
    MS_EACH (range, &wanted) {
        for (ms_range run; ms_range_size(run = ms_delta_next_run(delta, *range));
             range->start = run.end) {
            if ((*lines)++ == report->limit)
                return &ms_stop;
            MS_TRY(write_run(report, b, run));
        }
    }
    if (delta->failed)
        return ms_fail("%s memory could not be read a second time", b->space->name);
    return NULL;
}

ms_error *ms_report_replay(const ms_report *report)
{
    MS_AUTO(ms_array_free) buffers all = {0};
    MS_EACH (space, &report->diff->spaces)
        MS_TRY(find_buffers(report->diff, space, &all));
    if (report->call) {
        ms_sink_format(report->out, "# call %" PRIu64 ": ", report->call->index);
        ms_sink_add_name(report->out, report->call->name);
        ms_sink_add(report->out, "\n");
    }
    uint64_t lines = 0;
    MS_EACH (b, &all) {
        ms_error *error = write_buffer(report, b, all.count > 1, &lines);
        if (error == &ms_stop)
            ms_sink_format(report->out, "# incomplete: cut short after %" PRIu64 " run%s\n",
                           report->limit, ms_plural(report->limit));
        if (error)
            return ms_error_except(error, MS_ERROR_STOP);
    }
    return NULL;
}
