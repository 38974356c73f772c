#include "core/diff/changes.h"

#include <inttypes.h>

#include "core/diff/internal.h"
#include "core/value/containers.h"

typedef struct {
    ms_diff *diff;
    const ms_group *group;
    const ms_visitor *visitor;
    ms_delta *delta;
    ms_range within;
    uint64_t done;   /* changed bytes below this are accounted for */
    uint64_t listed; /* the same, counting only listed values */
    bool in_union;   /* members overlap, so there is no accounting and no padding */
    ms_text suffix, path;
} walker;

/* Where a member is within the named record that the path has reached. */
typedef struct {
    const ms_type *owner;
    uint64_t owner_address;
    const ms_member *base;
} lineage;

static ms_error *walk(walker *w, const ms_type *type, uint64_t address, bool offer);

static void free_walker(walker *w)
{
    ms_text_free(&w->suffix);
    ms_text_free(&w->path);
}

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

/* Whether no field owns the byte at `offset`, or only a part of it. */
static bool find_padding(const ms_type *type, uint64_t offset, const char **after)
{
    if (type->kind == MS_TYPE_ARRAY && type->element->size)
        return find_padding(type->element, offset % type->element->size, after);
    if (type->kind != MS_TYPE_STRUCT || type->has_unplaced_bases)
        return false;
    for (uint32_t i = type->member_count; i-- > 0;) {
        const ms_member *member = &type->members[i];
        if (member->offset > offset)
            continue;
        if (!member->bit_size && offset - member->offset < member->type->size)
            return find_padding(member->type, offset - member->offset, after);
        *after = member->name;
        /* What follows a flexible array's start is its elements. */
        return member->type->size != 0;
    }
    return true;
}

