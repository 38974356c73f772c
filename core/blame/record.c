#include "core/base/file.h"
#include "core/blame/internal.h"
#include "core/elf/source_names.h"
#include "core/target/callers.h"
#include "core/value/runtime.h"

static ms_error *demangle(ms_arena *arena, const char **function)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    if (!*function)
        return NULL;
    ms_format_debuggers_name(&name, *function);
    MS_TRY(ms_text_check(&name));
    return (*function = ms_arena_string(arena, ms_text_string(&name))) ? NULL : &ms_no_memory;
}

static ms_error *symbolize_path(ms_blame *blame, ms_target *target, ms_call_path *path)
{
    for (size_t i = 0;
         i < MS_CALL_PATH_DEPTH && (path->addresses[i] || (!i && !path->script_count)); i++) {
        size_t first = path->places.count;
        MS_TRY(target->stepper->describe_code(target, path->addresses[i], &blame->arena,
                                              &path->places));
        const char **function = &path->places.items[first].function;
        if (!*function &&
            !(*function = ms_arena_format(&blame->arena, "0x%llx",
                                          (unsigned long long)path->addresses[i] + 1)))
            return &ms_no_memory;
        for (size_t k = first; k < path->places.count; k++)
            MS_TRY(demangle(&blame->arena, &path->places.items[k].function));
        const char *real = path->places.items[path->places.count - 1].function;
        if (real && strcmp(real, "main") == 0)
            break;
    }
    return NULL;
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_same_place(const ms_code_place *a, const ms_code_place *b)
{
    return a->line == b->line && is_same_text(a->file, b->file) &&
           is_same_text(a->function, b->function);
}

/* The calls of a runtime, if the thread is running any. */
typedef struct {
    const ms_runtime *runtime;
    ms_runtime_stack stack;
    ms_arena arena;
} script;

static void free_script(script *s)
{
    ms_array_free(&s->stack.calls);
    ms_arena_free(&s->arena);
}

static ms_error *read_script(const ms_blame *blame, ms_target *target, uint32_t thread, script *out)
{
    MS_AUTO(ms_array_free) ms_thread_ids threads = {0};
    MS_LEND_LAYOUT(target->memory, blame->layout);
    ms_runtime *runtime = blame->layout ? ms_runtime_of(target->memory) : NULL;
    if (!(out->runtime = runtime))
        return NULL;
    MS_TRY(target->inspector->threads(target, &threads));
    MS_EACH (id, &threads)
        if (id->number == thread)
            return runtime->ops->stack(runtime, target->memory, id->tid, MS_CALL_PATH_DEPTH,
                                       &out->arena, &out->stack);
    return NULL;
}

/* A debugger that has lost its way gives frames in data. Code may have been mapped since. */
static bool may_be_code(const ms_snapshot *layout, uint64_t pc)
{
    const ms_mapping *mapping = MS_FIND(&layout->mappings, pc);
    return mapping ? mapping->flags & MS_EXECUTABLE
                   : !layout->mappings.count || pc > layout->mappings.items->range.start;
}

/* Keeps the C frames that the script has called, without the interpreter's own around them. */
static void drop_interpreter_frames(const script *s, ms_raw_frames *frames)
{
    size_t kept = 0;
    for (size_t i = 0; i < frames->count && frames->items[i].sp <= s->stack.c_stack &&
                       may_be_code(s->runtime->snapshot, frames->items[i].pc);
         i++)
        if (!s->runtime->is_whole_module ||
            !ms_range_has(s->runtime->module->range, frames->items[i].pc))
            kept = i + 1;
    frames->count = kept;
}

static ms_code_place place_of(const ms_runtime_call *call)
{
    return (ms_code_place){call->function, call->file, .line = call->line};
}

static const ms_code_place *script_places(const ms_call_path *path)
{
    return path->places.items + path->places.count - path->script_count;
}

static bool has_script(const ms_call_path *path, const script *s)
{
    bool is_same = path->script_count == s->stack.calls.count;
    for (size_t i = 0; is_same && i < path->script_count; i++) {
        ms_code_place place = place_of(&s->stack.calls.items[i]);
        is_same = is_same_place(&script_places(path)[i], &place);
    }
    return is_same;
}

/* To a script the interpreter is a library, wherever it lies and whatever debug info it has. */
static bool is_interpreters(const ms_code_place *place, const script *s)
{
    return s->stack.calls.count && s->runtime->is_whole_module && place->module &&
           strcmp(ms_base_name(place->module), ms_base_name(s->runtime->module->module->path)) == 0;
}

static size_t find_own_place(const ms_call_path *path, const script *s)
{
    const ms_code_places *places = &path->places;
    for (size_t i = 0; i < places->count; i++) {
        const ms_code_place *place = &places->items[i];
        /* A module that is built into the interpreter has no file, but a name in brackets. */
        if (ms_code_place_is_own(place) && !is_interpreters(place, s) &&
            !ms_starts_with(place->file ? place->file : "", "<frozen "))
            return i;
    }
    if (path->script_count)
        return places->count - path->script_count;
    for (size_t i = 0; i < places->count; i++)
        if (places->items[i].module && !ms_is_system_path(places->items[i].module))
            return i;
    return 0;
}

static ms_error *fill_path(ms_blame *blame, ms_target *target, const script *s, ms_call_path *path)
{
    MS_TRY(symbolize_path(blame, target, path));
    MS_EACH (call, &s->stack.calls) {
        ms_code_place place = place_of(call);
        if (!(place.function = ms_arena_string(&blame->arena, place.function)) ||
            !(place.file = ms_arena_string(&blame->arena, place.file)))
            return &ms_no_memory;
        MS_TRY(MS_APPEND(&path->places, place));
    }
    path->own = find_own_place(path, s);
    return NULL;
}

ms_error *ms_blame_find_path(ms_blame *blame, ms_target *target, uint32_t thread,
                             const ms_call_path **out)
{
    MS_AUTO(ms_array_free) ms_raw_frames frames = {0};
    MS_TRY(target->inspector->frames(target, thread, MS_CALL_PATH_DEPTH, &frames));
    MS_AUTO(free_script) script s = {0};
    MS_TRY(read_script(blame, target, thread, &s));
    if (s.stack.calls.count)
        drop_interpreter_frames(&s, &frames);
    ms_call_path wanted = {.script_count = s.stack.calls.count};
    size_t depth = 0;
    bool is_inner = true;
    MS_EACH (frame, &frames) {
        /*
         * Step back one byte. A trap comes after its store, so like a return address it may already
         * be on the next line.
         */
        if (is_inner && !frame->is_virtual)
            wanted.addresses[depth++] = frame->pc - 1;
        is_inner = !frame->is_inlined;
    }
    MS_EACH (known, &blame->paths) {
        *out = *known;
        if (memcmp((*known)->addresses, wanted.addresses, sizeof wanted.addresses) == 0 &&
            has_script(*known, &s))
            return NULL;
    }
    ms_call_path *path = ms_arena_copy(&blame->arena, &wanted, sizeof wanted);
    ms_error *error = path ? fill_path(blame, target, &s, path) : &ms_no_memory;
    if (!error)
        error = MS_APPEND(&blame->paths, path);
    if (error && path)
        ms_array_free(&path->places);
    *out = path;
    return error;
}

static bool is_same_writer(const ms_call_path *a, const ms_call_path *b)
{
    if (!a || !b || a == b)
        return a == b;
    return is_same_place(&a->places.items[a->own], &b->places.items[b->own]) &&
           is_same_text(a->places.items[0].function, b->places.items[0].function);
}

/* Ignores the address of the store, so that two stores on one line count as one call path. */
static bool has_same_callers(const ms_call_path *a, const ms_call_path *b)
{
    if (a == b)
        return true;
    bool is_same =
        a->script_count == b->script_count &&
        memcmp(a->addresses + 1, b->addresses + 1, sizeof a->addresses - sizeof *a->addresses) == 0;
    for (size_t i = 0; is_same && i < a->script_count; i++)
        is_same = is_same_place(&script_places(a)[i], &script_places(b)[i]);
    return is_same;
}

static ms_error *count_for_writer(ms_watched *watched, const ms_write *write)
{
    size_t i = 0;
    while (i < watched->writers.count &&
           !is_same_writer(watched->writers.items[i].last.path, write->path))
        i++;
    if (i == watched->writers.count)
        MS_TRY(MS_APPEND(&watched->writers, (ms_writer){.last = *write}));
    ms_writer *writer = &watched->writers.items[i];
    writer->count++;
    writer->has_other_paths |= !has_same_callers(writer->last.path, write->path);
    writer->last = *write;
    MS_EACH (thread, &writer->threads)
        if (*thread == write->thread)
            return NULL;
    return write->path ? MS_APPEND(&writer->threads, write->thread) : NULL;
}

ms_error *ms_blame_record(ms_blame *blame, ms_watched *watched, ms_write write)
{
    write.index = blame->writes + 1;
    write.watched = watched;
    if (blame->log.count < MS_WRITE_LOG_LIMIT)
        MS_TRY(MS_APPEND(&blame->log, write));
    blame->log.items[blame->writes++ % MS_WRITE_LOG_LIMIT] = write;
    watched->changes++;
    return count_for_writer(watched, &write);
}

const ms_write *ms_blame_write(const ms_blame *blame, uint64_t index)
{
    if (!index || index > blame->writes || blame->writes - index >= blame->log.count)
        return NULL;
    return &blame->log.items[(index - 1) % MS_WRITE_LOG_LIMIT];
}
