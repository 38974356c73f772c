#include "core/device/naming.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/device/declared.h"
#include "core/device/kernel_name.h"
#include "core/device/opencl_protocol.h"
#include "core/select/named_types.h"

static bool is_opencl(const ms_wire_buffer *buffer)
{
    return ms_starts_with(buffer->space, "opencl:");
}

static bool is_openmp(const ms_wire_buffer *buffer)
{
    return ms_starts_with(buffer->space, "openmp:");
}

/* Starts a key of the cache. Formatting the numbers would cost more than looking them up. */
static void start_key(ms_text *key, const ms_namer *namer, char kind, const char *name,
                      const char *type, const uint64_t numbers[3])
{
    ms_text_add_bytes(key, &kind, 1);
    ms_text_add_bytes(key, numbers, 3 * sizeof *numbers);
    ms_text_add_bytes(key, name, strlen(name) + 1);
    ms_text_add_bytes(key, type, strlen(type) + 1);
    ms_text_add(key, namer->kernel);
}

/* For a `__managed__` variable the host has a pointer to it, which nvcc keeps in this section. */
static bool is_managed_shadow(const ms_module *module, const ms_symbol *symbol)
{
    MS_EACH (section, &module->sections)
        if (ms_range_has(section->range, symbol->range.start) &&
            strcmp(section->name, "__nv_managed_data__") == 0)
            return true;
    return false;
}

/* The host has a variable of the same linkage name: OpenMP's original, or CUDA's shadow. */
static ms_error *find_global(const ms_namer *namer, const ms_wire_buffer *buffer, ms_declared *out)
{
    ms_scope scope;
    MS_TRY(namer->scope(namer->context, &scope));
    MS_EACH (loaded, &scope.layout->modules) {
        MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
        MS_TRY(ms_module_lookup(loaded->module, buffer->name, &symbols));
        ms_range holds;
        const ms_symbol *at_host = NULL;
        if (buffer->host && ms_range_has(loaded->range, buffer->host))
            MS_TRY(ms_module_symbol_at(loaded->module, buffer->host - loaded->bias, false, &at_host,
                                       &holds));
        const ms_symbol *symbol = buffer->host         ? at_host
                                  : symbols.count == 1 ? *symbols.items
                                                       : NULL;
        /* nvcc gives an anonymous namespace a name, which differs from build to build. */
        const char *name = symbol && !strstr(symbol->name, "_GLOBAL__N_") ? symbol->name : NULL;
        if (symbol && is_managed_shadow(loaded->module, symbol)) {
            const ms_type *pointer = NULL;
            MS_TRY(ms_module_symbol_type(loaded->module, symbol, &pointer));
            const ms_type *type =
                pointer && pointer->kind == MS_TYPE_POINTER ? ms_type_pointee(pointer) : NULL;
            out->name = name;
            out->whole = type && type->size == buffer->size ? type : NULL;
            return NULL;
        }
        if (symbol && ms_range_size(symbol->range) == buffer->size) {
            out->name = name;
            return ms_module_symbol_type(loaded->module, symbol, &out->whole);
        }
    }
    return NULL;
}

static ms_error *find_declared(const ms_namer *namer, const ms_wire_buffer *buffer,
                               ms_declared *out)
{
    MS_AUTO(ms_text_free) ms_text key = {0};
    bool has_base = buffer->flags & MS_BUFFER_ARGUMENT || is_opencl(buffer);
    start_key(&key, namer, 'b', buffer->name, buffer->type,
              (uint64_t[]){buffer->flags, buffer->argument, has_base ? buffer->base : 0});
    if (ms_name_cache_find(namer->cache, &key, out, sizeof *out))
        return NULL;
    if (buffer->flags & MS_BUFFER_GLOBAL)
        MS_TRY(find_global(namer, buffer, out));
    else if (buffer->flags & MS_BUFFER_SOURCE)
        MS_TRY(ms_openmp_buffer_type(namer, buffer, out));
    else if (is_opencl(buffer))
        MS_TRY(ms_opencl_buffer_type(namer, buffer, out));
    else if (!is_openmp(buffer))
        MS_TRY(ms_cuda_buffer_type(namer, buffer, out));
    /*
     * Not cached outside a launch, or for a variable-length row: the same text may get another
     * type.
     */
    if (!*namer->kernel ||
        (out->element && out->element->kind == MS_TYPE_ARRAY && (buffer->flags & MS_BUFFER_SOURCE)))
        return NULL;
    return ms_name_cache_keep(namer->cache, &key, out, sizeof *out);
}

