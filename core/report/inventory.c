#include "core/report/inventory.h"

#include <inttypes.h>
#include <time.h>

enum {
    RANGES_ON_A_SCREEN = 30,
};

static uint64_t unreadable_size(const ms_memory *memory)
{
    uint64_t size = 0;
    MS_EACH (extent, &memory->extents)
        if (extent->state == MS_EXTENT_UNREADABLE)
            size += ms_range_size(extent->range);
    return size;
}

static const char *what_of(const ms_snapshot *snapshot)
{
    return *snapshot->what ? snapshot->what : "the whole process";
}

static ms_figure clock_time(const ms_snapshot *snapshot, const char *format)
{
    ms_figure figure = {"?"};
    time_t time = (time_t)snapshot->time;
    struct tm local;
    if (localtime_r(&time, &local) && !strftime(figure.text, sizeof figure.text, format, &local))
        figure.text[0] = '\0';
    return figure;
}

void ms_write_remark(ms_sink *out, const char *label, const char *text)
{
    ms_sink_format(out, out->color ? "\033[33m%s:\033[0m " : "%s: ", label);
    ms_sink_add_name(out, text);
    ms_sink_add(out, "\n");
}

void ms_write_snapshot_warnings(ms_sink *out, const ms_snapshot *snapshot)
{
    MS_EACH (note, &snapshot->notes)
        ms_write_remark(out, "warning", *note);
    MS_EACH (gap, &snapshot->gaps.all) {
        MS_AUTO(ms_text_free) ms_text text = {0};
        bool is_elsewhere = gap->parts & MS_PART_PROCESS && !(snapshot->parts & gap->parts);
        if (!ms_gap_is_doubt(gap) || (is_elsewhere && gap->cause != MS_GAP_CORE_BLANK))
            continue;
        ms_gap_format(&text, gap);
        ms_write_remark(out, "warning", ms_text_string(&text));
    }
}

void ms_write_saved(ms_sink *out, const char *name, const ms_snapshot *snapshot)
{
    uint64_t unreadable = unreadable_size(&snapshot->host);
    MS_EACH (device, &snapshot->devices)
        unreadable += unreadable_size(device);
    ms_sink_format(out, "Saved %s (", name);
    ms_sink_add_name(out, snapshot->location);
    ms_sink_format(out, "): %s of ", ms_size(ms_snapshot_size(snapshot)).text);
    ms_sink_add_name(out, what_of(snapshot));
    if (unreadable)
        ms_sink_format(out, "; %s unreadable", ms_size(unreadable).text);
    if (snapshot->skipped.count)
        ms_sink_format(out, "; %s skipped", ms_size(ms_ranges_size(&snapshot->skipped)).text);
    ms_sink_add(out, "\n");
}

void ms_write_snapshot_table(ms_sink *out, const ms_snapshots *snapshots)
{
    int name_width = 4, place_width = 5;
    MS_EACH (entry, snapshots) {
        name_width = (int)ms_max((uint64_t)name_width, strlen(entry->name));
        place_width =
            (int)ms_max((uint64_t)place_width, ms_min(strlen(entry->snapshot->location), 40));
    }
    ms_sink_format(out, "%-*s  %10s  %-8s  %7s  %-*s  WHAT\n", name_width, "NAME", "SIZE", "TIME",
                   "PID", place_width, "WHERE");
    MS_EACH (entry, snapshots) {
        const ms_snapshot *snapshot = entry->snapshot;
        ms_sink_format(out, "%-*s  %10s  %-8s  %7" PRIu64 "  ", name_width, entry->name,
                       ms_size(ms_snapshot_size(snapshot)).text, clock_time(snapshot, "%T").text,
                       snapshot->pid);
        ms_sink_add_name(out, snapshot->location);
        ms_sink_format(
            out, "%*s",
            2 + place_width - (int)ms_min((uint64_t)place_width, strlen(snapshot->location)), "");
        ms_sink_add_name(out, what_of(snapshot));
        ms_sink_add(out, "\n");
    }
}

