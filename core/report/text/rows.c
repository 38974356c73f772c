#include "core/report/text/rows.h"

#include <inttypes.h>

#include "core/diff/order.h"
#include "core/diff/stretches.h"
#include "core/report/text/array.h"
#include "core/report/text/heap.h"
#include "core/report/text/value.h"

enum {
    FEW_ELEMENTS = 8, /* so many are listed, and more are summarised */
    SAMPLES_SHOWN = 3,
    SLICE_WIDTH = 36, /* of one side's values */
    SLICE_LIMIT = 1 << 20,
    UNION_ROW_LIMIT = 6,
    NEW_VALUE_WIDTH = 36,
};

/* The row being built. It is held back, since the next change may extend it. */
typedef struct {
    ms_range range;
    ms_text name;
    size_t stem;    /* the length of `name` before its last step */
    bool is_member; /* that step is to a member */
    ms_change_text words;
    size_t first_old, first_new; /* the lengths of the first element's values */
    bool old_varies, new_varies, in_union;
    uint64_t first_index, elements, changed;
    const ms_axes *axes; /* if its last subscripts are those of such an array */
    ms_positions positions[MS_AXIS_LIMIT];
} open_row;

typedef struct {
    ms_diff *diff;
    const ms_group *group;
    const ms_row_taker *taker;
    open_row row;
    uint64_t union_rows, union_bytes; /* while listing a union's members */
    bool in_union, union_is_cut;
} builder;

static void free_builder(builder *b)
{
    ms_text_free(&b->row.name);
    ms_change_text_free(&b->row.words);
}

bool ms_group_has_own_heading(const ms_group *group)
{
    const ms_object *object = &group->place.object;
    if (!object->name || group->hints.is_brief || (group->place.frame && !group->is_selected))
        return false;
    if (!object->type)
        return group->place.area == MS_AREA_DEVICE;
    return ms_group_is_aggregate(group);
}

bool ms_group_is_new_object(const ms_group *group)
{
    const ms_object *object = &group->place.object;
    return ms_group_marks(group).is_fresh && !group->hints.is_renamed && object->name &&
           object->type && group->range.start <= object->range.start &&
           object->range.end <= group->range.end;
}

uint64_t ms_group_origin(const ms_group *group)
{
    const ms_place *place = &group->place;
    if (ms_range_size(place->object.range))
        return place->object.range.start;
    if (group->heap.block.start)
        return group->heap.block.start;
    if (place->section)
        return place->section->range.start + place->module->bias;
    if (place->frame)
        return place->frame->range.start;
    if (place->area == MS_AREA_THREAD_CONTROL)
        return place->thread->control.start;
    return place->mapping ? place->mapping->range.start : group->range.start;
}

static void finish_side(ms_text *side, size_t first_length, bool varies)
{
    if (!varies) {
        ms_text_truncate(side, first_length);
        return;
    }
    ms_text braced = {.failed = side->failed};
    ms_text_format(&braced, "{%s}", ms_text_string(side));
    ms_text_free(side);
    *side = braced;
}

static ms_error *close_row(builder *b)
{
    open_row *row = &b->row;
    if (!ms_range_size(row->range))
        return NULL;
    if (row->elements > 1 && row->axes) {
        ms_text_truncate(&row->name, row->stem);
        row->positions[row->axes->levels - 1].last += row->elements - 1;
        ms_format_subscripts(&row->name, row->axes, row->positions, row->axes->levels);
    } else if (row->elements > 1) {
        ms_text_truncate(&row->name, row->stem);
        ms_text_format(&row->name, "[%" PRIu64 "..%" PRIu64 "]", row->first_index,
                       row->first_index + row->elements - 1);
    }
    if (row->in_union)
        ms_text_add(&row->words.note, row->words.note.length ? "; union" : "union");
    finish_side(&row->words.old, row->first_old, row->old_varies);
    finish_side(&row->words.new, row->first_new, row->new_varies);
    ms_row done = {row->range.start - ms_group_origin(b->group),
                   ms_range_size(row->range),
                   ms_text_string(&row->name),
                   row->words.is_remark ? NULL : ms_text_string(&row->words.old),
                   ms_text_string(&row->words.new),
                   ms_text_string(&row->words.note),
                   row->changed,
                   row->words.marks};
    ms_error *error = row->name.failed || row->words.old.failed || row->words.new.failed
                          ? &ms_no_memory
                          : b->taker->take(b->taker->context, &done);
    free_builder(b);
    *row = (open_row){0};
    return error;
}