/* Its name says nothing here, and several buffers may have been mapped under the same one. */
static ms_error *find_reached(const ms_namer *namer, const ms_wire_buffer *buffer,
                              const ms_type **out)
{
    MS_AUTO(ms_text_free) ms_text key = {0};
    start_key(&key, namer, 'r', buffer->name, "",
              (uint64_t[]){buffer->address, buffer->size, buffer->argument});
    if (ms_name_cache_find(namer->cache, &key, out, sizeof(const ms_type *)))
        return NULL;
    MS_TRY(ms_openmp_reached_type(namer, buffer, out));
    return ms_name_cache_keep(namer->cache, &key, out, sizeof(const ms_type *));
}

static bool has_place(const ms_job *job, const ms_wire_buffer *buffer)
{
    return is_opencl(buffer) && !buffer->request && job && !(job->wire.flags & MS_JOB_ALL);
}

bool ms_name_by_place(const ms_job *job, const char *what, ms_text *out)
{
    size_t length = strcspn(what, "[.-@");
    const char *name = NULL;
    MS_EACH (buffer, &job->buffers) {
        if (strncmp(buffer->name, what, length) == 0 && !buffer->name[length])
            return false;
        char place[32];
        if (!name && has_place(job, buffer) &&
            (size_t)snprintf(place, sizeof place, "arg%" PRIu32, buffer->argument) == length &&
            strncmp(place, what, length) == 0)
            name = buffer->name;
    }
    if (name)
        ms_text_format(out, "%s%s", name, what + length);
    return name;
}

/* The last `-t NAME=TYPE` for something with either of these names, or this place; or null. */
static const char *find_word(const ms_namer *namer, const char *name, const char *other_name,
                             uint32_t allocation, const uint32_t *argument)
{
    const char *found = NULL;
    for (size_t i = 0; namer->what && i < namer->what->named_types.count; i++) {
        const char *word = namer->what->named_types.items[i];
        char by_place[32] = "";
        if (argument && ms_starts_with(word, "arg"))
            (void)snprintf(by_place, sizeof by_place, "arg%" PRIu32, *argument);
        if (ms_named_type_matches(word, name, allocation) ||
            ms_named_type_matches(word, other_name, 0) ||
            ms_named_type_matches(word, by_place, 0)) {
            namer->cache->used_types |= UINT64_C(1) << i;
            found = word;
        }
    }
    return found;
}

/* `program` is an OpenCL buffer's `base`, or 0. */
static ms_error *resolve_word(const ms_namer *namer, const char *word, uint64_t program,
                              const ms_type **out)
{
    MS_AUTO(ms_text_free) ms_text key = {0};
    const char *name = ms_named_type_text(word);
    start_key(&key, namer, 't', name, "", (uint64_t[]){program, 0, 0});
    if (ms_name_cache_find(namer->cache, &key, out, sizeof(const ms_type *)))
        return NULL;
    if (program)
        MS_TRY(ms_opencl_find_type(namer, program, name, out));
    else
        MS_TRY(ms_kernel_type(ms_module_set_types(namer->module_set), namer->platform, name, false,
                              out));
    ms_scope scope;
    if (!*out) {
        MS_TRY(namer->scope(namer->context, &scope));
        MS_TRY(ms_named_type_resolve(&scope, word, out));
    }
    return ms_name_cache_keep(namer->cache, &key, out, sizeof(const ms_type *));
}

ms_error *ms_named_buffer_type(const ms_namer *namer, const ms_wire_buffer *buffer,
                               const char *name, const ms_type **out)
{
    const char *word = find_word(namer, buffer->name, name, buffer->allocation,
                                 has_place(namer->job, buffer) ? &buffer->argument : NULL);
    *out = NULL;
    return word ? resolve_word(namer, word, is_opencl(buffer) ? buffer->base : 0, out) : NULL;
}

ms_error *ms_check_named_types_used(const ms_name_cache *cache, const ms_what *what)
{
    for (size_t i = 0; i < what->named_types.count; i++)
        if (!(cache->used_types >> i & 1))
            return ms_named_type_unmatched(what->named_types.items[i]);
    return NULL;
}

static uint64_t find_program(const ms_job *job)
{
    MS_EACH (buffer, &job->buffers)
        if (is_opencl(buffer) && buffer->base && !buffer->request)
            return buffer->base;
    return 0;
}

static ms_error *find_scalar(const ms_namer *namer, const ms_wire_scalar *scalar, uint64_t program,
                             const ms_type **out)
{
    MS_AUTO(ms_text_free) ms_text key = {0};
    start_key(&key, namer, 's', scalar->name, scalar->type,
              (uint64_t[]){program, scalar->argument, 0});
    if (ms_name_cache_find(namer->cache, &key, out, sizeof(const ms_type *)))
        return NULL;
    if (scalar->type[0] || program)
        MS_TRY(ms_opencl_scalar_type(namer, program, scalar, out));
    else if (ms_starts_with(namer->kernel, MS_OPENMP_KERNEL_PREFIX))
        MS_TRY(ms_openmp_scalar_type(namer, scalar, out));
    else
        MS_TRY(ms_cuda_scalar_type(namer, scalar, out));
    return ms_name_cache_keep(namer->cache, &key, out, sizeof(const ms_type *));
}

