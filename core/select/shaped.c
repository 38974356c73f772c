/* The subscripts and sections of a WHAT, on arrays that have axes: `u(3,:)`, `a[1, ::2]`. */
#include <ctype.h>
#include <inttypes.h>

#include "core/select/operand.h"
#include "core/types/subscripts.h"
#include "core/value/shaped.h"

ms_error *ms_operand_open_shaped(const ms_operators *ops, ms_operand *operand)
{
    const ms_value_type *value = ms_operand_value_type(ops, operand);
    ms_held_array held;
    if (!ms_value_is_shaped(value))
        return NULL;
    if (!ms_value_held_array(value, ops->scope->memory, operand->object.range.start, &held))
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                                   "is not set up, or its memory is unreadable or not saved");
    if (held.part.type)
        return ms_operand_step(ops, operand, &held.part);
    const char *problem = ms_arena_format(ops->arena, "is %s", held.absence);
    return problem ? ms_operand_complain(ops, operand, MS_ERROR_OTHER, problem) : &ms_no_memory;
}

static ms_error *out_of_bounds(const ms_operators *ops, const ms_operand *array, int64_t subscript)
{
    const char *problem =
        ms_arena_format(ops->arena, "has no subscript %" PRId64 " there", subscript);
    return problem ? ms_operand_complain(ops, array, MS_ERROR_OTHER, problem) : &ms_no_memory;
}

/* Elements of an axis, counted from its first. */
typedef struct {
    int64_t first, last, step;
} ordinals;

/* Python's rules: negative subscripts count from the end, and a slice is cut to fit. */
static ordinals numpy_ordinals(const ms_axis *axis, const ms_subscript *given, int64_t step)
{
    int64_t count = (int64_t)axis->count, low = step < 0 ? -1 : 0, high = count + low;
    int64_t ends[] = {given->from, given->to};
    for (size_t i = 0; i < MS_COUNT(ends); i++) {
        ends[i] += ends[i] < 0 ? count : 0;
        if (given->is_range)
            ends[i] = ends[i] < low ? low : ends[i] > high ? high : ends[i];
    }
    int64_t end = given->has_to ? ends[1] : step < 0 ? low : high;
    return (ordinals){given->has_from ? ends[0]
                      : step < 0      ? high
                                      : low,
                      end + (step < 0 ? 1 : -1), step};
}

static ordinals declared_ordinals(const ms_axis *axis, const ms_subscript *given, int64_t step)
{
    return (ordinals){given->has_from ? (int64_t)((uint64_t)given->from - (uint64_t)axis->first)
                                      : 0,
                      given->has_to ? (int64_t)((uint64_t)given->to - (uint64_t)axis->first)
                                    : (int64_t)axis->count - 1,
                      step};
}

/* Narrows the axis, and moves `address` to the first element that is left. */
static ms_error *cut_axis(const ms_operators *ops, const ms_operand *array, ms_axis *axis,
                          const ms_subscript *given, uint64_t *address)
{
    bool is_numpy = array->object.type->axes->style == MS_SUBSCRIPTS_NUMPY;
    int64_t step = given->has_step ? given->step : 1, own_step = ms_axis_step(axis);
    uint64_t limit = axis->cut == MS_AXIS_OPEN ? INT32_MAX : axis->count;
    if (axis->cut == MS_AXIS_OPEN && given->is_range && !given->has_to)
        return ms_operand_complain(ops, array, MS_ERROR_OTHER,
                                   "has no last bound; give one, as in 1:N");
    if (given->is_range && !given->has_from && !given->has_to && step == 1)
        return NULL;
    int32_t joint_step;
    if (!step || __builtin_mul_overflow(step, own_step, &joint_step))
        return ms_fail("a section cannot have the step %" PRId64, step);
    ordinals at = (is_numpy ? numpy_ordinals : declared_ordinals)(axis, given, step);
    if (!given->is_range)
        at.last = at.first;
    if (step > 0 ? at.last < at.first : at.last > at.first) {
        *axis = (ms_axis){given->from, 0, axis->stride, joint_step, MS_AXIS_RANGE};
        return NULL;
    }
    if ((uint64_t)at.first >= limit)
        return out_of_bounds(ops, array, given->from);
    uint64_t apart =
        step > 0 ? (uint64_t)at.last - (uint64_t)at.first : (uint64_t)at.first - (uint64_t)at.last;
    uint64_t steps = apart / (uint64_t)llabs(step);
    if ((uint64_t)at.first + steps * (uint64_t)step >= limit)
        return out_of_bounds(ops, array, given->to);
    *address += (uint64_t)at.first * (uint64_t)axis->stride;
    *axis = (ms_axis){(int64_t)((uint64_t)axis->first + (uint64_t)at.first * (uint64_t)own_step),
                      steps + 1, (int64_t)((uint64_t)axis->stride * (uint64_t)step), joint_step,
                      given->is_range ? MS_AXIS_RANGE : MS_AXIS_FIXED};
    return NULL;
}

static ms_error *check_count(const ms_operators *ops, const ms_operand *array, size_t count)
{
    const ms_axes *axes = array->object.type->axes;
    bool is_numpy = axes->style == MS_SUBSCRIPTS_NUMPY;
    if (axes->is_section && !is_numpy)
        return ms_operand_complain(ops, array, MS_ERROR_OTHER,
                                   "is a section; give all subscripts at once");
    if (count == axes->levels || (is_numpy && count < axes->levels))
        return NULL;
    const char *problem = ms_arena_format(ops->arena, "takes %u subscript%s, not %zu", axes->levels,
                                          ms_plural(axes->levels), count);
    return problem ? ms_operand_complain(ops, array, MS_ERROR_OTHER, problem) : &ms_no_memory;
}

