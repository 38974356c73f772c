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
    ms_text_free(&callers->cause);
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
    ms_text cause;
    bool is_sure;
} junction;

static void free_junction(junction *j)
{
    ms_text_free(&j->cause);
}

/* Unwinds as far as the caller of the innermost real function. SIZE_MAX if there is none. */
static ms_error *find_caller(junction *j, size_t limit, ms_raw_frames *out)
{
    for (j->first = 1; j->first < limit; j->first++) {
        MS_TRY(j->target->inspector->frames(j->target, j->thread->id.number, j->first + 1, out));
        if (out->count <= j->first)
            break;
        if (!out->items[j->first - 1].is_inlined && !out->items[j->first].is_virtual)
            return NULL;
    }
    j->first = SIZE_MAX;
    return NULL;
}

static void add_number(junction *j, uint64_t number)
{
    ms_text_add_bytes(&j->cause, &number, sizeof number);
}

static void add_preserved_registers(junction *j, ms_platform platform)
{
    const ms_arch *arch = ms_arch_of(platform);
    j->is_sure &= arch->stack_pointer >= 0;
    for (size_t i = 0; i < MS_COUNT(arch->preserved); i++) {
        for (uint64_t n = 0; n < arch->preserved[i].count; n++) {
            ms_register preserved;
            uint64_t value = 0;
            j->is_sure &= ms_arch_register(platform, arch->preserved[i].first + n, &preserved) &&
                          ms_frame_register(j->target, j->thread->id.number, j->first,
                                            &j->registers, preserved.name, &value);
            add_number(j, value);
        }
    }
}

static void add_state(junction *j, const ms_snapshot *layout, const ms_raw_frame *caller)
{
    add_number(j, j->target->process_id);
    add_number(j, j->thread->id.tid);
    add_number(j, caller->pc);
    add_number(j, caller->sp);
    MS_EACH (loaded, &layout->modules) {
        add_number(j, (uintptr_t)loaded->module);
        add_number(j, loaded->bias);
    }
    add_preserved_registers(j, layout->host.platform);
}

/* False if the frames go on to another stack, or are too many. */
static bool add_stack(junction *j, const ms_raw_frame *frames, size_t count)
{
    ms_range used = {frames->sp, frames->sp};
    for (size_t i = 0; i < count; i++) {
        if (frames[i].sp < used.start)
            return false;
        used.end = ms_max(used.end, ms_max(frames[i].sp, frames[i].cfa));
    }
    if (used.start < j->thread->stack.start || used.end > j->thread->stack.end ||
        ms_range_size(used) > STACK_LIMIT)
        return false;
    for (uint64_t at = used.start, end; at < used.end; at = end) {
        uint8_t bytes[MS_PAGE_SIZE];
        end = ms_next_boundary(at, sizeof bytes, used.end);
        if (!ms_space_read(j->memory, at, bytes, end - at))
            return false;
        ms_text_add_bytes(&j->cause, bytes, end - at);
    }
    return true;
}

static bool is_as_before(junction *j, const ms_callers *callers)
{
    return callers->cause.length && add_stack(j, callers->frames.items, callers->frames.count) &&
           j->cause.length == callers->cause.length &&
           memcmp(j->cause.data, callers->cause.data, j->cause.length) == 0;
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

/* The cause comes last, so what a failure leaves half filled matches nothing. */
static ms_error *keep(junction *j, const ms_raw_frames *frames, ms_callers *out)
{
    MS_TRY(ms_text_check(&j->cause));
    for (size_t i = j->first; i < frames->count; i++)
        MS_TRY(MS_APPEND(&out->frames, frames->items[i]));
    if (!(out->registers = calloc(frames->count - j->first, sizeof *out->registers)))
        return &ms_no_memory;
    out->registers[0] = j->registers;
    out->cause = j->cause;
    j->cause = (ms_text){0};
    return NULL;
}

ms_error *ms_callers_unwind(ms_callers *callers, ms_target *target, ms_space *memory,
                            const ms_snapshot *layout, const ms_thread *thread, size_t limit,
                            ms_raw_frames *out, size_t *first_kept)
{
    MS_AUTO(free_junction) junction j = {target, memory, thread, .is_sure = true};
    *first_kept = SIZE_MAX;
    MS_TRY(find_caller(&j, limit, out));
    if (j.first == SIZE_MAX)
        return NULL;
    add_state(&j, layout, &out->items[j.first]);
    MS_TRY(ms_text_check(&j.cause));
    size_t state_length = j.cause.length;
    if (j.is_sure && is_as_before(&j, callers)) {
        *first_kept = j.first;
        return recall(callers, j.first, out);
    }
    ms_callers_free(callers);
    ms_text_truncate(&j.cause, state_length);
    MS_TRY(target->inspector->frames(target, thread->id.number, limit, out));
    if (!j.is_sure || out->count == limit ||
        !add_stack(&j, out->items + j.first, out->count - j.first))
        return NULL;
    MS_TRY(keep(&j, out, callers));
    *first_kept = j.first;
    return NULL;
}
