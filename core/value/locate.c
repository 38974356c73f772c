#include "core/value/locate.h"

#include "core/value/described/rules.h"

bool ms_value_part_at(const ms_part *part, ms_space *space, uint64_t address, ms_part *out)
{
    ms_part contents;
    if (ms_value_look_through(part, space, NULL, &contents) &&
        ms_range_has(ms_part_range(&contents), address)) {
        *out = contents;
        return true;
    }
    const ms_value_type *value = ms_value_type_of(part->type, space->platform);
    for (unsigned i = 0; value && value->state_count && i <= value->state_count; i++) {
        contents = ms_wrapper_part(value, part->address, i);
        if (ms_range_has(ms_part_range(&contents), address)) {
            *out = contents;
            return true;
        }
    }
    if (part->type->kind == MS_TYPE_UNION || ms_value_is_sound_variant(part, space) ||
        !ms_part_child_at(part, address, out))
        return false;
    ms_value_name_base(out, space->platform);
    return true;
}

ms_noise ms_described_noise_at(const ms_part *whole, ms_space *space, uint64_t address,
                               uint64_t *from)
{
    ms_noise most = MS_NOISE_NONE;
    ms_part part = *whole;
    do
        most = (ms_noise)ms_max(most, ms_described_noise(part.type, space, part.address, from));
    while (ms_value_part_at(&part, space, address, &part));
    return most;
}

/* Goes down to the next part that a path can end at. If there is none, it changes nothing. */
static bool step_down(ms_path *path, ms_part *part, ms_space *space, uint64_t address)
{
    ms_part inner = *part;
    do {
        if (!ms_value_part_at(&inner, space, address, &inner))
            return false;
    } while (inner.step.kind == MS_STEP_INLINE);
    ms_path_push(path, inner.step);
    *part = inner;
    return true;
}

/* The part where a path starts. `p@4` is no place to stop, so there it is an element. */
static ms_part start(ms_path *path, ms_space *space, uint64_t address)
{
    ms_part part = ms_object_part(path->root);
    if (part.type && path->root->form == MS_NAME_OF_ELEMENTS)
        step_down(path, &part, space, address);
    return part;
}

static void add_bytes(ms_path *path, uint64_t count)
{
    if (count)
        ms_path_push(path, (ms_step){MS_STEP_BYTES, .number = count});
}

uint64_t ms_path_to_field(ms_path *path, ms_space *space, uint64_t address)
{
    ms_part part = start(path, space, address);
    for (bool goes_on = part.type; goes_on;)
        goes_on = !ms_type_is_text(part.type) && step_down(path, &part, space, address);
    return address - part.address;
}

void ms_path_to_byte(ms_path *path, ms_space *space, uint64_t address)
{
    add_bytes(path, ms_path_to_field(path, space, address));
}

static bool is_same_type(const ms_type *a, const ms_type *b)
{
    a = ms_type_declared(a)->canonical;
    b = ms_type_declared(b)->canonical;
    return a == b || strcmp(a->name, b->name) == 0;
}

/* Whether the pointer is to a base or an anonymous member of `part`, which has no name to give. */
static bool points_at_nameless(ms_part part, uint64_t address, const ms_type *pointee)
{
    while (ms_part_child_at(&part, address, &part) && part.step.kind == MS_STEP_INLINE)
        if (part.address == address && (!pointee || is_same_type(part.type, pointee)))
            return true;
    return false;
}

static bool hides_its_parts(const ms_type *type)
{
    return type->kind == MS_TYPE_UNION || type->kind == MS_TYPE_BYTES;
}

ms_pointer_target ms_path_to_target(ms_path *path, ms_space *space, uint64_t address,
                                    const ms_type *pointee)
{
    ms_part part = start(path, space, address);
    for (bool goes_on = part.type; goes_on;)
        goes_on = part.address != address && !points_at_nameless(part, address, pointee) &&
                  step_down(path, &part, space, address);
    add_bytes(path, address - part.address);
    if (!part.type || !pointee)
        return (ms_pointer_target){path->root->range, true};
    if (part.address != address)
        return (ms_pointer_target){.may_be_of_type = hides_its_parts(part.type) ||
                                                     points_at_nameless(part, address, pointee)};
    ms_pointer_target target = {ms_part_range(&part), true};
    size_t outermost = path->steps.count;
    for (bool is_base = false; !is_same_type(part.type, pointee);) {
        is_base |= points_at_nameless(part, address, pointee);
        if (!step_down(path, &part, space, address)) {
            ms_path_truncate(path, outermost);
            target.may_be_of_type = is_base || hides_its_parts(part.type);
            return target;
        }
    }
    /* A pointer to an object's header is a pointer to the object: no `.ob_base.ob_base`. */
    while (pointee->kind == MS_TYPE_STRUCT && path->steps.count > outermost &&
           ms_path_last(path).kind == MS_STEP_MEMBER)
        path->steps.count--;
    return target;
}

bool ms_path_to_array_end(ms_path *path, ms_space *space, uint64_t address, const ms_type *pointee,
                          ms_range *array)
{
    ms_part part = ms_object_part(path->root), inner;
    ms_range rows = {0}; /* the outermost of the arrays that lie directly in each other */
    for (; part.type && ms_value_part_at(&part, space, address - 1, &inner); part = inner) {
        if (inner.step.kind != MS_STEP_INDEX)
            rows = (ms_range){0};
        else if (!rows.end)
            rows = ms_part_range(&part);
        if (rows.end == address && is_same_type(inner.type, pointee)) {
            inner.step.number++;
            ms_path_push(path, inner.step);
            *array = rows;
            return true;
        }
        ms_path_push(path, inner.step);
    }
    return false;
}
