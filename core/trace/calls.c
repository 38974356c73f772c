#include "core/trace/calls.h"

#include "core/arch/arch.h"
#include "core/target/sites.h"

/* The functions through which a call can end without returning. */
typedef enum {
    BY_JUMP,
    BY_CATCH,
    BY_THREAD_EXIT,
    BY_PROCESS_EXIT,
} exit_kind;

static const char *const exit_names[] = {
    "longjmp",      "_longjmp", "siglongjmp", "__longjmp_chk", "__cxa_begin_catch",
    "pthread_exit", "exit",     "_exit",      "_Exit",         NULL};
/* Other threads run on while exit's handlers do. */
static const exit_kind exit_kinds[] = {BY_JUMP,        BY_JUMP,         BY_JUMP,
                                       BY_JUMP,        BY_CATCH,        BY_THREAD_EXIT,
                                       BY_THREAD_EXIT, BY_PROCESS_EXIT, BY_PROCESS_EXIT};

/*
 * The functions through which malloc takes memory back, or clears what it has taken back. Those
 * that align come first: they free only what they took too much, which matters only to ms_frees.
 */
static const char *const free_names[] = {
    "memalign",    "aligned_alloc", "posix_memalign", "valloc",     "pvalloc",
    "malloc_trim", "realloc",       "free",           "free_sized", "free_aligned_sized",
    NULL};
enum {
    TRIM_INDEX = 5,
    REALLOC_INDEX, /* from here on, the block is the first argument */
};

static size_t first_free_name(const ms_call_watcher *watcher)
{
    return watcher->notes_frees ? 0 : TRIM_INDEX;
}

struct ms_calls {
    ms_call_watcher watcher;
    uint64_t process_id;
    ms_breakpoint entry, exits, frees;
    bool watches_exits, watches_frees;
    bool frees_between_calls; /* so disabling that breakpoint after each is cheaper than a stop */
    ms_sites sites;           /* return addresses and bodies */
    MS_ARRAY(ms_open_call) open; /* oldest first */
};

/* Returns whether a free would now be seen. */
static bool watch_frees(ms_calls *calls, ms_target *target, bool wanted)
{
    if (!calls->frees)
        return false;
    if (calls->watches_frees != wanted)
        target->control->enable_breakpoint(target, calls->frees, wanted);
    calls->watches_frees = wanted;
    return wanted && target->control->count_locations(target, calls->frees) > 0;
}

static bool end_call(ms_calls *calls, ms_target *target, const ms_hit *hit, size_t index,
                     ms_call_ending ending)
{
    ms_open_call *items = calls->open.items;
    ms_open_call call = items[index];
    memmove(items + index, items + index + 1, (--calls->open.count - index) * sizeof *items);
    ms_sites_release(&calls->sites, target, call.entry.return_address);
    if (call.body)
        ms_sites_release(&calls->sites, target, call.body);
    if (hit && !calls->open.count && calls->frees_between_calls)
        watch_frees(calls, target, false);
    return calls->watcher.end(calls->watcher.context, hit, &call, ending);
}

static void end_all(ms_calls *calls, ms_target *target, ms_call_ending ending)
{
    while (calls->open.count)
        end_call(calls, target, NULL, calls->open.count - 1, ending);
    ms_sites_clear(&calls->sites, target);
}

void ms_calls_review(ms_calls *calls, ms_target *target)
{
    if (calls->process_id != target->process_id || target->state == MS_PROCESS_EXITED ||
        target->state == MS_PROCESS_NONE)
        end_all(calls, target, MS_END_LOST);
    calls->process_id = target->process_id;
}

/* Whether a thread that is back at `sp` has left the call. Not if it is on another stack. */
static bool has_left(const ms_open_call *call, uint32_t thread, uint64_t sp)
{
    bool other_stack = ms_range_size(call->stack) &&
                       ms_range_has(call->stack, call->entry.sp) != ms_range_has(call->stack, sp);
    return call->thread == thread && sp >= call->entry.return_sp && !other_stack;
}

static void end_overtaken(ms_calls *calls, ms_target *target, uint64_t sp)
{
    for (size_t i = calls->open.count; i-- > 0;) {
        const ms_open_call *call = &calls->open.items[i];
        if (ms_range_has(call->stack, sp) && has_left(call, target->thread, sp))
            end_call(calls, target, NULL, i, MS_END_LOST);
    }
}

/* Breakpoints on the exits are disabled only once hit with no call open: most are never hit. */
static void watch_exits(ms_calls *calls, ms_target *target, bool wanted)
{
    if (calls->watches_exits != wanted)
        target->control->enable_breakpoint(target, calls->exits, wanted);
    calls->watches_exits = wanted;
}

