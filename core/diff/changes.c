#include "core/diff/changes.h"

#include "core/diff/elements.h"
#include "core/diff/heap/heap.h"
#include "core/diff/internal.h"
#include "core/types/bits.h"
#include "core/value/locate.h"
#include "core/value/value.h"

typedef struct {
    ms_diff *diff;
    const ms_group *group;
    const ms_visitor *visitor;
    ms_delta *delta;
    ms_range within;
    uint64_t done;   /* changed bytes below this are accounted for */
    uint64_t listed; /* the same, counting only listed values */
    bool in_union;   /* members overlap, so there is no accounting and no padding */
    ms_path path;
    ms_noise noise; /* of the parts that it is in */
    bool is_fresh;  /* it is in a member of an anonymous union that was not in use in OLD */
} walker;

static ms_error *walk(walker *w, const ms_part *part, bool offer);

static void free_walker(walker *w)
{
    ms_path_free(&w->path);
}

static bool enters_new_alternative(const ms_group *group, uint64_t address)
{
    ms_memory_space old = ms_memory_as_space(group->space->old);
    ms_memory_space new = ms_memory_as_space(group->space->new);
    ms_part part = ms_object_part(&group->place.object), inner, same;
    for (; ms_value_part_at(&part, &new.space, address, &inner); part = inner)
        if (ms_value_is_sound_variant(&part, &new.space) &&
            !(part.type->rules && ms_diff_is_paired(group->space->diff)) &&
            !ms_value_look_through(&part, &new.space, &old.space, &same))
            return true;
    return false;
}

ms_error *ms_diff_visit_bytes(ms_diff *diff, ms_change change, const ms_visitor *visitor)
{
    const ms_object *object = &change.group->place.object;
    MS_AUTO(ms_path_free) ms_path path = {change.is_foreign ? NULL : object};
    if (ms_path_is_named(&path)) {
        ms_memory_space new = ms_memory_as_space(change.group->space->new);
        uint64_t rest = ms_path_to_field(&path, &new.space, change.range.start);
        if (rest || !object->type)
            ms_path_push(&path, (ms_step){MS_STEP_BYTES, NULL, rest});
        change.is_fresh = object->type && enters_new_alternative(change.group, change.range.start);
    }
    if (path.failed)
        return &ms_no_memory;
    change.path = &path;
    if (change.is_padding && !change.is_fresh && change.class < MS_FIRST_HIDDEN_CLASS &&
        object->type && ms_conventions_of(object->type->language)->copies_padding)
        change.class = MS_CLASS_LEFTOVER;
    if (!diff->options.raw)
        change.class = ms_diff_filter(diff, &change);
    if (!visitor->sees_filtered && !ms_diff_lists(diff, change.class))
        return NULL;
    return visitor->change(visitor->context, &change);
}

/* Whether no field owns the byte at `address`, or only a part of it. */
static bool find_padding(const ms_group *group, uint64_t address, const char **after)
{
    ms_memory_space new = ms_memory_as_space(group->space->new);
    ms_part part = ms_object_part(&group->place.object);
    do {
        if (part.type->has_unplaced_bases)
            return false;
    } while (ms_value_part_at(&part, &new.space, address, &part));
    /* Its tag is the same on both sides, or it would have been one change. */
    if (ms_value_is_sound_variant(&part, &new.space))
        return !part.type->rules;
    /* No bit in use has changed in that byte, or it would have been listed. */
    if (part.type->bit || part.bit_size)
        return true;
    if (part.type->kind != MS_TYPE_STRUCT || ms_conventions_of(part.type->language)->copies_padding)
        return part.type->kind == MS_TYPE_STRUCT;
    for (uint64_t i = ms_part_count(&part); i-- > 0;) {
        ms_part before = ms_part_child(&part, i);
        if (before.address > address)
            continue;
        *after = before.step.name;
        /* What follows a flexible array's start is its elements. */
        return before.type->size != 0;
    }
    return true;
}

