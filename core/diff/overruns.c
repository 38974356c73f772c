/*
 * Warnings about single objects: a string that ran on into its neighbour, and padding that changed
 * by itself. Copying a struct changes neighbours and padding too, so each rule asks for more.
 */
#include "core/diff/internal.h"
#include "core/types/scalar.h"
#include "core/value/locate.h"

enum {
    /* The search must not cost what listing every change would. */
    CHANGES_A_GROUP = 256,
    CHANGES_IN_ALL = 4096,
    WARNING_LIMIT = 3,
    SPILL_LIMIT = 4096,
    SHORTEST_SPILL = 2,   /* characters: a single one may be the count of a full buffer */
    CONVINCING_SPILL = 3, /* where the array was empty before */
    /* The search for the original of a copied struct. */
    LARGEST_COPY = 4096,
    STACK_REACH = 1 << 16, /* on either side of a stack pointer */
    BYTES_A_SIDE = 8 << 20,
    SEARCHES_IN_ALL = 8,
};

typedef struct {
    ms_diff *diff;
    unsigned left_in_group, left, warnings, searches;
} search;

static uint8_t byte_at(const ms_memory *memory, uint64_t address)
{
    uint64_t value = 0;
    ms_memory_read_unsigned(memory, address, 1, &value);
    return (uint8_t)value;
}

static uint64_t text_length(const ms_memory *memory, uint64_t start, uint64_t limit)
{
    uint64_t length = 0;
    for (uint8_t byte; length < limit && (byte = byte_at(memory, start + length)); length++)
        if (byte < ' ' && byte != '\n' && byte != '\t')
            break;
    return length;
}

/* The scalar at `address`, or the struct whose padding it is. */
static ms_part innermost_at(const ms_object *object, uint64_t address)
{
    ms_part part = ms_object_part(object);
    while (ms_part_child_at(&part, address, &part))
        continue;
    return part;
}

/* `global` gets its range if that is a global's part, and otherwise stays empty. */
static ms_error *name_neighbour(ms_diff *diff, const ms_group *group, uint64_t address,
                                ms_text *out, ms_range *global)
{
    ms_place place = group->place;
    if (!ms_range_has(place.object.range, address))
        MS_TRY(ms_address_map_find(diff->new_map, address, &place));
    MS_AUTO(ms_path_free) ms_path path = {&place.object};
    ms_memory_space new = ms_memory_as_space(group->space->new);
    if (!place.object.name || ms_path_to_field(&path, &new.space, address)) {
        ms_text_add(out, "what follows it");
        return ms_text_check(out);
    }
    /* The array, and not its first element. */
    ms_step last = ms_path_last(&path);
    if (path.steps.count > 1 && last.kind == MS_STEP_INDEX && !last.number) {
        path.steps.count--;
    } else if (place.area == MS_AREA_MODULE && place.object.type) {
        ms_part part = innermost_at(&place.object, address);
        if (ms_type_is_scalar(part.type) && !part.type->is_char)
            *global = ms_part_range(&part);
    }
    ms_path_format(out, &path);
    return ms_text_check(out);
}

static bool is_text_at(const ms_group *group, uint64_t address)
{
    return ms_range_has(group->place.object.range, address) &&
           innermost_at(&group->place.object, address).type->is_char;
}

static bool has_field_after(const ms_object *object, uint64_t address)
{
    for (uint64_t at = address; at < object->range.end && at < address + MS_SCALAR_LIMIT; at++)
        if (innermost_at(object, at).type->kind != MS_TYPE_STRUCT)
            return true;
    return false;
}

/* The array lost its terminator, and one run of text goes on past its end to a terminator. */
static ms_error *check_spill(search *self, const ms_change *change)
{
    const ms_group *group = change->group;
    ms_diff_space *space = group->space;
    uint64_t size = ms_range_size(change->range), end = change->range.end;
    /* The last member of a block may be declared short, and given more room by malloc. */
    bool may_run_on = group->class == MS_CLASS_HEAP && !has_field_after(&group->place.object, end);
    if (size < 2 || size > SPILL_LIMIT || may_run_on ||
        text_length(space->new, change->range.start, size) < size)
        return NULL;
    uint64_t old_length = text_length(space->old, change->range.start, size);
    uint64_t spill = text_length(space->new, end, SPILL_LIMIT);
    ms_range run = ms_delta_next_run(&space->delta, (ms_range){end - 1, end + spill + 2});
    bool is_one_run = run.start < end && run.end > end && run.end >= end + spill &&
                      run.end <= end + spill + 1 && !byte_at(space->new, end + spill);
    /* Filling fields of fixed width, as in a file's header, looks just the same. It leaves none
     * of a neighbour's old text behind the terminator. */
    bool is_filling =
        spill < (old_length ? SHORTEST_SPILL : CONVINCING_SPILL) ||
        (is_text_at(group, end) && (!old_length || !byte_at(space->new, end + spill + 1)));
    if (old_length == size || !is_one_run || is_filling)
        return NULL;
    MS_AUTO(ms_text_free) ms_text text = {0}, neighbour = {0};
    ms_range global = {0}, spilt = {end, run.end};
    MS_TRY(name_neighbour(self->diff, group, end, &neighbour, &global));
    ms_text_add(&text, "one change runs from ");
    ms_path_format(&text, change->path);
    ms_text_format(&text, ", which has lost its terminator, %s byte%s into %s",
                   ms_count(run.end - end).text, ms_plural(run.end - end), neighbour.data);
    ms_warning warning = {MS_WARNING_FIELD_OVERFLOW, NULL, {end - 1, run.end}};
    ms_adviser adviser = ms_diff_adviser(self->diff);
    MS_TRY(ms_range_size(global)
               ? ms_advise_blame_global(&adviser, neighbour.data, global, &warning.advice)
               : ms_advise_blame(&adviser, spilt, MS_WHO_WROTE_IT, &warning.advice));
    self->warnings++;
    return ms_diff_add_warning(self->diff, warning, &text);
}

