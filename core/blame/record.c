#include "core/base/file.h"
#include "core/blame/internal.h"
#include "core/elf/source_names.h"
#include "core/target/callers.h"

static size_t find_own_place(const ms_code_places *places)
{
    for (size_t i = 0; i < places->count; i++)
        if (ms_code_place_is_own(&places->items[i]))
            return i;
    for (size_t i = 0; i < places->count; i++)
        if (places->items[i].module && !ms_is_system_path(places->items[i].module))
            return i;
    return 0;
}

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
    for (size_t i = 0; i < MS_CALL_PATH_DEPTH && (!i || path->addresses[i]); i++) {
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
    path->own = find_own_place(&path->places);
    return NULL;
}

ms_error *ms_blame_find_path(ms_blame *blame, ms_target *target, uint32_t thread,
                             const ms_call_path **out)
{
    MS_AUTO(ms_array_free) ms_raw_frames frames = {0};
    MS_TRY(target->inspector->frames(target, thread, MS_CALL_PATH_DEPTH, &frames));
    ms_call_path wanted = {0};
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
        if (memcmp((*known)->addresses, wanted.addresses, sizeof wanted.addresses) == 0)
            return NULL;
    }
    ms_call_path *path = ms_arena_copy(&blame->arena, &wanted, sizeof wanted);
    ms_error *error = path ? symbolize_path(blame, target, path) : &ms_no_memory;
    if (!error)
        error = MS_APPEND(&blame->paths, path);
    if (error && path)
        ms_array_free(&path->places);
    *out = path;
    return error;
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_same_writer(const ms_call_path *a, const ms_call_path *b)
{
    if (!a || !b || a == b)
        return a == b;
    const ms_code_place *x = &a->places.items[a->own], *y = &b->places.items[b->own];
    return x->line == y->line && is_same_text(x->file, y->file) &&
           is_same_text(x->function, y->function) &&
           is_same_text(a->places.items[0].function, b->places.items[0].function);
}

/* Ignores the address of the store, so that two stores on one line count as one call path. */
static bool has_same_callers(const ms_call_path *a, const ms_call_path *b)
{
    return a == b || memcmp(a->addresses + 1, b->addresses + 1,
                            sizeof a->addresses - sizeof *a->addresses) == 0;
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