/* Of the element with the first subscripts. */
static uint64_t first_address(const ms_operand *array)
{
    return array->object.range.start - (uint64_t)ms_axes_lowest_offset(array->object.type->axes);
}

/* A section keeps the name of its array, and its type prints the subscripts. */
static ms_error *become_part(const ms_operators *ops, ms_operand *operand, const ms_type *element,
                             const ms_axes *axes, uint64_t address)
{
    ms_part part = {.address = address + (uint64_t)ms_axes_lowest_offset(axes)};
    MS_TRY(ms_types_shaped(element->table, element, axes, &part.type));
    if (!part.type)
        return ms_operand_complain(ops, operand, MS_ERROR_OTHER, "cannot be cut in that way");
    operand->object.type = NULL;
    MS_TRY(ms_operand_step(ops, operand, &part));
    if (part.type != element)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_text_add(&name, operand->object.name);
    ms_format_subscripts(&name, axes, NULL, 0);
    MS_TRY(ms_text_check(&name));
    operand->object.is_parenthesized = false;
    operand->object.name = ms_arena_string(ops->arena, name.data);
    return operand->object.name ? NULL : &ms_no_memory;
}

ms_error *ms_operand_subscripts(const ms_operators *ops, ms_operand *operand,
                                const ms_subscript *list, size_t count)
{
    MS_TRY(check_count(ops, operand, count));
    ms_axes axes = *operand->object.type->axes;
    uint64_t address = first_address(operand);
    size_t used = 0;
    for (ms_axis *axis = axes.items; axis < axes.items + axes.rank && used < count; axis++)
        if (axis->cut != MS_AXIS_FIXED)
            MS_TRY(cut_axis(ops, operand, axis, &list[used++], &address));
    axes.is_section = true;
    return become_part(ops, operand, ms_type_shaped_element(operand->object.type), &axes, address);
}

/* Null if memory ran out. */
static const char *fold_case(const ms_operators *ops, const char *name)
{
    char *folded = ms_arena_string(ops->arena, name);
    for (char *at = folded; at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return folded;
}

static bool is_named_after_type(const ms_member *member)
{
    const char *colon = strrchr(member->type->name, ':');
    return !member->offset && strcmp(member->name, colon ? colon + 1 : member->type->name) == 0;
}

/* An extended type starts with a component that is named after its parent, and holds all of that.
 */
static bool find_component(const ms_type *type, const char *name, ms_member *out)
{
    while (!ms_type_find_member(type, name, out)) {
        const ms_member *parent = type->members;
        if (!type->member_count || !parent->name || !is_named_after_type(parent))
            return false;
        type = parent->type;
    }
    return true;
}

bool ms_operand_find_inherited(const ms_operand *operand, const char *name, ms_member *out)
{
    const ms_type *type = operand->object.type;
    return type->language == MS_LANGUAGE_FORTRAN && find_component(type, name, out);
}

ms_error *ms_operand_component_of_each(const ms_operators *ops, ms_operand *operand,
                                       const char *name, bool *found)
{
    ms_operand array = *operand;
    ms_error *error = ms_operand_open_shaped(ops, &array);
    const ms_axes *own = error || !array.has_address ? NULL : ms_type_axes(array.object.type);
    *found = false;
    if (!own || own->style != MS_SUBSCRIPTS_PARENTHESES)
        return ms_error_except(error, MS_ERROR_OTHER);
    if (!(name = fold_case(ops, name)))
        return &ms_no_memory;
    ms_operand first = {.object.type = ms_type_shaped_element(array.object.type),
                        .has_address = true};
    ms_member member;
    ms_part part;
    if (find_component(first.object.type, name, &member) && !member.bit_size)
        part = (ms_part){member.type, member.offset};
    else if (!ms_operand_find_complex_part(&first, name, &part))
        return NULL;
    ms_axes axes = *own;
    axes.is_section = *found = true;
    axes.component =
        ms_arena_format(ops->arena, "%s%%%s", own->component ? own->component : "", name);
    *operand = array;
    return axes.component
               ? become_part(ops, operand, part.type, &axes, first_address(operand) + part.address)
               : &ms_no_memory;
}

ms_error *ms_operand_before_component(const ms_operators *ops, ms_operand *operand,
                                      const char **name)
{
    if (!(*name = fold_case(ops, *name)))
        return &ms_no_memory;
    /* A descriptor's own fields are named when it is damaged. */
    ms_member own;
    ms_operand inner = *operand;
    ms_error *error = ms_operand_open_shaped(ops, &inner);
    if (ms_type_find_member(operand->object.type, *name, &own) &&
        (error || !ms_type_is_record(inner.object.type) ||
         !find_component(inner.object.type, *name, &own)))
        return ms_error_except(error, MS_ERROR_OTHER);
    MS_TRY(error);
    *operand = inner;
    const ms_axes *axes = ms_type_axes(inner.object.type);
    return axes && axes->style == MS_SUBSCRIPTS_PARENTHESES
               ? ms_operand_complain(ops, operand, MS_ERROR_OTHER,
                                     "is an array whose elements have no such component")
               : NULL;
}

bool ms_operand_find_complex_part(const ms_operand *operand, const char *name, ms_part *out)
{
    const ms_axes *axes = ms_type_axes(operand->object.type);
    ms_part whole = ms_object_part(&operand->object);
    for (unsigned i = 0; axes && axes->style == MS_SUBSCRIPTS_COMPLEX && i < 2; i++) {
        *out = ms_part_child(&whole, i);
        if (strcasecmp(name, ms_complex_part_name(ms_notation_of(axes->language), i)) == 0)
            return operand->has_address;
    }
    return false;
}
