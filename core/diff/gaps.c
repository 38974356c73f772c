/*
 * Fills in a diff's record of what it was asked for and did not compare. It starts from the bytes
 * that are missing, and the snapshots' gaps only explain them: so a cause that nobody recorded
 * costs its explanation, and never the doubt.
 */
#include <inttypes.h>

#include "core/diff/internal.h"
#include "core/file/npy.h"
#include "core/select/region.h"
#include "core/snapshot/missing_files.h"
#include "core/value/preview.h"

enum {
    VALUE_WIDTH = 36,
};

static unsigned asked_parts(const ms_diff *diff)
{
    return diff->options.only ? diff->options.only->parts : diff->old->parts;
}

static bool asks_for_device(const ms_diff *diff)
{
    if (!diff->options.only || asked_parts(diff) & MS_PART_DEVICE)
        return true;
    MS_EACH (object, &diff->options.only->objects)
        if (object->space)
            return true;
    return false;
}

static bool is_asked_about(const ms_diff *diff, const ms_gap *gap)
{
    if (gap->cause == MS_GAP_CORE_BLANK)
        return true;
    if (gap->parts & MS_PART_DEVICE)
        return asks_for_device(diff);
    return gap->parts ? (gap->parts & asked_parts(diff)) != 0 : !diff->options.only;
}

/* Adds the gap for as much of `ranges` as is neither compared nor ignored. */
static ms_error *add_if_uncompared(ms_diff *diff, ms_gap gap, const ms_ranges *ranges)
{
    const ms_diff_space *host = diff->spaces.items;
    MS_AUTO(ms_array_free) ms_ranges left = {0};
    MS_TRY(ms_ranges_add_difference(&left, ranges, &host->compared));
    MS_TRY(ms_ranges_subtract(&left, &host->ignored));
    gap.ranges = left;
    return left.count ? ms_gaps_add(&diff->gaps, &gap) : NULL;
}

/* Gaps in the choice of memory: the missing bytes cannot show them. */
static ms_error *add_unselected(ms_diff *diff, const ms_gaps *gaps, bool is_own)
{
    MS_EACH (gap, &gaps->all) {
        if (!is_own && !is_asked_about(diff, gap))
            continue;
        if (!gap->ranges.count)
            MS_TRY(ms_gaps_add(&diff->gaps, gap));
        else if (gap->cause == MS_GAP_NO_MODULE_FILE)
            MS_TRY(add_if_uncompared(diff, *gap, &gap->ranges));
    }
    return NULL;
}

/* Thread-locals that were not found are still compared with the memory that they lie in. */
static ms_error *check_thread_locals(ms_diff *diff, const ms_snapshot *snapshot)
{
    unsigned parts = asked_parts(diff), hosts = MS_PART_HEAP | MS_PART_STACK;
    bool has_any = false;
    if (!(parts & MS_PART_TLS) || (parts & hosts) == hosts)
        return NULL;
    MS_AUTO(ms_text_free) ms_text missing = {0};
    MS_TRY(ms_format_missing_files(&missing, snapshot));
    if (missing.length)
        return ms_gaps_add_text(
            &diff->gaps, MS_GAP_NO_THREAD_LOCALS, MS_PART_TLS,
            "some thread-locals may not have been found, as %s; "
            "compare the whole process, which holds them, or " MS_GIVE_MISSING_FILES,
            missing.data);
    MS_EACH (loaded, &snapshot->modules)
        has_any |= loaded->module->tls_size != 0;
    MS_EACH (thread, &snapshot->threads)
        if (has_any && !thread->tls.count)
            return ms_gaps_add_text(&diff->gaps, MS_GAP_NO_THREAD_LOCALS, MS_PART_TLS,
                                    "the thread-locals of thread %u were not found; compare the "
                                    "whole process, which holds them",
                                    thread->id.number);
    return NULL;
}

/* A region of the old process has no addresses in the new one, so its bytes are not missed. */
static ms_error *check_old_regions(ms_diff *diff)
{
    if (!ms_diff_is_paired(diff) || !(asked_parts(diff) & ~diff->old->parts))
        return NULL;
    return ms_gaps_add_text(&diff->gaps, MS_GAP_NOT_CAPTURED, 0,
                            "'%s' does not hold all of those regions; 'memsnap show' lists what "
                            "it holds",
                            diff->old_name);
}

static void add_value_at(ms_text *out, const ms_memory *memory, const ms_type *type,
                         uint64_t address)
{
    if (type && MS_FIND(&memory->extents, address)) {
        ms_preview(out, memory, type, address, VALUE_WIDTH);
        ms_text_add(out, " ");
    }
    ms_text_format(out, "at 0x%" PRIx64, address);
}

