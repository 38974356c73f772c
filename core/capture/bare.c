/*
 * Targets with no map of a process: firmware, and programs behind a simple stub. There, any address
 * may be a device's register, and a stack may lie anywhere, even among the globals.
 */
#include <inttypes.h>

#include "core/arch/arch.h"
#include "core/capture/internal.h"

enum {
    FRAME_SIZE_LIMIT = 1 << 20, /* a larger one is a bad unwind */
    DEPTH_LIMIT = 1024,
    TOP_SLACK = 128, /* what start-up code or a scheduler may leave above the outermost frame */
    STACK_WORD_LIMIT = 16,
};

bool ms_capture_is_bare(const ms_capture *capture)
{
    return !capture->snapshot->mappings.count;
}

/*
 * Whether the debugger's map is a process's: it names files, and holds the sp or the pc. A stub's
 * list of flash and RAM does not.
 */
static bool is_process_map(const ms_capture *capture)
{
    ms_target *target = capture->setup.target;
    const ms_mappings *mappings = &capture->snapshot->mappings;
    bool has_names = false;
    MS_EACH (mapping, mappings)
        has_names |= *mapping->name != 0;
    uint64_t value;
    bool (*read)(ms_target *, uint32_t, uint32_t, const char *, uint64_t *) =
        target->inspector->read_register;
    return has_names &&
           ((read(target, target->thread, 0, "sp", &value) && MS_FIND(mappings, value)) ||
            (read(target, target->thread, 0, "pc", &value) && MS_FIND(mappings, value)));
}

ms_error *ms_capture_judge_map(ms_capture *capture)
{
    ms_target *target = capture->setup.target;
    ms_mappings *mappings = &capture->snapshot->mappings;
    if (target->link == MS_LINK_CORE || is_process_map(capture))
        return NULL;
    if (mappings->count && !*mappings->items[0].name) {
        MS_AUTO(ms_array_free) ms_ranges memory = {0};
        MS_EACH (mapping, mappings)
            MS_TRY(ms_ranges_add(&memory, mapping->range));
        MS_TRY(ms_ranges_add(&capture->devices, MS_ALL_ADDRESSES));
        MS_TRY(ms_ranges_subtract(&capture->devices, &memory));
    }
    mappings->count = 0;

    const ms_arch *arch = ms_arch_of(target->memory->platform);
    const char *marker = arch->devices.marker_register;
    uint64_t value;
    if (!marker || !target->inspector->read_register(target, target->thread, 0, marker, &value))
        return NULL;
    for (size_t i = 0; i < MS_COUNT(arch->devices.ranges); i++)
        MS_TRY(ms_ranges_add(&capture->devices, arch->devices.ranges[i]));
    return NULL;
}

static bool is_forbidden(const ms_capture *capture, ms_range range)
{
    const ms_ranges *never = capture->setup.never_read;
    return ms_ranges_overlap(&capture->devices, range) ||
           (never && ms_ranges_overlap(never, range));
}

/* How many sections `range` touches, and the last of them, at its loaded address. */
static size_t find_sections(const ms_snapshot *snapshot, ms_range range, ms_section *out)
{
    size_t count = 0;
    MS_EACH (loaded, &snapshot->modules) {
        MS_EACH (section, &loaded->module->sections) {
            if (!ms_range_overlaps(ms_range_shift(section->range, loaded->bias), range))
                continue;
            *out = *section;
            out->range = ms_range_shift(section->range, loaded->bias);
            count++;
        }
    }
    return count;
}

/* Whether unwinding to the caller reads only safe memory: that just below the frame's CFA. */
static bool is_safe_to_leave(const ms_capture *capture, const ms_raw_frame *frame)
{
    ms_range saved = {frame->cfa - 1, frame->cfa};
    ms_section section;
    uint64_t size = ms_max(frame->cfa, frame->sp) - ms_min(frame->cfa, frame->sp);
    if (frame->is_cut_off)
        return false;
    return !frame->cfa ||
           (!is_forbidden(capture, saved) &&
            (size < FRAME_SIZE_LIMIT || find_sections(capture->snapshot, saved, &section)));
}

ms_error *ms_capture_unwind_bare(ms_capture *capture, const ms_thread *thread, ms_raw_frames *out)
{
    ms_target *target = capture->setup.target;
    for (size_t depth = 1; depth <= DEPTH_LIMIT && out->count == depth - 1; depth++) {
        MS_TRY(ms_work_poll(capture->setup.work));
        MS_TRY(target->inspector->frames(target, thread->id.number, depth, out));
        if (out->count == depth && !is_safe_to_leave(capture, &out->items[depth - 1])) {
            out->items[depth - 1].cfa = 0;
            return ms_gaps_add_text(&capture->snapshot->gaps, MS_GAP_OUTER_FRAMES, MS_PART_STACK,
                                    "thread %u: frame #%zu points outside the stack, so it and its "
                                    "callers are not covered",
                                    thread->id.number, depth - 1);
        }
    }
    if (out->count < DEPTH_LIMIT)
        return NULL;
    return ms_gaps_add_text(&capture->snapshot->gaps, MS_GAP_OUTER_FRAMES, MS_PART_STACK,
                            "thread %u: only its innermost %s frames are covered",
                            thread->id.number, ms_count(DEPTH_LIMIT).text);
}

