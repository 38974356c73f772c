#include "core/snapshot/gaps.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/scope.h"

static const struct {
    const char *name;
    const char *subject;
    const char *reason; /* follows a size and an address, in a gap that has no text */
    bool is_of_selection, is_for_information;
} causes[MS_GAP_CAUSE_COUNT] = {
    [MS_GAP_NOT_CAPTURED] = {"not-captured", "memory that was not saved",
                             "is not in both snapshots; 'memsnap show' lists what one holds"},
    [MS_GAP_UNREADABLE] = {"unreadable", "unreadable memory", "could not be read"},
    [MS_GAP_DEVICE_MAPPING] = {"device-mapping", "a device's mapping",
                               "belongs to a device or the kernel, so it was not read; give it as "
                               "a range if that is safe"},
    [MS_GAP_REGISTERS] = {"registers", "device registers",
                          "may be device registers, so it was not read; give it as a range",
                          .is_for_information = true},
    [MS_GAP_TOO_LARGE] = {"too-large", "a very large mapping",
                          "was skipped, as its touched pages cannot be listed here; give a part "
                          "of it as a range"},
    [MS_GAP_NEVER_READ] = {"never-read", "the never-read list",
                           "is on the never-read list; 'memsnap set' shows it"},
    [MS_GAP_NOT_IN_CORE] = {"not-in-core", "memory that a core lacks",
                            "is not in the core: it was excluded from dumps, or never touched"},
    [MS_GAP_CORE_TRUNCATED] = {"core-truncated", "the end of a truncated core",
                               "was not captured, as the core is truncated"},
    [MS_GAP_CORE_BLANK] = {"core-blank", "memory that a core has zeros for"},
    [MS_GAP_NO_MEMORY_MAP] = {"no-memory-map", "the heap"},
    [MS_GAP_NO_MODULE_FILE] = {"no-module-file", "the data of a module with no file",
                               .is_of_selection = true},
    [MS_GAP_NO_THREAD_LOCALS] = {"no-thread-locals", "thread-locals"},
    [MS_GAP_OUTER_FRAMES] = {"outer-frames", "outer frames"},
    [MS_GAP_CONTAINER_LIMIT] = {"container-limit", "part of a container", .is_of_selection = true},
    [MS_GAP_BUFFER_LEFT_OUT] = {"buffer-left-out", "some device memory", .is_of_selection = true},
    [MS_GAP_DEVICE_NOT_READ] = {"device-not-read", "some device memory"},
    [MS_GAP_PAST_FILE_END] = {"past-file-end", "pages past the end of a file",
                              "could not be read, as its file ends before it",
                              .is_for_information = true},
    [MS_GAP_NOT_FOLLOWED] = {"not-followed", "what pointers lead to", .is_for_information = true},
    [MS_GAP_NOTHING_THERE] = {"nothing-there", "anything"},
    [MS_GAP_OTHER_OBJECT] = {"other-object", "what it named before"},
};

void ms_gaps_free(ms_gaps *gaps)
{
    MS_EACH (gap, &gaps->all)
        ms_array_free(&gap->ranges);
    ms_array_free(&gaps->all);
    ms_arena_free(&gaps->strings);
}

static bool is_same_string(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static ms_error *keep_string(ms_gaps *gaps, const char **string)
{
    return !*string || (*string = ms_arena_string(&gaps->strings, *string)) ? NULL : &ms_no_memory;
}

ms_error *ms_gaps_add(ms_gaps *gaps, const ms_gap *gap)
{
    MS_EACH (earlier, &gaps->all)
        if (earlier->cause == gap->cause && earlier->parts == gap->parts &&
            is_same_string(earlier->space, gap->space) && is_same_string(earlier->text, gap->text))
            return ms_ranges_unite(&earlier->ranges, &gap->ranges);
    ms_gap copy = *gap;
    copy.ranges = (ms_ranges){0};
    MS_TRY(keep_string(gaps, &copy.space));
    MS_TRY(keep_string(gaps, &copy.text));
    MS_TRY(keep_string(gaps, &copy.holder));
    MS_TRY(MS_APPEND(&gaps->all, copy));
    return ms_ranges_unite(&gaps->all.items[gaps->all.count - 1].ranges, &gap->ranges);
}

ms_error *ms_gaps_add_ranges(ms_gaps *gaps, ms_gap_cause cause, const ms_ranges *ranges)
{
    return ranges->count ? ms_gaps_add(gaps, &(ms_gap){cause, .ranges = *ranges}) : NULL;
}

ms_error *ms_gaps_add_text(ms_gaps *gaps, ms_gap_cause cause, unsigned parts, const char *format,
                           ...)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    va_list args;
    va_start(args, format);
    ms_text_vformat(&text, format, args);
    va_end(args);
    MS_TRY(ms_text_check(&text));
    return ms_gaps_add(gaps, &(ms_gap){cause, parts, .text = ms_text_string(&text)});
}

ms_error *ms_gaps_add_those_of_selection(ms_gaps *gaps, const ms_gaps *from)
{
    MS_EACH (gap, &from->all)
        if (causes[gap->cause].is_of_selection)
            MS_TRY(ms_gaps_add(gaps, gap));
    return NULL;
}

const ms_gap *ms_gaps_find(const ms_gaps *gaps, ms_gap_cause cause)
{
    MS_EACH (gap, &gaps->all)
        if (gap->cause == cause)
            return gap;
    return NULL;
}

const char *ms_gap_cause_name(ms_gap_cause cause)
{
    return causes[cause].name;
}

bool ms_gap_is_doubt(const ms_gap *gap)
{
    return !causes[gap->cause].is_for_information;
}

const char *ms_gap_subject(const ms_gap *gap)
{
    return causes[gap->cause].subject;
}

void ms_gap_format(ms_text *out, const ms_gap *gap)
{
    const char *reason = causes[gap->cause].reason;
    if (gap->text)
        ms_text_add(out, gap->text);
    else if (!gap->ranges.count || !reason)
        ms_text_format(out, "not covered: %s", ms_gap_subject(gap));
    else
        ms_text_format(out, "%s %s %s%s0x%" PRIx64 "%s %s",
                       ms_size(ms_ranges_size(&gap->ranges)).text,
                       gap->ranges.count > 1 ? "from" : "at", gap->space ? gap->space : "",
                       gap->space ? " " : "", gap->ranges.items[0].start,
                       gap->ranges.count > 1 ? " on" : "", reason);
}
