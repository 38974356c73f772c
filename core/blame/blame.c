#include <stdio.h>

#include "core/blame/internal.h"
#include "core/linux/process.h"
#include "core/select/runtime.h"

enum {
    WIDEST_STORE = 64,
    FRAME_SEARCH_DEPTH = 4096,
};

void ms_blame_free(ms_blame *blame)
{
    MS_EACH (watched, &blame->watched) {
        MS_EACH (writer, &(*watched)->writers)
            ms_array_free(&writer->threads);
        ms_array_free(&(*watched)->writers);
    }
    MS_EACH (path, &blame->paths)
        ms_array_free(&(*path)->places);
    ms_array_free(&blame->watched);
    ms_array_free(&blame->paths);
    ms_array_free(&blame->log);
    ms_snapshot_drop(&blame->layout);
    ms_arena_free(&blame->arena);
    *blame = (ms_blame){0};
}

/*
 * Splits `range` into aligned pieces, one for each watchpoint, and returns how many; 0 if too many.
 * The pieces cover no other bytes, so a write to a neighbour never traps.
 */
static size_t split(ms_platform platform, ms_range range, ms_range pieces[MS_WATCHPOINT_LIMIT])
{
    size_t count = 0;
    for (uint64_t at = range.start, size; at < range.end; at += size) {
        if (count == MS_WATCHPOINT_LIMIT)
            return 0;
        for (size = platform.pointer_size; at % size || size > range.end - at;)
            size /= 2;
        pieces[count++] = (ms_range){at, at + size};
    }
    return count;
}

bool ms_blame_fits(ms_platform platform, ms_range range)
{
    ms_range pieces[MS_WATCHPOINT_LIMIT];
    return split(platform, range, pieces) != 0;
}

static void end_watch(ms_watched *watched, ms_target *target, const char *reason)
{
    for (size_t i = 0; i < watched->piece_count && !watched->ended; i++)
        if (watched->watchpoints[i] && target && target->stepper)
            target->stepper->remove_watchpoint(target, watched->watchpoints[i]);
    watched->ended = watched->ended ? watched->ended : reason;
}

void ms_blame_end(ms_blame *blame, ms_target *target, size_t first, const char *reason)
{
    for (size_t i = first; i < blame->watched.count; i++)
        end_watch(blame->watched.items[i], target, reason);
}

bool ms_blame_is_watching(const ms_blame *blame)
{
    MS_EACH (watched, &blame->watched)
        if (!(*watched)->ended)
            return true;
    return false;
}

/* The call whose frame holds the object, as its frame address and where it will return to. */
static ms_error *find_call(ms_target *target, const ms_watched *watched, uint64_t *cfa,
                           uint64_t *return_address)
{
    MS_AUTO(ms_array_free) ms_raw_frames frames = {0};
    /* Unwinding is slow, and most locals are near the top. */
    for (size_t limit = 8; limit <= FRAME_SEARCH_DEPTH; limit *= 8) {
        frames.count = 0;
        MS_TRY(target->inspector->frames(target, watched->call.thread, limit, &frames));
        for (size_t i = 0; i + 1 < frames.count; i++) {
            const ms_raw_frame *frame = &frames.items[i];
            if (frame->is_inlined || frame->is_virtual || frame->cfa <= watched->range.start)
                continue;
            *cfa = frame->cfa;
            *return_address = frame[1].pc;
            return NULL;
        }
    }
    return NULL;
}

/*
 * Whether the call that holds a watched local has returned. If the stack cannot be unwound, assume
 * not: that may be the corruption that the user is looking for.
 */
static bool has_returned(ms_target *target, const ms_watched *watched)
{
    uint64_t cfa = watched->call.cfa, return_address = watched->call.return_address;
    if (watched->call.thread)
        ms_error_free(find_call(target, watched, &cfa, &return_address));
    return cfa != watched->call.cfa || return_address != watched->call.return_address;
}

