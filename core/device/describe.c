#include "core/device/describe.h"

#include "core/device/kernel_name.h"

void ms_kernel_display_name(const char *linkage_name, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text signature = {0};
    ms_kernel_signature(linkage_name, &signature);
    ms_kernel_short_name(ms_text_string(&signature), out);
}

ms_error *ms_launch_describe(const ms_job *job, const ms_namer *namer, ms_arena *arena,
                             ms_traced_call *out)
{
    (void)namer;
    const ms_wire_job *wire = &job->wire;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_kernel_display_name(job->name, &name);
    const char *kept = ms_arena_string(arena, ms_text_string(&name));
    *out = (ms_traced_call){
        "kernel",  kept ? kept : job->name,        wire->index,
        job->name, .dimensions = wire->dimensions, .allocations = wire->allocations};
    memcpy(out->grid, wire->grid, sizeof out->grid);
    memcpy(out->block, wire->block, sizeof out->block);
    return kept ? NULL : &ms_no_memory;
}
