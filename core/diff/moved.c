#include "core/diff/moved.h"

#include "core/diff/pair/pair.h"
#include "core/numeric/grade.h"
#include "core/value/runtime.h"

enum {
    TYPE_DEPTH = 8,     /* a type that goes deeper is taken to hold floats */
    NESTING_LIMIT = 16, /* containers that are corrupt may hold themselves */
    STEP_LIMIT = 1 << 26,
};

typedef struct {
    ms_diff *diff;
    ms_memory_space old, new;
    ms_moved_nans *found;
    ms_path path;
    unsigned nesting;
    uint64_t steps;
} search;

static void free_search(search *self)
{
    ms_path_free(&self->path);
}

void ms_moved_nans_free(ms_moved_nans *found)
{
    ms_text_free(&found->first_nan);
    ms_text_free(&found->first_infinity);
    ms_array_free(&found->judged);
}

static bool may_hold_floats(const ms_type *type, ms_platform platform, unsigned depth)
{
    type = ms_type_innermost(type);
    const ms_value_type *value = ms_value_type_of(type, platform);
    if (depth == TYPE_DEPTH || ms_value_is(value, MS_VALUE_VARIANT))
        return true;
    if (value)
        return value->element ? may_hold_floats(value->element, platform, depth + 1)
                              : ms_value_is_shaped(value);
    for (uint32_t i = 0; type->kind == MS_TYPE_STRUCT && i < type->member_count; i++)
        if (may_hold_floats(type->members[i].type, platform, depth + 1))
            return true;
    return type->kind == MS_TYPE_FLOAT;
}

static void count_grade(search *self, unsigned grade, const ms_part *array, uint64_t index)
{
    ms_moved_nans *found = self->found;
    bool is_nan = grade & MS_GRADE_NEW_NAN;
    if ((is_nan ? &found->count.nans : &found->count.infinities)[0]++)
        return;
    size_t depth = self->path.steps.count;
    if (array->type->kind == MS_TYPE_ARRAY)
        ms_path_push(&self->path, ms_part_child(array, index).step);
    ms_path_format_from(is_nan ? &found->first_nan : &found->first_infinity, self->path.root,
                        &self->path);
    ms_path_truncate(&self->path, depth);
}

/* One float, or those `indexes` of an array without gaps. `old` is 0 if they are all new. */
static ms_error *search_floats(search *self, const ms_part *part, ms_range indexes, uint64_t old)
{
    const ms_type *type = part->type->kind == MS_TYPE_ARRAY ? part->type->element : part->type;
    ms_grader grader = {type, self->new.space.platform, .level = ms_best_vector_level()};
    _Alignas(64) uint8_t before[MS_GRADE_LIMIT], after[MS_GRADE_LIMIT], grades[MS_GRADE_LIMIT];
    for (uint64_t i = indexes.start, count; i < indexes.end; i += count) {
        count = ms_min(indexes.end - i, MS_GRADE_LIMIT / type->size);
        uint64_t offset = i * type->size, size = count * type->size;
        MS_TRY(ms_work_poll(self->diff->work));
        if (!ms_memory_read(self->new.memory, part->address + offset, after, size))
            break;
        if (!old || !ms_memory_read(self->old.memory, old + offset, before, size))
            memset(before, 0, size);
        unsigned wanted = MS_GRADE_NEW_NAN | MS_GRADE_NEW_INF;
        if (ms_grade(&grader, before, after, count, grades).grades & wanted)
            for (uint64_t k = 0; k < count; k++)
                if (grades[k] & wanted)
                    count_grade(self, grades[k], part, i + k);
    }
    return NULL;
}

static ms_error *judge(search *self, ms_range range)
{
    ms_ranges *judged = &self->found->judged;
    ms_range *last = judged->count ? &judged->items[judged->count - 1] : NULL;
    if (!last || range.start < last->start || range.start > last->end)
        return range.start < range.end ? MS_APPEND(judged, range) : NULL;
    last->end = ms_max(last->end, range.end);
    return NULL;
}

/* In these, `old` has no type if the path led nowhere. */
static ms_error *search_part(search *self, const ms_part *new, ms_part old);

static ms_error *search_child(search *self, const ms_part *new, ms_part old)
{
    size_t depth = self->path.steps.count;
    ms_path_push(&self->path, new->step);
    MS_TRY(search_part(self, new, old));
    ms_path_truncate(&self->path, depth);
    return NULL;
}

