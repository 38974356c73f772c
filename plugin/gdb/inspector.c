/* Where things are, as GDB knows it. */
#include "core/base/scope.h"
#include "core/linux/process.h"
#include "plugin/gdb/target.h"

static ms_error *list_core_mappings(ms_arena *arena, ms_mappings *out)
{
    ms_gdb_reply reply;
    MS_TRY(MS_GDB_ASK(&reply, "core_mappings"));
    MS_GDB_RECORDS(records, reply, start, end, writable, executable, name);
    MS_EACH (is, &records) {
        ms_mapping mapping = {{is->start.number, is->end.number},
                              MS_READABLE | (is->writable.number ? MS_WRITABLE : 0) |
                                  (is->executable.number ? MS_EXECUTABLE : 0)};
        MS_TRY(ms_gdb_keep_text(&is->name, arena, &mapping.name));
        MS_TRY(MS_APPEND(out, mapping));
    }
    return NULL;
}

static ms_error *list_mappings(ms_target *target, ms_arena *arena, ms_mappings *out)
{
    if (target->link == MS_LINK_CORE)
        return list_core_mappings(arena, out);
    ms_gdb_reply reply;
    MS_TRY(MS_GDB_ASK(&reply, "process_maps"));
    return reply.count ? ms_parse_mappings(reply.items[0].text, arena, out) : NULL;
}

static ms_error *list_images(ms_target *target, ms_arena *arena, ms_images *out)
{
    (void)target;
    ms_gdb_reply reply;
    MS_TRY(MS_GDB_ASK(&reply, "images"));
    MS_GDB_RECORDS(records, reply, path, build_id, section, address, is_executable, debug_path);
    MS_EACH (is, &records) {
        ms_image image = {.address = is->address.number, .is_executable = is->is_executable.number};
        MS_TRY(ms_gdb_keep_text(&is->path, arena, &image.path));
        image.is_elsewhere = ms_starts_with(image.path, "target:");
        MS_TRY(ms_gdb_keep_text(&is->build_id, arena, &image.build_id));
        MS_TRY(ms_gdb_keep_text(&is->section, arena, &image.section));
        MS_TRY(ms_gdb_keep_text(&is->debug_path, arena, &image.debug_path));
        MS_TRY(MS_APPEND(out, image));
    }
    return NULL;
}

static ms_error *list_threads(ms_target *target, ms_thread_ids *out)
{
    (void)target;
    ms_gdb_reply reply;
    MS_TRY(MS_GDB_ASK(&reply, "threads"));
    MS_GDB_RECORDS(records, reply, number, tid);
    MS_EACH (is, &records) {
        MS_TRY(MS_APPEND(out, (ms_thread_id){(uint32_t)is->number.number, is->tid.number}));
    }
    return NULL;
}

static ms_error *list_frames(ms_target *target, uint32_t thread, size_t limit, ms_raw_frames *out)
{
    (void)target;
    ms_gdb_reply reply;
    MS_TRY(MS_GDB_ASK(&reply, "frames", MS_GDB_NUMBER(thread), MS_GDB_NUMBER(out->count),
                      MS_GDB_NUMBER(limit)));
    MS_GDB_RECORDS(records, reply, pc, sp, cfa, is_inlined, is_virtual, is_cut_off);
    MS_EACH (is, &records) {
        MS_TRY(MS_APPEND(out, (ms_raw_frame){is->pc.number, is->sp.number, is->cfa.number,
                                             is->is_inlined.number, is->is_virtual.number,
                                             is->is_cut_off.number}));
    }
    return NULL;
}

static bool read_register(ms_target *target, uint32_t thread, uint32_t frame, const char *name,
                          uint64_t *out)
{
    (void)target;
    ms_gdb_reply reply;
    ms_error *error = MS_GDB_ASK(&reply, "read_register", MS_GDB_NUMBER(thread),
                                 MS_GDB_NUMBER(frame), MS_GDB_TEXT(name));
    if (!ms_gdb_answered(error, &reply))
        return false;
    *out = reply.items[0].number;
    return true;
}

static const char *source_line(ms_target *target, ms_arena *arena)
{
    (void)target;
    ms_gdb_reply reply;
    return ms_gdb_answered(MS_GDB_ASK(&reply, "source_line"), &reply)
               ? ms_arena_string(arena, reply.items[0].text)
               : NULL;
}

static ms_error *evaluate(ms_target *target, const char *expression, ms_arena *arena,
                          ms_evaluation *out)
{
    (void)target;
    ms_gdb_reply reply;
    MS_TRY(ms_error_wrap(MS_GDB_ASK(&reply, "evaluate", MS_GDB_TEXT(expression)),
                         "GDB cannot evaluate it"));
    const struct {
        ms_gdb_value type, size, in_memory, address, value, is_pointer;
    } *is = (const void *)reply.items;
    *out = (ms_evaluation){.size = is->size.number,
                           .in_memory = is->in_memory.number,
                           .address = is->address.number,
                           .value = is->value.number,
                           .is_pointer = is->is_pointer.number};
    return ms_gdb_keep_text(&is->type, arena, &out->type);
}

static ms_error *fence(ms_target *target, const ms_ranges *ranges)
{
    (void)target;
    if (!ranges) {
        MS_GDB_INSIST("lower_fence");
        return NULL;
    }
    MS_AUTO(ms_array_free) MS_ARRAY(ms_gdb_value) request = {0};
    MS_TRY(MS_APPEND(&request, MS_GDB_TEXT("raise_fence")));
    MS_EACH (range, ranges) {
        MS_TRY(MS_APPEND(&request, MS_GDB_NUMBER(range->start)));
        MS_TRY(MS_APPEND(&request, MS_GDB_NUMBER(range->end)));
    }
    return ms_gdb_ask(request.items, request.count, NULL);
}

const ms_inspector ms_gdb_inspector = {.mappings = list_mappings,
                                       .images = list_images,
                                       .threads = list_threads,
                                       .frames = list_frames,
                                       .read_register = read_register,
                                       .source_line = source_line,
                                       .evaluate = evaluate,
                                       .fence = fence};
