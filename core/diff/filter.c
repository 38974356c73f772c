/* Hiding single values: tolerated floats, values that moved the other way, ignored bitfields. */
#include "core/diff/internal.h"

bool ms_change_values(const ms_change *change, ms_values *out)
{
    ms_diff_space *space = change->group->space;
    size_t size = ms_range_size(change->range);
    if (change->group->kind != MS_MODIFIED || !change->type || !ms_type_is_scalar(change->type) ||
        !ms_memory_read(space->old, change->range.start, out->bytes[0], size) ||
        !ms_memory_read(space->new, change->range.start, out->bytes[1], size))
        return false;
    out->old = out->new = (ms_scalar){change->type, out->bytes[0], change->bit_offset,
                                      change->bit_size, space->new->platform};
    out->new.bytes = out->bytes[1];
    return true;
}

bool ms_change_format_object(const ms_change *change, bool old_side, size_t width, ms_text *out)
{
    const ms_diff_space *space = change->group->space;
    if (!ms_type_is_of_runtime(change->type) || change->type->value_type ||
        change->group->kind != MS_MODIFIED)
        return false;
    ms_memory_space memory = ms_memory_as_space(old_side ? &space->diff->old->host : space->new);
    uint64_t address = change->range.start;
    ms_part part = {change->type, old_side ? ms_old_address(space, address) : address};
    return ms_runtime_format(&memory.space, &part, width, out);
}

static bool read_number(const ms_memory *memory, ms_part part, uint8_t *bytes, ms_scalar *out)
{
    ms_memory_space space = ms_memory_as_space(memory);
    ms_part number;
    if (!ms_runtime_number(&space.space, &part, &number))
        return false;
    *out = (ms_scalar){number.type, bytes, .platform = memory->platform};
    return ms_memory_read(memory, number.address, bytes, number.type->size);
}

bool ms_change_numbers(const ms_change *change, ms_values *out)
{
    const ms_diff_space *space = change->group->space;
    ms_part part = {change->type, change->range.start};
    if (!ms_type_is_of_runtime(change->type))
        return ms_change_values(change, out);
    if (change->group->kind != MS_MODIFIED ||
        !read_number(space->new, part, out->bytes[1], &out->new))
        return false;
    part.address = ms_old_address(space, part.address);
    if (change->group->is_fresh ||
        !read_number(&space->diff->old->host, part, out->bytes[0], &out->old))
        out->old = (ms_scalar){0};
    return true;
}

bool ms_change_shows(const ms_change *change, bool old_side, ms_memory_space *space, ms_datum *out)
{
    const ms_group *group = change->group;
    const ms_diff *diff = group->space->diff;
    ms_part part = {change->type, change->range.start, change->bit_offset, change->bit_size};
    bool is_characters = group->heap.kind == MS_HEAP_OBJECT && group->heap.container &&
                         ms_range_compare(&change->range, &group->place.object.range) == 0;
    if (is_characters)
        part = (ms_part){group->heap.container, group->heap.container_address};
    if (!part.type || group->kind != MS_MODIFIED || group->space != diff->spaces.items)
        return false;
    *space = ms_memory_as_space(old_side ? &diff->old->host : &diff->new->host);
    if (old_side)
        part.address = ms_old_address(group->space, part.address);
    return ms_described_show(&part, &space->space, out) &&
           (!is_characters ||
            out->value == (old_side ? ms_old_address(group->space, change->range.start)
                                    : change->range.start));
}

/* Bytes with no type are ordered as the unsigned integer that they would be part of. */
static int compare_bytes(const ms_change *change)
{
    ms_diff_space *space = change->group->space;
    uint64_t size = ms_range_size(change->range), old, new;
    if (size > sizeof old ||
        !ms_memory_read_unsigned(space->old, change->range.start, size, &old) ||
        !ms_memory_read_unsigned(space->new, change->range.start, size, &new))
        return 0;
    return MS_ORDER(new, old);
}

enum {
    BITFIELD_LISTS = 3,
};

/* Each is null where it does not apply. */
static void list_unwanted_bitfields(const ms_diff *diff, const ms_bit_ranges *out[BITFIELD_LISTS])
{
    const ms_selection *ignored = diff->options.ignored, *only = diff->options.only;
    out[0] = ignored && ignored->bitfields.count ? &ignored->bitfields : NULL;
    out[1] = only && only->unselected_bits.count ? &only->unselected_bits : NULL;
    out[2] = !only && diff->old->unselected_bits.count ? &diff->old->unselected_bits : NULL;
}

static bool is_ignored_bitfield(const ms_diff *diff, const ms_change *change)
{
    const ms_bit_ranges *lists[BITFIELD_LISTS];
    list_unwanted_bitfields(diff, lists);
    for (size_t i = 0; i < BITFIELD_LISTS; i++)
        if (lists[i] &&
            ms_bit_ranges_have(lists[i], (ms_bit_range){change->range.start, change->bit_offset}))
            return true;
    return false;
}

ms_class ms_diff_filter(ms_diff *diff, const ms_change *change)
{
    const ms_diff_options *options = &diff->options;
    if (change->class >= MS_FIRST_HIDDEN_CLASS)
        return change->class;
    if (change->noise > MS_NOISE_FOLDED)
        return ms_class_of_noise(change->noise);
    if (change->bit_size && is_ignored_bitfield(diff, change))
        return MS_CLASS_IGNORED;
    if (!options->direction && ms_tolerance_is_exact(&options->tolerance))
        return change->class;

    ms_values values;
    bool is_scalar = ms_change_numbers(change, &values) && values.old.type == values.new.type;
    if (is_scalar && ms_is_tolerated(&options->tolerance, &values.old, &values.new))
        return MS_CLASS_TOLERANCE;
    if (!options->direction)
        return change->class;
    int moved = is_scalar ? ms_scalar_compare(&values.new, &values.old)
                : change->type && ms_type_is_text(change->type) ? 0
                                                                : compare_bytes(change);
    bool is_wanted = options->direction == MS_INCREASED ? moved > 0 : moved < 0;
    return is_wanted ? change->class : MS_CLASS_IGNORED;
}

bool ms_diff_has_filters(const ms_diff *diff)
{
    const ms_diff_options *options = &diff->options;
    const ms_bit_ranges *lists[BITFIELD_LISTS];
    list_unwanted_bitfields(diff, lists);
    return !options->raw && (options->direction || lists[0] || lists[1] || lists[2] ||
                             !ms_tolerance_is_exact(&options->tolerance));
}
