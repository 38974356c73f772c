#include "core/select/saved.h"

#include "core/select/named_types.h"
#include "core/select/runtime.h"
#include "core/value/owned_ranges.h"

/* Resolves it in the new snapshot or, failing that, in the old one of the same process. */
static ms_error *select_in_either(const ms_what *what, const ms_snapshot *old,
                                  const ms_snapshot *new, ms_selection *out)
{
    ms_memory_space memory = ms_memory_as_space(&new->host);
    ms_error *error = ms_select(&(ms_scope){new, &memory.space}, what, out);
    if (!error || old->process_id != new->process_id)
        return error;
    MS_AUTO(ms_selection_free) ms_selection in_old = {0};
    memory = ms_memory_as_space(&old->host);
    ms_error *second = ms_select(&(ms_scope){old, &memory.space}, what, &in_old);
    if (second) {
        ms_error_free(second);
        return error;
    }
    ms_error_free(error);
    return ms_select(&(ms_scope){old, &memory.space}, what, out);
}

static bool has_label(const ms_object *object, const char *word)
{
    MS_AUTO(ms_text_free) ms_text whole = {0};
    if (object->allocation && ms_named_type_matches(word, NULL, object->allocation))
        return true;
    if (object->name)
        ms_object_format(&whole, object);
    return object->name && (strcmp(ms_text_string(&whole), word) == 0 ||
                            (object->space && strcmp(object->name, word) == 0));
}

/* With the elements of its containers. The snapshot has a gap of its own if they are too many. */
static ms_error *select_on_host(const ms_snapshot *snapshot, const ms_object *object,
                                ms_selection *out)
{
    ms_memory_space memory = ms_memory_as_space(&snapshot->host);
    bool is_whole;
    MS_TRY(ms_ranges_add_object(&out->ranges, object, object->range));
    MS_TRY(ms_add_owned_ranges(snapshot, &memory.space, object, NULL, &out->ranges, &is_whole));
    const ms_gap *cut = ms_gaps_find(&snapshot->gaps, MS_GAP_CONTAINER_LIMIT);
    return !is_whole && cut ? ms_gaps_add(&out->gaps, cut) : NULL;
}

/* Selects the objects that were saved as `word`: `*p` needs no `p`, which may not have been saved.
 */
static ms_error *select_by_label(const ms_snapshot *snapshot, const char *word, bool on_device,
                                 ms_selection *out, bool *found)
{
    MS_EACH (object, &snapshot->objects) {
        if (!has_label(object, word) || (on_device && !object->space))
            continue;
        *found = true;
        MS_TRY(ms_objects_add(&out->objects, &out->arena, object));
        if (!object->space)
            MS_TRY(select_on_host(snapshot, object, out));
    }
    return NULL;
}

ms_error *ms_select_saved_buffers(const ms_snapshot *snapshot, ms_words *words, ms_selection *out)
{
    size_t kept = 0;
    MS_EACH (word, words) {
        bool found = false;
        MS_TRY(select_by_label(snapshot, *word, true, out, &found));
        if (!found)
            words->items[kept++] = *word;
    }
    words->count = kept;
    return NULL;
}

/* Selects the saved objects that `words` are labels of. The other words go to `unlabelled`. */
static ms_error *select_labelled(const ms_snapshot *snapshot, const ms_words *words,
                                 ms_selection *out, ms_words *unlabelled)
{
    MS_EACH (word, words) {
        bool found = false;
        MS_TRY(select_by_label(snapshot, *word, false, out, &found));
        if (!found)
            MS_TRY(MS_APPEND(unlabelled, *word));
    }
    return NULL;
}

ms_error *ms_select_saved(const ms_what *what, ms_named_snapshot old, ms_named_snapshot new,
                          ms_selection *out)
{
    MS_AUTO(ms_array_free) ms_words unlabelled = {0};
    MS_TRY(select_labelled(new.snapshot, &what->expressions, out, &unlabelled));
    MS_EACH (word, &what->devices) {
        bool found = false;
        MS_TRY(select_by_label(new.snapshot, *word, true, out, &found));
        if (!found)
            return ms_fail("'%s' holds no device buffer named '%s'; 'memsnap show %s' lists them",
                           new.name, *word, new.name);
    }
    ms_what rest = *what;
    rest.expressions = unlabelled;
    return select_in_either(&rest, old.snapshot, new.snapshot, out);
}

ms_error *ms_select_ignored(const char *word, const ms_scope *scope, ms_named_snapshot old,
                            ms_named_snapshot new, ms_selection *ignored)
{
    MS_AUTO(ms_selection_free) ms_selection one = {.takes_empty_arrays = true};
    ms_what what = {.expressions = {&word, 1, 1}};
    bool is_buffer = false;
    MS_TRY(select_by_label(old.snapshot, word, true, &one, &is_buffer));
    if (!is_buffer)
        MS_TRY(scope ? ms_select(scope, &what, &one) : ms_select_saved(&what, old, new, &one));
    /* A bitfield adds no range, which would hide its neighbours in the same bytes. */
    if (one.bitfields.count)
        return MS_APPEND(&ignored->bitfields, one.bitfields.items[0]);
    MS_EACH (object, &one.objects)
        MS_TRY(ms_objects_add(object->space || ms_object_is_of_runtime(object) ? &ignored->objects
                                                                               : &ignored->holders,
                              &ignored->arena, object));
    MS_EACH (note, &one.notes) {
        const char *copy = ms_arena_string(&ignored->arena, *note);
        MS_TRY(copy ? MS_APPEND(&ignored->notes, copy) : &ms_no_memory);
    }
    return ms_ranges_unite(&ignored->ranges, &one.ranges);
}