/* The elements from number `from` on. */
static ms_error *search_elements(search *self, const ms_part *new, ms_part old, uint64_t from)
{
    const ms_type *type = new->type;
    uint64_t kept = old.type ? ms_min(old.type->count, type->count) : 0;
    if (!type->element->size || !may_hold_floats(type, self->new.space.platform, 0))
        return NULL;
    if (!type->has_gaps)
        MS_TRY(judge(self, (ms_range){new->address + from * type->element->size,
                                      new->address + type->count * type->element->size}));
    if (type->element->kind == MS_TYPE_FLOAT && !type->gap && !(old.type && old.type->gap)) {
        MS_TRY(search_floats(self, new, (ms_range){from, kept}, old.address));
        return search_floats(self, new, (ms_range){ms_max(from, kept), type->count}, 0);
    }
    for (uint64_t i = from; i < type->count && self->steps < STEP_LIMIT; i++) {
        ms_part element = ms_part_child(new, i);
        if (!MS_FIND(&self->new.memory->extents, element.address))
            break;
        MS_TRY(search_child(self, &element, i < kept ? ms_part_child(&old, i) : (ms_part){0}));
    }
    return NULL;
}

/* What has kept both its subscripts and its address is an ordinary change. */
static ms_error *search_shaped(search *self, const ms_container_change *change)
{
    const ms_part *new = &change->new_array.part;
    ms_part old = change->old_array.part;
    if (!new->type || change->new_array.is_view)
        return NULL;
    uint64_t common = old.type ? ms_types_common_size(old.type, new->type) : 0;
    bool is_in_place = common && old.address == new->address;
    if (!common && !(old.type && ms_types_share_subscripts(old.type, new->type)))
        old = (ms_part){0};
    if (new->type->kind != MS_TYPE_ARRAY)
        return is_in_place ? NULL : search_part(self, new, old);
    return search_elements(self, new, old,
                           is_in_place ? ms_min(old.type->count, new->type->count) : 0);
}

static ms_error *search_vector(search *self, const ms_container_change *change)
{
    const ms_value_type *value = change->value;
    ms_cursor before = {0}, after;
    if (!ms_cursor_open(&after, value, &self->new.space, change->address) ||
        (change->had_value &&
         !ms_cursor_open(&before, value, &self->old.space, change->old_address)))
        return NULL;
    ms_type old = {.kind = MS_TYPE_ARRAY, .element = value->element, .count = before.size};
    ms_type new = {.kind = MS_TYPE_ARRAY, .element = value->element, .count = after.size};
    return search_elements(self, &(ms_part){&new, after.first}, (ms_part){&old, before.first},
                           before.first == after.first ? ms_min(old.count, new.count) : 0);
}

static ms_error *search_entry(void *context, const ms_element_change *element)
{
    search *self = context;
    size_t depth = self->path.steps.count;
    if (element->kind == MS_REMOVED || element->bit_size)
        return NULL;
    ms_part new = ms_element_part(element, false);
    ms_path_append(&self->path, element->path);
    MS_TRY(search_part(self, &new,
                       element->kind == MS_ADDED ? (ms_part){0} : ms_element_part(element, true)));
    ms_path_truncate(&self->path, depth);
    return self->steps < STEP_LIMIT ? NULL : &ms_stop;
}

static ms_error *search_container(search *self, const ms_part *new, ms_part old)
{
    ms_container_change change;
    if (self->nesting == NESTING_LIMIT ||
        !may_hold_floats(new->type, self->new.space.platform, 0) ||
        !ms_container_change_open_at(&change, self->diff, new->type, old.type ? old.address : 0,
                                     new->address))
        return NULL;
    self->nesting++;
    ms_error *error = ms_value_is_shaped(change.value) ? search_shaped(self, &change)
                      : ms_value_is_vector(change.value)
                          ? search_vector(self, &change)
                          : ms_container_change_walk(&change, search_entry, self);
    self->nesting--;
    return ms_error_except(error, MS_ERROR_STOP);
}

static ms_error *search_part(search *self, const ms_part *new, ms_part old)
{
    const ms_type *type = new->type;
    const ms_value_type *value = ms_value_type_of(type, self->new.space.platform);
    self->steps++;
    MS_TRY(ms_work_poll(self->diff->work));
    if (ms_type_is_of_runtime(type) || (value && (value->is_described || value->is_borrowed)))
        return NULL;
    if (ms_value_is_container(value))
        return search_container(self, new, old);
    if (value) {
        ms_contents before, after;
        if (!ms_value_contents(value, &self->new.space, new->address, &after) || !after.part.type)
            return NULL;
        bool is_same = old.type &&
                       ms_value_contents(value, &self->old.space, old.address, &before) &&
                       before.tag == after.tag;
        return search_child(self, &after.part, is_same ? before.part : (ms_part){0});
    }
    if (type->kind == MS_TYPE_ARRAY)
        return search_elements(self, new, old, 0);
    if (type->kind == MS_TYPE_FLOAT) {
        MS_TRY(judge(self, ms_part_range(new)));
        return search_floats(self, new, (ms_range){0, 1}, old.type ? old.address : 0);
    }
    for (uint64_t i = 0; type->kind == MS_TYPE_STRUCT && i < ms_part_count(new); i++) {
        ms_part member = ms_part_child(new, i);
        ms_value_name_base(&member, self->new.space.platform);
        MS_TRY(search_child(self, &member, old.type ? ms_part_child(&old, i) : old));
    }
    return NULL;
}

