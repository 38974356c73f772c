#include "core/device/hooks.h"

#include <stdio.h>

#include "core/target/abi.h"
#include "core/target/sites.h"

enum {
    STACK_GAP = 256, /* left below the stack pointer, for a red zone */
};

typedef struct hook {
    ms_hooks *hooks;
    const ms_wire_hook *wire;
    ms_breakpoint breakpoint; /* an alias has one of its own */
} hook;

/* What a thread is to do on reaching an address. */
typedef enum {
    AT_SECOND_INSTRUCTION, /* the user's breakpoint at the first has been reported */
    AFTER_DLOPEN,
    AFTER_DLERROR,
    AT_CALLER,
} waypoint_kind;

typedef struct waypoint {
    waypoint_kind kind;
    uint32_t thread;
    uint64_t address;
    uint64_t sp; /* at the hooked function's entry; for AT_CALLER, after its return */
    const hook *hook;
    uint64_t function;
    uint64_t arguments[MS_ARGUMENT_REGISTER_LIMIT], link;
    bool is_shared; /* the function's first instruction, with a breakpoint of the user's */
    ms_caller shown;
} waypoint;

struct ms_hooks {
    ms_agent *agent;
    ms_hook_listener listener;
    bool is_on;
    MS_ARRAY(hook) named; /* those that launch come first */
    ms_breakpoint by_name;
    hook aliases[MS_AGENT_ALIASES];

    uint64_t process_id;
    ms_sites sites;
    MS_ARRAY(waypoint) waypoints;

    uint32_t loads;               /* of the agent that the rest is about */
    MS_ARRAY(ms_hook_slot) slots; /* in the order of the agent's */
    ms_breakpoint event;
};

static ms_hit_handler on_event;

static void remove_breakpoint(ms_target *target, ms_breakpoint *breakpoint)
{
    if (*breakpoint)
        target->control->remove_breakpoint(target, *breakpoint);
    *breakpoint = 0;
}

static void remove_addresses(ms_hooks *hooks, ms_target *target)
{
    remove_breakpoint(target, &hooks->event);
    for (size_t i = 0; i < MS_AGENT_ALIASES; i++)
        remove_breakpoint(target, &hooks->aliases[i].breakpoint);
}

static void follow_process(ms_hooks *hooks, ms_target *target)
{
    if (hooks->process_id == target->process_id)
        return;
    hooks->process_id = target->process_id;
    hooks->waypoints.count = 0;
    ms_sites_clear(&hooks->sites, target);
}

/* An agent that was inherited, or left by another debugger, has shortcuts to its slots. */
static ms_error *adopt_slots(ms_hooks *hooks, ms_target *target)
{
    hooks->slots.count = 0;
    ms_wire_slot wire;
    for (uint64_t at = hooks->agent->address + offsetof(ms_wire_agent, slots);
         hooks->slots.count < MS_AGENT_SLOTS &&
         ms_space_read(target->memory, at, &wire, sizeof wire) && wire.function;
         at += sizeof wire)
        MS_TRY(
            MS_APPEND(&hooks->slots, (ms_hook_slot){wire.function, wire.bypass != wire.function}));
    return NULL;
}

/* Makes a loaded agent ready for launches. */
static ms_error *arm(ms_hooks *hooks, ms_target *target)
{
    if (hooks->loads != hooks->agent->loads) {
        hooks->loads = hooks->agent->loads;
        remove_addresses(hooks, target);
        MS_TRY(adopt_slots(hooks, target));
    }
    ms_breakpoint_request request = {
        .address = hooks->agent->fixed.event, .handler = on_event, .context = hooks};
    if (!hooks->event)
        MS_TRY(target->control->add_breakpoint(target, &request, &hooks->event));
    return ms_agent_configure(hooks->agent, target);
}

