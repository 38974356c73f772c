#include "core/session/log.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/ranges.h"
#include "core/base/scope.h"

static ms_log_entry *entry_at(const ms_log *log, uint64_t number)
{
    return &log->ring[number % MS_LOG_ENTRIES];
}

static uint64_t oldest(const ms_log *log)
{
    return log->count - ms_min(log->count, MS_LOG_ENTRIES);
}

static void drop_report(ms_log *log, ms_log_entry *entry)
{
    log->report_bytes -= entry->report ? strlen(entry->report) : 0;
    free((void *)MS_TAKE(entry->report));
}

ms_error *ms_log_add(ms_log *log, const ms_log_entry *entry)
{
    if (!log->ring && !(log->ring = calloc(MS_LOG_ENTRIES, sizeof *log->ring)))
        return &ms_no_memory;
    size_t name_length = strnlen(entry->name, MS_LOG_NAME_LIMIT);
    size_t summary_size = strlen(entry->summary) + 1;
    MS_AUTO_FREE char *strings = calloc(1, name_length + 1 + summary_size);
    MS_AUTO_FREE char *report = entry->report ? strdup(entry->report) : NULL;
    if (!strings || (entry->report && !report))
        return &ms_no_memory;
    memcpy(strings, entry->name, name_length);

    ms_log_entry *added = entry_at(log, log->count++);
    drop_report(log, added);
    free((void *)added->name);
    *added = *entry;
    added->summary = memcpy(strings + name_length + 1, entry->summary, summary_size);
    added->name = MS_TAKE(strings);
    added->had_report = report;
    log->report_bytes += report ? strlen(report) : 0;
    added->report = MS_TAKE(report);

    log->oldest_full = ms_max(log->oldest_full, oldest(log));
    while (log->report_bytes > MS_LOG_REPORT_BYTES && log->oldest_full + 1 < log->count)
        drop_report(log, entry_at(log, log->oldest_full++));
    return NULL;
}

void ms_log_free(ms_log *log)
{
    for (uint64_t i = oldest(log); i < log->count; i++) {
        free((void *)entry_at(log, i)->name);
        free((void *)entry_at(log, i)->report);
    }
    free(log->ring);
    *log = (ms_log){0};
}

static void write_line(const ms_log_entry *entry, size_t name_width, ms_sink *out)
{
    ms_sink_format(out, "%6" PRIu64 "  ", entry->index);
    ms_sink_add_name(out, entry->name);
    ms_sink_format(out, "%*s  ", (int)(name_width - ms_min(name_width, strlen(entry->name))), "");
    ms_sink_add_name(out, entry->summary);
    ms_sink_add(out, "\n");
}

void ms_log_write_lines(const ms_log *log, uint64_t limit, ms_sink *out)
{
    uint64_t first = ms_max(oldest(log), log->count - ms_min(log->count, limit));
    size_t width = 0;
    for (uint64_t i = first; i < log->count; i++)
        width = ms_max(width, ms_min(strlen(entry_at(log, i)->name), MS_LOG_NAME_WIDTH));
    if (first)
        ms_sink_format(out, "... %s earlier call%s%s\n", ms_count(first).text, ms_plural(first),
                       first == oldest(log) ? ", no longer kept (trace -o FILE keeps all)" : "");
    for (uint64_t i = first; i < log->count; i++) {
        if (i > first && entry_at(log, i)->process_id != entry_at(log, i - 1)->process_id)
            ms_sink_add(out, "-- next run\n");
        write_line(entry_at(log, i), width, out);
    }
}

static bool matches(const ms_log_entry *entry, uint64_t index, const char *name)
{
    return entry->index == index && (!name || strncmp(entry->name, name, MS_LOG_NAME_LIMIT) == 0);
}

ms_error *ms_log_write_call(const ms_log *log, uint64_t index, const char *name, ms_sink *out)
{
    const ms_log_entry *latest = NULL;
    for (uint64_t i = oldest(log); i < log->count; i++)
        latest = matches(entry_at(log, i), index, name) ? entry_at(log, i) : latest;
    if (!latest)
        return ms_fail_as(MS_ERROR_NOT_FOUND,
                          "the log has no call %" PRIu64 "%s%s; 'memsnap log' lists them", index,
                          name ? " of " : "", name ? name : "");
    for (uint64_t i = oldest(log); i < log->count; i++) {
        const ms_log_entry *entry = entry_at(log, i);
        if (!matches(entry, index, name) || entry->process_id != latest->process_id)
            continue;
        if (entry->report)
            ms_sink_add(out, entry->report);
        else
            write_line(entry, 0, out);
        if (entry->had_report && !entry->report)
            ms_sink_add(out, "Its report is no longer kept; trace -o FILE keeps all.\n");
    }
    return NULL;
}