/* The changed bytes before `end` that are in no field. */
static ms_error *visit_gaps(walker *w, uint64_t end)
{
    const ms_object *object = &w->group->place.object;
    end = ms_min(end, w->within.end);
    while (w->visitor->change && !w->in_union && w->done < end) {
        MS_TRY(ms_work_poll(w->diff->work));
        ms_range run = ms_delta_next_run(w->delta, (ms_range){w->done, end});
        if (!ms_range_size(run))
            break;
        w->done = w->listed = run.end;
        ms_change change = {w->group, w->group->class, run, .changed = ms_range_size(run),
                            .noise = w->noise};
        change.is_padding =
            object->type && find_padding(w->group, run.start, &change.padding_after);
        change.is_foreign = change.is_padding && w->group->heap.is_uncertain &&
                            !ms_conventions_of(object->type->language)->copies_padding;
        change.is_padding &= !change.is_foreign;
        MS_TRY(ms_diff_visit_bytes(w->diff, change, w->visitor));
    }
    w->done = ms_max(w->done, end);
    return NULL;
}

static bool has_change(const walker *w, ms_range range)
{
    range = ms_range_clip(range, w->within);
    return range.start < range.end && ms_delta_next(w->delta, range) < range.end;
}

static bool is_readable(const walker *w, ms_range range)
{
    const ms_range *readable = MS_FIND(&w->group->space->readable, range.start);
    return readable && range.end <= readable->end;
}

/* What a dropped variable points at is not its value. */
static ms_error *check_life(ms_diff *diff, ms_change *change)
{
    ms_graph *graph;
    if (!ms_rust_holds_pointers(change->type))
        return NULL;
    MS_TRY(ms_heap_graph(diff, false, &graph));
    ms_local_life life = ms_graph_life_of(graph, change->range);
    change->is_fresh |= life == MS_LOCAL_WAS_DEAD;
    change->class = life == MS_LOCAL_IS_DEAD ? MS_CLASS_LEFTOVER : change->class;
    return NULL;
}

/* A value that is only partly saved has no value, and is left to show as plain bytes. */
static ms_error *visit(walker *w, const ms_part *part, bool is_whole)
{
    ms_change change = {w->group,
                        w->group->class,
                        ms_part_range(part),
                        part->bit_offset,
                        part->bit_size,
                        .type = part->type,
                        .path = &w->path,
                        .is_anonymous = part->step.kind == MS_STEP_INLINE,
                        .is_fresh = w->is_fresh,
                        .is_whole = is_whole,
                        .noise = w->noise};
    if (!w->visitor->change || !is_readable(w, change.range))
        return NULL;
    ms_values values;
    if (change.bit_size && ms_change_values(&change, &values) &&
        ms_scalar_integer(&values.old) == ms_scalar_integer(&values.new))
        return NULL;
    MS_TRY(visit_gaps(w, change.range.start));
    if ((is_whole || ms_pointer_tenure(part->type) >= MS_TENURE_SHARES) &&
        ms_group_is_movable_local(w->group))
        MS_TRY(check_life(w->diff, &change));
    if (!w->in_union) {
        change.class = ms_diff_filter(w->diff, &change);
        ms_range counted = ms_range_clip(change.range, (ms_range){w->done, w->within.end});
        if (ms_diff_lists(w->diff, change.class)) {
            /* It takes over a byte that it shares with a hidden bitfield. */
            counted = ms_range_clip(change.range, (ms_range){w->listed, w->within.end});
            w->listed = ms_max(w->listed, counted.end);
        }
        change.changed = ms_delta_count(w->delta, counted);
        w->done = ms_max(w->done, counted.end);
    }
    if (!w->visitor->sees_filtered && !ms_diff_lists(w->diff, change.class))
        return NULL;
    return w->path.failed ? &ms_no_memory : w->visitor->change(w->visitor->context, &change);
}

static ms_error *visit_value(walker *w, const ms_part *part)
{
    return visit(w, part, false);
}

/* The step to the first named member that starts where an anonymous record does. */
static bool find_first_name(const ms_part *record, ms_step *out)
{
    for (uint64_t i = 0; ms_type_is_record(record->type) && i < ms_part_count(record); i++) {
        ms_part part = ms_part_child(record, i);
        *out = part.step;
        if (part.address == record->address && (part.step.name || find_first_name(&part, out)))
            return true;
    }
    return false;
}

static ms_error *walk_members(walker *w, const ms_part *record);

static ms_error *walk_member(walker *w, const ms_part *member);

/* Rules may follow pointers, so across processes they need the old side as it really was. */
static bool had_same_alternative(const walker *w, const ms_part *part)
{
    const ms_diff_space *space = w->group->space;
    bool is_host = space == w->diff->spaces.items;
    ms_memory_space old = ms_memory_as_space(is_host ? &w->diff->old->host : space->old);
    ms_memory_space new = ms_memory_as_space(space->new);
    const ms_value_type *value = ms_value_type_of(part->type, new.space.platform);
    ms_contents before, after;
    return ms_value_contents(value, &new.space, part->address, &after) &&
           ms_value_contents(value, &old.space,
                             is_host ? ms_old_address(space, part->address) : part->address,
                             &before) &&
           before.tag == after.tag;
}