static ms_displaced displace(ms_target *target, uint64_t function)
{
    _Static_assert((int)MS_STUB_SIZE == MS_AGENT_STUB_SIZE,
                   "a stub must fill its slot in the agent");
    const ms_arch *arch = ms_arch_of(target->memory->platform);
    uint8_t code[MS_INSTRUCTION_LIMIT];
    return arch->displace && ms_space_read(target->memory, function, code, sizeof code)
               ? arch->displace(target->memory->platform, function, code)
               : (ms_displaced){0};
}

static ms_error *find_slot(const hook *hooked, ms_target *target, uint64_t function, size_t *out)
{
    ms_hooks *hooks = hooked->hooks;
    for (*out = 0; *out < hooks->slots.count; ++*out)
        if (hooks->slots.items[*out].function == function)
            return NULL;
    if (*out == MS_AGENT_SLOTS)
        return ms_fail("the program has more than %d runtime functions to hook", MS_AGENT_SLOTS);
    ms_displaced first = displace(target, function);
    uint64_t stub = hooks->agent->fixed.stubs + *out * MS_AGENT_STUB_SIZE;
    if (first.length)
        MS_TRY(target->memory->ops->write(target->memory, stub, first.stub, sizeof first.stub));
    ms_wire_slot wire = {.function = function, .bypass = first.length ? stub : function};
    (void)snprintf(wire.hook, sizeof wire.hook, "%s", hooked->wire->name);
    MS_TRY(ms_agent_write(hooks->agent, target, offsetof(ms_wire_agent, slots) + *out * sizeof wire,
                          &wire, sizeof wire));
    return MS_APPEND(&hooks->slots, (ms_hook_slot){function, first.length != 0});
}

static ms_error *add_waypoint(ms_hooks *hooks, ms_target *target, const waypoint *point)
{
    MS_TRY(MS_RESERVE(&hooks->waypoints, hooks->waypoints.count + 1));
    MS_TRY(ms_sites_hold(&hooks->sites, target, point->address));
    return MS_APPEND(&hooks->waypoints, *point);
}

/*
 * Makes the thread call dlopen. It returns to dlerror, where a breakpoint decides whether to call
 * that.
 */
static ms_error *divert_to_dlopen(const hook *hooked, const ms_hit *hit, uint64_t function)
{
    ms_target *target = hit->target;
    const ms_agent_file *file;
    const ms_abi *abi;
    uint64_t open;
    waypoint point = {AFTER_DLOPEN, target->thread, .hook = hooked, .function = function,
                      .is_shared = hit->is_shared};
    MS_TRY(ms_agent_check_target(target));
    MS_TRY(ms_agent_find_file(&file));
    MS_TRY(ms_agent_find_loader(target, &open, &point.address));
    MS_TRY(ms_abi_of(target, &abi));
    MS_TRY(ms_register_read(target, "sp", &point.sp));
    if (abi->link)
        MS_TRY(ms_register_read(target, abi->link, &point.link));
    for (size_t i = 0; abi->arguments[i]; i++)
        MS_TRY(ms_register_read(target, abi->arguments[i], &point.arguments[i]));

    size_t size = strlen(file->path) + 1;
    uint64_t path = point.sp - STACK_GAP - size;
    MS_TRY(target->memory->ops->write(target->memory, path, file->path, size));
    MS_TRY(add_waypoint(hooked->hooks, target, &point));
    return ms_enter_function(target, open, (uint64_t[]){path, MS_AGENT_OPEN_FLAGS}, 2, path,
                             point.address);
}

/* The thread is at the entry of a hooked function. */
static ms_error *redirect(const hook *hooked, const ms_hit *hit, uint64_t function)
{
    ms_target *target = hit->target;
    ms_hooks *hooks = hooked->hooks;
    const ms_wire_agent *fixed = &hooks->agent->fixed;
    if (!ms_agent_is_loaded(hooks->agent, target))
        return divert_to_dlopen(hooked, hit, function);
    size_t index;
    MS_TRY(arm(hooks, target));
    MS_TRY(find_slot(hooked, target, function, &index));
    if (!hooks->slots.items[index].has_stub) {
        ms_entry entry;
        MS_TRY(ms_entry_read(target, &entry));
        if (ms_range_has((ms_range){fixed->code_start, fixed->code_end}, entry.return_address))
            return NULL;
    }
    MS_TRY(hooks->listener.call(hooks->listener.context, hit, index, &hooks->slots.items[index]));
    return target->control->write_register(target, "pc", fixed->entries[index]);
}