static bool differs(const ms_watched *watched, const ms_write *write)
{
    const ms_bit_range *bits = &watched->bits;
    if (!bits->size)
        return memcmp(write->old, write->new, ms_range_size(watched->range)) != 0;
    return ms_decode_bits(watched->platform, write->old, bits->offset, bits->size) !=
           ms_decode_bits(watched->platform, write->new, bits->offset, bits->size);
}

/* LLDB can still say "stopped" of a process that a watchpoint's command has let run on. */
static bool can_read_stack(ms_target *target)
{
    uint64_t sp, word;
    return target->inspector->read_register(target, target->thread, 0, "sp", &sp) &&
           ms_space_read_pointer(target->memory, sp, &word);
}

/* The object may be freed before the write is reported, so its value is kept as text. */
static void show_object(ms_space *memory, ms_watched *watched)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_part reference = ms_object_part(&watched->object);
    ms_runtime_format(memory, &reference, MS_SHOWN_SIZE / 2, &text);
    size_t length = ms_text_start_of_character(&text, MS_SHOWN_SIZE - sizeof "...");
    (void)snprintf(watched->shown, sizeof watched->shown, "%.*s%s", (int)length,
                   ms_text_string(&text), length < text.length ? "..." : "");
}

/* Why a runtime's reference is no longer at the watched address; null if it is. */
static const char *find_loss(ms_space *memory, const ms_watched *watched)
{
    ms_runtime *runtime = watched->function || watched->holder ? ms_runtime_of(memory) : NULL;
    uint64_t address = watched->range.start;
    if (!runtime)
        return NULL;
    if (watched->function)
        return runtime->ops->function_at(runtime, memory, address) == watched->function
                   ? NULL
                   : "its function returned";
    return ms_runtime_holds(memory, watched->holder, address) ? NULL
                                                              : "what held it grew or was freed";
}

/*
 * Fills in the old and new values of `write`, or ends the watch if the object is gone. Returns
 * whether the value changed.
 */
static bool take_change(ms_target *target, ms_watched *watched, ms_write *write)
{
    if (!watched->ended && has_returned(target, watched))
        end_watch(watched, target, "its function returned");
    if (watched->ended)
        return false;
    if (!ms_space_read(target->memory, watched->range.start, write->new,
                       ms_range_size(watched->range))) {
        if (!can_read_stack(target))
            return false;
        if (watched->is_awaited)
            memset(watched->value, 0, sizeof watched->value);
        else
            end_watch(watched, target, "its memory was unmapped");
        return false;
    }
    const char *loss = find_loss(target->memory, watched);
    if (loss) {
        end_watch(watched, target, loss);
        return false;
    }
    memcpy(write->old, watched->value, sizeof write->old);
    memcpy(watched->value, write->new, sizeof write->new);
    if (ms_type_is_runtime_reference(watched->object.type) && differs(watched, write)) {
        memcpy(write->old_shown, watched->shown, sizeof watched->shown);
        show_object(target->memory, watched);
        memcpy(write->new_shown, watched->shown, sizeof watched->shown);
    }
    return differs(watched, write);
}

static ms_range trapped_range(const ms_blame *blame, ms_watchpoint watchpoint)
{
    MS_EACH (watched, &blame->watched)
        for (size_t i = 0; i < (*watched)->piece_count && !(*watched)->ended; i++)
            if ((*watched)->watchpoints[i] == watchpoint)
                return (*watched)->pieces[i];
    return (ms_range){0};
}

static bool changes_outside(const ms_watched *watched, const ms_write *write, ms_range range)
{
    for (uint64_t i = 0; i < ms_range_size(watched->range); i++)
        if (write->old[i] != write->new[i] && !ms_range_has(range, watched->range.start + i))
            return true;
    return false;
}

/*
 * Whether a hit on `trapped` can account for a change to `watched`. A debugger reports one
 * watchpoint for each thread, though a wide store may have hit several.
 */