ms_error *ms_find_moved_nans(ms_diff *diff, const ms_part *part, const ms_path *path, bool is_fresh,
                             ms_moved_nans *out)
{
    MS_AUTO(free_search)
    search self = {diff,
                   ms_memory_as_space(&diff->old->host),
                   ms_memory_as_space(&diff->new->host),
                   out,
                   {path ? path->root : NULL}};
    ms_container_change change;
    /* A container that is new may have taken over another's buffer, and all that was in it. */
    if (diff->processes != MS_ONE_PROCESS ||
        (ms_container_change_open(&change, diff, part->type, part->address, is_fresh) &&
         !change.had_value))
        return NULL;
    if (path)
        ms_path_append(&self.path, path);
    MS_TRY(search_part(&self, part, is_fresh ? (ms_part){0} : *part));
    return self.path.failed || out->first_nan.failed || out->first_infinity.failed ? &ms_no_memory
                                                                                   : NULL;
}

static ms_error *read_shifted(ms_space *space, uint64_t address, void *bytes, size_t size,
                              size_t *got)
{
    const ms_moved_array *self = (ms_moved_array *)space;
    uint64_t start = address + self->shift;
    *got = size;
    return ms_memory_copy(self->old, (ms_range){start, start + size}, bytes);
}

void ms_moved_array_free(ms_moved_array *array)
{
    ms_delta_free(&array->delta);
    ms_memory_free(&array->view);
}

static ms_error *holds(const ms_memory *memory, const ms_part *part, bool *out)
{
    MS_AUTO(ms_array_free) ms_ranges readable = {0};
    MS_TRY(ms_memory_ranges(memory, MS_READABLE_STATES, &readable));
    const ms_range *found = MS_FIND(&readable, part->address);
    *out = found && part->type->size <= found->end - part->address;
    return NULL;
}

static ms_error *find_buffers(const ms_container_change *change, ms_part *old, ms_part *new)
{
    const ms_snapshot *snapshot = change->diff->new;
    ms_memory_space earlier = ms_memory_as_space(&change->diff->old->host);
    ms_memory_space later = ms_memory_as_space(&snapshot->host);
    ms_cursor before, after;
    *old = change->old_array.part;
    *new = change->new_array.part;
    if (!ms_value_is_vector(change->value) || !change->new_size ||
        change->old_size != change->new_size ||
        !ms_cursor_open(&before, change->value, &earlier.space, change->old_address) ||
        !ms_cursor_open(&after, change->value, &later.space, change->address) ||
        !ms_type_is_scalar(change->value->element))
        return NULL;
    MS_TRY(ms_types_array_of(ms_module_set_types(snapshot->module_set), change->value->element,
                             after.size, &new->type));
    *old = (ms_part){new->type, before.first};
    new->address = after.first;
    return NULL;
}

ms_error *ms_moved_array_compare(ms_diff *diff, ms_part old, ms_part new, ms_moved_array *out)
{
    static const ms_space_ops ops = {.read = read_shifted};
    const ms_memory *memory = &diff->old->host;
    bool has_old, has_new;
    if (!new.type || old.type != new.type || !ms_type_is_numeric_array(new.type) ||
        !new.type->size || new.type->has_gaps)
        return NULL;
    MS_TRY(holds(memory, &old, &has_old));
    MS_TRY(holds(&diff->new->host, &new, &has_new));
    if (!has_old || !has_new)
        return NULL;
    ms_range range = ms_part_range(&new);
    out->source = (ms_space){&ops, memory->platform, ms_memory_is_concurrent(memory)};
    out->old = memory;
    out->shift = old.address - new.address;
    out->view = (ms_memory){memory->name, memory->platform, memory->store, &out->source};
    MS_TRY(ms_memory_append(&out->view, (ms_extent){range, MS_EXTENT_DEFERRED}));
    MS_TRY(ms_delta_scan(&out->delta, &out->view, &diff->new->host, &(ms_ranges){&range, 1, 1},
                         diff->work));
    out->numbers = (ms_numbers){&out->delta,           new.address,     ms_type_innermost(new.type),
                                ms_shape_of(new.type), .within = range, .array = new.type};
    return NULL;
}

ms_error *ms_moved_array_open(const ms_container_change *change, ms_moved_array *out)
{
    ms_part old, new;
    if (!change->is_reallocated || change->value->has_computed_values)
        return NULL;
    MS_TRY(find_buffers(change, &old, &new));
    return ms_moved_array_compare(change->diff, old, new, out);
}