static bool give_up(ms_hooks *hooks, const ms_hit *hit, ms_error *error)
{
    if (!error || !hooks->is_on) {
        ms_error_free(error);
        return false;
    }
    ms_hooks_stop(hooks, hit->target);
    return hooks->listener.fail(hooks->listener.context, hit, error);
}

/*
 * Sends the thread into the agent. If the user has a breakpoint here too, that waits until the
 * second instruction, so that they stop in the function itself.
 */
static ms_error *enter(const hook *hooked, const ms_hit *hit)
{
    if (hit->may_call && hit->target->control->prefers_calls)
        MS_TRY(ms_agent_load(hooked->hooks->agent, hit->target));
    ms_displaced first =
        hit->is_shared && !hit->must_not_step ? displace(hit->target, hit->pc) : (ms_displaced){0};
    if (!first.length || !first.is_undoable)
        return redirect(hooked, hit, hit->pc);
    waypoint point = {AT_SECOND_INSTRUCTION, hit->target->thread, hit->pc + first.length,
                      .hook = hooked,        .function = hit->pc, .is_shared = true};
    MS_TRY(ms_register_read(hit->target, "sp", &point.sp));
    return add_waypoint(hooked->hooks, hit->target, &point);
}

static bool on_hook(void *context, const ms_hit *hit)
{
    const hook *hooked = context;
    ms_hooks *hooks = hooked->hooks;
    follow_process(hooks, hit->target);
    if (hit->is_inlined)
        return false;
    /* cudart looks up hundreds of functions, and the first lookup finds every alias. */
    bool is_spent = hooked->wire->only_discovers && hooks->aliases[0].breakpoint &&
                    hooks->loads == hooks->agent->loads &&
                    hooks->agent->process_id == hit->target->process_id;
    return !is_spent && give_up(hooks, hit, enter(hooked, hit));
}

static bool on_named_hook(void *context, const ms_hit *hit)
{
    ms_hooks *hooks = context;
    bool only_launches = true, has_launch = false;
    for (size_t i = 0; i < hooks->named.count; i++) {
        bool is_missed = hit->missed_names >> ms_min(i, 63) & 1;
        only_launches &= !is_missed || hooks->named.items[i].wire->launches;
        has_launch |= is_missed && hooks->named.items[i].wire->launches;
    }
    hooks->agent->missed_launches += only_launches ? hit->missed : has_launch;
    /* After a missed call, what the agent has recorded of earlier ones may be out of date. */
    hooks->agent->settings.epoch += !only_launches;
    if (hit->missed)
        ms_sink_format(hit->out, "warning: %s went by unseen, as happens under 'step' and Ctrl-C\n",
                       only_launches ? "a launch" : "a call of the GPU runtime");
    return on_hook(&hooks->named.items[hit->name_index], hit);
}

static ms_error *restore_entry(ms_target *target, const waypoint *point)
{
    const ms_control *control = target->control;
    const ms_abi *abi;
    MS_TRY(ms_abi_of(target, &abi));
    for (size_t i = 0; point->kind != AT_SECOND_INSTRUCTION && abi->arguments[i]; i++)
        MS_TRY(control->write_register(target, abi->arguments[i], point->arguments[i]));
    if (abi->link)
        MS_TRY(control->write_register(target, abi->link, point->link));
    MS_TRY(control->write_register(target, "sp", point->sp));
    return control->write_register(target, "pc", point->function);
}