static bool may_explain(const ms_watched *watched, ms_range trapped, bool is_exact)
{
    uint64_t slack = is_exact || !trapped.end ? 0 : WIDEST_STORE;
    return ms_range_overlaps(
        watched->range,
        (ms_range){trapped.start - ms_min(slack, trapped.start), trapped.end + slack});
}

/*
 * Sets `found` if another thread has trapped too. A running thread that wrote to the object is
 * already stopped in the kernel, though the debugger has not reported it yet.
 */
static ms_error *detect_race(ms_target *target, const ms_watch_hit *hit, bool *found)
{
    MS_AUTO(ms_array_free) ms_thread_ids threads = {0};
    if (hit->others_run)
        MS_TRY(target->inspector->threads(target, &threads));
    MS_EACH (thread, &threads)
        *found |= thread->number != hit->thread && ms_process_is_trapped(thread->tid);
    return NULL;
}

/* Records the write for each hit that may have made it, or as unseen if none may have. */
static ms_error *attribute(ms_blame *blame, ms_target *target, ms_watched *watched, ms_write write,
                           const ms_watch_hit *hits, size_t count)
{
    size_t exact = 0, near = 0;
    for (size_t i = 0; i < count; i++) {
        exact += may_explain(watched, trapped_range(blame, hits[i].watchpoint), true);
        near += may_explain(watched, trapped_range(blame, hits[i].watchpoint), false);
    }
    if (!near)
        return ms_blame_record(blame, watched, write);
    write.is_raced = (exact ? exact : near) > 1;
    for (size_t i = 0; i < count; i++) {
        ms_range trapped = trapped_range(blame, hits[i].watchpoint);
        if (!may_explain(watched, trapped, exact))
            continue;
        write.thread = hits[i].thread;
        MS_TRY(detect_race(target, &hits[i], &write.is_raced));
        write.is_wide = !write.is_raced && changes_outside(watched, &write, trapped);
        MS_TRY(ms_blame_find_path(blame, target, write.thread, &write.path));
        MS_TRY(ms_blame_record(blame, watched, write));
    }
    return NULL;
}

static ms_error *check_watched(ms_blame *blame, ms_target *target, const ms_watch_hit *hits,
                               size_t count)
{
    if (!target || target->process_id != blame->process_id || target->state == MS_PROCESS_NONE ||
        target->state == MS_PROCESS_EXITED)
        ms_blame_end(blame, target, 0, "the process ended");
    MS_LEND_LAYOUT(target && ms_blame_is_watching(blame) ? target->memory : NULL, blame->layout);
    MS_EACH (watched, &blame->watched) {
        ms_write write = {0};
        if (target && target->state == MS_PROCESS_STOPPED && take_change(target, *watched, &write))
            MS_TRY(attribute(blame, target, *watched, write, hits, count));
    }
    return NULL;
}

static void on_hits(void *context, ms_target *target, const ms_watch_hit *hits, size_t count)
{
    ms_blame *blame = context;
    if (hits->is_abandoned)
        ms_blame_end(blame, NULL, 0, "the debugger was about to detach");
    ms_error *error = check_watched(blame, target, hits, count);
    blame->lost += error != NULL;
    ms_error_free(error);
}

ms_error *ms_blame_review(ms_blame *blame, ms_target *target)
{
    return check_watched(blame, target, NULL, 0);
}

/*
 * For a local, finds the call that holds it, so that the watch ends when that returns. A raw range
 * on the stack, such as a return address, stays watched whichever call uses it.
 */
static ms_error *find_owning_call(const ms_scope *scope, ms_watched *watched)
{
    MS_EACH (thread, &scope->layout->threads)
        if (watched->object.type &&
            ms_range_has(ms_thread_live_stack(thread), watched->range.start))
            watched->call.thread = thread->id.number;
    if (watched->call.thread)
        MS_TRY(find_call(scope->evaluator, watched, &watched->call.cfa,
                         &watched->call.return_address));
    watched->call.thread = watched->call.cfa ? watched->call.thread : 0;
    return NULL;
}

