#include "core/report/text/value.h"

#include <inttypes.h>

#include "core/report/text/array.h"
#include "core/report/text/container.h"
#include "core/report/text/runtime.h"
#include "core/types/descriptor.h"
#include "core/value/keys.h"
#include "core/value/preview.h"
#include "core/value/runtime.h"

enum {
    STRING_LIMIT = 40,
    SHOWN_WIDTH = 32,
    HEX_LIMIT = 12,
    TEXT_MINIMUM = 4, /* fewer printable bytes are likely chance */
};

void ms_change_text_free(ms_change_text *text)
{
    ms_text_free(&text->part);
    ms_text_free(&text->old);
    ms_text_free(&text->new);
    ms_text_free(&text->note);
}

void ms_format_bytes(ms_text *out, const ms_memory *memory, ms_range range, size_t limit)
{
    uint64_t shown = ms_min(ms_range_size(range), limit), byte;
    for (uint64_t i = 0; i < shown && ms_memory_read_unsigned(memory, range.start + i, 1, &byte);
         i++)
        ms_text_format(out, "%s%02x", i ? " " : "", (unsigned)byte);
    ms_text_add(out, shown < ms_range_size(range) ? " ..." : "");
}

static ms_error *format_pointer(ms_diff *diff, ms_pointer pointer, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text name = {0}, alternative = {0};
    if (pointer.address)
        MS_TRY(ms_diff_name_pointer(diff, &pointer, &name, &alternative));
    if (name.length || !pointer.address)
        ms_text_add_name(out, pointer.address ? name.data : "NULL");
    else
        ms_text_format(out, "0x%" PRIx64, pointer.address);
    if (alternative.length) {
        ms_text_add(out, " or ");
        ms_text_add_name(out, alternative.data);
    }
    return NULL;
}

static ms_error *format_scalar(ms_diff *diff, bool old_side, const ms_values *values, ms_text *out)
{
    const ms_scalar *scalar = old_side ? &values->old : &values->new;
    const ms_type *type = scalar->type;
    uint64_t value = type->kind == MS_TYPE_FLOAT ? 0 : ms_scalar_integer(scalar);
    if (type->kind == MS_TYPE_POINTER)
        return format_pointer(diff, ms_pointer_on_side(values, old_side), out);
    ms_format_scalar(out, scalar);
    if (type->is_char && value >= ' ' && value <= '~')
        ms_text_format(out, " '%c'", (int)value);
    return NULL;
}

static void add_quoted(ms_text *out, const void *bytes, size_t size, bool is_cut)
{
    ms_text_add(out, "\"");
    ms_text_add_escaped(out, bytes, size, true);
    ms_text_add(out, is_cut ? "\"..." : "\"");
}

/* All of the bytes, NULs too. */
static void format_span(ms_text *out, const ms_memory *memory, ms_range range, size_t limit)
{
    uint8_t bytes[STRING_LIMIT];
    size_t size = ms_min(ms_range_size(range), limit);
    if (ms_memory_read(memory, range.start, bytes, size))
        add_quoted(out, bytes, size, size < ms_range_size(range));
}

/* Across processes, text on the heap is compared only as far as the old side had room. */
static bool is_cut_to_partner(const ms_change *change)
{
    const ms_group *group = change->group;
    return ms_diff_is_paired(group->space->diff) && !change->path->steps.count &&
           change->range.end < group->heap.block.end;
}

/* As two strings if those show the difference; otherwise the first stretch that changed. */
static void format_text(const ms_change *change, ms_change_text *out)
{
    ms_diff_space *space = change->group->space;
    MS_AUTO(ms_text_free) ms_text old = {0}, new = {0};
    ms_memory_read_text(&old, space->old,
                        ms_memory_unpadded(space->old, change->type, change->range),
                        STRING_LIMIT + 1);
    ms_memory_read_text(&new, space->new,
                        ms_memory_unpadded(space->new, change->type, change->range),
                        STRING_LIMIT + 1);
    ms_range rest = ms_range_clip(change->range, change->group->range);
    /* A fresh string may start like the leftovers under it, and is new all the same. */
    if (out->marks.is_fresh ||
        strncmp(ms_text_string(&old), ms_text_string(&new), STRING_LIMIT) != 0) {
        add_quoted(&out->old, old.data, ms_min(old.length, STRING_LIMIT),
                   old.length > STRING_LIMIT);
        add_quoted(&out->new, new.data, ms_min(new.length, STRING_LIMIT),
                   new.length > STRING_LIMIT);
        if (out->marks.is_fresh)
            return;
        bool is_stretch = ms_path_last(change->path).kind == MS_STEP_COUNT;
        if (is_stretch && ms_max(old.length, new.length) > STRING_LIMIT)
            return;
        if (!is_stretch && !ms_type_is_padded_text(change->type) &&
            new.length == ms_range_size(change->range) && old.length < new.length)
            ms_text_add(&out->note,
                        is_cut_to_partner(change) ? "longer in this run" : "no terminator");
        rest.start = ms_max(rest.start, change->range.start + ms_max(old.length, new.length) + 1);
    } else {
        out->range = ms_delta_next_run(&space->delta, rest);
        uint64_t first = out->range.start - change->range.start, size = ms_range_size(out->range);
        if (ms_type_is_padded_text(change->type))
            ms_format_subscripts(&out->part, change->type->axes,
                                 &(ms_positions){first, first + size - 1}, 1);
        else
            ms_text_format(&out->part, size > 1 ? "[%" PRIu64 "..%" PRIu64 "]" : "[%" PRIu64 "]",
                           first, first + size - 1);
        format_span(&out->old, space->old, out->range, HEX_LIMIT);
        format_span(&out->new, space->new, out->range, HEX_LIMIT * 2);
        rest.start = out->range.end;
    }
    uint64_t more = rest.start < rest.end ? ms_delta_count(&space->delta, rest) : 0;
    if (more)
        ms_text_format(&out->note, "%s%s byte%s changed further on", out->note.length ? "; " : "",
                       ms_count(more).text, ms_plural(more));
}

