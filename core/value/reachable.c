#include "core/value/reachable.h"

#include "core/base/hash.h"
#include "core/value/shaped.h"

enum {
    STEP_LIMIT = 1 << 25,
    POLL_INTERVAL = 4096,
};

typedef struct {
    uint64_t pointer;
    UT_hash_handle hh;
} seen_object;

typedef struct {
    ms_reachable *out;
    ms_runtime *runtime;
    ms_space *space;
    ms_work *work;
    ms_ranges all, references, numbers; /* in no order */
    ms_arena arena;
    seen_object *seen; /* in the order of insertion, so it is the queue too */
    uint64_t steps;
} search;

static void free_search(search *s)
{
    HASH_CLEAR(hh, s->seen);
    ms_arena_free(&s->arena);
    ms_array_free(&s->all);
    ms_array_free(&s->references);
    ms_array_free(&s->numbers);
}

void ms_reachable_free(ms_reachable *reachable)
{
    ms_array_free(&reachable->all);
    ms_array_free(&reachable->references);
    ms_array_free(&reachable->numbers);
    ms_array_free(&reachable->objects);
}

static ms_error *take_step(search *s)
{
    s->out->is_cut |= ++s->steps > STEP_LIMIT;
    if (s->out->is_cut)
        return &ms_stop;
    return s->work && s->steps % POLL_INTERVAL == 0 ? ms_work_poll(s->work) : NULL;
}

static ms_error *add_range(ms_ranges *list, ms_range range)
{
    if (list->count && list->items[list->count - 1].end == range.start && range.start < range.end)
        list->items[list->count - 1].end = range.end;
    else if (range.start < range.end)
        return MS_APPEND(list, range);
    return NULL;
}

static ms_error *add_own_bytes(search *s, uint64_t pointer, const ms_runtime_object *object)
{
    ms_range own = ms_part_range(&object->part);
    MS_TRY(add_range(&s->all, ms_range_clip(own, (ms_range){0, object->header.start})));
    MS_TRY(add_range(&s->all, ms_range_clip(own, (ms_range){object->header.end, UINT64_MAX})));
    MS_TRY(add_range(&s->all, object->opaque));
    return s->out->wants_parts ? MS_APPEND(&s->out->objects, pointer) : NULL;
}

static ms_error *add_target(search *s, uint64_t reference, bool is_start)
{
    ms_runtime_object object;
    uint64_t pointer;
    seen_object *seen;
    if (!ms_space_read_pointer(s->space, reference, &pointer) || !pointer)
        return NULL;
    bool is_object = s->runtime->ops->object(s->runtime, s->space, pointer, &object);
    if (is_object && object.nature >= MS_OBJECT_CODE && !is_start)
        return NULL;
    s->out->unsound += !is_start && (!is_object || object.is_foreign);
    if (!is_object || !object.part.type)
        return is_object ? add_range(&s->all, object.opaque) : NULL;
    /* Those in the runtime's own data are constants. */
    if (object.nature == MS_OBJECT_SCALAR)
        return ms_range_has(s->runtime->module->range, pointer)
                   ? NULL
                   : add_own_bytes(s, pointer, &object);
    HASH_FIND(hh, s->seen, &pointer, sizeof pointer, seen);
    if (seen)
        return NULL;
    if (!(seen = ms_arena_copy(&s->arena, &(seen_object){pointer}, sizeof *seen)))
        return &ms_no_memory;
    HASH_ADD(hh, s->seen, pointer, sizeof pointer, seen);
    return ms_hash_check(&seen->hh);
}

static ms_error *add_references(search *s, ms_range range, bool is_mutable)
{
    uint64_t word = s->space->platform.pointer_size, unused;
    uint64_t at = range.start;
    for (; at < range.end && ms_space_read_pointer(s->space, at, &unused); at += word) {
        MS_TRY(take_step(s));
        MS_TRY(add_target(s, at, false));
    }
    range.end = at;
    return is_mutable && s->out->wants_parts ? add_range(&s->references, range) : NULL;
}

static ms_error *add_elements(search *s, const ms_type *element, ms_range range, bool is_mutable)
{
    if (ms_type_is_runtime_reference(element))
        return add_references(s, range, is_mutable);
    return s->out->wants_parts ? add_range(&s->numbers, range) : NULL;
}