static void write_range(ms_sink *out, ms_range range)
{
    ms_sink_format(out, "  0x%" PRIx64 "..0x%" PRIx64 "  %10s  ", range.start, range.end,
                   ms_size(ms_range_size(range)).text);
}

static ms_error *write_objects(ms_sink *out, const ms_snapshot *snapshot)
{
    ms_sink_add(out, snapshot->objects.count ? "Objects:\n" : "");
    MS_EACH (object, &snapshot->objects) {
        MS_AUTO(ms_text_free) ms_text line = {0};
        if (object->name)
            ms_object_format(&line, object);
        if (object->type)
            ms_text_format(&line, "  %s", object->type->name);
        if (object->space)
            ms_text_format(&line, "  on %s", object->space);
        MS_TRY(ms_text_check(&line));
        write_range(out, object->range);
        ms_sink_add_name(out, ms_text_string(&line));
        ms_sink_add(out, "\n");
    }
    return NULL;
}

/* One line for each mapping that the ranges touch. */
static void write_ranges(ms_sink *out, const char *title, const ms_ranges *ranges,
                         const ms_mappings *mappings, size_t limit)
{
    size_t lines = 0;
    ms_sink_add(out, ranges->count ? title : "");
    MS_EACH (range, ranges) {
        for (ms_range part = {range->start, range->start}; part.end < range->end;) {
            part = (ms_range){part.end, range->end};
            const ms_mapping *mapping = MS_FIND_NARROWING(mappings, part.start, &part);
            if (lines++ >= limit)
                continue;
            write_range(out, part);
            ms_sink_add_name(out, !mapping ? "" : *mapping->name ? mapping->name : "anonymous");
            ms_sink_add(out, "\n");
        }
    }
    if (lines > limit)
        ms_sink_format(out, "  ... and %s more (-A lists all)\n", ms_count(lines - limit).text);
}

static ms_error *write_memory(ms_sink *out, const ms_memory *memory, const ms_mappings *mappings,
                              size_t limit)
{
    MS_AUTO(ms_array_free) ms_ranges readable = {0}, unreadable = {0};
    MS_TRY(ms_memory_ranges(memory, MS_READABLE_STATES, &readable));
    MS_TRY(ms_memory_ranges(memory, 1U << MS_EXTENT_UNREADABLE, &unreadable));
    if (readable.count) {
        ms_sink_add(out, "Memory of ");
        ms_sink_add_name(out, memory->name);
    }
    write_ranges(out, ":\n", &readable, mappings, limit);
    write_ranges(out, "Unreadable:\n", &unreadable, mappings, limit);
    return NULL;
}

ms_error *ms_write_inventory(ms_sink *out, const char *name, const ms_snapshot *snapshot, bool all)
{
    size_t limit = all ? SIZE_MAX : RANGES_ON_A_SCREEN;
    ms_sink_format(out, "%s: %s of ", name, ms_size(ms_snapshot_size(snapshot)).text);
    ms_sink_add_name(out, what_of(snapshot));
    ms_sink_add(out, "\nTaken at ");
    ms_sink_add_name(out, snapshot->location);
    ms_sink_format(out, ", %s, in pid %" PRIu64 " with %zu thread%s and %zu module%s\n",
                   clock_time(snapshot, "%F %T").text, snapshot->pid, snapshot->threads.count,
                   ms_plural(snapshot->threads.count), snapshot->modules.count,
                   ms_plural(snapshot->modules.count));
    MS_TRY(write_objects(out, snapshot));
    MS_TRY(write_memory(out, &snapshot->host, &snapshot->mappings, limit));
    MS_EACH (device, &snapshot->devices)
        MS_TRY(write_memory(out, device, &(ms_mappings){0}, limit));
    write_ranges(out, "Skipped:\n", &snapshot->skipped, &snapshot->mappings, limit);
    ms_write_snapshot_warnings(out, snapshot);
    return NULL;
}