/* In one process bytes are compared by address, so what a WHAT named before is left out. */
static ms_error *check_moved_whats(ms_diff *diff)
{
    const ms_diff_space *host = diff->spaces.items;
    if (ms_diff_is_paired(diff))
        return NULL;
    MS_EACH (object, &host->selected[0]) {
        ms_range old = ms_diff_selected_in_old(host, object);
        if (!ms_range_size(old) || old.start == object->range.start)
            continue;
        MS_AUTO(ms_text_free) ms_text text = {0};
        ms_text_add(&text, "'");
        ms_object_format(&text, object);
        ms_text_format(&text, "' is another object than in '%s', so the two are not compared: ",
                       diff->old_name);
        add_value_at(&text, &diff->old->host, object->type, old.start);
        ms_text_add(&text, " then, and ");
        add_value_at(&text, &diff->new->host, object->type, object->range.start);
        ms_text_add(&text, " now");
        MS_TRY(ms_text_check(&text));
        MS_TRY(ms_gaps_add_text(&diff->gaps, MS_GAP_OTHER_OBJECT, 0, "%s", text.data));
    }
    return NULL;
}

/* Keeps only what is unmapped, or is a guard page that nothing may touch. */
static ms_error *drop_accessible(const ms_snapshot *snapshot, ms_ranges *ranges)
{
    MS_AUTO(ms_array_free) ms_ranges accessible = {0};
    if (!snapshot->mappings.count || snapshot->omits_anonymous)
        MS_TRY(ms_ranges_add(&accessible, MS_ALL_ADDRESSES));
    MS_EACH (mapping, &snapshot->mappings)
        if (mapping->flags & (MS_READABLE | MS_WRITABLE | MS_EXECUTABLE))
            MS_TRY(ms_ranges_add(&accessible, mapping->range));
    MS_TRY(ms_memory_ranges(&snapshot->host, MS_READABLE_STATES, &accessible));
    return ms_ranges_subtract(ranges, &accessible);
}

/* Takes out of `unreadable` the holes that a range spans on both sides: there is nothing to miss.
 */
static ms_error *excuse_holes(const ms_diff *diff, ms_ranges *unreadable)
{
    MS_AUTO(ms_array_free) ms_ranges holes = {0};
    if (!unreadable->count || ms_diff_is_paired(diff))
        return NULL;
    MS_TRY(ms_ranges_unite(&holes, unreadable));
    MS_TRY(drop_accessible(diff->old, &holes));
    MS_TRY(drop_accessible(diff->new, &holes));
    return ms_ranges_subtract(unreadable, &holes);
}

/* Keeps only the unreadable ends of mapped files. */
static ms_error *keep_file_ends(const ms_snapshot *snapshot, ms_ranges *ranges)
{
    MS_AUTO(ms_array_free) ms_ranges unreadable = {0}, ends = {0};
    MS_TRY(ms_memory_ranges(&snapshot->host, 1U << MS_EXTENT_UNREADABLE, &unreadable));
    MS_EACH (mapping, &snapshot->mappings) {
        const ms_range *last = MS_FIND(&unreadable, mapping->range.end - 1);
        /* Secret memory has contents, which the kernel shows to no other process. */
        if (last && *mapping->name == '/' && !ms_mapping_is_device(mapping) &&
            !ms_starts_with(mapping->name, "/secretmem"))
            MS_TRY(ms_ranges_add(&ends, ms_range_clip(*last, mapping->range)));
    }
    return ms_ranges_intersect(ranges, &ends);
}

static ms_error *explain_file_ends(ms_diff *diff, ms_ranges *unreadable)
{
    MS_AUTO(ms_array_free) ms_ranges ends = {0};
    if (!unreadable->count || ms_diff_is_paired(diff))
        return NULL;
    MS_TRY(ms_ranges_unite(&ends, unreadable));
    MS_TRY(keep_file_ends(diff->old, &ends));
    MS_TRY(keep_file_ends(diff->new, &ends));
    MS_TRY(ms_gaps_add_ranges(&diff->gaps, MS_GAP_PAST_FILE_END, &ends));
    return ms_ranges_subtract(unreadable, &ends);
}

/* --module names every writable section, even those that the loader has made read-only. */
static ms_error *excuse_relocated_constants(const ms_diff *diff, ms_ranges *not_captured)
{
    MS_AUTO(ms_array_free) ms_ranges sealed = {0}, parts = {0};
    if (!not_captured->count || !diff->options.only)
        return NULL;
    MS_EACH (loaded, &diff->new->modules)
        MS_EACH (section, &loaded->module->sections)
            if (section->writable)
                MS_TRY(ms_ranges_add(&sealed, ms_range_shift(section->range, loaded->bias)));
    MS_TRY(ms_snapshot_part_ranges(diff->new, MS_PART_PROCESS, &parts));
    if (!ms_diff_is_paired(diff))
        MS_TRY(ms_snapshot_part_ranges(diff->old, MS_PART_PROCESS, &parts));
    MS_TRY(ms_ranges_subtract(&sealed, &parts));
    return ms_ranges_subtract(not_captured, &sealed);
}

/* Moves from `missing` to the diff's record what the snapshot has a cause for. */
static ms_error *explain(ms_diff *diff, const ms_snapshot *snapshot, ms_ranges *missing)
{
    MS_EACH (gap, &snapshot->gaps.all) {
        MS_AUTO(ms_array_free) ms_ranges common = {0};
        MS_TRY(ms_ranges_add_common(&common, &gap->ranges, missing));
        MS_TRY(ms_ranges_subtract(missing, &common));
        if (common.count)
            MS_TRY(ms_gaps_add(&diff->gaps,
                               &(ms_gap){gap->cause, gap->parts, common, NULL, gap->text}));
    }
    return NULL;
}