static ms_error *init_watched(ms_blame *blame, const ms_scope *scope, const ms_selection *selection,
                              ms_watched *watched)
{
    MS_EACH (other, &blame->watched)
        if (!(*other)->ended && ms_range_overlaps((*other)->range, watched->range))
            return ms_fail("its bytes are watched already, as '%s'", (*other)->name);
    MS_AUTO(ms_array_free) ms_objects copies = {0};
    if (selection->objects.count) {
        MS_TRY(ms_objects_add(&copies, &blame->arena, &selection->objects.items[0]));
        watched->object = copies.items[0];
    }
    if (selection->bitfields.count)
        watched->bits = selection->bitfields.items[0];
    watched->piece_count = split(watched->platform, watched->range, watched->pieces);
    if (!watched->piece_count)
        return ms_fail("it is too large for hardware watchpoints");
    /* An address from an earlier run may be in a part of the heap that does not exist yet. */
    const ms_mappings *mappings = &scope->layout->mappings;
    watched->is_awaited = !watched->object.type && mappings->count &&
                          watched->range.start > mappings->items->range.start &&
                          watched->range.start < mappings->items[mappings->count - 1].range.start &&
                          !MS_FIND(mappings, watched->range.start);
    if (!watched->is_awaited && !ms_space_read(scope->memory, watched->range.start, watched->value,
                                               ms_range_size(watched->range)))
        return ms_fail("its memory cannot be read");
    return find_owning_call(scope, watched);
}

static ms_error *init_reference(const ms_scope *scope, ms_runtime *runtime, ms_watched *watched)
{
    MS_AUTO(ms_selection_free) ms_selection scratch = {0};
    const char *name;
    ms_resolved holder;
    show_object(scope->memory, watched);
    watched->function = runtime->ops->function_at(runtime, scope->memory, watched->range.start);
    MS_TRY(ms_object_name_holder(runtime, &watched->object, &scratch.arena, &name));
    if (!name)
        return NULL;
    ms_error *error =
        ms_resolve(&(ms_scope){scope->layout, scope->memory}, name, &scratch, &holder);
    uint64_t pointer;
    if (!error && ms_type_is_runtime_reference(holder.object.type) &&
        ms_space_read_pointer(scope->memory, holder.object.range.start, &pointer) &&
        ms_runtime_holds(scope->memory, pointer, watched->range.start))
        watched->holder = pointer;
    if (error && error->code == MS_ERROR_NO_MEMORY)
        return error;
    ms_error_free(error);
    return NULL;
}

ms_error *ms_blame_watch(ms_blame *blame, const ms_scope *scope, const char *name,
                         const ms_selection *selection)
{
    ms_target *target = scope->evaluator;
    ms_watched *watched = ms_arena_alloc(&blame->arena, sizeof *watched);
    if (!watched || !(watched->name = ms_arena_string(&blame->arena, name)))
        return &ms_no_memory;
    watched->range = selection->ranges.items[0];
    watched->platform = scope->memory->platform;
    MS_TRY(init_watched(blame, scope, selection, watched));
    MS_LEND_LAYOUT(scope->memory, scope->layout);
    ms_runtime *runtime = ms_runtime_of(scope->memory);
    if (runtime && !blame->layout)
        blame->layout = ms_snapshot_retain(scope->layout);
    if (runtime && ms_type_is_runtime_reference(watched->object.type))
        MS_TRY(init_reference(scope, runtime, watched));
    ms_error *error = NULL;
    for (size_t i = 0; i < watched->piece_count && !error; i++)
        error = target->stepper->add_watchpoint(target, watched->pieces[i], on_hits, blame,
                                                &watched->watchpoints[i]);
    if (!error)
        error = MS_APPEND(&blame->watched, watched);
    if (error)
        end_watch(watched, target, "");
    blame->process_id = target->process_id;
    return error;
}
