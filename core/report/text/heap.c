#include "core/report/text/heap.h"

#include <inttypes.h>

#include "core/report/fields.h"
#include "core/report/text/rows.h"
#include "core/value/preview.h"
#include "core/value/runtime.h"

enum {
    PREVIEW_WIDTH = 32,
};

static void suggest_array(ms_text *out, const ms_heap_place *heap)
{
    if (heap->via_count)
        ms_text_format(out, "%sif an array: -- %s@%" PRIu64, out->length ? "; " : "", heap->via,
                       heap->via_count);
}

void ms_format_heap_heading(ms_text *out, const ms_group *group)
{
    const ms_heap_place *heap = &group->heap;
    if (group->place.area != MS_AREA_HEAP) {
        ms_format_area(out, group);
    } else if (heap->kind != MS_HEAP_UNTYPED) {
        ms_text_add(out, "heap");
    } else if (group->hints.is_brief) {
        ms_text_add(out, "untyped heap");
    } else {
        ms_text_format(out, "block 0x%" PRIx64 "  %s%s%s", heap->block.start,
                       ms_size(ms_range_size(heap->block)).text, heap->via ? ", via " : "",
                       heap->via ? heap->via : "");
        suggest_array(out, heap);
    }
}

static void add_note(ms_text *note, const char *words)
{
    ms_text_add(note, note->length ? "; " : "");
    ms_text_add_name(note, words);
}

/* Names a group that has no object, where its heading does not. */
static void name_without_object(const ms_group *group, ms_text *name)
{
    const ms_heap_place *heap = &group->heap;
    bool is_brief = group->hints.is_brief, is_container = heap->kind == MS_HEAP_CONTAINER;
    if (heap->kind == MS_HEAP_HEADER) {
        bool is_behind = group->range.start >= heap->block.start;
        ms_text_format(name, "%s 0x%" PRIx64, is_behind ? "check bytes behind" : "malloc header of",
                       heap->block.start);
    } else if (heap->via && (is_container || is_brief)) {
        ms_text_add(name, is_container ? "" : "via ");
        ms_text_add_name(name, heap->via);
    } else if (heap->block.start && (is_brief || heap->kind == MS_HEAP_FREE)) {
        ms_text_format(name, "block 0x%" PRIx64, heap->block.start);
    }
}

ms_error *ms_format_heap_row(ms_diff *diff, const ms_change *change, ms_text *name, ms_text *note)
{
    const ms_heap_place *heap = &change->group->heap;
    if (heap->kind != MS_HEAP_OBJECT && heap->kind != MS_HEAP_FREE_OBJECT)
        name_without_object(change->group, name);
    if (change->is_foreign && heap->label.name && !ms_group_has_own_heading(change->group)) {
        ms_text_add(name, "via ");
        ms_text_add_name(name, heap->label.name);
    }
    if (ms_group_is_in_free_block(change->group))
        add_note(note, "in a free block");
    if (heap->is_derived && !ms_group_has_own_heading(change->group))
        add_note(note, change->group->place.object.type->name);
    MS_AUTO(ms_text_free) ms_text hint = {0}, rival = {0};
    suggest_array(&hint, heap);
    if (hint.length && change->group->hints.is_brief)
        add_note(note, hint.data);
    MS_TRY(ms_diff_name_rival(diff, change, true, &rival));
    if (rival.length) {
        ms_text_add(name, " | ");
        ms_text_add_name(name, rival.data);
        add_note(note, "two types point here");
    }
    return ms_text_check(&rival);
}

void ms_format_block(ms_text *out, const ms_group *group)
{
    const ms_object *object = &group->place.object;
    bool is_added = group->kind == MS_ADDED;
    ms_text_format(out, "%c %9s  0x%" PRIx64, is_added ? '+' : '-',
                   ms_size(ms_range_size(group->range)).text, group->range.start);
    MS_AUTO(ms_text_free) ms_text what = {0};
    if (object->name) {
        ms_text_add(&what, "  ");
        ms_object_format(&what, object);
        /* Its value says what it is. */
        if (ms_type_is_of_runtime(object->type) && ms_type_is_record(object->type))
            ms_text_add(&what, "  ");
        else
            ms_text_format(&what, "  %s ", object->type->name);
    } else if (group->heap.via) {
        ms_text_format(&what, "  via %s", group->heap.via);
    }
    ms_text_add_name(out, ms_text_string(&what));
    if (object->name)
        ms_preview(out, is_added ? group->space->new : group->space->old, object->type,
                   object->range.start, PREVIEW_WIDTH);
    ms_text_add(out, group->heap.has_rival ? "  (two types point here)" : "");
    if (group->detail == MS_DETAIL_RESIZED)
        ms_text_add(out, "  (resized)");
    out->failed |= what.failed;
}

void ms_format_block_totals(ms_text *out, const ms_block_totals *totals, bool hint)
{
    ms_block_tally in = totals->allocated, gone = totals->freed;
    if (!in.count && !gone.count)
        return;
    ms_text_add(out, "Heap: ");
    if (in.count)
        ms_text_format(out, "%s block%s allocated (%s)%s", ms_count(in.count).text,
                       ms_plural(in.count), ms_size(in.size).text, gone.count ? ", " : "");
    if (gone.count)
        ms_text_format(out, "%s%s%s freed (%s)", ms_count(gone.count).text,
                       in.count ? "" : " block", in.count ? "" : ms_plural(gone.count),
                       ms_size(gone.size).text);
    ms_text_format(out, "; net %c%s", in.size < gone.size ? '-' : '+',
                   ms_size(ms_max(in.size, gone.size) - ms_min(in.size, gone.size)).text);
    ms_text_add(out, hint && in.count ? " (-A lists what is in the new ones)\n" : "\n");
}

void ms_format_dangling(ms_text *out, const ms_diff *diff)
{
    if (!diff->blocks.dangling || ms_diff_lists(diff, MS_CLASS_FREED))
        return;
    ms_text_add_name(out, diff->blocks.dangling);
    ms_text_add(out, " points into a free block that changed: reused and freed again, or a write "
                     "after free (--show freed)\n");
}
