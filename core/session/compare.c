/* From a view and two snapshots to a diff, and from a diff to a verdict. */
#include "core/session/view.h"

/* Against saved bytes: the newer snapshot's, or else the older's. */
static ms_error *select_saved(const ms_what *what, ms_snapshot *old, ms_snapshot *new,
                              ms_selection *out)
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

static bool is_called(const ms_object *object, const char *word)
{
    MS_AUTO(ms_text_free) ms_text whole = {0};
    if (object->name)
        ms_object_format(&whole, object);
    return object->name && (strcmp(ms_text_string(&whole), word) == 0 ||
                            (object->space && strcmp(object->name, word) == 0));
}

/* An object that was saved under these very words. Its pointer may not have been saved with it. */
static ms_error *select_by_label(const ms_snapshot *snapshot, const char *word, bool on_device,
                                 ms_selection *out, bool *found)
{
    MS_EACH (object, &snapshot->objects) {
        if (!is_called(object, word) || (on_device && !object->space))
            continue;
        *found = true;
        MS_TRY(ms_objects_add(&out->objects, &out->arena, object));
        if (!object->space)
            MS_TRY(ms_ranges_add(&out->ranges, object->range));
    }
    return NULL;
}

ms_error *ms_view_take_buffers(const ms_snapshot *snapshot, ms_words *words, ms_selection *out)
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

static ms_error *select_words(const ms_what *what, ms_snapshot *old, ms_snapshot *new,
                              ms_selection *out)
{
    MS_AUTO(ms_array_free) ms_words unlabelled = {0};
    MS_EACH (word, &what->expressions) {
        bool found = false;
        MS_TRY(select_by_label(new, *word, false, out, &found));
        if (!found)
            MS_TRY(MS_APPEND(&unlabelled, *word));
    }
    MS_EACH (word, &what->devices) {
        bool found = false;
        MS_TRY(select_by_label(new, *word, true, out, &found));
        if (!found)
            return ms_fail("'%s' holds no device buffer named '%s'; 'memsnap show %s' lists them",
                           new->name, *word, new->name);
    }
    ms_what rest = *what;
    rest.expressions = unlabelled;
    return select_saved(&rest, old, new, out);
}

ms_error *ms_view_narrow(const ms_what *what, ms_snapshot *old, ms_snapshot *new,
                         ms_comparison *comparison)
{
    comparison->is_narrowed = !ms_what_is_empty(what);
    return select_words(what, old, new, &comparison->only);
}

static ms_error *ignore_changed(ms_operation *op, const char *pair, const ms_snapshot *old,
                                const ms_snapshot *new, ms_comparison *comparison)
{
    const char *dots = strstr(pair, "..");
    if (!dots)
        return ms_fail("--ignore-changed needs two snapshots, as in a..b, not '%s'", pair);
    MS_AUTO_FREE char *first = strndup(pair, (size_t)(dots - pair));
    ms_snapshot *a, *b;
    MS_TRY(first ? ms_workspace_find(op->workspace, first, &a) : &ms_no_memory);
    MS_TRY(ms_workspace_find(op->workspace, dots + 2, &b));
    /* Addresses are only of use in a run that this diff is about. */
    bool in_new = a->process_id == new->process_id || b->process_id == new->process_id;
    uint64_t process_id = in_new ? new->process_id : old->process_id;
    if (a->process_id != process_id && b->process_id != process_id)
        return ms_fail("--ignore-changed %s: neither is from the same run as '%s' or '%s'", pair,
                       old->name, new->name);
    MS_AUTO(ms_diff_drop) ms_diff *noise = NULL;
    MS_TRY(ms_diff_create(b->process_id == process_id ? a : b, b->process_id == process_id ? b : a,
                          &(ms_diff_options){0}, op->host.work, &noise));
    if (in_new)
        return ms_diff_select_changed(noise, &comparison->ignored);
    MS_AUTO(ms_selection_free) ms_selection changed = {0};
    MS_TRY(ms_diff_select_changed(noise, &changed));
    return ms_ranges_unite(&comparison->ignored_in_old, &changed.ranges);
}

/* An ignored bitfield must not take its neighbours in the same bytes with it. */
static ms_error *select_ignored(const char *word, const ms_scope *scope, ms_snapshot *old,
                                ms_snapshot *new, ms_selection *ignored)
{
    MS_AUTO(ms_selection_free) ms_selection one = {0};
    ms_what what = {.expressions = {&word, 1, 1}};
    bool is_buffer = false;
    MS_TRY(select_by_label(old, word, true, &one, &is_buffer));
    if (!is_buffer)
        MS_TRY(scope ? ms_select(scope, &what, &one) : select_words(&what, old, new, &one));
    if (one.bitfields.count)
        return MS_APPEND(&ignored->bitfields, one.bitfields.items[0]);
    MS_EACH (object, &one.objects)
        if (object->space)
            MS_TRY(ms_objects_add(&ignored->objects, &ignored->arena, object));
    MS_EACH (note, &one.notes) {
        const char *copy = ms_arena_string(&ignored->arena, *note);
        MS_TRY(copy ? MS_APPEND(&ignored->notes, copy) : &ms_no_memory);
    }
    return ms_ranges_unite(&ignored->ranges, &one.ranges);
}

ms_error *ms_view_resolve(ms_operation *op, const ms_view *view, const ms_scope *scope,
                          ms_snapshot *old, ms_snapshot *new, ms_comparison *comparison)
{
    MS_EACH (word, &view->ignored.expressions)
        MS_TRY(ms_error_wrap(select_ignored(*word, scope, old, new, &comparison->ignored),
                             "--ignore"));
    MS_EACH (pair, &view->ignored_changes)
        MS_TRY(ignore_changed(op, *pair, old, new, comparison));
    return NULL;
}

ms_error *ms_view_compare(ms_operation *op, const ms_view *view, ms_snapshot *old, ms_snapshot *new,
                          ms_comparison *comparison)
{
    ms_diff_options options = view->diff;
    options.only = comparison->is_narrowed ? &comparison->only : NULL;
    options.ignored = &comparison->ignored;
    options.ignored_in_old = &comparison->ignored_in_old;
    if (comparison->only.element)
        options.element = comparison->only.element;
    return ms_diff_create(old, new, &options, op->host.work, &comparison->diff);
}

void ms_comparison_free(ms_comparison *comparison)
{
    ms_diff_drop(&comparison->diff);
    ms_selection_free(&comparison->only);
    ms_selection_free(&comparison->ignored);
    ms_array_free(&comparison->ignored_in_old);
}

ms_error *ms_diff_verdict(const ms_diff *diff)
{
    const ms_totals *totals = &diff->totals;
    uint64_t changed = ms_diff_visible(diff);
    if (changed)
        return ms_fail_as(MS_ERROR_DIFFERENT, "memory differs: %s byte%s changed",
                          ms_count(changed).text, ms_plural(changed));
    uint64_t blocks = diff->blocks.allocated.count + diff->blocks.freed.count;
    if (blocks)
        return ms_fail_as(MS_ERROR_DIFFERENT, "memory differs: %s heap block%s allocated or freed",
                          ms_count(blocks).text, blocks == 1 ? " was" : "s were");
    if (diff->groups.count)
        return ms_fail_as(MS_ERROR_DIFFERENT, "memory differs: %s was added and %s removed",
                          ms_size(totals->added).text, ms_size(totals->removed).text);
    if (totals->one_sided)
        return ms_fail("no change was seen, but %s could be read on one side only",
                       ms_size(totals->one_sided).text);
    return totals->compared ? NULL : ms_fail("no memory could be compared");
}