static ms_error *reach_waypoint(ms_hooks *hooks, const ms_hit *hit, waypoint point)
{
    ms_target *target = hit->target;
    const ms_abi *abi;
    uint64_t result;
    MS_TRY(ms_abi_of(target, &abi));
    MS_TRY(ms_register_read(target, abi->result, &result));
    if (point.kind == AFTER_DLOPEN && !result) {
        point.kind = AFTER_DLERROR;
        MS_TRY(add_waypoint(hooks, target, &point));
        return ms_enter_function(target, point.address, NULL, 0, point.sp - STACK_GAP,
                                 point.address);
    }
    if (point.kind == AT_SECOND_INSTRUCTION && !hooks->is_on)
        return NULL;
    MS_TRY(restore_entry(target, &point));
    if (point.kind == AFTER_DLERROR)
        return ms_agent_load_error(target, result);
    if (point.kind == AFTER_DLOPEN && !ms_agent_is_loaded(hooks->agent, target))
        MS_TRY(ms_agent_adopt(hooks->agent, target, result));
    ms_hit at_entry = *hit;
    at_entry.is_shared = point.is_shared;
    return hooks->is_on ? redirect(point.hook, &at_entry, point.function) : NULL;
}

static bool on_waypoint(void *context, const ms_hit *hit)
{
    ms_hooks *hooks = context;
    ms_target *target = hit->target;
    uint64_t sp = 0;
    ms_error_free(ms_register_read(target, "sp", &sp));
    MS_EACH (each, &hooks->waypoints) {
        if (each->thread != target->thread || each->address != hit->pc ||
            (each->kind == AT_CALLER && each->sp != sp))
            continue;
        waypoint point = *each;
        *each = hooks->waypoints.items[--hooks->waypoints.count];
        ms_sites_release(&hooks->sites, target, point.address);
        if (point.kind != AT_CALLER)
            return give_up(hooks, hit, reach_waypoint(hooks, hit, point));
        ms_caller_show(target, point.shown);
        return true;
    }
    return false;
}

static ms_error *hook_alias(ms_hooks *hooks, ms_target *target, const ms_wire_slot *alias,
                            hook *out)
{
    MS_EACH (named, &hooks->named) {
        if (strncmp(named->wire->name, alias->hook, sizeof alias->hook) != 0)
            continue;
        *out = (hook){hooks, named->wire};
        ms_breakpoint_request request = {.address = alias->function,
                                         .handler = on_hook,
                                         .context = out,
                                         .counted = named->wire->launches != 0};
        MS_TRY(target->control->add_breakpoint(target, &request, &out->breakpoint));
        /* The export itself is hooked by name already. */
        if (alias->function == target->control->find_function(target, named->wire->name))
            target->control->enable_breakpoint(target, out->breakpoint, false);
    }
    return NULL;
}

static ms_error *hook_aliases(ms_hooks *hooks, ms_target *target)
{
    ms_wire_slot aliases[MS_AGENT_ALIASES];
    if (!ms_space_read(target->memory, hooks->agent->address + offsetof(ms_wire_agent, aliases),
                       aliases, sizeof aliases))
        return ms_fail("the device agent's memory cannot be read");
    for (size_t i = 0; i < MS_AGENT_ALIASES && aliases[i].function; i++)
        if (!hooks->aliases[i].breakpoint)
            MS_TRY(hook_alias(hooks, target, &aliases[i], &hooks->aliases[i]));
    return NULL;
}

static ms_error *handle_event(ms_hooks *hooks, const ms_hit *hit)
{
    ms_target *target = hit->target;
    MS_AUTO(ms_job_free) ms_job job = {0};
    uint64_t address;
    MS_TRY(ms_first_argument(target, &address));
    MS_TRY(ms_job_read(&job, hooks->agent, target, address));
    if (job.wire.kind == MS_JOB_ALIASES)
        MS_TRY(hook_aliases(hooks, target));
    else
        MS_TRY(hooks->listener.event(hooks->listener.context, hit, &job));
    return target->control->write_register(target, "pc", hooks->agent->fixed.resume);
}

static bool on_event(void *context, const ms_hit *hit)
{
    return give_up(context, hit, handle_event(context, hit));
}

