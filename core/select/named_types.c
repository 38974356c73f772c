#include "core/select/named_types.h"

#include <inttypes.h>
#include <stdio.h>

ms_error *ms_what_add_type(ms_what *what, const char *word)
{
    const char *sign = strchr(word, '=');
    if (!sign) {
        what->type = word;
        return NULL;
    }
    if (sign == word || !sign[1])
        return ms_fail("-t takes TYPE or NAME=TYPE, as in -t out=float, not '%s'", word);
    if (what->named_types.count == MS_NAMED_TYPE_LIMIT)
        return ms_fail("-t NAME=TYPE can be given at most %d times", MS_NAMED_TYPE_LIMIT);
    return MS_APPEND(&what->named_types, word);
}

ms_error *ms_what_check_named_types(const ms_what *what)
{
    if (!what->named_types.count || what->devices.count || what->parts & MS_PART_DEVICE)
        return NULL;
    return ms_fail("-t %s is for a device buffer, and none is selected; for host memory, use a "
                   "plain -t or a cast",
                   what->named_types.items[0]);
}

static bool has_name(const char *word, const char *name)
{
    size_t length = strcspn(word, "=");
    /* OpenMP's "y[0:n]" goes by "y" too. */
    return strncmp(word, name, length) == 0 &&
           (!name[length] || (name[length] == '[' && strchr(name + length, ':')));
}

bool ms_named_type_matches(const char *word, const char *name, uint32_t allocation)
{
    if (name && has_name(word, name))
        return true;
    if (!allocation || !ms_starts_with(word, "buffer"))
        return false;
    char numbered[32];
    (void)snprintf(numbered, sizeof numbered, "buffer%" PRIu32, allocation);
    return has_name(word, numbered);
}

const char *ms_named_type_text(const char *word)
{
    return strchr(word, '=') + 1;
}

ms_error *ms_named_type_resolve(const ms_scope *scope, const char *word, const ms_type **out)
{
    MS_TRY(ms_error_wrap(ms_resolve_type(scope, ms_named_type_text(word), out), "-t %s", word));
    return (*out)->size ? NULL : ms_fail("-t %s: that type has no size", word);
}

ms_error *ms_named_type_unmatched(const char *word)
{
    return ms_fail("-t %s was not used: no device buffer or parameter was named '%.*s'", word,
                   (int)strcspn(word, "="), word);
}

ms_error *ms_object_retype(ms_object *object, const ms_type *element, ms_module_set *module_set)
{
    uint64_t count = ms_range_size(object->range) / element->size;
    bool has_offset = object->first_index && object->type && object->type->kind == MS_TYPE_ARRAY;
    uint64_t offset = has_offset ? object->first_index * object->type->element->size : 0;
    if (!count || offset % element->size)
        return ms_fail("'%s' does not hold whole elements of '%s'",
                       object->name ? object->name : "a buffer", element->name);
    MS_TRY(ms_types_array_of(ms_module_set_types(module_set), element, count, &object->type));
    object->range.end = object->range.start + object->type->size;
    object->form = MS_NAME_OF_ELEMENTS;
    object->first_index = offset / element->size;
    object->is_type_guessed = false;
    return NULL;
}

/* The nameless tail of a buffer is too short for an element, and stays as it is. */
static bool is_named_by(const char *word, const ms_object *object)
{
    return object->space && object->name &&
           ms_named_type_matches(word, object->name, object->allocation);
}

ms_error *ms_named_types_apply(const ms_words *words, const ms_snapshot *layout, ms_object *object)
{
    for (size_t i = words->count; i-- > 0;) {
        if (!is_named_by(words->items[i], object))
            continue;
        const ms_type *element;
        MS_TRY(ms_named_type_resolve(&(ms_scope){layout}, words->items[i], &element));
        return ms_object_retype(object, element, layout->module_set);
    }
    return NULL;
}

static bool names_any(const char *word, const ms_objects *objects)
{
    MS_EACH (object, objects)
        if (is_named_by(word, object))
            return true;
    return false;
}

const char *ms_named_types_find_unmatched(const ms_words *words, const ms_objects *some,
                                          const ms_objects *others)
{
    MS_EACH (word, words)
        if (!names_any(*word, some) && !names_any(*word, others))
            return *word;
    return NULL;
}
