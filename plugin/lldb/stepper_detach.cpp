/*
 * LLDB detaches with its watchpoints still in the processor, and the next hit kills the program
 * with SIGTRAP. So ours are taken out before each command that can detach, and before LLDB exits.
 * Nothing runs before a detach through the API, as an editor's is; there the user is warned.
 */
#include <cerrno>
#include <mutex>
#include <set>
#include <string_view>

#include "plugin/lldb/host.h"
#include "plugin/lldb/stepper.h"

namespace memsnap
{
namespace
{

using DestroyCallback = void(lldb::user_id_t, void *);

/* Null before LLDB 19. */
auto *destroy_hook()
{
    static auto *add = optional_api<int(lldb::SBDebugger *, DestroyCallback *, void *)>(
        "_ZN4lldb10SBDebugger18AddDestroyCallbackEPFvmPvES1_");
    return add;
}

/* Whether this process is LLDB's own command line, and not an editor's adapter or a script. */
bool is_command_line()
{
    const std::string_view name = program_invocation_short_name;
    return name.substr(0, 4) == "lldb" &&
           name.find_first_not_of("-.0123456789", 4) == std::string_view::npos;
}

/* LLDB kills a program that it started, unless it is told to detach. */
bool was_launched(lldb::SBTarget target)
{
    return ms_process_is_launched(target.GetProcess().GetProcessID());
}

void release(lldb::SBTarget target)
{
    if (!abandon_watchpoints(target))
        return;
    Host host(target.GetProcess().GetSelectedThread());
    ms_sink_add(host.out, "blame: no longer watching, so that the program survives a detach\n");
}

void release_if_attached(const lldb::SBTarget &target)
{
    if (target.IsValid() && !was_launched(target))
        release(target);
}

void before_detach(lldb::SBDebugger &debugger, const char ** /*argv*/)
{
    release(current_target(debugger));
}

void before_new_process(lldb::SBDebugger &debugger, const char ** /*argv*/)
{
    release_if_attached(current_target(debugger));
}

void before_exit(lldb::SBDebugger &debugger, const char ** /*argv*/)
{
    for (uint32_t i = 0; i < debugger.GetNumTargets(); i++)
        release_if_attached(debugger.GetTargetAtIndex(i));
}

/* `argv` is "target", "delete", and then numbers of targets, or options such as --all. */
void before_target_delete(lldb::SBDebugger &debugger, const char **argv)
{
    if (!argv[2])
        release_if_attached(debugger.GetSelectedTarget());
    for (const char **word = argv + 2; *word; word++) {
        char *end = nullptr;
        const auto number = static_cast<uint32_t>(strtoul(*word, &end, 0));
        if (*end)
            before_exit(debugger, argv);
        else
            release_if_attached(debugger.GetTargetAtIndex(number));
    }
}

using Hook = void(lldb::SBDebugger &, const char **);

/* The baton is the debugger's id. Returning false lets the command itself run. */
template <Hook hook> bool run_hook(void *baton, const char **argv)
{
    ms_error_free(guarded([&]() -> ms_error * {
        const auto id = static_cast<int>(reinterpret_cast<intptr_t>(baton));
        lldb::SBDebugger debugger = lldb::SBDebugger::FindDebuggerWithID(id);
        hook(debugger, argv);
        return nullptr;
    }));
    return false;
}

void on_destroy(lldb::user_id_t /*id*/, void *baton)
{
    run_hook<before_exit>(baton, nullptr);
}

} // namespace

void hook_detaching(lldb::SBDebugger debugger)
{
    static std::mutex lock;
    static auto *hooked = new std::set<lldb::user_id_t>;
    const std::lock_guard<std::mutex> held(lock);
    if (!hooked->insert(debugger.GetID()).second)
        return;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *baton = reinterpret_cast<void *>(static_cast<uintptr_t>(debugger.GetID()));
    lldb::SBCommandInterpreter commands = debugger.GetCommandInterpreter();
    commands.SetCommandOverrideCallback("process detach", run_hook<before_detach>, baton);
    commands.SetCommandOverrideCallback("process launch", run_hook<before_new_process>, baton);
    commands.SetCommandOverrideCallback("process attach", run_hook<before_new_process>, baton);
    commands.SetCommandOverrideCallback("target delete", run_hook<before_target_delete>, baton);
    /* Hooking `quit` is second best: the user may yet say no, and a batch ends without it. */
    if (destroy_hook())
        destroy_hook()(&debugger, on_destroy, baton);
    else
        commands.SetCommandOverrideCallback("quit", run_hook<before_exit>, baton);
}

const char *watch_hazard(ms_target *target)
{
    if (was_launched(Target::of(target).sb_target))
        return nullptr;
    if (!is_command_line())
        return "type 'memsnap blame --off' or 'detach' before you disconnect: LLDB would leave its "
               "watchpoints armed, and the next write would kill the program";
    if (!destroy_hook())
        return "end with 'memsnap blame --off', 'detach' or 'quit': when its input just ends, this "
               "LLDB leaves its watchpoints armed, and the next write kills the program";
    return nullptr;
}

} // namespace memsnap