static ms_error *add_missing(ms_diff *diff, const ms_diff_space *space)
{
    MS_AUTO(ms_array_free) ms_ranges unreadable = {0}, not_captured = {0};
    bool is_host = space == diff->spaces.items;
    MS_TRY(ms_ranges_add_difference(&unreadable, &space->unreadable, &space->ignored));
    MS_TRY(ms_ranges_add_difference(&not_captured, &space->not_captured, &space->ignored));
    if (is_host) {
        MS_TRY(excuse_holes(diff, &unreadable));
        MS_TRY(explain_file_ends(diff, &unreadable));
        MS_TRY(excuse_relocated_constants(diff, &not_captured));
        MS_TRY(explain(diff, diff->new, &not_captured));
        if (!ms_diff_is_paired(diff))
            MS_TRY(explain(diff, diff->old, &not_captured));
    } else if (ms_gaps_find(&diff->gaps, MS_GAP_DEVICE_NOT_READ)) {
        return NULL;
    }
    const char *name = is_host ? NULL : space->name;
    if (unreadable.count)
        MS_TRY(ms_gaps_add(&diff->gaps, &(ms_gap){MS_GAP_UNREADABLE, 0, unreadable, name}));
    /* Across processes, the rest is what a truncated core has left without a partner. */
    bool is_lost =
        ms_diff_is_paired(diff) && (ms_gaps_find(&diff->old->gaps, MS_GAP_CORE_TRUNCATED) ||
                                    ms_gaps_find(&diff->new->gaps, MS_GAP_CORE_TRUNCATED));
    if (!not_captured.count || (is_lost && ms_gaps_find(&diff->gaps, MS_GAP_CORE_TRUNCATED)))
        return NULL;
    return ms_gaps_add(&diff->gaps, &(ms_gap){is_lost ? MS_GAP_CORE_TRUNCATED : MS_GAP_NOT_CAPTURED,
                                              0, not_captured, name});
}

/* What the old process lost has no address in the new one, and may be anything that was asked. */
static ms_error *add_lost_in_old_process(ms_diff *diff)
{
    MS_AUTO(ms_array_free) ms_ranges asked = {0};
    if (!ms_diff_is_paired(diff))
        return NULL;
    MS_TRY(diff->options.only ? ms_region_ranges(diff->old, asked_parts(diff), &asked)
                              : ms_ranges_add(&asked, MS_ALL_ADDRESSES));
    if (diff->options.ignored_in_old)
        MS_TRY(ms_ranges_subtract(&asked, diff->options.ignored_in_old));
    MS_EACH (gap, &diff->old->gaps.all) {
        MS_AUTO(ms_array_free) ms_ranges lost = {0};
        MS_TRY(ms_ranges_add_common(&lost, &gap->ranges, &asked));
        /* If the new one has such a gap too, that stands for both, and can be ignored. */
        if (lost.count && !ms_gaps_find(&diff->new->gaps, gap->cause))
            MS_TRY(
                ms_gaps_add(&diff->gaps, &(ms_gap){gap->cause, gap->parts, lost, NULL, gap->text}));
    }
    return NULL;
}

static ms_error *warn(ms_diff *diff, const ms_gap *gap)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    bool is_doubt = ms_gap_is_doubt(gap);
    if (!is_doubt && gap->cause != MS_GAP_NOT_FOLLOWED)
        return NULL;
    ms_gap_format(&text, gap);
    MS_TRY(ms_text_check(&text));
    return ms_diff_warn(diff, is_doubt ? MS_WARNING_NOT_COVERED : MS_WARNING_NOT_FOLLOWED, "%s",
                        text.data);
}

ms_error *ms_diff_find_gaps(ms_diff *diff)
{
    MS_TRY(add_unselected(diff, &diff->new->gaps, false));
    MS_TRY(add_unselected(diff, &diff->old->gaps, false));
    if (diff->options.only)
        MS_TRY(add_unselected(diff, &diff->options.only->gaps, true));
    MS_TRY(check_thread_locals(diff, diff->old));
    MS_TRY(check_thread_locals(diff, diff->new));
    MS_TRY(check_old_regions(diff));
    MS_TRY(check_moved_whats(diff));
    MS_TRY(add_lost_in_old_process(diff));
    MS_EACH (space, &diff->spaces)
        MS_TRY(add_missing(diff, space));
    bool is_empty_array = ms_snapshot_is_npy(diff->new) && !diff->new->objects.items->type->size;
    if (!diff->totals.compared && !diff->groups.count && !ms_diff_first_doubt(diff) &&
        !is_empty_array)
        MS_TRY(
            ms_gaps_add_text(&diff->gaps, MS_GAP_NOTHING_THERE, 0, "no memory could be compared"));
    MS_TRY(ms_diff_find_unfollowed(diff));
    MS_EACH (gap, &diff->gaps.all)
        MS_TRY(warn(diff, gap));
    return NULL;
}
