/*
 * The types of an OpenCL kernel's parameters. The runtime gives at most a type's name, so typedefs
 * and structs are looked up in the program's source.
 */
#include "core/device/declared.h"
#include "core/device/kernel_name.h"
#include "core/device/opencl_c/declarations.h"
#include "core/device/opencl_protocol.h"

typedef struct units {
    const ms_c_program *items;
    size_t count;
} units;

static ms_error *read_units(const ms_namer *namer, const char *text, const char *end, units *out)
{
    MS_AUTO(ms_array_free) MS_ARRAY(ms_c_header) headers = {0};
    MS_AUTO(ms_array_free) MS_ARRAY(ms_c_program) all = {0};
    ms_c_unit unit = {.options = ""};
    for (const char *name = ""; text < end; text += strlen(text) + 1) {
        const char *value = text + 1;
        if (*text == MS_PROGRAM_FOLDER)
            unit.folder = value;
        else if (*text == MS_PROGRAM_EXTENSIONS)
            unit.extensions = value;
        else if (*text == MS_PROGRAM_OPTIONS)
            unit.options = value;
        else if (*text == MS_PROGRAM_HEADER_NAME)
            name = value;
        else if (*text == MS_PROGRAM_HEADER)
            MS_TRY(MS_APPEND(&headers, (ms_c_header){name, value}));
        if (*text != MS_PROGRAM_SOURCE)
            continue;
        unit.source = value;
        unit.headers = headers.items;
        unit.header_count = headers.count;
        ms_c_program program;
        MS_TRY(ms_c_read_program(&unit, ms_module_set_types(namer->module_set), namer->platform,
                                 &namer->cache->arena, &program));
        MS_TRY(MS_APPEND(&all, program));
        unit = (ms_c_unit){.options = ""};
        headers.count = 0;
    }
    if (all.count)
        *out =
            (units){ms_arena_copy(&namer->cache->arena, all.items, all.count * sizeof *all.items),
                    all.count};
    return out->count && !out->items ? &ms_no_memory : NULL;
}

static ms_error *find_units(const ms_namer *namer, uint64_t address, units *out)
{
    MS_AUTO(ms_text_free) ms_text key = {0};
    ms_wire_program program;
    *out = (units){0};
    ms_text_add(&key, "program\n");
    ms_text_add_bytes(&key, &address, sizeof address);
    if (!address || ms_name_cache_find(namer->cache, &key, out, sizeof *out))
        return NULL;
    ms_space *reader = namer->job->reader;
    if (ms_space_read(reader, address, &program, sizeof program) &&
        program.size <= MS_PROGRAM_SIZE_LIMIT) {
        MS_AUTO_FREE char *text = calloc(1, program.size + 1);
        if (!text)
            return &ms_no_memory;
        if (ms_space_read(reader, address + sizeof program, text, program.size))
            MS_TRY(read_units(namer, text, text + program.size, out));
    }
    return ms_name_cache_keep(namer->cache, &key, out, sizeof *out);
}

/* The unit that defines the kernel, or else the only one. Both results may be null. */
static ms_error *find_unit(const ms_namer *namer, uint64_t program, const ms_c_program **unit,
                           const ms_c_kernel **kernel)
{
    units all;
    MS_TRY(find_units(namer, program, &all));
    *unit = all.count == 1 ? all.items : NULL;
    *kernel = NULL;
    for (size_t i = 0; i < all.count && !*kernel; i++)
        if ((*kernel = ms_c_find_kernel(&all.items[i], namer->kernel)))
            *unit = &all.items[i];
    return NULL;
}

static ms_error *find_parameter(const ms_namer *namer, uint64_t program, uint32_t index,
                                ms_c_parameter *out)
{
    const ms_c_program *unit;
    const ms_c_kernel *kernel;
    MS_TRY(find_unit(namer, program, &unit, &kernel));
    *out =
        kernel && index < kernel->parameter_count ? kernel->parameters[index] : (ms_c_parameter){0};
    return NULL;
}

ms_error *ms_opencl_find_type(const ms_namer *namer, uint64_t program, const char *name,
                              const ms_type **out)
{
    MS_TRY(
        ms_kernel_type(ms_module_set_types(namer->module_set), namer->platform, name, true, out));
    if (*out)
        return NULL;
    const ms_c_program *unit;
    const ms_c_kernel *kernel;
    MS_TRY(find_unit(namer, program, &unit, &kernel));
    *out = unit ? ms_c_find_type(unit, name) : NULL;
    return NULL;
}

/* A program that was made from a binary has no source, so a type is only a name. */
static ms_error *guess_by_name(const ms_namer *namer, const char *name, const ms_type **out)
{
    static const char *const pyopencl[][2] = {{"cfloat_t", "float2"}, {"cdouble_t", "double2"}};
    for (size_t i = 0; i < MS_COUNT(pyopencl); i++)
        if (strcmp(name, pyopencl[i][0]) == 0)
            return ms_opencl_find_type(namer, 0, pyopencl[i][1], out);
    /* The host may have been compiled with the same header. */
    ms_scope scope;
    MS_TRY(namer->scope(namer->context, &scope));
    ms_error_free(ms_resolve_type(&scope, name, out));
    *out = *out && (*out)->size ? *out : NULL;
    return NULL;
}

ms_error *ms_opencl_buffer_type(const ms_namer *namer, const ms_wire_buffer *buffer,
                                ms_declared *out)
{
    MS_AUTO(ms_text_free) ms_text type = {0};
    ms_text_add(&type, buffer->type);
    bool has_name = ms_kernel_strip_pointer(&type);
    if (has_name)
        MS_TRY(ms_opencl_find_type(namer, buffer->base, type.data, &out->element));
    if (has_name && !out->element && !buffer->base) {
        out->is_guess = out->yields = true;
        return guess_by_name(namer, type.data, &out->element);
    }
    /* With `--region device`, a buffer's place may be that in some other kernel. */
    bool is_parameter = !buffer->request && !(namer->job->wire.flags & MS_JOB_ALL) &&
                        !(buffer->flags & MS_BUFFER_MARGIN);
    bool is_declared = buffer->type[0] && !(buffer->flags & MS_BUFFER_UNASKED);
    ms_c_parameter parameter = {0};
    if (is_parameter && (!out->element || out->element->size == 1))
        MS_TRY(find_parameter(namer, buffer->base, buffer->argument, &parameter));
    if (!buffer->type[0] && parameter.is_pointer)
        out->element = parameter.type;
    if (out->element && out->element->size > 1)
        return NULL;
    /* Libraries such as OpenCV pass every array as bytes. Others cast real bytes to wider integers.
     */
    out->is_guess = parameter.cast && (!out->element || !is_declared ||
                                       ms_type_innermost(parameter.cast)->kind != MS_TYPE_INT);
    out->yields = out->is_guess || !is_declared;
    if (out->is_guess)
        out->element = parameter.cast;
    return NULL;
}

ms_error *ms_opencl_scalar_type(const ms_namer *namer, uint64_t program,
                                const ms_wire_scalar *scalar, const ms_type **out)
{
    if (scalar->type[0])
        return ms_opencl_find_type(namer, program, scalar->type, out);
    ms_c_parameter parameter;
    MS_TRY(find_parameter(namer, program, scalar->argument, &parameter));
    *out = parameter.is_pointer ? NULL : parameter.type;
    return NULL;
}