ms_error *ms_hooks_stop_after(ms_hooks *hooks, ms_target *target, const ms_job *job,
                              ms_caller shown)
{
    follow_process(hooks, target);
    return add_waypoint(hooks, target,
                        &(waypoint){AT_CALLER, target->thread, job->wire.return_address,
                                    job->wire.return_sp, .shown = shown});
}

/* Finds and hooks the aliases that a runtime has handed out before tracing began. */
static ms_error *hook_known_aliases(ms_hooks *hooks, ms_target *target)
{
    bool has_aliases = false;
    MS_EACH (named, &hooks->named)
        has_aliases |= named->wire->only_discovers &&
                       target->control->find_function(target, named->wire->name);
    if (!has_aliases)
        return ms_agent_is_loaded(hooks->agent, target) ? arm(hooks, target) : NULL;
    MS_AUTO(ms_job_free) ms_job job = {0};
    MS_TRY(ms_agent_load(hooks->agent, target));
    MS_TRY(arm(hooks, target));
    MS_TRY(ms_agent_request(hooks->agent, target, MS_JOB_DISCOVER, 0, NULL, &job));
    return hook_aliases(hooks, target);
}

static ms_error *set_breakpoints(ms_hooks *hooks, ms_target *target)
{
    MS_AUTO(ms_array_free) MS_ARRAY(const char *) names = {0};
    MS_EACH (named, &hooks->named)
        MS_TRY(MS_APPEND(&names, named->wire->name));
    MS_TRY(MS_APPEND(&names, NULL));
    ms_breakpoint_request request = {
        .functions = names.items, .handler = on_named_hook, .context = hooks, .are_exported = true};
    MS_EACH (named, &hooks->named)
        request.counted += named->wire->launches != 0;
    /* Finding aliases calls hooked functions, and LLDB would print a warning for each call. */
    if (target->state == MS_PROCESS_STOPPED) {
        remove_breakpoint(target, &hooks->by_name);
        MS_TRY(hook_known_aliases(hooks, target));
    }
    return hooks->by_name ? NULL
                          : target->control->add_breakpoint(target, &request, &hooks->by_name);
}

ms_error *ms_hooks_start(ms_hooks *hooks, ms_target *target, const ms_hook_listener *listener)
{
    MS_TRY(ms_agent_check_target(target));
    hooks->listener = *listener;
    hooks->agent->settings.epoch += !hooks->is_on;
    hooks->agent->settings.is_tracing = hooks->is_on = true;
    ms_error *error = set_breakpoints(hooks, target);
    if (error)
        ms_hooks_stop(hooks, target);
    return error;
}

void ms_hooks_stop(ms_hooks *hooks, ms_target *target)
{
    hooks->agent->settings.epoch += hooks->is_on;
    hooks->agent->settings.is_tracing = hooks->is_on = false;
    remove_addresses(hooks, target);
    remove_breakpoint(target, &hooks->by_name);
}

ms_error *ms_hooks_create(ms_agent *agent, ms_hooks **out)
{
    const ms_agent_file *file;
    MS_TRY(ms_agent_find_file(&file));
    ms_hooks *hooks = calloc(1, sizeof *hooks);
    if (!hooks)
        return &ms_no_memory;
    *hooks = (ms_hooks){.agent = agent, .sites = {on_waypoint, hooks}};
    ms_error *error = NULL;
    for (int launches = 1; launches >= 0; launches--)
        for (size_t i = 0; !error && file->hook(i); i++)
            if ((file->hook(i)->launches != 0) == launches)
                error = MS_APPEND(&hooks->named, (hook){hooks, file->hook(i)});
    if (error)
        ms_hooks_free(hooks);
    else
        *out = hooks;
    return error;
}

void ms_hooks_free(ms_hooks *hooks)
{
    ms_sites_clear(&hooks->sites, NULL);
    ms_array_free(&hooks->named);
    ms_array_free(&hooks->waypoints);
    ms_array_free(&hooks->slots);
    free(hooks);
}