/* The changed bytes before `end` that no field has claimed. */
static ms_error *visit_unclaimed(walker *w, uint64_t end)
{
    const ms_object *object = &w->group->place.object;
    end = ms_min(end, w->within.end);
    while (w->visitor->change && !w->in_union && w->done < end) {
        MS_TRY(ms_work_poll(w->diff->work));
        ms_range run = ms_delta_next_run(w->delta, (ms_range){w->done, end});
        if (!ms_range_size(run))
            break;
        w->done = w->listed = run.end;
        ms_change change = {w->group, w->group->class, run, .changed = ms_range_size(run)};
        change.is_padding =
            object->type &&
            find_padding(object->type, run.start - object->range.start, &change.padding_after);
        change.is_foreign = change.is_padding && w->group->heap.is_uncertain;
        change.is_padding &= !change.is_foreign;
        MS_TRY(ms_diff_visit_bytes(w->diff, &change, w->visitor));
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

static ms_error *spell_path(walker *w, const char **path, const char **suffix)
{
    *suffix = ms_text_string(&w->suffix);
    ms_text_truncate(&w->path, 0);
    if (w->group->place.object.name)
        ms_object_spell(&w->path, &w->group->place.object, *suffix);
    *path = w->path.data;
    return w->suffix.failed || w->path.failed ? &ms_no_memory : NULL;
}

/* A value that is only partly saved has no value, and is left to show as plain bytes. */
static ms_error *visit_value(walker *w, ms_change change)
{
    if (!w->visitor->change || !is_readable(w, change.range))
        return NULL;
    change.group = w->group;
    change.class = w->group->class;
    ms_values values;
    if (change.bit_size && ms_change_values(&change, &values) &&
        ms_scalar_integer(&values.old) == ms_scalar_integer(&values.new))
        return NULL;
    MS_TRY(visit_unclaimed(w, change.range.start));
    if (!w->in_union) {
        change.class = ms_diff_filter(w->diff, &change);
        ms_range claimed = ms_range_clip(change.range, (ms_range){w->done, w->within.end});
        if (ms_diff_lists(w->diff, change.class)) {
            /* It takes over a byte that it shares with a hidden bitfield. */
            claimed = ms_range_clip(change.range, (ms_range){w->listed, w->within.end});
            w->listed = ms_max(w->listed, claimed.end);
        }
        change.changed = ms_delta_count(w->delta, claimed);
        w->done = ms_max(w->done, claimed.end);
    }
    if (!w->visitor->sees_filtered && !ms_diff_lists(w->diff, change.class))
        return NULL;
    MS_TRY(spell_path(w, &change.path, &change.suffix));
    return w->visitor->change(w->visitor->context, &change);
}

static const char *first_name_in(const ms_type *record)
{
    for (uint32_t i = 0; i < record->member_count; i++) {
        const ms_member *member = &record->members[i];
        const char *name = member->name ? member->name : first_name_in(member->type);
        if (name && !member->offset)
            return name;
    }
    return NULL;
}

static ms_error *walk_members(walker *w, const ms_type *record, uint64_t address, lineage line);

static ms_error *walk_member(walker *w, const ms_member *member, uint64_t address, lineage line)
{
    ms_change change = {.range = {address, address + ms_member_size(member)},
                        .bit_offset = member->bit_offset,
                        .bit_size = member->bit_size,
                        .type = member->type};
    if (!has_change(w, change.range))
        return NULL;
    ms_path_add_member(&w->suffix, line.owner, address - line.owner_address, member, line.base);
    if (member->bit_size)
        return member->name ? visit_value(w, change) : NULL;
    if (member->name || !ms_type_is_record(member->type))
        return member->name ? walk(w, member->type, address, true) : NULL;
    if (member->type->kind == MS_TYPE_UNION && !w->in_union && first_name_in(member->type)) {
        ms_text_format(&w->suffix, ".%s", first_name_in(member->type));
        change.is_anonymous = true;
        return visit_value(w, change);
    }
    line.base = member->is_base ? member : line.base;
    return walk_members(w, member->type, address, line);
}

static ms_error *walk_members(walker *w, const ms_type *record, uint64_t address, lineage line)
{
    size_t length = w->suffix.length;
    for (uint32_t i = 0; i < record->member_count; i++) {
        MS_TRY(walk_member(w, &record->members[i], address + record->members[i].offset, line));
        ms_text_truncate(&w->suffix, length);
    }
    return NULL;
}

static ms_shape shape_of(const ms_type *array, const ms_shape *wanted)
{
    ms_shape shape = {0};
    for (; array->kind == MS_TYPE_ARRAY; array = array->element) {
        if (shape.rank < MS_RANK_LIMIT)
            shape.lengths[shape.rank++] = array->count;
        else
            shape.lengths[MS_RANK_LIMIT - 1] *= array->count;
    }
    return shape.rank == 1 && wanted->rank && ms_shape_count(wanted) == shape.lengths[0] ? *wanted
                                                                                         : shape;
}

static uint64_t first_index(const walker *w)
{
    return w->suffix.length ? 0 : w->group->place.object.first_index;
}

static ms_error *offer_array(walker *w, const ms_type *type, uint64_t address, bool *enter)
{
    const ms_type *element = ms_type_innermost(type);
    ms_range within = ms_range_clip((ms_range){address, address + type->size}, w->within);
    within.start += (element->size - (within.start - address) % element->size) % element->size;
    within.end -= (within.end - address) % element->size;
    if (within.start >= within.end || !has_change(w, within))
        return NULL;
    MS_TRY(visit_unclaimed(w, within.start));
    ms_changed_array array = {w->group, type};
    array.numbers =
        (ms_numbers){w->delta,       address, element, shape_of(type, &w->diff->options.shape),
                     first_index(w), within};
    MS_TRY(spell_path(w, &array.path, &array.suffix));
    MS_TRY(w->visitor->array(w->visitor->context, &array, enter));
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
    MS_TRY(visit_unclaimed(w, whole.start));
    MS_TRY(ms_skip_tolerated(w->delta, element, tolerance, w->diff->work, &whole));
    w->done = ms_max(w->done, whole.start);
    rest->start = ms_delta_next(w->delta, (ms_range){whole.start, rest->end});
    return NULL;
}

/* Goes from one changed element straight to the next. */
static ms_error *walk_elements(walker *w, const ms_type *type, uint64_t address, bool offer)
{
    bool enter = true, is_numeric = ms_type_is_numeric_array(type);
    if (is_numeric && offer && w->visitor->array)
        MS_TRY(offer_array(w, type, address, &enter));
    if (!enter || (!w->visitor->change && (is_numeric || !holds_numbers(type))))
        return NULL;
    size_t length = w->suffix.length;
    uint64_t size = type->element->size, first = first_index(w);
    ms_range rest = ms_range_clip((ms_range){address, address + type->size}, w->within);
    while (rest.start < rest.end && (rest.start = ms_delta_next(w->delta, rest)) < rest.end) {
        MS_TRY(ms_work_poll(w->diff->work));
        MS_TRY(skip_tolerated(w, type->element, address, &rest));
        if (rest.start == rest.end)
            break;
        uint64_t index = (rest.start - address) / size;
        ms_text_format(&w->suffix, "[%" PRIu64 "]", first + index);
        MS_TRY(walk(w, type->element, address + index * size, !is_numeric));
        ms_text_truncate(&w->suffix, length);
        rest.start = address + (index + 1) * size;
    }
    return NULL;
}

/* Whether it makes sense as a whole. If not, its fields are shown as they are. */
static bool is_whole(walker *w, const ms_type *type, const ms_container *container,
                     uint64_t address)
{
    ms_memory_space memory = ms_memory_as_space(w->group->space->new);
    ms_cursor cursor;
    bool engaged;
    if (w->in_union || ms_diff_is_paired(w->diff) || w->group->space != w->diff->spaces.items)
        return false;
    if (container->kind == MS_CONTAINER_OPTIONAL)
        return ms_optional_read(container, &memory.space, address, &engaged);
    if (container->kind == MS_CONTAINER_UNIQUE_PTR)
        return type->size == container->element->size;
    return container->kind == MS_CONTAINER_SHARED_PTR ||
           ms_cursor_open(&cursor, container, &memory.space, address);
}

static bool stays_engaged(const walker *w, const ms_container *optional, uint64_t address)
{
    ms_memory_space old = ms_memory_as_space(w->group->space->old);
    ms_memory_space new = ms_memory_as_space(w->group->space->new);
    bool was = false, is = false;
    ms_optional_read(optional, &old.space, address, &was);
    ms_optional_read(optional, &new.space, address, &is);
    return was && is;
}

static ms_error *walk_struct(walker *w, const ms_type *type, uint64_t address, bool offer)
{
    ms_container container;
    bool is_container = ms_container_of(type, w->group->space->new->platform, &container);
    if (is_container && container.kind == MS_CONTAINER_ARRAY)
        return walk(w, container.element, address + container.element_offset, offer);
    if (is_container && container.kind == MS_CONTAINER_OPTIONAL &&
        stays_engaged(w, &container, address)) {
        ms_text_add(&w->suffix, ".value()");
        return walk(w, container.element, address + container.element_offset, offer);
    }
    if (is_container && is_whole(w, type, &container, address))
        return visit_value(w, (ms_change){.range = {address, address + type->size}, .type = type});
    return walk_members(w, type, address, (lineage){type, address});
}

static ms_error *walk(walker *w, const ms_type *type, uint64_t address, bool offer)
{
    if (type->kind == MS_TYPE_STRUCT)
        return walk_struct(w, type, address, offer);
    if (type->kind == MS_TYPE_UNION && w->in_union)
        return walk_members(w, type, address, (lineage){type, address});
    if (type->kind == MS_TYPE_ARRAY && !ms_type_is_text(type))
        return walk_elements(w, type, address, offer);
    if (type->kind == MS_TYPE_UNION || type->kind == MS_TYPE_ARRAY || ms_type_is_scalar(type))
        return visit_value(w, (ms_change){.range = {address, address + type->size}, .type = type});
    return NULL;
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
                group->range.start};
    const ms_object *object = &group->place.object;
    if (group->kind != MS_MODIFIED) {
        ms_change whole = {group, group->class, group->range};
        MS_TRY(spell_path(&w, &whole.path, &whole.suffix));
        return visitor->change ? visitor->change(visitor->context, &whole) : NULL;
    }
    if (object->type)
        MS_TRY(walk(&w, object->type, object->range.start, true));
    return visit_unclaimed(&w, group->range.end);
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
                .in_union = true};
    ms_text_add(&w.suffix, change->suffix);
    if (change->is_anonymous)
        ms_text_truncate(&w.suffix, (size_t)(strrchr(change->suffix, '.') - change->suffix));
    return walk(&w, change->type, change->range.start, true);
}

static ms_error *walk_groups(ms_diff *diff, const ms_visitor *visitor)
{
    MS_EACH (group, &diff->groups)
        MS_TRY(ms_group_walk(diff, group, visitor));
    return NULL;
}

ms_error *ms_diff_walk(ms_diff *diff, const ms_visitor *visitor)
{
    ms_error *error =
        diff->options.raw ? ms_diff_walk_runs(diff, visitor) : walk_groups(diff, visitor);
    return ms_error_except(error, MS_ERROR_STOP);
}
