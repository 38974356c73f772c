#include "plugin/lldb/stop_hook.h"

#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "plugin/lldb/stepper.h"

namespace memsnap
{
namespace
{

/* What our callbacks did at one stop. */
struct Handled {
    uint64_t process_id = 0;
    uint32_t stop_id = 0;
    std::set<lldb::break_id_t> breakpoints;
    bool wants_stop = false;
    uint32_t shown_thread = 0, shown_frame = 0;
};

struct Hook {
    unsigned long number = 0; /* zero for none */
    bool reports = false, mends = false;
    void (*notify)() = nullptr;
    Handled handled;
};

Hook &hook_of(const ms_target *target)
{
    static std::mutex lock;
    static auto *hooks = new std::map<uint64_t, Hook>;
    const std::lock_guard<std::mutex> held(lock);
    return (*hooks)[target->id];
}

/* A hook is switched off and not deleted, since it may be the one that is running. */
ms_error *apply(ms_target *target, Hook &hook)
{
    lldb::SBDebugger debugger = Target::of(target).sb_target.GetDebugger();
    const bool wanted = hook.reports || hook.mends || hook.notify;
    lldb::SBCommandReturnObject result;
    const std::string command = std::string("target stop-hook ") +
                                (wanted ? "enable " : "disable ") + std::to_string(hook.number);
    if (hook.number)
        debugger.GetCommandInterpreter().HandleCommand(command.c_str(), result);
    if (!wanted || (hook.number && result.Succeeded()))
        return nullptr;
    const std::string added =
        command_output(debugger, "target stop-hook add -o 'memsnap " MS_STOP_COMMAND "'");
    const size_t sign = added.find('#');
    hook.number = sign == std::string::npos ? 0 : strtoul(added.c_str() + sign + 1, nullptr, 10);
    return hook.number ? nullptr : ms_fail("LLDB could not add a stop hook");
}

Handled &handled_now(ms_target *target)
{
    Handled &handled = hook_of(target).handled;
    const uint32_t stop_id = Target::of(target).sb_process.GetStopID();
    if (handled.process_id != target->process_id || handled.stop_id != stop_id)
        handled = {target->process_id, stop_id, {}};
    return handled;
}

enum class Reason {
    None,
    Ours,
    Internal,
    Other
};

/* Internal breakpoints have negative numbers, where they are listed at all. */
Reason reason_of(lldb::SBThread thread, const Handled &handled)
{
    if (thread.GetStopReason() != lldb::eStopReasonBreakpoint)
        return thread.GetStopReason() > lldb::eStopReasonNone ? Reason::Other : Reason::None;
    Reason reason = Reason::Internal;
    for (uint32_t at = 0; at < thread.GetStopReasonDataCount(); at += 2) {
        const auto id = static_cast<lldb::break_id_t>(thread.GetStopReasonDataAtIndex(at));
        if (handled.breakpoints.count(id))
            reason = Reason::Ours;
        else if (id > 0)
            return Reason::Other;
    }
    return reason;
}

bool is_unwanted(Target &target, const Handled &handled)
{
    if (handled.breakpoints.empty() || handled.wants_stop)
        return false;
    std::multiset<Reason> reasons;
    for (uint32_t i = 0; i < target.sb_process.GetNumThreads(); i++)
        reasons.insert(reason_of(target.sb_process.GetThreadAtIndex(i), handled));
    /* One thread alone may have ended a step on a breakpoint of ours. */
    if (reasons.count(Reason::Other) || !reasons.count(Reason::Internal) ||
        reasons.count(Reason::Internal) + reasons.count(Reason::Ours) < 2)
        return false;
    return command_output(target.sb_target.GetDebugger(),
                          "settings show target.process.stop-on-sharedlibrary-events")
               .find("= true") == std::string::npos;
}

} // namespace

ms_error *report_stops(ms_target *target, bool wanted)
{
    return guarded([&]() -> ms_error * {
        sweep_watchpoints(target);
        Hook &hook = hook_of(target);
        hook.reports = wanted;
        return apply(target, hook);
    });
}

ms_error *mend_stops(ms_target *target, bool wanted)
{
    Hook &hook = hook_of(target);
    const bool mends = wanted && !is_older_than(21);
    if (hook.mends == mends && (wanted || !hook.notify))
        return nullptr;
    hook.mends = mends;
    hook.notify = wanted ? hook.notify : nullptr;
    return apply(target, hook);
}

ms_error *notify_at_stops(ms_target *target, void (*notify)())
{
    Hook &hook = hook_of(target);
    return std::exchange(hook.notify, notify) ? nullptr : apply(target, hook);
}

void note_hit(ms_target *target, lldb::break_id_t breakpoint, bool wants_stop)
{
    Handled &handled = handled_now(target);
    handled.breakpoints.insert(breakpoint);
    handled.wants_stop |= wants_stop;
}

void show_frame(ms_target *target, uint32_t frame)
{
    Handled &handled = handled_now(target);
    handled.shown_thread = target->thread;
    handled.shown_frame = frame;
    Target::of(target).sb_thread.SetSelectedFrame(frame);
}

bool mend_stop(ms_target *target)
{
    if (target && hook_of(target).notify)
        hook_of(target).notify();
    if (!target || target->state != MS_PROCESS_STOPPED || !hook_of(target).mends)
        return false;
    Target &self = Target::of(target);
    Handled &handled = handled_now(target);
    if (handled.shown_frame)
        self.sb_process.GetThreadByIndexID(handled.shown_thread)
            .SetSelectedFrame(std::exchange(handled.shown_frame, 0));
    return is_unwanted(self, handled) && self.sb_process.Continue().Success();
}

} // namespace memsnap
