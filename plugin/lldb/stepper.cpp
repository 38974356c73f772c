#include "plugin/lldb/stepper.h"

#include <climits>

#include "plugin/lldb/stop_hook.h"

namespace memsnap
{
namespace
{

bool waits(ms_target *target)
{
    return !Target::of(target).sb_target.GetDebugger().GetAsync();
}

void refresh(Target &self)
{
    const lldb::StateType state = self.sb_process.GetState();
    if (state != lldb::eStateStopped && state != lldb::eStateCrashed) {
        self.state = MS_PROCESS_EXITED;
        return;
    }
    self.sb_thread = self.sb_process.GetSelectedThread();
    self.thread = self.sb_thread.GetIndexID();
    self.frame = self.sb_thread.GetSelectedFrame().GetFrameID();
}

ms_error *failure_of(lldb::SBCommandReturnObject &result)
{
    std::string reason = result.GetError() ? result.GetError() : "LLDB gave no reason";
    if (ms_starts_with(reason.c_str(), "error: "))
        reason.erase(0, strlen("error: "));
    reason.erase(reason.find_last_not_of('\n') + 1);
    return ms_fail("%s", reason.c_str());
}

/* By command and not by API, so that the user's stepping settings and stop format apply. */
ms_error *move(ms_target *target, ms_move how, ms_sink *out)
{
    static const char *const commands[] = {"thread step-over", "thread step-in", "thread step-out"};
    return guarded([&]() -> ms_error * {
        Target &self = Target::of(target);
        const bool will_wait = waits(target);
        lldb::SBCommandReturnObject result;
        self.restore_cache();
        self.sb_target.GetDebugger().GetCommandInterpreter().HandleCommand(commands[how], result);
        ms_sink_add(out, result.GetOutput() ? result.GetOutput() : "");
        if (!result.Succeeded())
            return failure_of(result);
        if (will_wait)
            refresh(self);
        return nullptr;
    });
}

uint64_t stop_id(ms_target *target)
{
    return Target::of(target).sb_process.GetStopID();
}

const char *keep(ms_arena *arena, const char *string)
{
    const char *kept = string && *string ? ms_arena_string(arena, string) : nullptr;
    if (!kept && string && *string)
        throw std::bad_alloc();
    return kept;
}

const char *keep_path(ms_arena *arena, const lldb::SBFileSpec &file)
{
    char path[PATH_MAX] = "";
    file.GetPath(path, sizeof path);
    return keep(arena, path);
}

ms_error *describe_code(ms_target *target, uint64_t address, ms_arena *arena, ms_code_places *out)
{
    return guarded([&]() -> ms_error * {
        lldb::SBAddress code = Target::of(target).sb_target.ResolveLoadAddress(address);
        const lldb::SBLineEntry line = code.GetLineEntry();
        ms_code_place place = {nullptr, keep_path(arena, line.GetFileSpec()),
                               keep_path(arena, code.GetModule().GetFileSpec()), line.GetLine()};
        for (lldb::SBBlock block = code.GetBlock().GetContainingInlinedBlock(); block.IsValid();
             block = block.GetParent().GetContainingInlinedBlock()) {
            place.function = keep(arena, block.GetInlinedName());
            MS_TRY(append(out, place));
            place.file = keep_path(arena, block.GetInlinedCallSiteFile());
            place.line = block.GetInlinedCallSiteLine();
        }
        const char *name = code.GetFunction().GetName();
        if (!name && !code.GetSymbol().IsSynthetic())
            name = code.GetSymbol().GetName();
        place.function = keep(arena, name);
        return append(out, place);
    });
}

} // namespace

ms_stepper stepper_table = {waits,         move,           report_stops,
                            stop_id,       add_watchpoint, remove_watchpoint,
                            describe_code, watch_hazard};

} // namespace memsnap
