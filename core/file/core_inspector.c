/* A core's answers to the questions that are put to a debugger. */
#include "core/file/core.h"

static const char *mapping_name(const ms_core *core, ms_range range)
{
    const ms_core_mapped_file *file = MS_FIND(&core->file.files, range.start);
    if (file)
        return file->path;
    if (core->file.random_bytes && ms_range_has(range, core->file.random_bytes))
        return "[stack]";
    return core->file.vdso && range.start == core->file.vdso ? "[vdso]" : "";
}

static ms_error *add_mapping(const ms_core *core, ms_range range, unsigned flags, ms_arena *arena,
                             ms_mappings *out)
{
    const char *name = ms_arena_string(arena, mapping_name(core, range));
    if (!name)
        return &ms_no_memory;
    /* A read-only mapping with no file may be the kernel's [vvar], which a core does not name. */
    bool is_anonymous =
        flags & MS_WRITABLE && core->file.files.count && !MS_FIND(&core->file.files, range.start);
    return MS_APPEND(out, (ms_mapping){range, flags | (is_anonymous ? MS_PRIVATE : 0), name});
}

static ms_error *list_mappings(ms_target *target, ms_arena *arena, ms_mappings *out)
{
    const ms_core *core = (ms_core *)target;
    MS_EACH (segment, &core->file.segments)
        MS_TRY(add_mapping(core, segment->range, segment->flags, arena, out));
    /* gcore has no segment for what it leaves out. */
    MS_EACH (file, &core->file.files) {
        size_t next = MS_SEEK(&core->file.segments, file->range.start);
        if (next == core->file.segments.count ||
            core->file.segments.items[next].range.start >= file->range.end)
            MS_TRY(add_mapping(core, file->range, MS_READABLE, arena, out));
    }
    MS_SORT(out, ms_range_compare);
    return NULL;
}

static ms_error *list_images(ms_target *target, ms_arena *arena, ms_images *out)
{
    (void)arena;
    MS_EACH (image, &((ms_core *)target)->images)
        MS_TRY(MS_APPEND(out, *image));
    return NULL;
}

static ms_error *list_threads(ms_target *target, ms_thread_ids *out)
{
    MS_EACH (thread, &((ms_core *)target)->file.threads)
        MS_TRY(MS_APPEND(out, *thread));
    return NULL;
}

static ms_error *unwind(ms_core *core, uint32_t thread, size_t limit)
{
    core->unwound_thread = thread;
    core->frames.count = core->real_frames.count = 0;
    if (thread - 1 >= core->file.threads.count)
        return NULL;
    return ms_unwind(core->unwinder, core->file.threads.items[thread - 1].tid, limit,
                     &core->frames);
}

/* The function itself and those inlined into it there. */
static ms_error *count_functions(ms_core *core, const ms_unwound_frame *frame, size_t *out)
{
    uint64_t pc = frame->pc - !frame->is_interrupted;
    const ms_core_constants *code = MS_FIND(&core->constants, pc);
    *out = 1;
    MS_EACH (image, &core->verified) {
        if (!code || image->path != code->path)
            continue;
        ms_module *module = NULL;
        ms_error_free(ms_module_set_open(core->module_set, image->path, NULL, &module));
        MS_AUTO(ms_locals_free) ms_locals locals = {0};
        ms_frame_state state = {pc, image->address, frame->cfa, &core->memory};
        if (module)
            MS_TRY(ms_module_locals(module, &state, &locals));
        *out = ms_max(1, locals.functions.count);
    }
    return NULL;
}

static ms_error *list_frames(ms_target *target, uint32_t thread, size_t limit, ms_raw_frames *out)
{
    ms_core *core = (ms_core *)target;
    MS_TRY(unwind(core, thread, limit));
    MS_EACH (frame, &core->frames) {
        size_t functions;
        MS_TRY(count_functions(core, frame, &functions));
        while (functions-- && out->count < limit) {
            MS_TRY(MS_APPEND(&core->real_frames, (size_t)(frame - core->frames.items)));
            MS_TRY(MS_APPEND(out, (ms_raw_frame){frame->pc, frame->sp, frame->cfa, functions > 0}));
        }
    }
    return NULL;
}

/* An outer frame is asked about only after its thread's frames have been listed. */
static const ms_unwound_frame *find_frame(ms_core *core, uint32_t thread, uint32_t number)
{
    if (thread != core->unwound_thread)
        ms_error_free(unwind(core, thread, 1));
    if (number < core->real_frames.count)
        return &core->frames.items[core->real_frames.items[number]];
    return !number && core->frames.count ? core->frames.items : NULL;
}

static bool read_register(ms_target *target, uint32_t thread, uint32_t number, const char *name,
                          uint64_t *out)
{
    ms_core *core = (ms_core *)target;
    const ms_unwound_frame *frame = find_frame(core, thread, number);
    return frame && ms_unwound_register(core->unwinder, frame, name, out);
}

static const char *source_line(ms_target *target, ms_arena *arena)
{
    ms_core *core = (ms_core *)target;
    const ms_unwound_frame *frame = find_frame(core, target->thread, 0);
    return frame ? ms_unwinder_source_line(core->unwinder, frame->pc, arena) : NULL;
}

const ms_inspector ms_core_inspector = {.mappings = list_mappings,
                                        .images = list_images,
                                        .threads = list_threads,
                                        .frames = list_frames,
                                        .read_register = read_register,
                                        .source_line = source_line};
