/* The user's WHATs as names. They come before any other name, for as long as they are true. */
#include "core/diff/counterparts.h"
#include "core/diff/internal.h"
#include "core/select/named_types.h"
#include "core/select/runtime.h"
#include "core/types/bits.h"

/* Null if there are none. */
static const ms_words *named_types_of(const ms_diff *diff)
{
    const ms_words *words = diff->options.named_types;
    return words || !diff->options.only ? words : &diff->options.only->named_types;
}

static ms_error *check_named_types(const ms_diff *diff)
{
    const ms_words *words = named_types_of(diff);
    const ms_objects *others =
        diff->options.only ? &diff->options.only->objects : &diff->old->objects;
    const char *word =
        words ? ms_named_types_find_unmatched(words, &diff->new->objects, others) : NULL;
    return word ? ms_named_type_unmatched(word) : NULL;
}

static ms_error *add(ms_diff *diff, const ms_diff_space *space, ms_objects *layer, ms_object object)
{
    if (!ms_diff_space_has(space, &object))
        return NULL;
    if (ms_object_is_of_runtime(&object))
        MS_TRY(ms_object_find_again(diff->new, &object, &diff->arena, &object));
    if (named_types_of(diff))
        MS_TRY(ms_named_types_apply(named_types_of(diff), diff->new, &object));
    const ms_type *element = diff->options.element;
    if (element && element->size && object.is_type_guessed &&
        element->size <= ms_range_size(object.range))
        MS_TRY(ms_object_retype(&object, element, diff->new->module_set));
    if (!object.type && element && element->size <= ms_range_size(object.range))
        MS_TRY(ms_object_view_as(&object, element, diff->new->module_set, &diff->arena));
    return object.type || object.space ? MS_APPEND(layer, object) : NULL;
}

/* A local that was saved by name has no name any more once its function has returned. */
static ms_error *check_in_scope(ms_diff *diff, const ms_object *object, bool *out)
{
    ms_place old, new;
    ms_address_map_find_area(diff->old_map, object->range.start, &old);
    ms_address_map_find_area(diff->new_map, object->range.start, &new);
    *out = object->space || old.area != MS_AREA_STACK || !old.frame || ms_is_same_frame(&old, &new);
    if (*out)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object_format(&name, object);
    return ms_diff_warn(
        diff, MS_WARNING_OUT_OF_SCOPE,
        "'%s' was on the stack of %s, which has returned; its bytes are no longer its own",
        ms_text_string(&name), old.frame->function ? old.frame->function : "a function");
}

static const ms_object *counterpart(const ms_object *object, const ms_objects *others)
{
    MS_EACH (other, others)
        if (ms_range_compare(object, other) == 0 &&
            strcmp(ms_object_space(object), ms_object_space(other)) == 0)
            return other;
    return NULL;
}

static ms_error *add_saved(ms_diff *diff, ms_diff_space *space, ms_objects *layer)
{
    /* Another process's objects are at other addresses. */
    const ms_objects *older = ms_diff_is_paired(diff) ? &(ms_objects){0} : &diff->old->objects;
    MS_EACH (object, older) {
        const ms_object *newer = counterpart(object, &diff->new->objects);
        bool in_scope;
        MS_TRY(check_in_scope(diff, object, &in_scope));
        if (in_scope)
            MS_TRY(add(diff, space, layer, newer && newer->type ? *newer : *object));
    }
    MS_EACH (object, &diff->new->objects)
        if (!counterpart(object, older))
            MS_TRY(add(diff, space, layer, *object));
    if (!diff->options.element || space != diff->spaces.items)
        return NULL;
    MS_AUTO(ms_array_free) ms_ranges typed = {0}, untyped = {0};
    MS_EACH (object, layer)
        MS_TRY(ms_ranges_add(&typed, object->range));
    MS_TRY(ms_ranges_add_difference(
        &untyped, &(ms_diff_is_paired(diff) ? diff->new : diff->old)->asked, &typed));
    MS_EACH (range, &untyped)
        MS_TRY(add(diff, space, layer, (ms_object){*range}));
    return NULL;
}

/* The old side's bytes, noting a read that failed only because they were not saved. */
typedef struct {
    ms_space space;
    const ms_snapshot *snapshot;
    bool lacks_bytes;
} old_reader;

static ms_error *read_old(ms_space *space, uint64_t address, void *bytes, size_t size, size_t *got)
{
    old_reader *self = (old_reader *)space;
    const ms_mappings *mappings = &self->snapshot->mappings;
    *got = ms_memory_read(&self->snapshot->host, address, bytes, size) ? size : 0;
    self->lacks_bytes |= !*got && (!mappings->count || MS_FIND(mappings, address));
    return NULL;
}

/* In an array that had another shape, the same subscripts led to other places. */
static ms_range find_common_part(const ms_object *object, const ms_object *old, ms_space *space)
{
    /* The bits of a vector go by the vector's name. */
    const ms_value_type *value = old->type ? ms_value_type_of(old->type, space->platform) : NULL;
    ms_cursor bits;
    if (object->type && object->type->bit && ms_value_is_packed(value))
        return ms_cursor_open(&bits, value, space, old->range.start)
                   ? (ms_range){bits.first,
                                bits.first + ms_bytes_with_old_bits(bits.size, object->type->count)}
                   : (ms_range){0};
    if (!ms_type_axes(object->type) || !old->type)
        return old->range;
    return (ms_range){old->range.start,
                      old->range.start + ms_types_common_size(object->type, old->type)};
}

/* Where `word` leads in the old snapshot, seen from one of its frames. `*out` is left as it is if
 * that cannot be told from what was saved. */