/* Returns whether the next free is worth a stop too. */
static bool note_free(ms_frees *frees, const ms_hit *hit, size_t name)
{
    uint64_t pointer = 0;
    ms_error *error = name >= REALLOC_INDEX ? ms_first_argument(hit->target, &pointer) : NULL;
    frees->has_missed_one |= error || hit->missed || hit->is_inlined;
    ms_error_free(error);
    if (name <= REALLOC_INDEX)
        ms_frees_forget_bytes(frees);
    ms_frees_note(frees, hit->target->memory, pointer);
    return !frees->has_missed_one;
}

/* Unless they are being noted, the first says all there is to know; the rest run at full speed. */
static bool on_free(void *context, const ms_hit *hit)
{
    ms_calls *calls = context;
    size_t name = first_free_name(&calls->watcher) + hit->name_index;
    bool wants_more = false;
    MS_EACH (call, &calls->open) {
        bool is_noted = call->frees && note_free(call->frees, hit, name);
        call->may_have_freed |= name >= TRIM_INDEX || !is_noted;
        wants_more |= is_noted;
    }
    calls->frees_between_calls |= !calls->open.count;
    watch_frees(calls, hit->target, wants_more);
    return false;
}

static ms_error *open_call(ms_calls *calls, const ms_hit *hit)
{
    ms_target *target = hit->target;
    if (hit->is_inlined)
        return ms_fail("this copy was inlined into %s, so there is no call; build with "
                       "-fno-inline, or trace that function",
                       hit->function);
    /* Entering a cold part is no new call: it holds the unlikely paths of one under way. */
    if (strstr(hit->function, ".cold"))
        return NULL;
    ms_open_call call = {.thread = target->thread};
    MS_TRY(ms_entry_read(target, &call.entry));
    /* A loop back to the first instruction, or a jump from a stub, is still the same call. */
    MS_EACH (other, &calls->open) {
        if (other->entry.sp == call.entry.sp &&
            other->entry.return_address == call.entry.return_address) {
            other->was_reentered = true;
            return NULL;
        }
    }
    end_overtaken(calls, target, call.entry.return_sp);

    MS_TRY(MS_RESERVE(&calls->open, calls->open.count + 1));
    if (!calls->watcher.begin(calls->watcher.context, hit, &call))
        return NULL;
    watch_exits(calls, target, true);
    call.may_have_freed = !watch_frees(calls, target, true);
    ms_error *error = ms_sites_hold(&calls->sites, target, call.entry.return_address);
    if (error) {
        ms_error_free(error);
        calls->watcher.end(calls->watcher.context, NULL, &call, MS_END_LOST);
        return NULL;
    }
    if (call.body && (error = ms_sites_hold(&calls->sites, target, call.body)))
        call.body = 0; /* the watcher will find at the end that it was never reached */
    ms_error_free(error);
    calls->open.items[calls->open.count++] = call;
    return NULL;
}

static ms_error *unseen(void)
{
    return ms_fail("the debugger did not report it, as happens under 'step' and Ctrl-C");
}

static bool on_entry(void *context, const ms_hit *hit)
{
    ms_calls *calls = context;
    ms_calls_review(calls, hit->target);
    for (uint64_t i = 0; i < hit->missed; i++)
        calls->watcher.miss(calls->watcher.context, hit, unseen());
    ms_error *error = open_call(calls, hit);
    if (error)
        calls->watcher.miss(calls->watcher.context, hit, error);
    return false;
}

static bool on_site(void *context, const ms_hit *hit)
{
    ms_calls *calls = context;
    ms_target *target = hit->target;
    uint64_t sp;
    if (!target->inspector->read_register(target, target->thread, 0, "sp", &sp))
        return false;
    for (size_t i = calls->open.count; i-- > 0;) {
        ms_open_call *call = &calls->open.items[i];
        if (call->entry.return_address == hit->pc && call->entry.return_sp == sp) {
            /* Its own return went by unseen, so this is the end of the next call from there. */
            if (hit->missed && call->was_reentered) {
                end_call(calls, target, NULL, i, MS_END_LOST);
                calls->watcher.miss(calls->watcher.context, hit, unseen());
                return false;
            }
            bool stop = target->control->ends_step && target->control->ends_step(target);
            stop |= end_call(calls, target, hit, i, MS_END_RETURNED);
            end_overtaken(calls, target, sp);
            return stop;
        }
        if (call->body == hit->pc && call->thread == target->thread) {
            ms_sites_release(&calls->sites, target, call->body);
            call->body = 0;
            calls->watcher.at_body(calls->watcher.context, hit, call);
            break;
        }
    }
    return false;
}

