#include "core/device/describe.h"

#include <inttypes.h>

#include "core/device/kernel_name.h"
#include "core/device/opencl_protocol.h"
#include "core/types/parts.h"
#include "core/types/scalar.h"

/*
 * Leaves out padding and addresses, which differ from run to run; the agent may have cleared the
 * pointers in a struct. False if there is a part that can only be shown as bytes.
 */
static bool format_value(ms_text *out, const ms_part *part, const uint8_t *bytes, bool is_member,
                         ms_platform platform)
{
    const ms_type *type = part->type;
    ms_scalar scalar = {type, bytes + part->address, part->bit_offset, part->bit_size, platform};
    if (type->kind == MS_TYPE_POINTER) {
        ms_text_add(out, is_member || ms_scalar_integer(&scalar) ? "(pointer)" : "NULL");
        return true;
    }
    if (ms_type_is_scalar(type)) {
        ms_format_scalar(out, &scalar);
        return true;
    }
    bool is_known = type->kind == MS_TYPE_ARRAY || type->kind == MS_TYPE_STRUCT;
    /* OpenCL's float3 has the size of a float4. */
    uint64_t count = ms_kernel_type_is_triple(type) ? 3 : ms_part_count(part);
    ms_text_add(out, "{");
    for (uint64_t i = 0; is_known && i < count && i < MS_SCALAR_SIZE; i++) {
        ms_part child = ms_part_child(part, i);
        const char *name = type->kind == MS_TYPE_STRUCT ? type->members[i].name : NULL;
        ms_text_format(out, "%s%s%s", i ? ", " : "", name ? name : "", name ? " = " : "");
        is_known = format_value(out, &child, bytes, true, platform);
    }
    ms_text_add(out, "}");
    return is_known;
}

static void format_untyped(ms_text *out, const ms_wire_scalar *scalar, ms_platform platform)
{
    if (!scalar->size) {
        ms_text_add(out, "(not seen)");
    } else if (scalar->size <= sizeof(uint64_t)) {
        uint64_t number = ms_decode_unsigned(platform, scalar->bytes, scalar->size);
        if (strcmp(scalar->type, MS_OPENCL_LOCAL) == 0)
            ms_text_format(out, "%" PRIu64 " local bytes", number);
        else if (!number && strchr(scalar->type, '*'))
            ms_text_add(out, "NULL");
        else
            ms_text_format(out, "0x%0*" PRIx64, 2 * (int)scalar->size, number);
    } else {
        ms_text_add_hex(out, scalar->bytes, ms_min(scalar->size, sizeof scalar->bytes), 0);
        if (scalar->size > sizeof scalar->bytes)
            ms_text_format(out, "... (%" PRIu32 " bytes)", scalar->size);
    }
}

static ms_error *describe_argument(const ms_wire_scalar *scalar, const ms_namer *namer,
                                   ms_arena *arena, ms_call_argument *out)
{
    MS_AUTO(ms_text_free) ms_text value = {0};
    const ms_type *type;
    MS_TRY(ms_scalar_type(namer, scalar, &type));
    *out = (ms_call_argument){
        scalar->name[0] ? scalar->name : ms_arena_format(arena, "arg%" PRIu32, scalar->argument)};
    if (!type || type->size > sizeof scalar->bytes ||
        !format_value(&value, &(ms_part){type}, scalar->bytes, false, namer->platform)) {
        ms_text_truncate(&value, 0);
        format_untyped(&value, scalar, namer->platform);
        out->is_bytes = scalar->size > sizeof(uint64_t) || (type && type->kind == MS_TYPE_BYTES);
    }
    MS_TRY(ms_text_check(&value));
    out->value = ms_arena_string(arena, ms_text_string(&value));
    return out->name && out->value ? NULL : &ms_no_memory;
}

static ms_error *describe_arguments(const ms_job *job, const ms_namer *namer, ms_arena *arena,
                                    ms_traced_call *out)
{
    if (!job->scalars.count)
        return NULL;
    ms_call_argument *arguments = ms_arena_alloc(arena, job->scalars.count * sizeof *arguments);
    if (!arguments)
        return &ms_no_memory;
    for (size_t i = 0; i < job->scalars.count; i++)
        MS_TRY(describe_argument(&job->scalars.items[i], namer, arena, &arguments[i]));
    out->arguments = arguments;
    out->argument_count = job->scalars.count;
    return NULL;
}

static ms_error *find_display_name(ms_name_cache *cache, const char *linkage_name, ms_arena *arena,
                                   const char **out)
{
    MS_AUTO(ms_text_free) ms_text key = {0}, name = {0};
    const char *kept;
    ms_text_add(&key, "name\n");
    ms_text_add(&key, linkage_name);
    if (!ms_name_cache_find(cache, &key, &kept, sizeof kept)) {
        ms_kernel_display_name(linkage_name, &name);
        MS_TRY(ms_text_check(&name));
        kept = ms_arena_string(&cache->arena, ms_text_string(&name));
        MS_TRY(kept ? ms_name_cache_keep(cache, &key, &kept, sizeof kept) : &ms_no_memory);
    }
    if (!(kept = ms_arena_string(arena, kept)))
        return &ms_no_memory;
    *out = kept;
    return NULL;
}

ms_error *ms_launch_describe(const ms_job *job, const ms_namer *namer, ms_arena *arena,
                             ms_traced_call *out)
{
    const ms_wire_job *wire = &job->wire;
    *out = (ms_traced_call){"kernel",
                            job->name,
                            wire->index,
                            job->name,
                            .dimensions = wire->dimensions,
                            .allocations = wire->allocations};
    memcpy(out->grid, wire->grid, sizeof out->grid);
    memcpy(out->block, wire->block, sizeof out->block);
    ms_namer with_job = *namer;
    with_job.job = job;
    MS_TRY(find_display_name(namer->cache, job->name, arena, &out->name));
    return describe_arguments(job, &with_job, arena, out);
}
