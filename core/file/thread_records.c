#include "core/file/records.h"

_Static_assert(MS_LOCAL_VALUE == 1 && MS_LOCAL_UNAVAILABLE == 2, "these numbers are in files");

static void put_local(ms_text *out, const ms_catalog *catalog, const ms_local *local)
{
    size_t start = out->length;
    ms_wire_put_string(out, local->name);
    ms_put_type(out, catalog, local->type);
    ms_wire_put(out, local->place);
    ms_wire_put(out, local->where);
    ms_wire_put(out, local->is_static);
    ms_wire_put_record(out, start);
}

static void get_local(ms_wire_reader in, const ms_tables *tables, ms_local *local)
{
    local->name = ms_wire_get_string(&in);
    local->type = ms_get_type(&in, tables);
    local->place = (ms_local_place)ms_wire_get_up_to(&in, MS_LOCAL_UNAVAILABLE);
    local->where = ms_wire_get(&in);
    local->is_static = ms_wire_get_up_to(&in, 1);
    uint64_t room = local->place == MS_LOCAL_IN_MEMORY ? UINT64_MAX - local->where
                    : local->place == MS_LOCAL_VALUE   ? sizeof local->where
                                                       : UINT64_MAX;
    ms_wire_expect(&in, local->type && local->type->size <= room, "a local does not fit its place");
}

static void put_frame(ms_text *out, const ms_catalog *catalog, const ms_frame *frame)
{
    size_t start = out->length;
    ms_wire_put_range(out, frame->range);
    ms_wire_put(out, frame->number);
    ms_wire_put(out, frame->pc);
    ms_wire_put_string(out, frame->function);
    ms_wire_put_string(out, frame->file);
    ms_wire_put(out, frame->local_count);
    for (size_t i = 0; i < frame->local_count; i++)
        put_local(out, catalog, &frame->locals[i]);
    ms_wire_put(out, frame->has_all_locals);
    ms_wire_put(out, frame->language);
    ms_wire_put(out, frame->imports.count);
    MS_EACH (import, &frame->imports) {
        ms_wire_put_string(out, import->name);
        ms_wire_put_string(out, import->target);
    }
    ms_wire_put_record(out, start);
}

static ms_imports get_imports(ms_wire_reader *in)
{
    size_t count;
    ms_import *items = ms_wire_get_array(in, sizeof *items, &count);
    for (size_t i = 0; i < count; i++) {
        items[i].name = ms_wire_get_string_or_null(in);
        items[i].target = ms_wire_get_string(in);
    }
    return (ms_imports){items, count};
}

static ms_frame get_frame(ms_wire_reader in, const ms_tables *tables)
{
    ms_frame frame = {.range = ms_wire_get_range(&in)};
    frame.number = (uint32_t)ms_wire_get_up_to(&in, UINT32_MAX);
    frame.pc = ms_wire_get(&in);
    frame.function = ms_wire_get_string_or_null(&in);
    frame.file = ms_wire_get_string_or_null(&in);
    ms_local *locals = ms_wire_get_array(&in, sizeof *locals, &frame.local_count);
    for (size_t i = 0; i < frame.local_count && !*in.problem; i++)
        get_local(ms_wire_get_record(&in), tables, &locals[i]);
    frame.locals = locals;
    frame.has_all_locals = ms_wire_get_up_to(&in, 1);
    if (in.at < in.end) {
        frame.language =
            ms_wire_get(&in) == MS_LANGUAGE_FORTRAN ? MS_LANGUAGE_FORTRAN : MS_LANGUAGE_C;
        frame.imports = get_imports(&in);
    }
    return frame;
}

void ms_put_thread(ms_text *out, const ms_catalog *catalog, const ms_thread *thread)
{
    size_t start = out->length;
    ms_wire_put(out, thread->id.number);
    ms_wire_put(out, thread->id.tid);
    ms_wire_put(out, thread->sp);
    ms_wire_put_range(out, thread->stack);
    ms_wire_put_range(out, thread->red_zone);
    ms_wire_put_range(out, thread->control);
    ms_wire_put_range(out, thread->rseq);
    ms_wire_put(out, thread->frames.count);
    MS_EACH (frame, &thread->frames)
        put_frame(out, catalog, frame);
    ms_wire_put(out, thread->tls.count);
    MS_EACH (block, &thread->tls) {
        ms_wire_put_range(out, block->range);
        ms_wire_put(out, ms_catalog_module_number(catalog, block->module));
    }
    ms_wire_put(out, thread->registers.known);
    for (unsigned number = 0; number < MS_GENERAL_REGISTER_LIMIT; number++)
        if (thread->registers.known >> number & 1)
            ms_wire_put(out, thread->registers.values[number]);
    ms_wire_put_record(out, start);
}

ms_error *ms_get_thread(ms_wire_reader *outer, const ms_tables *tables, ms_thread *thread)
{
    ms_wire_reader in = ms_wire_get_record(outer);
    thread->id.number = (uint32_t)ms_wire_get_up_to(&in, UINT32_MAX);
    thread->id.tid = ms_wire_get(&in);
    thread->sp = ms_wire_get(&in);
    thread->stack = ms_wire_get_range(&in);
    thread->red_zone = ms_wire_get_range(&in);
    thread->control = ms_wire_get_range(&in);
    thread->rseq = ms_wire_get_range(&in);
    ms_wire_expect(&in, !ms_range_size(thread->red_zone) || thread->red_zone.end <= thread->sp,
                   "a red zone is above its stack pointer");
    MS_WIRE_EACH(&in)
    MS_TRY(MS_APPEND(&thread->frames, get_frame(ms_wire_get_record(&in), tables)));
    MS_WIRE_EACH(&in)
    {
        ms_tls_block block = {.range = ms_wire_get_range(&in)};
        block.module = ms_get_module_number(&in, tables);
        MS_TRY(MS_APPEND(&thread->tls, block));
    }
    if (in.at < in.end)
        thread->registers.known = (uint32_t)ms_wire_get_up_to(&in, UINT32_MAX);
    for (unsigned number = 0; number < MS_GENERAL_REGISTER_LIMIT; number++)
        if (thread->registers.known >> number & 1)
            thread->registers.values[number] = ms_wire_get(&in);
    return NULL;
}