/* Where a longjmp will put the stack pointer, which glibc keeps mangled; 0 if unknown. */
static uint64_t jump_destination(ms_target *target, const ms_open_call *call)
{
    ms_platform platform = target->memory->platform;
    uint64_t sp_word = ms_arch_of(platform)->glibc.jmp_buf_sp_word;
    uint64_t buffer = 0, saved, guard;
    ms_error_free(ms_first_argument(target, &buffer));
    if (!sp_word ||
        !ms_space_read_pointer(target->memory, buffer + sp_word * platform.pointer_size, &saved))
        return 0;
    if (ms_range_has(call->stack, saved))
        return saved;
    uint64_t guard_address = ms_arch_pointer_guard_address(platform, call->descriptor);
    if (!guard_address || !ms_space_read_pointer(target->memory, guard_address, &guard))
        return 0;
    uint64_t sp = ms_arch_demangle_pointer(platform, saved, guard);
    return ms_range_has(call->stack, sp) ? sp : 0;
}

/* Whether the call ends by this exit; if so, `ending` says how. */
static bool ends_here(exit_kind kind, ms_target *target, const ms_open_call *call,
                      ms_call_ending *ending)
{
    *ending = MS_END_EXITED;
    if (call->thread != target->thread)
        return kind == BY_PROCESS_EXIT;
    if (kind == BY_JUMP) {
        *ending = MS_END_JUMPED;
        return has_left(call, target->thread, jump_destination(target, call));
    }
    if (kind == BY_CATCH) {
        ms_entry catcher = {0};
        ms_error_free(ms_entry_read(target, &catcher));
        *ending = MS_END_THREW;
        return has_left(call, target->thread, catcher.return_sp);
    }
    return true;
}

static bool on_exit_function(void *context, const ms_hit *hit)
{
    ms_calls *calls = context;
    if (hit->is_inlined)
        return false;
    ms_calls_review(calls, hit->target);
    watch_exits(calls, hit->target, calls->open.count > 0);
    bool stop = false;
    for (size_t i = calls->open.count; i-- > 0;) {
        ms_call_ending ending;
        if (ends_here(exit_kinds[hit->name_index], hit->target, &calls->open.items[i], &ending))
            stop |= end_call(calls, hit->target, hit, i, ending);
    }
    return stop;
}

static ms_error *set_breakpoints(ms_calls *calls, ms_target *target, const char *const *functions)
{
    ms_breakpoint_request request = {.functions = functions,
                                     .makes_calls = calls->watcher.makes_calls,
                                     .handler = on_entry,
                                     .context = calls};
    MS_TRY(target->control->add_breakpoint(target, &request, &calls->entry));
    if (calls->watcher.watches_frees) {
        ms_breakpoint_request frees = {free_names + first_free_name(&calls->watcher),
                                       .handler = on_free, .context = calls};
        MS_TRY(target->control->add_breakpoint(target, &frees, &calls->frees));
        calls->watches_frees = true;
    }
    request.handler = on_exit_function;
    request.functions = exit_names;
    calls->watches_exits = true;
    return target->control->add_breakpoint(target, &request, &calls->exits);
}

ms_error *ms_calls_follow(ms_target *target, const char *const *functions,
                          const ms_call_watcher *watcher, ms_calls **out)
{
    ms_calls *calls = calloc(1, sizeof *calls);
    if (!calls)
        return &ms_no_memory;
    calls->watcher = *watcher;
    calls->process_id = target->process_id;
    calls->sites = (ms_sites){on_site, calls, watcher->makes_calls};
    ms_error *error = set_breakpoints(calls, target, functions);
    if (error)
        ms_calls_free(calls, target);
    else
        *out = calls;
    return error;
}

void ms_calls_close(ms_calls *calls, ms_target *target)
{
    target->control->enable_breakpoint(target, calls->entry, false);
}

bool ms_calls_are_located(const ms_calls *calls, ms_target *target)
{
    return target->control->count_locations(target, calls->entry) > 0;
}

void ms_calls_free(ms_calls *calls, ms_target *target)
{
    end_all(calls, target, MS_END_DROPPED);
    if (target && calls->entry)
        target->control->remove_breakpoint(target, calls->entry);
    if (target && calls->exits)
        target->control->remove_breakpoint(target, calls->exits);
    if (target && calls->frees)
        target->control->remove_breakpoint(target, calls->frees);
    ms_array_free(&calls->open);
    free(calls);
}