static ms_error *add_array(search *s, const ms_part *array)
{
    MS_AUTO(ms_array_free) ms_ranges runs = {0};
    const ms_type *element = ms_type_innermost(array->type);
    bool has_references = false;
    for (uint32_t i = 0; i < element->member_count; i++)
        has_references |= element->members[i].type->kind >= MS_TYPE_POINTER;
    MS_TRY(ms_type_add_runs(array->type, array->address, &runs));
    MS_EACH (run, &runs) {
        MS_TRY(take_step(s));
        MS_TRY(add_range(&s->all, *run));
        if (!has_references)
            MS_TRY(add_elements(s, element, *run, true));
    }
    return NULL;
}

static ms_error *add_container(search *s, const ms_value_type *value, uint64_t address,
                               bool is_mutable)
{
    ms_held_array held;
    ms_cursor cursor;
    ms_range storage;
    if (ms_value_held_array(value, s->space, address, &held))
        return held.part.type ? add_array(s, &held.part) : NULL;
    if (!ms_cursor_start(&cursor, value, s->space, address)) {
        s->out->unsound++;
        return NULL;
    }
    for (unsigned i = 0; ms_cursor_storage(&cursor, i, &storage); i++)
        if (!ms_range_has(s->runtime->module->range, storage.start))
            MS_TRY(add_range(&s->all, storage));
    for (ms_piece piece; ms_cursor_next(&cursor, &piece);) {
        ms_range range = {piece.address, piece.address + piece.count * value->element->size};
        if (!ms_range_has(cursor.storage, range.start))
            MS_TRY(add_range(&s->all, range));
        MS_TRY(add_elements(s, value->element, range, is_mutable && value->kind != MS_VALUE_SET));
    }
    s->out->unsound += cursor.is_broken;
    return NULL;
}

static ms_error *add_part(search *s, const ms_part *part, bool is_mutable)
{
    const ms_value_type *value = ms_value_type_of(part->type, s->space->platform);
    if (value)
        return add_container(s, value, part->address, is_mutable);
    if (ms_type_is_runtime_reference(ms_type_innermost(part->type)))
        return add_references(s, ms_part_range(part),
                              is_mutable && part->type->kind != MS_TYPE_ARRAY);
    for (uint32_t i = 0; i < part->type->member_count; i++) {
        ms_part member = ms_part_child(part, i);
        MS_TRY(add_part(s, &member, is_mutable));
    }
    return NULL;
}

static ms_error *add_all(search *s, const ms_part *start)
{
    MS_TRY(add_range(&s->all, ms_part_range(start)));
    if (ms_type_is_runtime_reference(start->type))
        MS_TRY(add_target(s, start->address, true));
    MS_TRY(start->type->kind == MS_TYPE_ARRAY ? add_array(s, start) : add_part(s, start, true));
    for (const seen_object *next = s->seen; next; next = next->hh.next) {
        ms_runtime_object object;
        if (!s->runtime->ops->object(s->runtime, s->space, next->pointer, &object) ||
            !object.part.type)
            continue;
        MS_TRY(add_own_bytes(s, next->pointer, &object));
        if (!object.is_foreign && ms_range_size(object.opaque) &&
            s->runtime->ops->hides_pointers(s->runtime, s->space, next->pointer)) {
            s->out->unsound++;
            s->out->example = object.part.type->name;
        }
        MS_TRY(add_part(s, &object.part,
                        object.nature != MS_OBJECT_IMMUTABLE && object.nature != MS_OBJECT_CLASS));
    }
    return NULL;
}

ms_error *ms_reachable_add(ms_reachable *reachable, ms_space *space, const ms_part *start,
                           ms_work *work)
{
    MS_AUTO(free_search) search s = {reachable, ms_runtime_of(space), space, work};
    if (!s.runtime)
        return ms_ranges_add(&reachable->all, ms_part_range(start));
    MS_TRY(ms_error_except(add_all(&s, start), MS_ERROR_STOP));
    MS_TRY(ms_ranges_add_unsorted(&reachable->references, &s.references));
    MS_TRY(ms_ranges_add_unsorted(&reachable->numbers, &s.numbers));
    return ms_ranges_add_unsorted(&reachable->all, &s.all);
}
