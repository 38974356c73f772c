#include "core/device/naming.h"

#include <inttypes.h>

#include "core/base/hash.h"
#include "core/device/kernel_name.h"

enum {
    CACHE_LIMIT = 4096,
    NAME_LIMIT = 16384,
};

/* A buffer's name and type, which are the same in every launch of one kernel. */
typedef struct buffer_info {
    const ms_type *whole;   /* of the variable, unless it is a pointer */
    const ms_type *element; /* of an array, or of what a pointer points at */
    int64_t start;          /* where the variable or element 0 is, from the buffer's `base` */
    const char *name;       /* a global's in the source; otherwise null */
} buffer_info;

typedef struct ms_name_entry {
    UT_hash_handle hh;
    buffer_info info;
    char key[];
} entry;

void ms_name_cache_free(ms_name_cache *cache)
{
    entry *each = cache->entries;
    HASH_CLEAR(hh, cache->entries);
    while (each) {
        entry *next = each->hh.next;
        free(each);
        each = next;
    }
}

/* The length of "s.rows" in "s.rows[2:n][0:4]". */
static size_t before_sections(const char *text)
{
    size_t opened = 0;
    for (size_t i = 0, depth = 0; text[i]; i++) {
        if (text[i] == '[' && !depth++)
            opened = i;
        else if (text[i] == ']' && depth)
            depth--;
        else if (text[i] == ':' && depth == 1 && text[i + 1] != ':' && text[i - 1] != ':')
            return opened;
    }
    return strlen(text);
}

static buffer_info info_of(const ms_type *type, bool is_followed, int64_t start)
{
    const ms_type *element = is_followed                   ? ms_type_pointee(type)
                             : type->kind == MS_TYPE_ARRAY ? type->element
                                                           : NULL;
    return (buffer_info){is_followed ? NULL : type, element && element->size ? element : NULL,
                         start};
}

/* A variable of that name counts only if it is, or points at, the memory that was mapped. */
static void find_in_frames(const ms_scope *scope, const char *text, const ms_wire_buffer *buffer,
                           buffer_info *out)
{
    MS_AUTO(ms_selection_free) ms_selection scratch = {0};
    ms_resolved found;
    ms_error *error = ms_resolve(scope, text, &scratch, &found);
    const ms_type *type = error ? NULL : found.object.type;
    ms_error_free(error);
    if (!type)
        return;
    int64_t start = (int64_t)(found.range.start - buffer->base);
    if (found.has_address && ms_range_has(found.range, buffer->host))
        *out = info_of(type, false, start);
    else if (type->kind == MS_TYPE_POINTER && found.value == buffer->base)
        *out = info_of(type, true, 0);
}

static bool no_register(void *context, const char *name, uint64_t *out)
{
    (void)context;
    (void)name;
    *out = 0;
    return false;
}

static ms_error *find_parameter(const ms_scope *scope, const char *function, const char *name,
                                const ms_type **out)
{
    MS_EACH (loaded, &scope->layout->modules) {
        ms_range code;
        if (*out || !ms_module_linkage_symbol(loaded->module, function, &code))
            continue;
        MS_AUTO(ms_locals_free) ms_locals locals = {0};
        ms_frame_state state = {code.start + loaded->bias, loaded->bias, 0, scope->memory,
                                no_register};
        MS_TRY(ms_module_locals(loaded->module, &state, &locals));
        MS_EACH (local, &locals.variables)
            if (local->type && !local->function && strcmp(local->name, name) == 0)
                *out = local->type;
    }
    return NULL;
}

/* A `nowait` region runs far from its variables, but its outlined function has their types. */
static ms_error *find_in_kernel(const ms_namer *namer, const ms_scope *scope, const char *name,
                                buffer_info *out)
{
    MS_AUTO(ms_text_free) ms_text debug_twin = {0};
    ms_text_format(&debug_twin, "%s_debug__", namer->kernel);
    const ms_type *type = NULL;
    MS_TRY(find_parameter(scope, ms_text_string(&debug_twin), name, &type));
    MS_TRY(find_parameter(scope, namer->kernel, name, &type));
    if (type && type->is_reference)
        type = ms_type_pointee(type);
    if (type)
        *out = info_of(type, type->kind == MS_TYPE_POINTER, 0);
    return NULL;
}

