#include "core/report/text/runtime.h"

#include "core/diff/moved.h"
#include "core/diff/pair/pair.h"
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

/* The numbers of the array that the reference at `address` leads to. */
static bool find_numbers(const ms_memory *memory, uint64_t address, ms_part *out)
{
    ms_memory_space saved = ms_memory_as_space(memory);
    ms_runtime_object object;
    ms_held_array held;
    ms_part body;
    if (!ms_runtime_follow(&saved.space, address, &object) ||
        !ms_runtime_body(&object.part, &body) ||
        !ms_value_held_array(body.type->value_type, &saved.space, body.address, &held))
        return false;
    *out = held.part;
    return true;
}

ms_error *ms_note_replaced_array(ms_diff *diff, const ms_change *change, ms_change_text *out)
{
    const ms_diff_space *space = change->group->space;
    ms_part old, new;
    if (out->marks.is_fresh || !ms_type_is_runtime_reference(change->type) ||
        !find_numbers(space->new, change->range.start, &new) ||
        !find_numbers(&diff->old->host, ms_old_address(space, change->range.start), &old))
        return NULL;
    MS_AUTO(ms_moved_array_free) ms_moved_array moved = {0};
    MS_TRY(ms_moved_array_compare(diff, old, new, &moved));
    if (!moved.numbers.delta || moved.delta.unreadable.count)
        return NULL;
    ms_summary summary;
    MS_TRY(ms_numbers_summarize(&moved.numbers, &diff->options.tolerance, diff->work, &summary));
    ms_text_truncate(&out->note, 0);
    ms_text_add(&out->note,
                summary.changed ? "another object: " : "another object, with equal elements");
    if (summary.changed)
        ms_format_summary(&out->note, &moved.numbers, &summary, &diff->options.tolerance);
    return NULL;
}