/* An anonymous union has no name for a row of its own, so the member in use gets it. */
static ms_error *walk_nameless(walker *w, const ms_part *member, const ms_part *inner)
{
    bool was_fresh = w->is_fresh;
    w->is_fresh |= !had_same_alternative(w, member);
    ms_error *error = has_change(w, ms_part_range(inner)) ? walk_member(w, inner) : NULL;
    w->is_fresh = was_fresh;
    return error;
}

/* A scalar, or a container that is shown as bytes if they make no sense. */
static ms_error *walk_body(walker *w, const ms_part *body)
{
    return body->type->value_type ? walk(w, body, true) : visit(w, body, true);
}

/* Whether a WHAT finds the contents of this base through the class's own name: `either.get<1>()`.
 */
static bool lends_contents(const ms_part *base, const ms_value_type *value, ms_platform platform)
{
    ms_part only;
    if (!value || value->is_described || base->step.base != base->type || base->step.number ||
        !ms_value_find_base(&(ms_part){base->step.owner}, platform, &only))
        return false;
    return value->kind == MS_VALUE_VARIANT ||
           (value->kind == MS_VALUE_WRAPPER &&
            (value->element->bit || value->element->axes || ms_type_is_tuple(value->element)));
}

static ms_error *walk_member(walker *w, const ms_part *member)
{
    ms_step first;
    if (member->step.name) {
        ms_path_push(&w->path, member->step);
        return walk(w, member, true);
    }
    /* The value of a runtime's object goes by the object's name. */
    if (ms_type_is_of_runtime(member->type))
        return ms_type_is_record(member->type) ? walk_body(w, member) : walk(w, member, true);
    if (member->bit_size || !ms_type_is_record(member->type))
        return visit_gaps(w, member->address);
    ms_memory_space new = ms_memory_as_space(w->group->space->new);
    const ms_value_type *value = ms_value_type_of(member->type, new.space.platform);
    ms_part inner;
    if (value && value->is_described && !w->in_union &&
        ms_value_look_through(member, &new.space, NULL, &inner))
        return walk_nameless(w, member, &inner);
    if (lends_contents(member, value, new.space.platform))
        return walk(w, &(ms_part){member->type, member->address}, true);
    if (member->type->kind != MS_TYPE_UNION || w->in_union || !find_first_name(member, &first))
        return walk_members(w, member);
    ms_path_push(&w->path, first);
    return visit_value(w, member);
}

static ms_error *walk_members(walker *w, const ms_part *record)
{
    size_t depth = w->path.steps.count;
    for (uint64_t i = 0; i < ms_part_count(record); i++) {
        ms_part member = ms_part_child(record, i);
        if (!has_change(w, ms_part_range(&member)))
            continue;
        ms_value_name_base(&member, w->group->space->new->platform);
        MS_TRY(walk_member(w, &member));
        ms_path_truncate(&w->path, depth);
    }
    return NULL;
}

static ms_shape shape_of(const ms_type *array, const ms_shape *wanted)
{
    ms_shape shape = ms_shape_of(array);
    return shape.rank == 1 && wanted->rank && ms_shape_count(wanted) == shape.lengths[0] ? *wanted
                                                                                         : shape;
}

static ms_error *offer_array(walker *w, const ms_type *type, uint64_t address, bool *enter)
{
    const ms_type *element = ms_type_innermost(type);
    ms_range within = ms_range_clip((ms_range){address, address + type->size}, w->within);
    if (!ms_range_size(within))
        return NULL;
    uint64_t first =
        ms_type_count_before(type, element, within.start - address + element->size - 1);
    uint64_t end = ms_type_count_before(type, element, within.end - address);
    if (first >= end)
        return NULL;
    within = (ms_range){address + ms_type_offset_of(type, element, first),
                        address + ms_type_offset_of(type, element, end - 1) + element->size};
    if (!has_change(w, within))
        return NULL;
    MS_TRY(visit_gaps(w, within.start));
    ms_changed_array array = {w->group, type, &w->path, .noise = w->noise};
    uint64_t first_index = w->path.steps.count ? 0 : w->path.root->first_index;
    ms_shape shape = shape_of(type, type->has_gaps ? &(ms_shape){0} : &w->diff->options.shape);
    bool is_reshaped = shape.rank > 1 && type->element == element;
    array.numbers = (ms_numbers){
        w->delta, address, element, shape, first_index, within, is_reshaped ? NULL : type};
    MS_TRY(w->path.failed ? &ms_no_memory : w->visitor->array(w->visitor->context, &array, enter));
    if (!*enter)
        w->done = ms_max(w->done, within.end);
    return NULL;
}