static ms_error *find_source(const ms_namer *namer, const ms_wire_buffer *buffer, buffer_info *out)
{
    ms_scope scope;
    MS_TRY(namer->scope(namer->context, &scope));
    scope.evaluator = NULL;
    MS_AUTO_FREE char *text = strndup(buffer->name, before_sections(buffer->name));
    if (!text)
        return &ms_no_memory;
    find_in_frames(&scope, text, buffer, out);
    return out->whole || out->element || !*namer->kernel ? NULL
                                                         : find_in_kernel(namer, &scope, text, out);
}

/* The host has a variable of the same linkage name: OpenMP's original, or CUDA's shadow. */
static ms_error *find_global(const ms_namer *namer, const ms_wire_buffer *buffer, buffer_info *out)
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
        if (symbol && ms_range_size(symbol->range) == buffer->size) {
            out->name = symbol->name;
            return ms_module_symbol_type(loaded->module, symbol, &out->whole);
        }
    }
    return NULL;
}

/* A graph does not say what its kernels are, but an earlier launch may have. */
static ms_error *find_signature(const ms_namer *namer, const ms_wire_buffer *buffer, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_scope scope;
    if (!buffer->base) {
        ms_kernel_signature(namer->kernel, out);
        return NULL;
    }
    MS_TRY(namer->scope(namer->context, &scope));
    for (char c; name.length < NAME_LIMIT && !name.failed &&
                 ms_space_read(scope.memory, buffer->base + name.length, &c, 1) && c;)
        ms_text_add_bytes(&name, &c, 1);
    ms_kernel_signature(ms_text_string(&name), out);
    return NULL;
}

static ms_error *find_declared(const ms_namer *namer, const ms_wire_buffer *buffer,
                               buffer_info *out)
{
    MS_AUTO(ms_text_free) ms_text signature = {0}, type = {0};
    bool is_opencl = buffer->type[0];
    MS_TRY(find_signature(namer, buffer, &signature));
    if (is_opencl)
        ms_text_add(&type, buffer->type);
    else
        ms_kernel_parameter(ms_text_string(&signature), buffer->argument, &type);
    if (!ms_kernel_strip_pointer(&type))
        return NULL;
    MS_TRY(ms_kernel_type(ms_module_set_types(namer->module_set), namer->platform,
                          ms_text_string(&type), is_opencl, &out->element));
    /* CUDA lays a struct out as the host does. OpenCL's is compiled separately, and may differ. */
    if (out->element || is_opencl)
        return NULL;
    ms_scope scope;
    const ms_type *record = NULL;
    MS_TRY(namer->scope(namer->context, &scope));
    ms_error_free(ms_resolve_type(&scope, ms_text_string(&type), &record));
    out->element = record && record->size ? record : NULL;
    return NULL;
}

static bool recall(const ms_namer *namer, const ms_text *key, buffer_info *out)
{
    entry *known;
    HASH_FIND(hh, namer->cache->entries, key->data, key->length, known);
    if (known)
        *out = known->info;
    return known;
}

static ms_error *keep(const ms_namer *namer, const ms_text *key, const buffer_info *info)
{
    if (HASH_COUNT(namer->cache->entries) >= CACHE_LIMIT)
        ms_name_cache_free(namer->cache);
    MS_AUTO_FREE entry *added = malloc(sizeof *added + key->length);
    if (!added)
        return &ms_no_memory;
    added->info = *info;
    memcpy(added->key, key->data, key->length);
    HASH_ADD(hh, namer->cache->entries, key, key->length, added);
    MS_TRY(ms_hash_check(&added->hh));
    added = NULL;
    return NULL;
}