/* A changed pointer differs in one, two or six bytes; only the whole word makes sense. */
static bool find_pointer(const ms_diff *diff, const ms_change *change, ms_range *word,
                         uint64_t values[2])
{
    const ms_diff_space *space = change->group->space;
    uint64_t size = space->new->platform.pointer_size;
    word->start = ms_align_down(change->range.start, size);
    word->end = word->start + size;
    if (change->range.end > word->end || word->start < change->group->range.start ||
        word->end > change->group->range.end || change->group->place.object.type ||
        space != diff->spaces.items ||
        !ms_memory_read_pointer(space->old, word->start, &values[0]) ||
        !ms_memory_read_pointer(space->new, word->start, &values[1]))
        return false;
    if (change->group->heap.kind == MS_HEAP_HEADER)
        return true;
    return (!values[0] || ms_change_marks(change).is_fresh ||
            MS_FIND(&diff->old->mappings, values[0])) &&
           (!values[1] || MS_FIND(&diff->new->mappings, values[1]));
}

static void note_if_text(ms_text *note, const ms_memory *memory, ms_range range)
{
    uint8_t bytes[STRING_LIMIT];
    size_t size = ms_min(ms_range_size(range), sizeof bytes), printable = 0;
    if (size < TEXT_MINIMUM || !ms_memory_read(memory, range.start, bytes, size))
        return;
    while (printable < size && bytes[printable] >= ' ' && bytes[printable] <= '~')
        printable++;
    if (printable == size)
        add_quoted(note, bytes, size, size < ms_range_size(range));
}

static ms_error *format_untyped(ms_diff *diff, const ms_change *change, ms_change_text *out)
{
    const ms_diff_space *space = change->group->space;
    ms_range word;
    uint64_t pointers[2];
    if (find_pointer(diff, change, &word, pointers)) {
        out->range = word;
        if (change->group->heap.kind == MS_HEAP_HEADER && (!pointers[0] || !pointers[1])) {
            ms_text_format(&out->old, "0x%" PRIx64, pointers[0]);
            ms_text_format(&out->new, "0x%" PRIx64, pointers[1]);
            return NULL;
        }
        MS_TRY(format_pointer(diff, (ms_pointer){true, pointers[0]}, &out->old));
        return format_pointer(diff, (ms_pointer){false, pointers[1]}, &out->new);
    }
    ms_format_bytes(&out->old, space->old, change->range, HEX_LIMIT);
    ms_format_bytes(&out->new, space->new, change->range, HEX_LIMIT);
    if (!change->is_padding) {
        note_if_text(&out->note, space->new, change->range);
        return NULL;
    }
    ms_text_add(&out->note, change->padding_after ? "padding after ." : "padding");
    ms_text_add_name(&out->note, change->padding_after ? change->padding_after : "");
    return NULL;
}

static ms_error *format_scalars(ms_diff *diff, const ms_values *values, ms_change_text *out)
{
    MS_TRY(format_scalar(diff, false, values, &out->new));
    MS_TRY(format_scalar(diff, true, values, &out->old));
    if (out->marks.is_fresh)
        return NULL;
    /* Two NaNs, or padding inside a long double. */
    if (strcmp(ms_text_string(&out->old), ms_text_string(&out->new)) == 0)
        ms_text_add(&out->note, "its bits differ; --raw shows them");
    else if (!ms_tolerance_is_exact(&diff->options.tolerance))
        ms_format_error(&out->note, &values->old, &values->new);
    return NULL;
}

