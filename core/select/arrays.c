#include "core/select/arrays.h"

#include <inttypes.h>

#include "core/elf/module.h"
#include "core/select/runtime.h"
#include "core/value/shaped.h"

void ms_array_format_name(ms_text *out, const ms_object *array)
{
    if (array->name)
        ms_object_format(out, array);
    else
        ms_text_format(out, "0x%" PRIx64 "..0x%" PRIx64, array->range.start, array->range.end);
}

static ms_error *open_container(const ms_snapshot *snapshot, ms_object *object)
{
    ms_memory_space memory = ms_memory_as_space(&snapshot->host);
    ms_part seen = ms_object_part(object);
    ms_runtime_object target;
    if (ms_type_is_runtime_reference(seen.type) &&
        ms_runtime_follow(&memory.space, seen.address, &target))
        ms_runtime_body(&target.part, &seen);
    if (!object->space)
        ms_value_see_through(&seen, &memory.space);
    object->type = seen.type;
    object->range.start = seen.address;
    const ms_value_type *value = ms_value_type_of(object->type, snapshot->host.platform);
    ms_contents contents;
    ms_cursor cursor;
    ms_held_array held;
    if (!object->space && ms_value_held_array(value, &memory.space, object->range.start, &held)) {
        if (!held.part.type)
            return ms_fail("'%s' is %s", object->name ? object->name : "it", held.absence);
        object->type = held.part.type;
        object->range.start = held.part.address;
    } else if (value && !ms_value_is_container(value) &&
               ms_value_contents(value, &memory.space, object->range.start, &contents) &&
               (value->kind == MS_VALUE_WRAPPER ||
                (contents.part.step.kind == MS_STEP_NONE && ms_type_axes(contents.part.type)))) {
        object->type = contents.part.type;
        object->range.start = contents.part.address;
    } else if (ms_value_is_packed(value) && !object->space &&
               ms_cursor_open(&cursor, value, &memory.space, object->range.start)) {
        MS_TRY(ms_cursor_bits(&cursor, &contents.part));
        object->type = contents.part.type;
        object->range.start = contents.part.address;
    } else if (ms_value_is_vector(value) && !object->space &&
               ms_cursor_open(&cursor, value, &memory.space, object->range.start)) {
        MS_TRY(ms_types_array_of(ms_module_set_types(snapshot->module_set), cursor.value->element,
                                 cursor.size, &object->type));
        object->range.start = cursor.first;
    }
    object->range.end = object->range.start + object->type->size;
    return NULL;
}

static ms_error *add(const ms_snapshot *snapshot, ms_object object, ms_selection *out)
{
    const char *name = object.name;
    bool is_of_runtime = ms_object_is_of_runtime(&object);
    if (is_of_runtime)
        MS_TRY(ms_object_find_again(snapshot, &object, &out->arena, &object));
    if (object.type)
        MS_TRY(open_container(snapshot, &object));
    else if (out->element && ms_range_size(object.range) % out->element->size)
        return ms_fail("%s bytes are no whole number of '%s'",
                       ms_count(ms_range_size(object.range)).text, out->element->name);
    else if (out->element)
        MS_TRY(ms_object_view_as(&object, out->element, snapshot->module_set, &out->arena));
    if (is_of_runtime && (!object.type || ms_type_is_of_runtime(object.type)))
        return ms_fail("'%s' is no ndarray of numbers and no bytearray in that snapshot", name);
    return ms_objects_add(&out->objects, &out->arena, &object);
}

/* A bare range is selected without an object. */
static ms_error *add_all(const ms_snapshot *snapshot, const ms_objects *objects,
                         const ms_ranges *ranges, ms_selection *out)
{
    MS_EACH (object, objects)
        MS_TRY(add(snapshot, *object, out));
    if (!objects->count)
        MS_EACH (range, ranges)
            MS_TRY(add(snapshot, (ms_object){*range}, out));
    return NULL;
}

static ms_error *add_word(ms_named_snapshot saved, const char *word, bool is_device,
                          ms_selection *out)
{
    MS_AUTO(ms_selection_free) ms_selection one = {0};
    size_t count = out->objects.count;
    /* What was saved as v@n also goes by v. */
    MS_EACH (object, &saved.snapshot->objects)
        if (!is_device && !object->space && object->form == MS_NAME_OF_ELEMENTS &&
            !object->is_slice && object->name && strcmp(object->name, word) == 0)
            MS_TRY(add(saved.snapshot, *object, out));
    if (out->objects.count > count)
        return NULL;
    ms_what what = {0};
    *(is_device ? &what.devices : &what.expressions) = (ms_words){&word, 1, 1};
    MS_TRY(ms_select_saved(&what, saved, saved, &one));
    if (one.bitfields.count)
        return ms_fail("'%s' is a bitfield, and no array", word);
    const ms_type *type = one.objects.count ? one.objects.items->type : NULL;
    if (type && type->kind == MS_TYPE_POINTER && !ms_pointer_tenure(type) &&
        !ms_type_is_of_runtime(type))
        return ms_fail("'%s' is a pointer; give the number of elements, as in %s@N", word, word);
    return add_all(saved.snapshot, &one.objects, &one.ranges, out);
}

ms_error *ms_select_arrays(const ms_what *what, ms_named_snapshot saved, ms_selection *out)
{
    const ms_snapshot *snapshot = saved.snapshot;
    if (what->type)
        MS_TRY(ms_resolve_type(&(ms_scope){snapshot}, what->type, &out->element));
    if (out->element && !out->element->size)
        return ms_fail("'%s' has no size, so memory cannot be read as an array of it", what->type);
    MS_EACH (word, &what->expressions)
        MS_TRY(add_word(saved, *word, false, out));
    MS_EACH (word, &what->devices)
        MS_TRY(add_word(saved, *word, true, out));
    if (what->expressions.count || what->devices.count)
        return NULL;
    MS_EACH (object, &snapshot->objects)
        MS_TRY(add(snapshot, *object, out));
    /* What was saved as a bare range. */
    MS_AUTO(ms_array_free) ms_ranges named = {0};
    MS_EACH (object, &snapshot->objects)
        if (!object->space)
            MS_TRY(ms_ranges_add(&named, object->range));
    MS_EACH (object, &out->objects)
        if (!object->space)
            MS_TRY(ms_ranges_add(&named, object->range));
    if (!named.count && !snapshot->parts)
        MS_EACH (range, &snapshot->asked)
            MS_TRY(add(snapshot, (ms_object){*range}, out));
    return NULL;
}
