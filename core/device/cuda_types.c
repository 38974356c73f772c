/* The types of a CUDA kernel's parameters, which only its mangled name gives. */
#include <ctype.h>

#include "core/device/declared.h"
#include "core/device/kernel_guess.h"
#include "core/device/kernel_name.h"
#include "core/types/parts.h"

enum {
    NAME_LIMIT = 16384,
};

/* A graph does not say what its kernels are, but an earlier launch may have. */
static void find_signature(const ms_namer *namer, const ms_wire_buffer *buffer, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    if (!(buffer->flags & MS_BUFFER_ARGUMENT) || !buffer->base) {
        ms_kernel_signature(namer->kernel, out);
        return;
    }
    for (char c; name.length < NAME_LIMIT && !name.failed &&
                 ms_space_read(namer->job->reader, buffer->base + name.length, &c, 1) && c;)
        ms_text_add_bytes(&name, &c, 1);
    ms_kernel_signature(ms_text_string(&name), out);
}

/* CUDA lays a struct out as the host does, so the host's debug info describes it. */
static ms_error *find_type(const ms_namer *namer, const char *name, const ms_type **out)
{
    MS_TRY(
        ms_kernel_type(ms_module_set_types(namer->module_set), namer->platform, name, false, out));
    if (*out || !*name || strcmp(name, "void") == 0 || strstr(name, "{lambda"))
        return NULL;
    MS_AUTO(ms_text_free) ms_text key = {0};
    ms_text_format(&key, "type\n%s", name);
    if (ms_name_cache_find(namer->cache, &key, out, sizeof(const ms_type *)))
        return NULL;
    ms_scope scope;
    MS_TRY(namer->scope(namer->context, &scope));
    ms_error_free(ms_resolve_type(&scope, name, out));
    *out = *out && (*out)->size ? *out : NULL;
    return ms_name_cache_keep(namer->cache, &key, out, sizeof(const ms_type *));
}

/* "arg2_16" is the pointer 16 bytes into parameter 2, and "arg2" is all of that parameter. */
static bool find_parameter(const ms_wire_buffer *buffer, unsigned *index, uint64_t *offset)
{
    *index = buffer->argument;
    *offset = 0;
    if (buffer->flags & MS_BUFFER_ARGUMENT)
        return true;
    if (!ms_starts_with(buffer->name, "arg") || !isdigit((unsigned char)buffer->name[3]))
        return false;
    char *end;
    *index = (unsigned)strtoul(buffer->name + 3, &end, 10);
    *offset = *end == '_' ? strtoull(end + 1, &end, 10) : 0;
    return !*end;
}

/* What the pointer at this place in a struct points at, unless that is only bytes. */
static const ms_type *pointee_at(const ms_type *record, uint64_t offset)
{
    ms_part part = {record};
    while (part.type->kind != MS_TYPE_UNION && ms_part_child_at(&part, offset, &part)) {
    }
    const ms_type *pointee = part.type->kind == MS_TYPE_POINTER && part.address == offset
                                 ? ms_type_pointee(part.type)
                                 : NULL;
    return pointee && pointee->size && !pointee->is_char ? pointee : NULL;
}

ms_error *ms_cuda_buffer_type(const ms_namer *namer, const ms_wire_buffer *buffer, ms_declared *out)
{
    MS_AUTO(ms_text_free) ms_text signature = {0}, type = {0};
    unsigned index;
    uint64_t offset;
    /* Matrix products share a workspace, so an earlier kernel's type for it says nothing. */
    ms_wire_buffer anew = *buffer;
    if (buffer->base &&
        (strstr(namer->kernel, "gemm") || ms_starts_with(namer->kernel, "nvjet_"))) {
        anew.flags &= ~(uint32_t)MS_BUFFER_ARGUMENT;
        buffer = &anew;
    }
    if (!find_parameter(buffer, &index, &offset))
        return NULL;
    find_signature(namer, buffer, &signature);
    ms_kernel_parameter(ms_text_string(&signature), index, &type);
    bool is_pointer = ms_kernel_strip_pointer(&type);
    /* A table of pointers holds no numbers. */
    if (!is_pointer && type.length && type.data[type.length - 1] == '*')
        return NULL;
    const ms_type *found;
    MS_TRY(find_type(namer, ms_text_string(&type), &found));
    out->element = is_pointer ? found : found ? pointee_at(found, offset) : NULL;
    if (out->element) {
        out->yields = !is_pointer;
        return NULL;
    }
    out->is_guess = out->yields = true;
    return ms_kernel_guess_type(ms_module_set_types(namer->module_set), namer->platform,
                                ms_text_string(&signature), index, offset, &out->element);
}

ms_error *ms_cuda_scalar_type(const ms_namer *namer, const ms_wire_scalar *scalar,
                              const ms_type **out)
{
    MS_AUTO(ms_text_free) ms_text signature = {0}, type = {0};
    ms_kernel_signature(namer->kernel, &signature);
    ms_kernel_parameter(ms_text_string(&signature), scalar->argument, &type);
    ms_types *types = ms_module_set_types(namer->module_set);
    if (!type.length)
        return NULL;
    if (type.data[type.length - 1] != '*') {
        MS_TRY(find_type(namer, type.data, out));
        /* A functor may be empty or padded, and those bytes are leftovers from the stack. */
        bool is_class = scalar->size == 1 || strpbrk(type.data, "<{");
        ms_type bytes = {.kind = MS_TYPE_BYTES, .name = "class", .size = scalar->size};
        return *out || !is_class ? NULL : ms_types_add(types, &bytes, out);
    }
    MS_TRY(ms_types_builtin(types, "void", namer->platform, out));
    return ms_types_pointer_to(types, *out, namer->platform, out);
}