static ms_error *add_remark(builder *b, const char *name, const ms_text *note, uint64_t changed,
                            ms_marks marks)
{
    MS_TRY(close_row(b));
    MS_TRY(ms_text_check(note));
    return b->taker->take(
        b->taker->context,
        &(ms_row){.name = name, .note = ms_text_string(note), .changed = changed, .marks = marks});
}

/* Returns the length of `out` before the last step. */
static size_t add_label(ms_text *out, const ms_group *group, const ms_path *path)
{
    if (!ms_path_is_named(path))
        return 0;
    MS_AUTO(ms_text_free) ms_text name = {0};
    size_t last =
        ms_path_format_from(&name, ms_group_has_own_heading(group) ? NULL : path->root, path);
    out->failed |= name.failed;
    if (name.failed)
        return 0;
    ms_text_add_escaped(out, ms_text_string(&name), last, false);
    size_t stem = out->length;
    ms_text_add_name(out, ms_text_string(&name) + last);
    return stem;
}

/* For a part of a frame that is no variable's. */
static const char *slot_label(const ms_group *group, uint64_t start)
{
    if (ms_range_has(ms_group_return_slot(group), start))
        return "(return address)";
    return group->place.frame->has_all_locals ? "(no variable in scope)" : "";
}

/* Bytes of a symbol may have been widened to a word, so their offset is worked out afresh. */
static void label_change(open_row *row, const ms_change *change)
{
    ms_text *out = &row->name;
    uint64_t start = row->range.start;
    const ms_object *object = &change->group->place.object;
    if (object->type) {
        ms_step last = ms_path_last(change->path);
        row->stem = add_label(out, change->group, change->path);
        row->is_member = row->stem && last.kind == MS_STEP_MEMBER;
        row->elements = ms_path_is_named(change->path) && last.kind == MS_STEP_INDEX &&
                        change->type && ms_type_is_scalar(change->type);
        row->first_index = last.number;
        row->axes = ms_path_last_subscripts(change->path, row->positions);
        /* Values are listed by address, so a slice must count upwards too. */
        const ms_axis *axis =
            row->axes ? &row->axes->items[row->axes->order[last.owner->level]] : NULL;
        if (axis && (row->axes->style == MS_SUBSCRIPTS_COMPLEX ||
                     (axis->stride < 0) != (ms_axis_step(axis) < 0)))
            row->elements = 0;
    } else if (object->name && !ms_group_has_own_heading(change->group)) {
        ms_text_add_name(out, object->name);
        if (start > object->range.start)
            ms_text_format(out, "+%" PRIu64, start - object->range.start);
    } else if (change->group->place.frame && !object->name) {
        ms_text_add(out, slot_label(change->group, start));
    }
}

static bool have_same_stem(const open_row *a, const open_row *b)
{
    return a->stem == b->stem &&
           strncmp(ms_text_string(&a->name), ms_text_string(&b->name), a->stem) == 0;
}

static bool differs_from_first(const ms_text *values, size_t first_length, const ms_text *next)
{
    return next->length != first_length ||
           memcmp(ms_text_string(values), ms_text_string(next), first_length) != 0;
}

static bool have_same_marks(const open_row *a, const open_row *b)
{
    return a->words.marks.is_guess == b->words.marks.is_guess &&
           a->words.marks.is_fresh == b->words.marks.is_fresh;
}

/* While all of a slice's values are equal it can grow freely; otherwise they have to fit. */
static bool extend_slice(open_row *row, const open_row *next)
{
    if (!row->elements || !next->elements || row->range.end != next->range.start ||
        (row->axes && next->first_index != row->first_index + row->elements) ||
        row->elements == SLICE_LIMIT || row->words.note.length || next->words.note.length ||
        !have_same_stem(row, next) || !have_same_marks(row, next))
        return false;
    ms_text *sides[] = {&row->words.old, &row->words.new};
    const ms_text *added[] = {&next->words.old, &next->words.new};
    bool varies[] = {row->old_varies || differs_from_first(sides[0], row->first_old, added[0]),
                     row->new_varies || differs_from_first(sides[1], row->first_new, added[1])};
    for (int i = 0; i < 2; i++)
        if (varies[i] && sides[i]->length + added[i]->length > SLICE_WIDTH)
            return false;
    for (int i = 0; i < 2; i++)
        if (sides[i]->length <= SLICE_WIDTH)
            ms_text_format(sides[i], ", %s", ms_text_string(added[i]));
    row->old_varies = varies[0];
    row->new_varies = varies[1];
    row->range.end = next->range.end;
    row->elements++;
    row->changed += next->changed;
    return true;
}

