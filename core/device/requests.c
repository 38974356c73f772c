#include "core/device/requests.h"

#include <inttypes.h>
#include <stdio.h>

void ms_device_requests_free(ms_device_requests *requests)
{
    ms_array_free(&requests->wire);
    ms_array_free(&requests->readings);
    ms_selection_free(&requests->scratch);
}

static ms_error *add(ms_device_requests *out, ms_device_reading reading, uint32_t flags)
{
    ms_wire_buffer wire = {.address = reading.object.range.start,
                           .size = ms_range_size(reading.object.range),
                           .flags = flags};
    if (out->readings.count && out->readings.items[out->readings.count - 1].word == reading.word)
        wire.flags |= MS_REQUEST_FALLBACK;
    (void)snprintf(wire.name, sizeof wire.name, "%s", reading.word);
    MS_TRY(MS_APPEND(&out->wire, wire));
    return MS_APPEND(&out->readings, reading);
}

/* The value of a pointer, or of an integer as wide as one, such as a CUdeviceptr. */
static bool address_in(const ms_scope *scope, const ms_resolved *resolved, uint64_t *out)
{
    const ms_type *type = resolved->object.type;
    *out = resolved->value;
    if (!resolved->has_address || (type && type->kind == MS_TYPE_POINTER))
        return true;
    return type && type->kind == MS_TYPE_INT && type->size == 8 &&
           ms_space_read_unsigned(scope->memory, resolved->range.start, 8, out);
}

/* Null for void, a cl_mem and an integer. */
static const ms_type *element_of(const ms_type *type)
{
    const ms_type *pointee = type && type->kind == MS_TYPE_POINTER ? ms_type_pointee(type) : NULL;
    /* Debug info for OpenCL's own library would give `struct _cl_mem` a size. */
    return pointee && pointee->size && !strstr(pointee->canonical->name, "_cl_mem") ? pointee
                                                                                    : NULL;
}

static ms_error *count_after(const ms_scope *scope, const char *text, ms_selection *scratch,
                             uint64_t *out)
{
    ms_error *not_a_size = ms_parse_size(text, out);
    if (not_a_size) {
        ms_error_free(not_a_size);
        ms_resolved count;
        MS_TRY(ms_resolve(scope, text, scratch, &count));
        const ms_type *type = count.object.type;
        *out = count.value;
        if (count.has_address &&
            (!type || type->kind != MS_TYPE_INT || type->size > 8 ||
             !ms_space_read_unsigned(scope->memory, count.range.start, type->size, out)))
            return ms_fail("the count after @ must be an integer");
        if (count.has_address && type->is_signed)
            *out = (uint64_t)ms_sign_extend(*out, 8 * type->size);
    }
    return (int64_t)*out > 0 ? NULL : ms_fail("the count after @ must be 1 or more");
}

/* `d_y`, `buffer`, or `pointer@n` where the pointer has no type to count in. */
static ms_error *add_pointer(const ms_scope *scope, const char *word, const ms_type *element,
                             ms_device_requests *out)
{
    const char *at_sign = strrchr(word, '@');
    const char *left =
        at_sign ? ms_arena_format(&out->scratch.arena, "%.*s", (int)(at_sign - word), word) : word;
    ms_resolved pointer;
    MS_TRY(left ? ms_resolve(scope, left, &out->scratch, &pointer) : &ms_no_memory);
    const ms_type *own = element_of(pointer.object.type);
    uint64_t address, size = 0;
    if (!address_in(scope, &pointer, &address) || (at_sign && own))
        return NULL;
    if (at_sign)
        MS_TRY(count_after(scope, at_sign + 1, &out->scratch, &size));
    if (__builtin_mul_overflow(size, element ? element->size : 1, &size) ||
        address + size < address)
        return ms_fail("it reaches past the end of the address space");
    const char *name =
        strchr("*&(", *left) ? ms_arena_format(&out->scratch.arena, "(%s)", left) : left;
    ms_device_reading reading = {word, {{address, address + size}, .name = name}, own};
    return name ? add(out, reading, own ? 0 : MS_REQUEST_HANDLE) : &ms_no_memory;
}