/* Whether `range` of `memory` has the bytes of the struct at `own` in some other place. */
static bool has_twin_in(const ms_memory *memory, ms_range range, ms_range own, const uint8_t *bytes)
{
    uint8_t window[2 * LARGEST_COPY];
    size_t size = ms_range_size(own), alignment = ms_min(size & -size, 4);
    for (uint64_t at = range.start; at < range.end; at += ms_min(range.end - at, LARGEST_COPY)) {
        size_t length = ms_min(range.end - at, LARGEST_COPY + size - 1);
        if (!ms_memory_read(memory, at, window, length))
            continue;
        for (const uint8_t *found = window;
             (found = memmem(found, length - (size_t)(found - window), bytes, size)); found++) {
            uint64_t distance = at + (uint64_t)(found - window) - own.start;
            if (distance && distance % alignment == 0)
                return true;
        }
    }
    return false;
}

/* Looks near the stack pointers, and then in as much of the rest as is cheap. */
static bool has_twin(const ms_snapshot *snapshot, ms_range own, const uint8_t *bytes)
{
    MS_EACH (thread, &snapshot->threads) {
        ms_range near = {thread->sp - ms_min(thread->sp, STACK_REACH), thread->sp + STACK_REACH};
        if (has_twin_in(&snapshot->host, ms_range_clip(near, thread->stack), own, bytes))
            return true;
    }
    uint64_t left = BYTES_A_SIDE;
    MS_EACH (extent, &snapshot->host.extents) {
        if (extent->state == MS_EXTENT_ZERO || extent->state == MS_EXTENT_UNREADABLE)
            continue;
        uint64_t size = ms_min(ms_range_size(extent->range), left);
        ms_range range = {extent->range.start, extent->range.start + size};
        if (has_twin_in(&snapshot->host, range, own, bytes))
            return true;
        left -= size;
    }
    return false;
}

/* Assigning a struct whose fields are equal changes only padding. The original shows that. */
static bool may_be_copy(search *self, ms_range whole)
{
    uint8_t bytes[LARGEST_COPY];
    const ms_diff *diff = self->diff;
    size_t size = ms_range_size(whole), nonzero = 0;
    if (self->searches++ >= SEARCHES_IN_ALL || size > LARGEST_COPY ||
        !ms_memory_read(&diff->new->host, whole.start, bytes, size))
        return true;
    for (size_t i = 0; i < size; i++)
        nonzero += bytes[i] != 0;
    /* One byte among zeros is to be found everywhere. */
    return nonzero > 1 && (has_twin(diff->new, whole, bytes) || has_twin(diff->old, whole, bytes));
}

static ms_error *check_padding(search *self, const ms_change *change)
{
    const ms_group *group = change->group;
    ms_part whole = innermost_at(&group->place.object, change->range.start);
    uint8_t bits = 0;
    for (uint64_t at = change->range.start; at < change->range.end && !bits; at++)
        bits = byte_at(group->space->new, at);
    /* A local's slot may have served another variable until now. */
    if (!bits || group->class == MS_CLASS_LOCAL ||
        ms_delta_count(&group->space->delta, ms_part_range(&whole)) !=
            ms_range_size(change->range) ||
        may_be_copy(self, ms_part_range(&whole)))
        return NULL;
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_add(&text, "padding changed at ");
    ms_path_format(&text, change->path);
    if (change->padding_after)
        ms_text_format(&text, ", after .%s", change->padding_after);
    ms_text_add(&text, ", and no field of that struct did");
    ms_warning warning = {MS_WARNING_PADDING_CHANGED, NULL, change->range};
    ms_adviser adviser = ms_diff_adviser(self->diff);
    MS_TRY(ms_advise_blame(&adviser, change->range, MS_WHO_WROTE_IT, &warning.advice));
    self->warnings++;
    return ms_diff_add_warning(self->diff, warning, &text);
}

static ms_error *check_change(void *context, const ms_change *change)
{
    search *self = context;
    if (!self->left_in_group-- || !self->left || self->warnings == WARNING_LIMIT)
        return &ms_stop;
    self->left--;
    if (change->is_padding)
        return check_padding(self, change);
    return change->type && ms_type_is_text(change->type) ? check_spill(self, change) : NULL;
}

static ms_error *skip_numbers(void *context, const ms_changed_array *array, bool *enter)
{
    search *self = context;
    (void)array;
    *enter = false;
    return self->left_in_group-- ? NULL : &ms_stop;
}

ms_error *ms_diff_warn_of_overruns(ms_diff *diff)
{
    search self = {diff, .left = CHANGES_IN_ALL};
    if (diff->processes != MS_ONE_PROCESS || diff->options.direction)
        return NULL;
    MS_EACH (group, &diff->groups) {
        const ms_object *object = &group->place.object;
        if (group->kind != MS_MODIFIED || group->class >= MS_CLASS_OTHER ||
            group->class == MS_CLASS_DEVICE || group->is_fresh || group->is_guess ||
            ms_group_is_in_free_block(group) || !object->name || !object->type || !self.left ||
            (ms_type_innermost(object->type)->kind != MS_TYPE_STRUCT &&
             !ms_type_is_text(object->type)))
            continue;
        self.left_in_group = CHANGES_A_GROUP;
        ms_visitor visitor = {check_change, skip_numbers, &self};
        MS_TRY(ms_error_except(ms_group_walk(diff, group, &visitor), MS_ERROR_STOP));
    }
    return NULL;
}