/* Members of a union that read the same share a row: `.value.gc|p|f`. */
static bool merge_member(open_row *row, const open_row *next)
{
    if (!row->in_union || !next->in_union || !row->is_member || !next->is_member ||
        ms_range_compare(&row->range, &next->range) != 0 || !have_same_stem(row, next) ||
        strcmp(ms_text_string(&row->words.old), ms_text_string(&next->words.old)) != 0 ||
        strcmp(ms_text_string(&row->words.new), ms_text_string(&next->words.new)) != 0)
        return false;
    ms_text_format(&row->name, "|%s", ms_text_string(&next->name) + next->stem);
    row->changed += next->changed;
    return true;
}

static ms_error *add_value(builder *b, const ms_change *change)
{
    /* The second run within one pointer. */
    if (!change->type && ms_range_has(b->row.range, change->range.start)) {
        b->row.changed += change->changed;
        return NULL;
    }
    MS_AUTO(free_builder) builder next = {0};
    open_row *row = &next.row;
    MS_TRY(ms_format_change(b->diff, change, &row->words));
    row->range = row->words.range;
    row->changed = change->changed + b->union_bytes;
    b->union_bytes = 0;
    row->first_old = row->words.old.length;
    row->first_new = row->words.new.length;
    label_change(row, change);
    ms_text_add(&row->name, ms_text_string(&row->words.part));
    MS_TRY(ms_format_heap_row(b->diff, change, &row->name, &row->words.note));
    row->in_union = b->in_union;
    if (extend_slice(&b->row, row) || (!b->taker->wants_elements && merge_member(&b->row, row)))
        return NULL;
    MS_TRY(close_row(b));
    b->row = *row;
    *row = (open_row){0};
    return NULL;
}

static ms_error *add_stretch(void *context, const ms_change *stretch)
{
    return add_value(context, stretch);
}

/* Other long values have rows that say more than their bytes would. */
static ms_error *add_value_or_stretches(builder *b, const ms_change *change)
{
    return change->type && ms_type_is_text(change->type) && !change->group->heap.container
               ? ms_change_each_stretch(b->diff, change, add_stretch, b)
               : add_value(b, change);
}

static void add_sample(ms_text *out, const ms_numbers *numbers, uint64_t index, bool is_fresh)
{
    uint64_t address = ms_numbers_address(numbers, index);
    ms_numbers_format_index(out, numbers, index);
    for (int is_new = is_fresh; is_new < 2; is_new++) {
        const ms_memory *memory = is_new ? numbers->delta->new : numbers->delta->old;
        uint8_t bytes[MS_SCALAR_LIMIT] = {0};
        ms_text_add(out, is_fresh ? " = " : is_new ? " -> " : " ");
        if (ms_memory_read(memory, address, bytes, numbers->element->size))
            ms_format_scalar(out,
                             &(ms_scalar){numbers->element, bytes, .platform = memory->platform});
    }
}

static ms_error *add_array(void *context, const ms_changed_array *array, bool *enter)
{
    builder *b = context;
    const ms_diff_options *options = &b->diff->options;
    const ms_numbers *numbers = &array->numbers;
    if (b->taker->folds_noise && array->noise == MS_NOISE_FOLDED) {
        *enter = false;
        return NULL;
    }
    if (options->direction ||
        ms_range_size(numbers->within) <= FEW_ELEMENTS * numbers->element->size)
        return NULL;
    const ms_tolerance *tolerance =
        ms_diff_lists(b->diff, MS_CLASS_TOLERANCE) ? &(ms_tolerance){0} : &options->tolerance;
    ms_summary summary;
    MS_TRY(ms_numbers_summarize(numbers, tolerance, b->diff->work, &summary));
    uint64_t listed = summary.changed - summary.tolerated;
    *enter = listed && (listed <= FEW_ELEMENTS || (b->taker->wants_elements && !b->in_union));
    if (!listed || (listed <= FEW_ELEMENTS && !summary.tolerated && !summary.new_nan &&
                    !summary.new_inf && !options->shape.rank))
        return NULL;

    MS_AUTO(ms_text_free) ms_text name = {0}, note = {0}, samples = {0};
    add_label(&name, b->group, array->path);
    ms_marks marks = ms_group_marks(array->group);
    if (marks.is_fresh)
        ms_format_fresh_summary(&note, numbers, &summary);
    else
        ms_format_summary(&note, numbers, &summary, tolerance);
    uint64_t changed = b->union_bytes;
    b->union_bytes = 0;
    if (!*enter && !b->in_union)
        changed = ms_delta_count(numbers->delta, numbers->within) - summary.tolerated_bytes;
    MS_TRY(add_remark(b, ms_text_string(&name), &note, changed, marks));
    if (*enter || b->in_union)
        return NULL;
    ms_text_add(&samples, name.length ? "  " : "");
    for (unsigned i = 0; i < summary.sample_count && i < SAMPLES_SHOWN; i++) {
        add_sample(&samples, numbers, summary.samples[i], marks.is_fresh);
        ms_text_add(&samples, ", ");
    }
    ms_text_add(&samples, "...");
    return add_remark(b, "", &samples, 0, (ms_marks){0});
}