static ms_error *find_info(const ms_namer *namer, const ms_wire_buffer *buffer, buffer_info *out)
{
    MS_AUTO(ms_text_free) ms_text key = {0};
    ms_text_format(&key, "%s\n%s\n%s\n%u", namer->kernel, buffer->name, buffer->type,
                   buffer->flags);
    if (buffer->flags & MS_BUFFER_ARGUMENT)
        ms_text_format(&key, " %" PRIx64 " %u", buffer->base, buffer->argument);
    MS_TRY(ms_text_check(&key));
    if (recall(namer, &key, out))
        return NULL;
    if (buffer->flags & MS_BUFFER_GLOBAL)
        MS_TRY(find_global(namer, buffer, out));
    else if (buffer->flags & MS_BUFFER_SOURCE)
        MS_TRY(find_source(namer, buffer, out));
    else if (buffer->type[0] || (buffer->flags & MS_BUFFER_ARGUMENT))
        MS_TRY(find_declared(namer, buffer, out));
    /*
     * Not cached outside a launch, or for a variable-length row: the same text may get another
     * type.
     */
    if (!*namer->kernel ||
        (out->element && out->element->kind == MS_TYPE_ARRAY && (buffer->flags & MS_BUFFER_SOURCE)))
        return NULL;
    return keep(namer, &key, out);
}

static ms_error *find_scalar(const ms_namer *namer, const ms_wire_scalar *scalar,
                             const ms_type **out)
{
    MS_AUTO(ms_text_free) ms_text signature = {0}, type = {0};
    ms_kernel_signature(namer->kernel, &signature);
    if (scalar->type[0])
        ms_text_add(&type, scalar->type);
    else
        ms_kernel_parameter(ms_text_string(&signature), scalar->argument, &type);
    return ms_kernel_type(ms_module_set_types(namer->module_set), namer->platform,
                          ms_text_string(&type), scalar->type[0], out);
}

ms_error *ms_scalar_type(const ms_namer *namer, const ms_wire_scalar *scalar, const ms_type **out)
{
    MS_AUTO(ms_text_free) ms_text key = {0};
    ms_text_format(&key, "%s\n%s\n%s\nscalar %u", namer->kernel, scalar->name, scalar->type,
                   scalar->argument);
    MS_TRY(ms_text_check(&key));
    buffer_info found = {0};
    if (!recall(namer, &key, &found)) {
        MS_TRY(find_scalar(namer, scalar, &found.whole));
        MS_TRY(keep(namer, &key, &found));
    }
    *out = found.whole && found.whole->size == scalar->size ? found.whole : NULL;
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

ms_error *ms_name_buffer(const ms_namer *namer, const ms_wire_buffer *buffer, ms_arena *arena,
                         ms_object *out)
{
    buffer_info found = {0};
    MS_TRY(find_info(namer, buffer, &found));
    *out = ms_buffer_object(buffer);
    out->name = found.name ? found.name : out->name;
    bool is_source = buffer->flags & MS_BUFFER_SOURCE;
    uint64_t offset = is_source ? buffer->host - buffer->base - (uint64_t)found.start : 0;
    bool has_section = is_source && before_sections(buffer->name) < strlen(buffer->name);
    if (found.whole && !has_section && !offset && found.whole->size == buffer->size) {
        out->type = found.whole;
        return NULL;
    }
    const ms_type *element = found.element ? found.element : namer->element;
    size_t length = is_source ? before_sections(buffer->name) : strlen(out->name);
    /* Without its type, a member's place in the struct, and so its first index, is unknown. */
    bool is_placed = found.element || !is_source || strcspn(out->name, ".-") >= length;
    if (is_placed && (!offset || (element && (int64_t)offset > 0 && offset % element->size == 0))) {
        out->name = ms_arena_format(arena, "%.*s", (int)length, out->name);
        out->first_index = offset ? offset / element->size : 0;
    } else if (length == strlen(out->name)) {
        out->name = ms_arena_format(arena, "(part of %s)", out->name);
    }
    return out->name ? ms_object_as_elements(out, element, namer->module_set) : &ms_no_memory;
}