static ms_error *resolve_in_old(const ms_diff *diff, const ms_object *object, const char *word,
                                uint32_t thread, uint32_t frame, ms_range *out)
{
    static const ms_space_ops ops = {.read = read_old};
    ms_snapshot layout = *diff->old;
    layout.thread = thread;
    layout.frame = frame;
    old_reader reader = {{&ops, diff->old->host.platform}, diff->old};
    MS_AUTO(ms_selection_free) ms_selection scratch = {0};
    ms_resolved resolved;
    ms_error *error = ms_resolve(&(ms_scope){&layout, &reader.space}, word, &scratch, &resolved);
    if (error && error->code == MS_ERROR_NO_MEMORY)
        return error;
    if (!error && resolved.has_address)
        *out = find_common_part(object, &resolved.object, &reader.space);
    else if (!reader.lacks_bytes && !(error && error->code == MS_ERROR_SYNTAX))
        *out = (ms_range){0};
    ms_error_free(error);
    return NULL;
}

static ms_error *find_in_old(const ms_diff *diff, const ms_object *object, ms_range *out)
{
    bool is_paired = ms_diff_is_paired(diff);
    /* Failing all else, it is what it is compared with. */
    *out = is_paired ? MS_ALL_ADDRESSES : object->range;
    if (object->space || !object->name || diff->processes == MS_PROCESSES_BY_ADDRESS)
        return NULL;
    if (ms_object_is_of_runtime(object)) {
        MS_AUTO(ms_arena_free) ms_arena names = {0};
        ms_object old;
        MS_TRY(ms_object_find_again(diff->old, object, &names, &old));
        *out = old.range;
        return NULL;
    }
    MS_EACH (saved, &diff->old->objects)
        if (ms_objects_share_name(saved, object) && (is_paired || !ms_range_compare(saved, object)))
            return NULL;
    MS_AUTO(ms_text_free) ms_text word = {0};
    ms_object_format(&word, object);
    MS_TRY(ms_text_check(&word));
    /* An address of this process means nothing in another. */
    if (is_paired && strstr(word.data, "0x"))
        return NULL;
    /* It was resolved in the new side's selected frame, or by a trace in the old side's. */
    const ms_thread *thread = ms_snapshot_thread(diff->new, diff->new->thread);
    const ms_frame *frame = ms_snapshot_selected_frame(diff->new);
    const ms_thread *old_thread = thread ? ms_diff_old_thread(diff, thread) : NULL;
    const ms_frame *old_frame = old_thread && frame ? ms_diff_old_frame(diff, thread, frame) : NULL;
    ms_range first = *out, second = *out;
    MS_TRY(resolve_in_old(diff, object, word.data, diff->old->thread, diff->old->frame, &first));
    if (old_frame && (is_paired || first.start != object->range.start))
        MS_TRY(resolve_in_old(diff, object, word.data, old_thread->id.number, old_frame->number,
                              &second));
    else
        second = first;
    *out = ms_range_size(second) ? second : first;
    return NULL;
}

ms_range ms_diff_selected_in_old(const ms_diff_space *space, const ms_object *selected)
{
    const ms_objects *first = &space->selected[0];
    size_t layer =
        !first->count || selected < first->items || selected >= first->items + first->count;
    ms_range old = space->selected_in_old[layer][selected - space->selected[layer].items];
    if (old.start || old.end != UINT64_MAX)
        return old;
    uint64_t start;
    return ms_pairing_find(space->pairing, selected->range.start, &start)
               ? ms_range_shift(selected->range, start - selected->range.start)
               : (ms_range){0};
}

void ms_diff_check_selected(const ms_object *selected, uint64_t address, ms_group *group)
{
    const ms_diff_space *space = group->space;
    group->is_guess = selected->is_type_guessed;
    group->is_fresh = false;
    if (selected->is_type_guessed)
        group->known_end = 0;
    if (space == space->diff->spaces.items)
        ms_group_check_old(group, address, selected->range.start,
                           ms_diff_selected_in_old(space, selected));
    /* A dict moves its entries when it grows. */
    ms_range old = group->is_fresh && ms_type_is_runtime_reference(selected->type)
                       ? ms_diff_selected_in_old(space, selected)
                       : (ms_range){0};
    uint64_t before, after;
    if (old.start && space->diff->processes == MS_ONE_PROCESS &&
        ms_memory_read_pointer(space->old, old.start, &before) &&
        ms_memory_read_pointer(space->new, selected->range.start, &after) && before == after)
        group->class = MS_CLASS_RELOCATED;
}

ms_error *ms_diff_gather_selected(ms_diff *diff, ms_diff_space *space)
{
    if (space->has_selected)
        return NULL;
    space->has_selected = true;
    MS_TRY(check_named_types(diff));
    if (diff->options.only)
        MS_EACH (object, &diff->options.only->objects)
            MS_TRY(add(diff, space, &space->selected[0], *object));
    MS_TRY(add_saved(diff, space, &space->selected[1]));
    /* Of two that overlap, the outer one names both. */
    for (size_t i = 0; i < MS_COUNT(space->selected); i++) {
        MS_SORT(&space->selected[i], ms_range_compare);
        MS_DROP_OVERLAPS(&space->selected[i]);
        size_t count = space->selected[i].count;
        ms_range *old = space->selected_in_old[i] =
            count ? ms_arena_alloc(&diff->arena, count * sizeof *old) : NULL;
        for (size_t j = 0; j < count; j++)
            MS_TRY(old ? find_in_old(diff, &space->selected[i].items[j], &old[j]) : &ms_no_memory);
    }
    return NULL;
}