static ms_error *add_word(const ms_scope *scope, const char *word, const ms_type *element,
                          ms_device_requests *out)
{
    ms_range range;
    ms_error *error = ms_parse_range(word, &range);
    if (!error) {
        const char *name = ms_arena_format(&out->scratch.arena, "0x%" PRIx64, range.start);
        return name ? add(out, (ms_device_reading){word, {range, .name = name}}, 0) : &ms_no_memory;
    }
    MS_TRY(ms_error_except(error, MS_ERROR_SYNTAX));
    size_t before = out->wire.count;
    MS_TRY(add_pointer(scope, word, element, out));
    ms_resolved whole;
    error = ms_resolve(scope, word, &out->scratch, &whole);
    if (error && out->wire.count > before) {
        ms_error_free(error);
        return NULL;
    }
    MS_TRY(error);
    if (!whole.has_address || !ms_range_size(whole.object.range))
        return out->wire.count > before ? NULL : ms_fail("it has no memory, and points at none");
    /* The pointer's own bytes may be managed memory, but the user means its target. */
    return add(out, (ms_device_reading){word, whole.object},
               out->wire.count > before ? MS_REQUEST_ON_HOST : 0);
}

ms_error *ms_device_requests_make(const ms_scope *scope, const ms_words *words,
                                  const ms_type *element, ms_device_requests *out)
{
    MS_EACH (word, words)
        MS_TRY(
            ms_error_wrap(add_word(scope, *word, element, out), "cannot select '%.200s'", *word));
    return NULL;
}

static ms_error *name_answer(const ms_device_reading *reading, const ms_wire_buffer *buffer,
                             const ms_namer *namer, ms_arena *arena, ms_object *out)
{
    const ms_object *asked = &reading->object;
    const ms_type *type = asked->type;
    uint64_t offset = buffer->host ? buffer->host - asked->range.start : 0;
    uint64_t size = ms_range_size(asked->range);
    bool is_array = type && type->kind == MS_TYPE_ARRAY;
    if (size > buffer->size && !buffer->host)
        return ms_fail("'%s' is %s, but its buffer has only %s from there", reading->word,
                       ms_size(size).text, ms_size(buffer->size).text);
    const ms_type *given;
    MS_TRY(ms_named_buffer_type(namer, buffer, asked->name ? asked->name : reading->word, &given));
    *out = ms_buffer_object(buffer);
    if (!given && type && size == buffer->size && !(is_array && namer->element)) {
        ms_object typed = *asked;
        typed.range = out->range;
        typed.space = out->space;
        typed.identity = out->identity;
        typed.allocation = out->allocation;
        typed.is_uninitialised = out->is_uninitialised;
        *out = typed;
        return NULL;
    }
    given = given ? given : namer->element;
    const ms_type *element = given ? given : is_array ? type->element : reading->element;
    if (!element && (buffer->type[0] || buffer->flags & MS_BUFFER_ARGUMENT)) {
        MS_TRY(ms_name_buffer(namer, buffer, arena, out));
        element = out->type ? out->type->element : NULL;
    }
    if (offset && (!element || offset % element->size))
        return ms_fail("only a part of '%s' is on the device; name that part", reading->word);
    out->name = asked->name ? asked->name : reading->word;
    out->first_index = (given ? 0 : asked->first_index) + (offset ? offset / element->size : 0);
    return ms_object_as_elements(out, element, namer->module_set);
}

static bool is_answered(const ms_device_requests *requests, const ms_job *job, const char *word)
{
    MS_EACH (buffer, &job->buffers)
        if (buffer->request - 1 < requests->readings.count &&
            requests->readings.items[buffer->request - 1].word == word)
            return true;
    return false;
}

ms_error *ms_device_requests_name(const ms_device_requests *requests, const ms_job *job,
                                  const ms_namer *namer, ms_arena *arena, ms_objects *out)
{
    ms_namer with_job = *namer;
    with_job.job = job;
    namer = &with_job;
    MS_EACH (reading, &requests->readings)
        if (!is_answered(requests, job, reading->word))
            return ms_fail("'%s' is not device memory here: it is no cl_mem, points into no CUDA "
                           "allocation, and is not mapped by OpenMP; without --device, it is read "
                           "on the host",
                           reading->word);
    MS_EACH (buffer, &job->buffers) {
        ms_object object;
        if (buffer->request - 1 < requests->readings.count)
            MS_TRY(name_answer(&requests->readings.items[buffer->request - 1], buffer, namer, arena,
                               &object));
        else
            MS_TRY(ms_name_buffer(namer, buffer, arena, &object));
        MS_TRY(ms_objects_add(out, arena, &object));
        /* What is too short for one more element is still part of the buffer. */
        uint64_t named_end = object.range.end;
        object = ms_buffer_object(buffer);
        object.range.start = named_end;
        object.name = NULL;
        if (ms_range_size(object.range))
            MS_TRY(ms_objects_add(out, arena, &object));
    }
    return NULL;
}