static bool holds_numbers(const ms_type *type)
{
    if (type->kind == MS_TYPE_ARRAY)
        return ms_type_is_numeric_array(type) || holds_numbers(type->element);
    for (uint32_t i = 0; type->kind == MS_TYPE_STRUCT && i < type->member_count; i++)
        if (holds_numbers(type->members[i].type))
            return true;
    const ms_type *variants = ms_rust_variants(type);
    for (uint32_t i = 0; variants && i < variants->member_count; i++)
        if (holds_numbers(variants->members[i].type))
            return true;
    return false;
}

/* Three faults among millions of rounding errors must not cost a visit to each of those. */
static ms_error *skip_tolerated(walker *w, const ms_type *element, uint64_t address, ms_range *rest)
{
    const ms_tolerance *tolerance = &w->diff->options.tolerance;
    if (element->kind != MS_TYPE_FLOAT || ms_tolerance_is_exact(tolerance) || w->in_union ||
        w->visitor->sees_filtered || w->group->class >= MS_FIRST_HIDDEN_CLASS ||
        ms_diff_lists(w->diff, MS_CLASS_TOLERANCE))
        return NULL;
    ms_range whole = {rest->start - (rest->start - address) % element->size,
                      rest->end - (rest->end - address) % element->size};
    if (whole.start < w->within.start)
        return NULL;
    MS_TRY(visit_gaps(w, whole.start));
    MS_TRY(ms_skip_tolerated(w->delta, element, tolerance, w->diff->work, &whole));
    w->done = ms_max(w->done, whole.start);
    rest->start = ms_delta_next(w->delta, (ms_range){whole.start, rest->end});
    return NULL;
}

/* Goes from one changed element straight to the next. */
static ms_error *walk_elements(walker *w, const ms_part *array, bool offer)
{
    const ms_type *type = array->type;
    uint64_t address = array->address;
    bool enter = true, is_numeric = ms_type_is_numeric_array(type);
    /* Noise that is hidden is offered only to those who count what is hidden. */
    if (is_numeric && w->noise > MS_NOISE_FOLDED && !w->visitor->sees_filtered &&
        w->group->class < MS_FIRST_HIDDEN_CLASS &&
        !ms_diff_lists(w->diff, ms_class_of_noise(w->noise))) {
        MS_TRY(visit_gaps(w, address));
        w->done = ms_max(w->done, ms_part_range(array).end);
        return NULL;
    }
    if (is_numeric && offer && w->visitor->array)
        MS_TRY(offer_array(w, type, address, &enter));
    if (!enter || (!w->visitor->change && (is_numeric || !holds_numbers(type))))
        return NULL;
    size_t depth = w->path.steps.count;
    ms_range rest = ms_range_clip(ms_part_range(array), w->within);
    while (rest.start < rest.end && (rest.start = ms_delta_next(w->delta, rest)) < rest.end) {
        MS_TRY(ms_work_poll(w->diff->work));
        if (!type->gap)
            MS_TRY(skip_tolerated(w, type->element, address, &rest));
        if (rest.start == rest.end)
            break;
        ms_part element = ms_part_child(array, (rest.start - address) / ms_type_stride(type));
        ms_path_push(&w->path, element.step);
        MS_TRY(walk(w, &element, !is_numeric));
        ms_path_truncate(&w->path, depth);
        rest.start = ms_part_range(&element).end + type->gap;
    }
    return NULL;
}

/* Goes from one changed byte straight to the next. */
static ms_error *walk_bits(walker *w, const ms_part *bits)
{
    size_t depth = w->path.steps.count;
    ms_range rest = ms_range_clip(ms_part_range(bits), w->within);
    for (; w->visitor->change && rest.start < rest.end &&
           (rest.start = ms_delta_next(w->delta, rest)) < rest.end;
         rest.start++) {
        MS_TRY(ms_work_poll(w->diff->work));
        ms_range indexes = ms_bits_within(bits, (ms_range){rest.start, rest.start + 1});
        for (uint64_t i = indexes.start; i < indexes.end; i++) {
            ms_part bit = ms_part_child(bits, i);
            ms_path_push(&w->path, bit.step);
            MS_TRY(visit_value(w, &bit));
            ms_path_truncate(&w->path, depth);
        }
    }
    return NULL;
}