/* The variable that holds `address`, at its loaded address; `out->name` is null if none does. */
static ms_error *find_variable(const ms_snapshot *snapshot, uint64_t address, ms_object *out)
{
    const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, address);
    const ms_symbol *symbol = NULL;
    ms_range holds;
    *out = (ms_object){0};
    if (loaded && MS_FIND(&loaded->module->sections, address - loaded->bias))
        MS_TRY(ms_module_symbol_at(loaded->module, address - loaded->bias, false, &symbol, &holds));
    if (!symbol)
        return NULL;
    *out = (ms_object){.range = ms_range_shift(symbol->range, loaded->bias), .name = symbol->name};
    return ms_module_symbol_type(loaded->module, symbol, &out->type);
}

/*
 * Whether `frame` is plausible as one stack frame. An exception's frame can reach from one stack to
 * another, across the globals between them.
 */
bool ms_capture_is_bare_frame(const ms_capture *capture, ms_range frame)
{
    ms_section section;
    ms_object variable = {0};
    if (ms_range_size(frame) >= FRAME_SIZE_LIMIT || ms_ranges_overlap(&capture->devices, frame))
        return false;
    size_t sections = find_sections(capture->snapshot, frame, &section);
    if (sections != 1)
        return !sections;
    ms_error_free(find_variable(capture->snapshot, frame.end - 1, &variable));
    return !variable.name || variable.range.start <= frame.start;
}

static bool is_named_stack(const char *name)
{
    return name && strcasestr(name, "stack") && !strcasestr(name, "heap");
}

/* Of `uint32_t stacks[4][256]`, the row that holds `address`. Empty unless it is plain words. */
static ms_range row_of(const ms_object *variable, uint64_t address)
{
    const ms_type *row = variable->type;
    while (row && row->kind == MS_TYPE_ARRAY && row->element->kind == MS_TYPE_ARRAY)
        row = row->element;
    if (!row || row->kind != MS_TYPE_ARRAY || !row->size || row->element->size > STACK_WORD_LIMIT)
        return (ms_range){0};
    uint64_t start = address - (address - variable->range.start) % row->size;
    return (ms_range){start, start + row->size};
}

/* The stack that holds `address`, by the symbols that common linker scripts put at its ends. */
static ms_range find_linker_stack(const ms_snapshot *snapshot, uint64_t address)
{
    static const char *const ends[][2] = {{"__StackLimit", "__StackTop"},
                                          {"_sstack", "_estack"},
                                          {"__stack_start__", "__stack_end__"}};
    const ms_loaded_module *program = ms_snapshot_executable(snapshot);
    for (size_t i = 0; program && i < MS_COUNT(ends); i++) {
        ms_range low, high;
        ms_section section;
        if (!ms_module_linkage_symbol(program->module, ends[i][0], &low) ||
            !ms_module_linkage_symbol(program->module, ends[i][1], &high))
            continue;
        ms_range stack = ms_range_shift((ms_range){low.start, high.start}, program->bias);
        size_t sections = find_sections(snapshot, stack, &section);
        if (ms_range_has(stack, address) &&
            (!sections || (sections == 1 && is_named_stack(section.name))))
            return stack;
    }
    return (ms_range){0};
}

/*
 * Sets the thread's stack if it lies in something named like a stack, with the outermost frame at
 * its top. Both are required because what lies below the stack pointer is hidden as dead, and in a
 * pool of stacks that would be a neighbour's.
 */
ms_error *ms_capture_find_bare_stack(const ms_capture *capture, ms_thread *thread)
{
    const ms_snapshot *snapshot = capture->snapshot;
    uint64_t top = ms_thread_live_stack(thread).end;
    ms_object variable;
    ms_section section;
    MS_TRY(find_variable(snapshot, top - 1, &variable));
    ms_range stack = {0};
    if (variable.name)
        stack = is_named_stack(variable.name) ? row_of(&variable, top - 1) : stack;
    else if (find_sections(snapshot, (ms_range){top - 1, top}, &section) &&
             is_named_stack(section.name))
        stack = section.range;
    else
        stack = find_linker_stack(snapshot, top - 1);
    if (ms_range_has(stack, thread->sp) && stack.end - top <= TOP_SLACK)
        thread->stack = stack;
    return NULL;
}

void ms_capture_recall_stacks(ms_capture *capture, const ms_snapshot *earlier)
{
    MS_EACH (thread, &capture->snapshot->threads) {
        const ms_thread *before = ms_snapshot_thread(earlier, thread->id.number);
        if (ms_range_size(thread->stack) || !before ||
            earlier->process_id != capture->snapshot->process_id)
            continue;
        ms_range was = ms_range_size(before->stack) ? before->stack : ms_thread_live_stack(before);
        if (was.start < thread->sp && was.end == ms_thread_live_stack(thread).end)
            thread->stack = was;
    }
}
