/* Watchpoints that call back, and then let the program run on. */

#include <map>
#include <mutex>
#include <unistd.h>
#include <utility>
#include <vector>

#include "plugin/lldb/host.h"
#include "plugin/lldb/stepper.h"

namespace memsnap
{
namespace
{

constexpr const char *HIT_OPTION = "--watchpoint-hit";

struct Watch {
    ms_watch_handler *handler = nullptr; /* null once it waits to be deleted */
    void *context = nullptr;
};

/* By LLDB's numbers. Guarded by the lock of the target's session. */
std::map<ms_watchpoint, Watch> &watches_of(const ms_target *target)
{
    static std::mutex lock;
    static auto *all = new std::map<uint64_t, std::map<ms_watchpoint, Watch>>;
    const std::lock_guard<std::mutex> held(lock);
    return (*all)[target->id];
}

/*
 * A line often ends with its store. LLDB then reports the watchpoint, drops the step that has
 * arrived, and would take "continue" to mean all the way.
 */
bool has_ended_a_step(lldb::SBDebugger &debugger, const ms_target *target,
                      const lldb::SBThread &thread)
{
    const bool has_own_step = !ms_arch_of(target->memory->platform)->traps_after_store;
    const std::string command = std::string("thread plan list ") + (has_own_step ? "-i " : "") +
                                std::to_string(thread.GetIndexID());
    std::string plans = command_output(debugger, command.c_str());
    plans.erase(0, std::min(plans.find("Completed plan"), plans.find("Discarded plan")));
    if (const size_t own = plans.find("Stepping one"); has_own_step && own != std::string::npos)
        plans.erase(own, 1);
    return plans.find("Stepping") != std::string::npos;
}

/* LLDB 22's status line can leave the last stop's frames cached. Setting the pc drops them. */
void drop_stale_frames(lldb::SBThread &thread)
{
    lldb::SBFrame frame = thread.GetFrameAtIndex(0);
    const uint64_t pc = frame.FindRegister("pc").GetValueAsUnsigned();
    if (pc && pc != frame.GetPC())
        frame.SetPC(pc);
}

/* Before LLDB 21, a thread that resumes from a breakpoint's address steps over it, hit or not. */
bool would_skip_a_breakpoint(lldb::SBTarget &target, lldb::SBThread &thread)
{
    if (!is_older_than(21))
        return false;
    const uint64_t pc = thread.GetFrameAtIndex(0).GetPC();
    for (uint32_t i = 0; i < target.GetNumBreakpoints(); i++) {
        lldb::SBBreakpoint breakpoint = target.GetBreakpointAtIndex(i);
        if (breakpoint.IsEnabled() && breakpoint.FindLocationByAddress(pc).IsEnabled())
            return true;
    }
    return false;
}

/* Returns whether the stop has no other reason. */
bool deliver_hits(lldb::SBDebugger &debugger, lldb::SBProcess &process)
{
    Host host(process.GetSelectedThread());
    const auto &watches = watches_of(host.target);
    std::vector<ms_watch_hit> hits;
    Watch watch;
    bool is_only_reason = true;
    bool is_ours = false;
    for (uint32_t i = 0, count = process.GetNumThreads(); i < count; i++) {
        lldb::SBThread thread = process.GetThreadAtIndex(i);
        const lldb::StopReason reason = thread.GetStopReason();
        const auto id = static_cast<ms_watchpoint>(
            reason == lldb::eStopReasonWatchpoint ? thread.GetStopReasonDataAtIndex(0) : 0);
        if (const auto found = watches.find(id); found != watches.end()) {
            is_ours = true;
            if (found->second.handler) {
                watch = found->second;
                drop_stale_frames(thread);
                hits.push_back({id, thread.GetIndexID(), false});
            }
            is_only_reason &= !has_ended_a_step(debugger, host.target, thread) &&
                              !would_skip_a_breakpoint(Target::of(host.target).sb_target, thread);
        } else if (reason != lldb::eStopReasonNone && reason != lldb::eStopReasonInvalid &&
                   reason != lldb::eStopReasonTrace) {
            is_only_reason = false;
        }
    }
    if (watch.handler)
        watch.handler(watch.context, host.target, hits.data(), hits.size());
    return is_ours && is_only_reason;
}

/*
 * From LLDB 18 on, WatchAddress skips a write of the value that LLDB saw last, which is stale after
 * a change that it was not told of. SBWatchpointOptions is one owning pointer.
 */
lldb::SBWatchpoint watch_writes(lldb::SBTarget &target, ms_range range, lldb::SBError &error)
{
    static auto *create = optional_api<void(void **)>("_ZN4lldb19SBWatchpointOptionsC1Ev");
    static auto *destroy = optional_api<void(void **)>("_ZN4lldb19SBWatchpointOptionsD1Ev");
    static auto *choose = optional_api<void(void **, int)>(
        "_ZN4lldb19SBWatchpointOptions22SetWatchpointTypeWriteENS_19WatchpointWriteTypeE");
    static auto *watch = optional_api<lldb::SBWatchpoint(lldb::SBTarget *, uint64_t, size_t,
                                                         void **, lldb::SBError *)>(
        "_ZN4lldb8SBTarget25WatchpointCreateByAddressEmmNS_19SBWatchpointOptionsERNS_7SBErrorE");
    if (!create || !destroy || !choose || !watch)
        return target.WatchAddress(range.start, ms_range_size(range), false, true, error);
    constexpr int always = 1;
    void *options = nullptr;
    create(&options);
    choose(&options, always);
    lldb::SBWatchpoint added = watch(&target, range.start, ms_range_size(range), &options, &error);
    destroy(&options);
    return added;
}

} // namespace

ms_error *add_watchpoint(ms_target *target, ms_range range, ms_watch_handler *handler,
                         void *context, ms_watchpoint *out)
{
    return guarded([&]() -> ms_error * {
        lldb::SBTarget &sb_target = Target::of(target).sb_target;
        if (target->link == MS_LINK_REMOTE &&
            !ms_arch_of(target->memory->platform)->traps_after_store && is_older_than(17))
            return ms_fail("this LLDB cannot get past a watchpoint on such a target; use a newer "
                           "one, or GDB");
        sweep_watchpoints(target);
        hook_detaching(sb_target.GetDebugger());
        /* LLDB would hand over the user's own watchpoint at that address, or replace it. */
        for (uint32_t i = 0; i < sb_target.GetNumWatchpoints(); i++)
            if (sb_target.GetWatchpointAtIndex(i).GetWatchAddress() == range.start)
                return ms_fail("watchpoint %d is there already; delete it first",
                               sb_target.GetWatchpointAtIndex(i).GetID());
        lldb::SBError error;
        lldb::SBWatchpoint added = watch_writes(sb_target, range, error);
        if (!added.IsValid() || error.Fail())
            return ms_fail("LLDB has no hardware watchpoint left for it (%s)",
                           error.GetCString() ? error.GetCString() : "it gave no reason");
        *out = static_cast<ms_watchpoint>(added.GetID());
        watches_of(target)[*out] = {handler, context};
        const std::string command = std::string("watchpoint command add -o 'memsnap blame ") +
                                    HIT_OPTION + "' " + std::to_string(*out);
        command_output(sb_target.GetDebugger(), command.c_str());
        return nullptr;
    });
}

void remove_watchpoint(ms_target *target, ms_watchpoint id)
{
    ms_error_free(guarded([&]() -> ms_error * {
        watches_of(target)[id] = {};
        sweep_watchpoints(target);
        return nullptr;
    }));
}

/* After a watchpoint's commands, LLDB puts it back into the processor even if it was deleted. */
void sweep_watchpoints(ms_target *target)
{
    Target &self = Target::of(target);
    auto &watches = watches_of(target);
    for (auto watch = watches.begin(); watch != watches.end();) {
        if (watch->second.handler || self.is_in_callback) {
            ++watch;
            continue;
        }
        self.sb_target.DeleteWatchpoint(static_cast<lldb::watch_id_t>(watch->first));
        watch = watches.erase(watch);
    }
}

/* To change a running program's watchpoints, LLDB stops and resumes it unseen. A detach straight
 * after that can miss its own stop, and time out. */
static void halt(lldb::SBProcess process)
{
    constexpr int TRIES = 200;
    constexpr useconds_t PAUSE = 10000;
    if (process.GetState() == lldb::eStateRunning)
        process.Stop();
    for (int i = 0; i < TRIES && process.GetState() == lldb::eStateRunning; i++)
        usleep(PAUSE);
}

bool abandon_watchpoints(const lldb::SBTarget &target)
{
    ms_session *session = nullptr;
    if (ms_error *error = session_of(target.GetDebugger(), &session)) {
        ms_error_free(error);
        return false;
    }
    Target self(target, lldb::SBThread(), false);
    std::vector<ms_watchpoint> ids;
    bool was_watching = false;
    {
        const SessionLock hold(session);
        for (auto &[id, watch] : watches_of(&self)) {
            ids.push_back(id);
            const Watch was = std::exchange(watch, {});
            const ms_watch_hit notice = {id, 0, false, true};
            if (was.handler)
                was.handler(was.context, nullptr, &notice, 1);
            was_watching |= was.handler != nullptr;
        }
    }
    if (was_watching)
        halt(self.sb_target.GetProcess());
    /*
     * Without the lock, which a hit in progress may be waiting for. Such a hit puts a deleted
     * watchpoint back into the processor, but not a disabled one.
     */
    for (const ms_watchpoint id : ids) {
        self.sb_target.FindWatchpointByID(static_cast<lldb::watch_id_t>(id)).SetEnabled(false);
        self.sb_target.DeleteWatchpoint(static_cast<lldb::watch_id_t>(id));
    }
    return was_watching;
}

bool is_watchpoint_command(const ms_command *command, char **argv)
{
    return strcmp(command->name, "blame") == 0 && argv && argv[0] &&
           strcmp(argv[0], HIT_OPTION) == 0;
}

ms_error *run_watchpoint_command(lldb::SBDebugger debugger, ms_session *session)
{
    lldb::SBProcess process = current_target(debugger).GetProcess();
    if (process.GetState() != lldb::eStateStopped)
        return nullptr;
    bool runs_on = false;
    pthread_mutex_lock(&session->lock);
    ms_error *error = guarded([&]() -> ms_error * {
        runs_on = deliver_hits(debugger, process);
        return nullptr;
    });
    pthread_mutex_unlock(&session->lock);
    /* LLDB has made this asynchronous for the length of a watchpoint's commands. */
    if (runs_on)
        process.Continue();
    return error;
}

} // namespace memsnap