ms_error *ms_scalar_type(const ms_namer *namer, const ms_wire_scalar *scalar, const ms_type **out)
{
    ms_name_cache_trim(namer->cache);
    uint64_t program = find_program(namer->job);
    const char *word = find_word(namer, scalar->name, NULL, 0, &scalar->argument);
    *out = NULL;
    if (word)
        MS_TRY(resolve_word(namer, word, program, out));
    /* The same name may be a buffer in one kernel and a count in another. */
    if (!*out || (*out)->size != scalar->size)
        MS_TRY(find_scalar(namer, scalar, program, out));
    if (*out && (*out)->size != scalar->size)
        *out = NULL;
    return NULL;
}

ms_object ms_buffer_object(const ms_wire_buffer *buffer)
{
    return (ms_object){.range = {buffer->address, buffer->address + buffer->size},
                       .space = buffer->space,
                       .name = buffer->name,
                       .identity = buffer->identity,
                       .allocation = buffer->allocation,
                       .is_uninitialised = buffer->is_uninitialised};
}

ms_error *ms_object_as_elements(ms_object *object, const ms_type *element,
                                ms_module_set *module_set)
{
    uint64_t count = element && element->size ? ms_range_size(object->range) / element->size : 0;
    if (!count)
        return NULL;
    MS_TRY(ms_types_array_of(ms_module_set_types(module_set), element, count, &object->type));
    object->range.end = object->range.start + object->type->size;
    object->form = MS_NAME_OF_ELEMENTS;
    return NULL;
}

/* Cuts the sections off OpenMP's "y[8:n]", and counts the elements from y[0]. */
static void name_section(const ms_wire_buffer *buffer, const ms_declared *found,
                         const ms_type *element, ms_arena *arena, ms_object *out)
{
    uint64_t offset = buffer->host - buffer->base - (uint64_t)found->start;
    size_t length = ms_openmp_name_length(buffer->name);
    /* Without its type, a member's place in the struct, and so its first index, is unknown. */
    bool is_placed = found->element || strcspn(out->name, ".-") >= length;
    if (is_placed && (!offset || (element && (int64_t)offset > 0 && offset % element->size == 0))) {
        out->name = ms_arena_format(arena, "%.*s", (int)length, out->name);
        out->first_index = offset ? offset / element->size : 0;
    } else if (length == strlen(out->name)) {
        out->name = ms_arena_format(arena, "(part of %s)", out->name);
    }
}

static bool is_whole_variable(const ms_wire_buffer *buffer, const ms_declared *found)
{
    if (!found->whole || found->whole->size != buffer->size)
        return false;
    return !(buffer->flags & MS_BUFFER_SOURCE) ||
           (buffer->host - buffer->base == (uint64_t)found->start &&
            !buffer->name[ms_openmp_name_length(buffer->name)]);
}

ms_error *ms_name_buffer(const ms_namer *namer, const ms_wire_buffer *buffer, ms_arena *arena,
                         ms_object *out)
{
    ms_declared found = {0};
    const ms_type *element;
    ms_name_cache_trim(namer->cache);
    MS_TRY(find_declared(namer, buffer, &found));
    MS_TRY(ms_named_buffer_type(namer, buffer, found.name, &element));
    *out = ms_buffer_object(buffer);
    out->name = found.name ? found.name : out->name;
    if (!element && is_whole_variable(buffer, &found)) {
        out->type = found.whole;
        return NULL;
    }
    if (!element && !(found.yields && namer->element)) {
        element = found.element;
        out->is_type_guessed = element && found.is_guess;
    }
    if (!element)
        element = namer->element;
    if (!element && is_openmp(buffer) && !(buffer->flags & MS_BUFFER_GLOBAL) && *namer->kernel) {
        MS_TRY(find_reached(namer, buffer, &element));
        element = element && buffer->size % element->size == 0 ? element : NULL;
    }
    /* Its elements might not line up with those of the sub-buffer. */
    if (buffer->flags & MS_BUFFER_MARGIN && element && buffer->size % element->size)
        element = NULL;
    if (buffer->flags & MS_BUFFER_SOURCE)
        name_section(buffer, &found, element, arena, out);
    MS_TRY(out->name ? ms_object_as_elements(out, element, namer->module_set) : &ms_no_memory);
    out->is_type_guessed &= out->type != NULL;
    return NULL;
}
