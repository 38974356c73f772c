/* An LLDB target's state and memory. */
#include "plugin/lldb/target.h"

#include <algorithm>
#include <cinttypes>
#include <climits>
#include <mutex>
#include <vector>

#include "plugin/lldb/control.h"

namespace memsnap
{
namespace
{

const char *const cache_setting = "target.process.disable-memory-cache";

/* LLDB numbers targets by position, which changes when one is deleted. */
uint64_t id_of(const lldb::SBTarget &target)
{
    static std::mutex lock;
    static auto *seen = new std::vector<lldb::SBTarget>;
    const std::lock_guard<std::mutex> held(lock);
    auto index = static_cast<size_t>(std::find(seen->begin(), seen->end(), target) - seen->begin());
    if (index == seen->size())
        seen->push_back(target);
    return index + 1;
}

/*
 * After `continue`, LLDB calls the process stopped until its event thread has seen it resume. Every
 * read meanwhile fails as "running", even one of no bytes. In a core, that fails for other reasons.
 */
bool has_resumed(lldb::SBProcess &process)
{
    char byte;
    lldb::SBError error;
    process.ReadMemory(0, &byte, 0, error);
    return error.GetCString() && strstr(error.GetCString(), "running");
}

ms_process_state state_of(lldb::SBProcess process)
{
    switch (process.IsValid() ? process.GetState() : lldb::eStateInvalid) {
    case lldb::eStateStopped:
    case lldb::eStateCrashed:
    case lldb::eStateSuspended:
        return has_resumed(process) ? MS_PROCESS_RUNNING : MS_PROCESS_STOPPED;
    case lldb::eStateRunning:
    case lldb::eStateStepping:
    case lldb::eStateAttaching:
    case lldb::eStateLaunching:
        return MS_PROCESS_RUNNING;
    case lldb::eStateExited:
        return MS_PROCESS_EXITED;
    default:
        return MS_PROCESS_NONE;
    }
}

ms_link link_of(lldb::SBTarget target, lldb::SBProcess process)
{
    const char *plugin = process.GetPluginName();
    if (plugin && (strstr(plugin, "core") || strstr(plugin, "minidump")))
        return MS_LINK_CORE;
    const char *platform = target.GetPlatform().GetName();
    return platform && strcmp(platform, "host") == 0 ? MS_LINK_NATIVE : MS_LINK_REMOTE;
}

/* Empty before LLDB 19. */
std::string core_file_of(lldb::SBProcess &process)
{
    static auto *get =
        optional_api<lldb::SBFileSpec(lldb::SBProcess *)>("_ZN4lldb9SBProcess11GetCoreFileEv");
    char path[PATH_MAX] = "";
    if (get)
        get(&process).GetPath(path, sizeof path);
    return path;
}

} // namespace

Target::Target(lldb::SBTarget target, const lldb::SBThread &selected_thread, bool in_callback)
    : ms_target(), sb_target(target), sb_process(target.GetProcess()), sb_thread(selected_thread),
      is_in_callback(in_callback)
{
    static const ms_space_ops ops = {read, write, nullptr, nullptr};
    space.ops = &ops;
    space.owner = this;
    space.platform = {ms_arch_named(target.GetTriple())->machine,
                      static_cast<uint8_t>(target.GetAddressByteSize()),
                      target.GetByteOrder() == lldb::eByteOrderBig};
    memory = &space;
    ms_target::inspector = &memsnap::inspector;
    control = &control_table;
    id = id_of(target);
    /* During a callback the process is stopped, though LLDB has not yet said so in public. */
    state = in_callback ? MS_PROCESS_STOPPED : state_of(sb_process);
    if (state == MS_PROCESS_NONE)
        return;
    process_id = sb_process.GetUniqueID();
    pid = sb_process.GetProcessID();
    link = link_of(target, sb_process);
    if (state == MS_PROCESS_STOPPED) {
        thread = sb_thread.GetIndexID();
        frame = in_callback ? 0 : sb_thread.GetSelectedFrame().GetFrameID();
    }
    if (link == MS_LINK_CORE) {
        control = nullptr;
        core_file = core_file_of(sb_process);
        core_path = core_file.empty() ? nullptr : core_file.c_str();
    }
}

bool is_older_than(unsigned long version)
{
    const char *number = strstr(lldb::SBDebugger::GetVersionString(), "version ");
    return !number || strtoul(number + strlen("version "), nullptr, 10) < version;
}

Target::~Target()
{
    restore_cache();
}

void Target::restore_cache()
{
    if (cache != Cache::TurnedOff)
        return;
    lldb::SBDebugger::SetInternalVariable(cache_setting, "false",
                                          sb_target.GetDebugger().GetInstanceName());
    cache = Cache::Untouched;
}

void Target::prepare_to_unwind()
{
    if (cache != Cache::TurnedOff || link != MS_LINK_NATIVE)
        return;
    if (!is_local)
        is_local = !ms_process_doubt(sb_thread.GetThreadID());
    if (*is_local)
        restore_cache();
}

/*
 * LLDB's cache widens small reads to 512 bytes, keeps a copy of every large one, and has returned
 * stale bytes after a write. The user's setting is put back afterwards.
 */
void Target::bypass_cache()
{
    if (cache != Cache::Untouched || (is_in_callback && link == MS_LINK_NATIVE))
        return;
    const char *debugger = sb_target.GetDebugger().GetInstanceName();
    lldb::SBStringList value = lldb::SBDebugger::GetInternalVariableValue(cache_setting, debugger);
    const char *text = value.GetStringAtIndex(0);
    cache = text && strcmp(text, "true") == 0 ? Cache::WasOff : Cache::TurnedOff;
    if (cache == Cache::TurnedOff)
        lldb::SBDebugger::SetInternalVariable(cache_setting, "true", debugger);
}

/* A core leaves out code and constants, which cannot have changed from those in the file. */
size_t Target::read_from_file(uint64_t address, void *bytes, size_t size)
{
    lldb::SBAddress place = sb_target.ResolveLoadAddress(address);
    lldb::SBSection section = place.GetSection();
    if (!section.IsValid() || (section.GetPermissions() & lldb::ePermissionsWritable))
        return 0;
    lldb::SBData data = section.GetSectionData(
        place.GetOffset(), ms_min(size, section.GetByteSize() - place.GetOffset()));
    lldb::SBError error;
    return data.ReadRawData(error, 0, bytes, ms_min(size, data.GetByteSize()));
}

ms_error *Target::read(ms_space *space, uint64_t address, void *bytes, size_t size, size_t *got)
{
    Target &self = *static_cast<Space *>(space)->owner;
    return guarded([&]() -> ms_error * {
        self.bypass_cache();
        lldb::SBError error;
        *got = ms_min(size, self.sb_process.ReadMemory(address, bytes, size, error));
        if (!*got && self.link == MS_LINK_CORE)
            *got = self.read_from_file(address, bytes, size);
        if (*got < size && !self.is_in_callback && state_of(self.sb_process) != MS_PROCESS_STOPPED)
            return ms_fail("the process ended or resumed while its memory was being read");
        return nullptr;
    });
}

ms_error *Target::write(ms_space *space, uint64_t address, const void *bytes, size_t size)
{
    Target &self = *static_cast<Space *>(space)->owner;
    return guarded([&]() -> ms_error * {
        lldb::SBError error;
        if (self.sb_process.WriteMemory(address, bytes, size, error) == size)
            return nullptr;
        return ms_fail("cannot write memory at 0x%" PRIx64 ": %s", address,
                       error.GetCString() ? error.GetCString() : "the write was cut short");
    });
}

std::string command_output(lldb::SBDebugger debugger, const char *command)
{
    lldb::SBCommandReturnObject result;
    debugger.GetCommandInterpreter().HandleCommand(command, result, false);
    return result.Succeeded() && result.GetOutput() ? result.GetOutput() : "";
}

lldb::SBTarget current_target(lldb::SBDebugger debugger)
{
    /* No API gives the interpreter's context, but a nested command runs in it. */
    const std::string status =
        debugger.GetNumTargets() > 1 ? command_output(debugger, "process status") : "";
    const char prefix[] = "Process ";
    lldb::SBTarget selected = debugger.GetSelectedTarget();
    if (!ms_starts_with(status.c_str(), prefix))
        return selected;
    const lldb::pid_t pid = strtoull(status.c_str() + strlen(prefix), nullptr, 10);
    lldb::SBTarget owner = debugger.FindTargetWithProcessID(pid);
    return owner.IsValid() && selected.GetProcess().GetProcessID() != pid ? owner : selected;
}

} // namespace memsnap