/* Whether it makes sense as one value. If not, its fields are shown as they are. */
static bool is_whole(const walker *w, const ms_part *part, const ms_value_type *value,
                     ms_space *new)
{
    ms_cursor cursor;
    ms_contents contents;
    if (w->in_union || w->group->space != w->diff->spaces.items ||
        (ms_diff_is_paired(w->diff) && !ms_type_has_row_across_runs(part->type, value) &&
         !ms_container_has_other_size(w->diff, part->type, part->address)))
        return false;
    /* What else such a pointer holds, such as a deleter, is the program's own. */
    if (value->kind == MS_VALUE_POINTER)
        return value->count_method || part->type->size == value->element->size;
    return ms_value_is_container(value) ? ms_cursor_open(&cursor, value, new, part->address)
                                        : ms_value_contents(value, new, part->address, &contents);
}

static ms_error *walk_with_states(walker *w, const ms_part *part, const ms_value_type *wrapper)
{
    size_t depth = w->path.steps.count;
    for (unsigned i = 0; i <= wrapper->state_count; i++) {
        ms_part inner = ms_wrapper_part(wrapper, part->address, i);
        ms_path_push(&w->path, inner.step);
        if (has_change(w, ms_part_range(&inner)))
            MS_TRY(walk(w, &inner, true));
        ms_path_truncate(&w->path, depth);
    }
    return NULL;
}

static ms_error *walk_struct(walker *w, const ms_part *part, bool offer)
{
    const ms_value_type *value = ms_value_type_of(part->type, w->group->space->new->platform);
    if (!value || value->is_described)
        return walk_members(w, part);
    if (value->state_count)
        return walk_with_states(w, part, value);
    ms_memory_space old = ms_memory_as_space(w->group->space->old);
    ms_memory_space new = ms_memory_as_space(w->group->space->new);
    ms_part contents;
    bool is_one_value = is_whole(w, part, value, &new.space);
    /* A trait object's tag is its vtable, which only its own process can tell the type of. */
    bool is_alike = value->kind == MS_VALUE_VARIANT && ms_diff_is_paired(w->diff) &&
                    had_same_alternative(w, part);
    if ((value->kind != MS_VALUE_POINTER || !is_one_value) &&
        ms_value_look_through(part, &new.space, is_alike ? NULL : &old.space, &contents)) {
        ms_path_push(&w->path, contents.step);
        return has_change(w, ms_part_range(&contents)) ? walk(w, &contents, offer) : NULL;
    }
    /* What changed beside the tag of a variant without contents is only left over. */
    if (is_one_value && ms_rust_variants(part->type) && had_same_alternative(w, part))
        return NULL;
    return is_one_value ? visit(w, part, true) : walk_members(w, part);
}

static ms_error *walk_as_declared(walker *w, const ms_part *part, bool offer)
{
    const ms_type *type = part->type;
    if (type->kind == MS_TYPE_STRUCT)
        return walk_struct(w, part, offer);
    if (type->bit)
        return walk_bits(w, part);
    if (type->kind == MS_TYPE_UNION && w->in_union)
        return walk_members(w, part);
    if (type->kind == MS_TYPE_ARRAY && !ms_type_is_text(type))
        return walk_elements(w, part, offer);
    if (type->kind == MS_TYPE_UNION || type->kind == MS_TYPE_ARRAY || ms_type_is_scalar(type))
        return visit_value(w, part);
    /* Its bytes are shown as they are, and must not join a run that began before it. */
    return visit_gaps(w, part->address);
}

