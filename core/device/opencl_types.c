/* The types of an OpenCL kernel's parameters. */
#include "core/device/declared.h"
#include "core/device/kernel_name.h"

ms_error *ms_opencl_find_type(const ms_namer *namer, uint64_t program, const char *name,
                              const ms_type **out)
{
    (void)program;
    return ms_kernel_type(ms_module_set_types(namer->module_set), namer->platform, name, true, out);
}

ms_error *ms_opencl_buffer_type(const ms_namer *namer, const ms_wire_buffer *buffer,
                                ms_declared *out)
{
    MS_AUTO(ms_text_free) ms_text type = {0};
    ms_text_add(&type, buffer->type);
    return ms_kernel_strip_pointer(&type)
               ? ms_opencl_find_type(namer, buffer->base, ms_text_string(&type), &out->element)
               : NULL;
}

ms_error *ms_opencl_scalar_type(const ms_namer *namer, uint64_t program,
                                const ms_wire_scalar *scalar, const ms_type **out)
{
    return ms_opencl_find_type(namer, program, scalar->type, out);
}
