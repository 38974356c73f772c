/* Finding OpenCL's command queues among the program's variables, by their type. */
#include "core/device/devices.h"

enum {
    DEPTH_LIMIT = 4,
    ELEMENT_LIMIT = 8,
    VISIT_LIMIT = 100000,
};

typedef struct search {
    ms_space *memory;
    uint64_t found[MS_AGENT_HINTS];
    size_t count, visits;
} search;

static bool is_queue(const ms_type *type)
{
    return type->kind == MS_TYPE_POINTER && strstr(type->canonical->name, "_cl_command_queue *") &&
           !strstr(type->canonical->name, "**");
}

static void add(search *s, uint64_t queue)
{
    for (size_t i = 0; i < s->count; i++)
        if (s->found[i] == queue)
            return;
    if (queue && s->count < MS_AGENT_HINTS)
        s->found[s->count++] = queue;
}

static void visit(search *s, const ms_type *type, uint64_t address, unsigned depth,
                  bool may_follow);

static void visit_pointer(search *s, const ms_type *type, uint64_t value, unsigned depth,
                          bool may_follow)
{
    const ms_type *pointee = !is_queue(type) && may_follow && value ? ms_type_pointee(type) : NULL;
    if (is_queue(type))
        add(s, value);
    else if (pointee)
        visit(s, pointee, value, depth, false);
}

static void visit(search *s, const ms_type *type, uint64_t address, unsigned depth, bool may_follow)
{
    uint64_t value;
    if (depth > DEPTH_LIMIT || ++s->visits > VISIT_LIMIT)
        return;
    if (type->kind == MS_TYPE_POINTER && (may_follow || is_queue(type)) &&
        ms_space_read_pointer(s->memory, address, &value))
        visit_pointer(s, type, value, depth, may_follow);
    ms_part whole = {type, address};
    bool is_array = type->kind == MS_TYPE_ARRAY;
    uint64_t count = type->kind == MS_TYPE_UNION ? 0 : ms_part_count(&whole);
    for (uint64_t i = 0; i < count && (!is_array || i < ELEMENT_LIMIT); i++) {
        ms_part part = ms_part_child(&whole, i);
        visit(s, part.type, part.address, depth + 1, may_follow && !is_array);
    }
}

static void visit_frames(search *s, const ms_thread *thread)
{
    MS_EACH (frame, &thread->frames) {
        for (size_t i = 0; i < frame->local_count; i++) {
            const ms_local *local = &frame->locals[i];
            if (local->type && local->place == MS_LOCAL_IN_MEMORY)
                visit(s, local->type, local->where, 0, true);
            else if (local->type && local->place == MS_LOCAL_VALUE &&
                     local->type->kind == MS_TYPE_POINTER)
                visit_pointer(s, local->type, local->where, 0, true);
        }
    }
}

static ms_error *visit_globals(search *s, const ms_loaded_module *loaded)
{
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    MS_TRY(ms_module_symbols(loaded->module, &symbols));
    MS_EACH (symbol, &symbols) {
        const ms_type *type = NULL;
        if ((*symbol)->kind == MS_SYMBOL_DATA && s->visits < VISIT_LIMIT)
            MS_TRY(ms_module_symbol_type(loaded->module, *symbol, &type));
        if (type)
            visit(s, type, (*symbol)->range.start + loaded->bias, 0, true);
    }
    return NULL;
}

ms_error *ms_devices_hint_queues(const ms_agent *agent, const ms_capture *capture)
{
    search s = {capture->reader};
    const ms_loaded_module *executable = ms_snapshot_executable(capture->snapshot);
    MS_EACH (thread, &capture->snapshot->threads)
        visit_frames(&s, thread);
    if (executable)
        MS_TRY(visit_globals(&s, executable));
    return ms_agent_write(agent, capture->setup.target, offsetof(ms_wire_agent, hints), s.found,
                          sizeof s.found);
}
