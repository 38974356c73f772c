#include "core/capture/callers.h"

#include <stdio.h>

#include "core/arch/arch.h"

enum {
    STACK_LIMIT = 1 << 20,
};

bool ms_frame_register(ms_target *target, uint32_t thread, size_t frame, ms_frame_registers *kept,
                       const char *name, uint64_t *out)
{
    size_t i = 0;
    while (i < kept->count && strcmp(kept->known[i].name, name) != 0)
        i++;
    if (i == kept->count) {
        i -= i == MS_REGISTERS_KEPT;
        kept->count = i + 1;
        snprintf(kept->known[i].name, sizeof kept->known[i].name, "%s", name);
        kept->known[i].is_available = target->inspector->read_register(
            target, thread, (uint32_t)frame, name, &kept->known[i].value);
    }
    *out = kept->known[i].value;
    return kept->known[i].is_available;
}

void ms_callers_free(ms_callers *callers)
{
    ms_text_free(&callers->key);
    ms_array_free(&callers->frames);
    free(callers->registers);
    *callers = (ms_callers){0};
}

typedef struct {
    ms_target *target;
    ms_space *memory;
    const ms_thread *thread;
    size_t first; /* the caller's frame */
    ms_frame_registers registers;
    ms_text key;
    bool is_cacheable;
} cache_query;

static void free_query(cache_query *query)
{
    ms_text_free(&query->key);
}

/* Unwinds as far as the caller of the innermost real function. SIZE_MAX if there is none. */
static ms_error *find_caller(cache_query *query, size_t limit, ms_raw_frames *out)
{
    for (query->first = 1; query->first < limit; query->first++) {
        MS_TRY(query->target->inspector->frames(query->target, query->thread->id.number,
                                                query->first + 1, out));
        if (out->count <= query->first)
            break;
        if (!out->items[query->first - 1].is_inlined && !out->items[query->first].is_virtual)
            return NULL;
    }
    query->first = SIZE_MAX;
    return NULL;
}

static void add_number(cache_query *query, uint64_t number)
{
    ms_text_add_bytes(&query->key, &number, sizeof number);
}

static void add_preserved_registers(cache_query *query, ms_platform platform)
{
    const ms_arch *arch = ms_arch_of(platform);
    query->is_cacheable &= arch->stack_pointer >= 0;
    for (size_t i = 0; i < MS_COUNT(arch->preserved); i++) {
        for (uint64_t n = 0; n < arch->preserved[i].count; n++) {
            ms_register preserved;
            uint64_t value = 0;
            query->is_cacheable &=
                ms_arch_register(platform, arch->preserved[i].first + n, &preserved) &&
                ms_frame_register(query->target, query->thread->id.number, query->first,
                                  &query->registers, preserved.name, &value);
            add_number(query, value);
        }
    }
}

static void add_state(cache_query *query, const ms_snapshot *layout, const ms_raw_frame *caller)
{
    add_number(query, query->target->process_id);
    add_number(query, query->thread->id.tid);
    add_number(query, caller->pc);
    add_number(query, caller->sp);
    MS_EACH (loaded, &layout->modules) {
        add_number(query, (uintptr_t)loaded->module);
        add_number(query, loaded->bias);
    }
    add_preserved_registers(query, layout->host.platform);
}

/* False if the frames go on to another stack, or are too many. */
static bool add_stack(cache_query *query, const ms_raw_frame *frames, size_t count)
{
    ms_range used = {frames->sp, frames->sp};
    for (size_t i = 0; i < count; i++) {
        if (frames[i].sp < used.start)
            return false;
        used.end = ms_max(used.end, ms_max(frames[i].sp, frames[i].cfa));
    }
    if (used.start < query->thread->stack.start || used.end > query->thread->stack.end ||
        ms_range_size(used) > STACK_LIMIT)
        return false;
    for (uint64_t at = used.start, end; at < used.end; at = end) {
        uint8_t bytes[MS_PAGE_SIZE];
        end = ms_next_boundary(at, sizeof bytes, used.end);
        if (!ms_space_read(query->memory, at, bytes, end - at))
            return false;
        ms_text_add_bytes(&query->key, bytes, end - at);
    }
    return true;
}

static bool matches_cache(cache_query *query, const ms_callers *callers)
{
    return callers->key.length && add_stack(query, callers->frames.items, callers->frames.count) &&
           query->key.length == callers->key.length &&
           memcmp(query->key.data, callers->key.data, query->key.length) == 0;
}

static ms_error *recall(ms_callers *callers, size_t first, ms_raw_frames *out)
{
    out->count = first;
    for (size_t i = 0; i < callers->frames.count; i++) {
        MS_TRY(MS_APPEND(out, callers->frames.items[i]));
        /* It may have been Ctrl-C that made a register unavailable. */
        ms_frame_registers *registers = &callers->registers[i];
        for (size_t n = 0; n < registers->count; n++)
            if (!registers->known[n].is_available)
                registers->count = n;
    }
    return NULL;
}

/* Caches the callers. The key is stored last, so that a half-filled cache matches nothing. */
static ms_error *keep(cache_query *query, const ms_raw_frames *frames, ms_callers *out)
{
    MS_TRY(ms_text_check(&query->key));
    for (size_t i = query->first; i < frames->count; i++)
        MS_TRY(MS_APPEND(&out->frames, frames->items[i]));
    if (!(out->registers = calloc(frames->count - query->first, sizeof *out->registers)))
        return &ms_no_memory;
    out->registers[0] = query->registers;
    out->key = query->key;
    query->key = (ms_text){0};
    return NULL;
}

ms_error *ms_callers_unwind(ms_callers *callers, ms_target *target, ms_space *memory,
                            const ms_snapshot *layout, const ms_thread *thread, size_t limit,
                            ms_raw_frames *out, size_t *first_kept)
{
    MS_AUTO(free_query) cache_query query = {target, memory, thread, .is_cacheable = true};
    *first_kept = SIZE_MAX;
    MS_TRY(find_caller(&query, limit, out));
    if (query.first == SIZE_MAX)
        return NULL;
    add_state(&query, layout, &out->items[query.first]);
    MS_TRY(ms_text_check(&query.key));
    size_t state_length = query.key.length;
    if (query.is_cacheable && matches_cache(&query, callers)) {
        *first_kept = query.first;
        return recall(callers, query.first, out);
    }
    ms_callers_free(callers);
    ms_text_truncate(&query.key, state_length);
    MS_TRY(target->inspector->frames(target, thread->id.number, limit, out));
    if (!query.is_cacheable || out->count == limit ||
        !add_stack(&query, out->items + query.first, out->count - query.first))
        return NULL;
    MS_TRY(keep(&query, out, callers));
    *first_kept = query.first;
    return NULL;
}