/* By what a description shows for it, as far as that tells the two sides apart. */
static ms_error *format_shown(ms_diff *diff, const ms_change *change, ms_change_text *out,
                              bool *is_done)
{
    ms_memory_space memory[2];
    ms_datum shown[2];
    ms_values values;
    bool has_values = ms_change_values(change, &values), is_fresh = out->marks.is_fresh;
    bool has[] = {ms_change_shows(change, false, &memory[0], &shown[0]),
                  !is_fresh && ms_change_shows(change, true, &memory[1], &shown[1])};
    ms_text *sides[] = {&out->new, &out->old};
    *is_done = has_values ? has[0] || has[1] : has[0] && (has[1] || is_fresh);
    bool are_equal = has[0] && has[1] &&
                     ms_data_are_equal(&shown[0], &memory[0].space, &shown[1], &memory[1].space);
    if (!*is_done ||
        (has[0] && has[1] && !are_equal && ms_format_strings(diff, &shown[1], &shown[0], out)))
        return NULL;
    for (int is_old = 0; is_old < 2; is_old++) {
        if (has[is_old])
            ms_preview_datum(sides[is_old], &memory[is_old].space, &shown[is_old], SHOWN_WIDTH);
        else if (has_values)
            MS_TRY(format_scalar(diff, is_old, &values, sides[is_old]));
    }
    if (strcmp(ms_text_string(&out->old), ms_text_string(&out->new)) != 0)
        return NULL;
    ms_text_format(&out->note, "%s %s", are_equal ? "still" : "both start",
                   ms_text_string(&out->new));
    ms_text_truncate(&out->old, 0);
    ms_text_truncate(&out->new, 0);
    *is_done = false;
    return NULL;
}

ms_error *ms_format_new_value(ms_diff *diff, const ms_group *group, size_t width, ms_text *out)
{
    const ms_object *object = &group->place.object;
    const ms_memory *memory = group->space->new;
    uint64_t address;
    ms_memory_space space = ms_memory_as_space(memory);
    ms_part whole = ms_object_part(object);
    ms_datum shown;
    if (ms_runtime_format(&space.space, &whole, width, out))
        return ms_text_check(out);
    if (object->type->kind == MS_TYPE_POINTER && !ms_described_show(&whole, &space.space, &shown) &&
        ms_memory_read_pointer(memory, object->range.start, &address))
        return format_pointer(diff, (ms_pointer){false, address, 0, ms_type_pointee(object->type)},
                              out);
    ms_preview(out, memory, object->type, object->range.start, width);
    return ms_text_check(out);
}

/* The old bytes of a fresh name are still the old value of the name that they had then. */
static ms_error *note_former_name(ms_diff *diff, const ms_change *change, ms_change_text *out)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    if (!out->old.length || !change->type)
        return NULL;
    MS_TRY(ms_diff_name_former(diff, change, &name));
    if (!name.length && (!change->group->is_selected || ms_diff_is_paired(diff)))
        return NULL;
    ms_text_format(&out->note, "%s%s %s%s", out->note.length ? "; " : "",
                   name.length ? "was" : "that memory held", ms_text_string(&out->old),
                   name.length ? " as " : "");
    ms_text_add_name(&out->note, ms_text_string(&name));
    return NULL;
}

ms_error *ms_format_change(ms_diff *diff, const ms_change *change, ms_change_text *out)
{
    out->range = change->range;
    out->marks = ms_change_marks(change);
    ms_values values;
    bool is_shown = ms_format_runtime_change(change, out);
    if (is_shown)
        MS_TRY(ms_note_replaced_array(diff, change, out));
    if (!is_shown && !change->is_whole)
        MS_TRY(format_shown(diff, change, out, &is_shown));
    if (is_shown) {
        /* Nothing is left to say. */
    } else if (change->is_whole) {
        MS_TRY(ms_format_container_change(diff, change->type, change->range.start, out));
    } else if (ms_change_values(change, &values)) {
        MS_TRY(format_scalars(diff, &values, out));
    } else if (change->type && ms_type_is_text(change->type)) {
        format_text(change, out);
    } else if (change->group->heap.kind == MS_HEAP_CONTAINER) {
        const ms_heap_place *heap = &change->group->heap;
        out->range = change->group->range;
        MS_TRY(ms_format_container_change(diff, heap->container, heap->container_address, out));
    } else {
        MS_TRY(format_untyped(diff, change, out));
    }
    if (out->marks.is_fresh) {
        MS_TRY(note_former_name(diff, change, out));
        ms_text_truncate(&out->old, 0);
    }
    bool failed = out->part.failed || out->old.failed || out->new.failed || out->note.failed;
    return failed ? &ms_no_memory : NULL;
}