static ms_error *add_union_member(void *context, const ms_change *member)
{
    builder *b = context;
    b->union_is_cut = b->union_rows++ == UNION_ROW_LIMIT && !b->taker->wants_elements;
    return b->union_is_cut ? &ms_stop : add_value_or_stretches(b, member);
}

/* Nothing says which member is in use, so each one that changed is shown. */
static ms_error *add_union(builder *b, const ms_change *change)
{
    b->in_union = true;
    b->union_rows = 0;
    b->union_bytes = change->changed;
    ms_error *error = ms_union_walk(b->diff, change, &(ms_visitor){add_union_member, add_array, b});
    b->in_union = false;
    if (b->union_is_cut) {
        b->union_is_cut = false;
        MS_AUTO(ms_text_free) ms_text note = {0};
        ms_text_add(&note, "... and other members of that union");
        return add_remark(b, "", &note, 0, (ms_marks){0});
    }
    if (error || !b->union_bytes)
        return error;
    ms_change bytes = *change;
    bytes.type = NULL;
    b->union_bytes = 0;
    return add_value(b, &bytes);
}

static ms_error *add_change(void *context, const ms_change *change)
{
    const builder *b = context;
    if (b->taker->folds_noise && change->noise == MS_NOISE_FOLDED &&
        change->class < MS_FIRST_HIDDEN_CLASS)
        return NULL;
    bool is_union = change->type && change->type->kind == MS_TYPE_UNION && !change->is_whole;
    return is_union ? add_union(context, change) : add_value_or_stretches(context, change);
}

/* A preview may stop before the NaN that the user is looking for. */
static ms_error *note_nans(ms_diff *diff, const ms_group *group, ms_text *note)
{
    ms_nan_count count = {0};
    MS_TRY(ms_group_count_new_nans(diff, group, MS_NANS_IN_ARRAYS, &count));
    if (count.nans)
        ms_text_format(note, "%s new NaN", ms_count(count.nans).text);
    if (count.infinities)
        ms_text_format(note, "%s%s new Inf", count.nans ? ", " : "",
                       ms_count(count.infinities).text);
    return NULL;
}

ms_error *ms_new_object_row(ms_diff *diff, const ms_group *group, uint64_t changed,
                            const ms_row_taker *taker)
{
    const ms_object *object = &group->place.object;
    MS_AUTO(free_builder)
    builder b = {diff, group, taker, {.range = object->range, .changed = changed}};
    open_row *row = &b.row;
    row->words.marks = ms_group_marks(group);
    if (!ms_group_has_own_heading(group))
        add_label(&row->name, group, &(ms_path){object});
    MS_TRY(ms_format_new_value(diff, group, NEW_VALUE_WIDTH, &row->words.new));
    row->first_new = row->words.new.length;
    MS_TRY(note_nans(diff, group, &row->words.note));
    ms_change whole = {group, group->class, object->range};
    MS_TRY(ms_format_heap_row(diff, &whole, &row->name, &row->words.note));
    return close_row(&b);
}

ms_error *ms_group_rows(ms_diff *diff, const ms_group *group, const ms_row_taker *taker)
{
    MS_AUTO(free_builder) builder b = {diff, group, taker};
    MS_TRY(ms_group_walk(diff, group, &(ms_visitor){add_change, add_array, &b}));
    return close_row(&b);
}