static ms_error *walk_described(walker *w, const ms_part *part, const ms_value_type *value,
                                bool offer)
{
    ms_memory_space new = ms_memory_as_space(w->group->space->new);
    ms_range own = ms_part_range(part);
    ms_contents contents;
    ms_cursor cursor;
    if (value->kind == MS_VALUE_WRAPPER)
        return walk(w, &(ms_part){value->element, part->address, .step = part->step}, offer);
    if (w->in_union || w->group->space != w->diff->spaces.items)
        return walk_as_declared(w, part, offer);
    if (ms_value_is_container(value))
        return !ms_diff_is_paired(w->diff) &&
                       ms_cursor_start(&cursor, value, &new.space, part->address)
                   ? visit(w, part, true)
                   : walk_as_declared(w, part, offer);
    if (!ms_value_contents(value, &new.space, part->address, &contents))
        return walk_as_declared(w, part, offer);
    if (!contents.part.type || !had_same_alternative(w, part))
        return visit(w, part, true);
    /* What changed beside a small value is its tag or a leftover, and no padding. */
    ms_range live = ms_part_range(&contents.part);
    if (ms_range_size(own) <= MS_SCALAR_LIMIT &&
        (has_change(w, (ms_range){own.start, live.start}) ||
         has_change(w, (ms_range){live.end, own.end})))
        return visit(w, part, true);
    ms_path_push(&w->path, contents.part.step);
    return has_change(w, live) ? walk(w, &contents.part, offer) : NULL;
}

/* What the user asked for by name is no noise, and neither is what was none in OLD. */
static ms_noise noise_of(const walker *w, const ms_part *part)
{
    const ms_diff_space *space = w->group->space;
    if ((w->group->is_selected && !w->path.steps.count) || space != w->diff->spaces.items)
        return MS_NOISE_NONE;
    ms_memory_space old = ms_memory_as_space(&w->diff->old->host),
                    new = ms_memory_as_space(space->new);
    ms_noise noise = ms_described_noise(part->type, &new.space, part->address, NULL);
    return noise && !w->group->is_fresh
               ? (ms_noise)ms_min(noise,
                                  ms_described_noise(part->type, &old.space,
                                                     ms_old_address(space, part->address), NULL))
               : noise;
}

/* `offer` is false within an array of numbers, which the visitor has had as a whole. */
static ms_error *walk(walker *w, const ms_part *part, bool offer)
{
    const ms_value_type *value = ms_value_type_of(part->type, w->group->space->new->platform);
    ms_noise outer = w->noise;
    if (part->type->rules) {
        ms_noise own = noise_of(w, part);
        if (own > outer && !part->bit_size)
            MS_TRY(visit_gaps(w, part->address));
        w->noise = own > outer ? own : outer;
    }
    ms_error *error = part->bit_size                 ? visit_value(w, part)
                      : value && value->is_described ? walk_described(w, part, value, offer)
                                                     : walk_as_declared(w, part, offer);
    w->noise = outer;
    return error;
}

typedef struct {
    ms_diff *diff;
    const ms_visitor *visitor;
} bulk_walk;

static ms_error *walk_part(void *context, const ms_group *part)
{
    const bulk_walk *bulk = context;
    return ms_group_walk(bulk->diff, part, bulk->visitor);
}

ms_error *ms_group_walk(ms_diff *diff, const ms_group *group, const ms_visitor *visitor)
{
    if (group->parts)
        return visitor->change || group->heap.kind == MS_HEAP_BULK
                   ? ms_group_each(diff, group, walk_part, &(bulk_walk){diff, visitor})
                   : NULL;
    MS_AUTO(free_walker)
    walker w = {diff,
                group,
                visitor,
                &group->space->delta,
                group->range,
                group->range.start,
                group->range.start,
                .path = {&group->place.object},
                .noise = group->noise};
    const ms_object *object = &group->place.object;
    if (group->kind != MS_MODIFIED) {
        ms_change change = {group, group->class, group->range, .path = &w.path};
        return visitor->change ? visitor->change(visitor->context, &change) : NULL;
    }
    ms_part whole = ms_object_part(object);
    if (object->type)
        MS_TRY(walk(&w, &whole, true));
    return visit_gaps(&w, group->range.end);
}

ms_error *ms_union_walk(ms_diff *diff, const ms_change *change, const ms_visitor *visitor)
{
    const ms_group *group = change->group;
    MS_AUTO(free_walker)
    walker w = {diff,
                group,
                visitor,
                &group->space->delta,
                ms_range_clip(change->range, group->range),
                .in_union = true,
                .noise = change->noise,
                .path = {change->path->root}};
    ms_part whole = {change->type, change->range.start};
    ms_path_append(&w.path, change->path);
    /* Its members are named from the record around it, as its first one was. */
    if (change->is_anonymous) {
        whole.step = ms_path_last(change->path);
        whole.step.kind = MS_STEP_INLINE;
        ms_path_truncate(&w.path, change->path->steps.count - 1);
    }
    return walk(&w, &whole, true);
}
