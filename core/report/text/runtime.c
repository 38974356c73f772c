#include "core/report/text/runtime.h"

#include "core/diff/pair/pair.h"
#include "core/file/moved.h"
#include "core/report/text/array.h"
#include "core/value/runtime.h"
#include "core/value/shaped.h"

enum {
    WIDTH = 32,
    SEARCH_WIDTH = 1 << 16, /* how far to look for the first difference */
    CONTEXT = 12,           /* equal bytes before it */
};

static void add_from(ms_text *out, const ms_text *text, size_t from)
{
    size_t end = ms_text_start_of_character(text, from + WIDTH);
    ms_text_truncate(out, 0);
    ms_text_format(out, "%s%.*s%s", from ? "..." : "", (int)(end - from),
                   ms_text_string(text) + from, end < text->length ? "..." : "");
}

/* Values that start alike are shown from just before their first difference. */
static void show_difference(const ms_change *change, ms_change_text *out)
{
    MS_AUTO(ms_text_free) ms_text old = {0}, new = {0};
    ms_change_format_object(change, true, SEARCH_WIDTH, &old);
    ms_change_format_object(change, false, SEARCH_WIDTH, &new);
    out->note.failed |= old.failed || new.failed;
    size_t common = 0;
    while (common < ms_min(old.length, new.length) && old.data[common] == new.data[common])
        common++;
    if (common == old.length && common == new.length) {
        if (change->type->kind == MS_TYPE_POINTER)
            ms_text_add(&out->note, "another object");
        return;
    }
    size_t from = ms_text_start_of_character(&new, common - ms_min(common, CONTEXT));
    add_from(&out->old, &old, from);
    add_from(&out->new, &new, from);
}

bool ms_format_runtime_change(const ms_change *change, ms_change_text *out)
{
    if (!ms_change_format_object(change, false, WIDTH, &out->new))
        return false;
    if (out->marks.is_fresh)
        return true;
    if (!ms_change_format_object(change, true, WIDTH, &out->old))
        ms_text_add(&out->old, "?");
    if (strcmp(ms_text_string(&out->old), ms_text_string(&out->new)) == 0)
        show_difference(change, out);
    return true;
}

/* The numbers of the array that the reference at `address` leads to, if all of them were saved. */
static bool find_numbers(const ms_memory *memory, uint64_t address, ms_object *out)
{
    ms_memory_space saved = ms_memory_as_space(memory);
    ms_runtime_object object;
    ms_held_array held;
    ms_part body;
    if (!ms_runtime_follow(&saved.space, address, &object) ||
        !ms_runtime_body(&object.part, &body) ||
        !ms_value_held_array(body.type->value_type, &saved.space, body.address, &held) ||
        !held.part.type || !ms_type_is_numeric_array(held.part.type) || held.part.type->has_gaps)
        return false;
    *out = (ms_object){ms_part_range(&held.part), .name = "array", .type = held.part.type};
    for (uint64_t at = out->range.start; at < out->range.end;) {
        const ms_extent *extent = MS_FIND(&memory->extents, at);
        if (!extent || extent->state == MS_EXTENT_UNREADABLE)
            return false;
        at = extent->range.end;
    }
    return out->range.start < out->range.end;
}

ms_error *ms_note_replaced_array(ms_diff *diff, const ms_change *change, ms_change_text *out)
{
    const ms_diff_space *space = change->group->space;
    ms_object old, new;
    if (out->marks.is_fresh || !ms_type_is_runtime_reference(change->type) ||
        !find_numbers(space->new, change->range.start, &new) ||
        !find_numbers(&diff->old->host, ms_old_address(space, change->range.start), &old) ||
        old.type != new.type)
        return NULL;
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *moved = NULL;
    MS_AUTO(ms_delta_free) ms_delta delta = {0};
    MS_TRY(ms_snapshot_create(diff->old->module_set, diff->old->host.store,
                              diff->old->host.platform, &moved));
    MS_TRY(ms_snapshot_move_objects(moved, diff->old, &(ms_objects){&old, 1, 1},
                                    &(ms_objects){&new, 1, 1}));
    MS_TRY(ms_delta_scan(&delta, &moved->host, space->new, &(ms_ranges){&new.range, 1, 1},
                         diff->work));
    if (delta.unreadable.count)
        return NULL;
    ms_numbers numbers = {&delta, new.range.start, ms_type_innermost(new.type), .within = new.range,
                          .array = new.type};
    for (const ms_type *level = new.type; level != numbers.element; level = level->element) {
        if (numbers.shape.rank == MS_RANK_LIMIT)
            return NULL;
        numbers.shape.lengths[numbers.shape.rank++] = level->count;
    }
    ms_summary summary;
    MS_TRY(ms_numbers_summarize(&numbers, &diff->options.tolerance, diff->work, &summary));
    ms_text_truncate(&out->note, 0);
    ms_text_add(&out->note,
                summary.changed ? "another object: " : "another object, with equal elements");
    if (summary.changed)
        ms_format_summary(&out->note, &numbers, &summary, &diff->options.tolerance);
    return NULL;
}
