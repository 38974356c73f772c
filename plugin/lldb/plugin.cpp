/* The entry point: registers every command with LLDB. */
#include <link.h>

#include <climits>

#include "plugin/lldb/host.h"
#include "plugin/lldb/stepper.h"
#include "plugin/lldb/stop_hook.h"

extern "C" {
#include "core/base/inputs.h"
}

namespace memsnap
{
namespace
{

/* Before it runs, the program is not among the images. LLDB dies if its file is cut short. */
ms_error *remember_program(ms_target *target)
{
    char path[PATH_MAX] = "";
    if (target && target->state != MS_PROCESS_STOPPED)
        Target::of(target).sb_target.GetExecutable().GetPath(path, sizeof path);
    return ms_inputs_remember_path(path, MS_HOLDS_OTHER);
}

class Command : public lldb::SBCommandPluginInterface
{
public:
    explicit Command(const ms_command *definition) : command(definition) {}

    bool DoExecute(lldb::SBDebugger debugger, char **argv,
                   lldb::SBCommandReturnObject &result) override
    {
        lldb::ReturnStatus status = lldb::eReturnStatusSuccessFinishResult;
        ms_error *error = guarded([&]() -> ms_error * {
            size_t argc = 0;
            while (argv && argv[argc])
                argc++;
            ms_session *session = nullptr;
            MS_TRY(session_of(debugger, &session));
            if (is_watchpoint_command(command, argv))
                return run_watchpoint_command(debugger, session);
            Host host(debugger, result);
            if (argc == 1 && std::string(command->name) + " " + argv[0] == MS_STOP_COMMAND) {
                const SessionLock hold(session);
                host.prefer_console();
                if (mend_stop(host.target)) {
                    status = lldb::eReturnStatusSuccessContinuingNoResult;
                    return nullptr;
                }
            }
            MS_TRY(remember_program(host.target));
            return ms_command_run(command, session, &host, argc, argv);
        });
        /* Without a status, a breakpoint command counts as failed. */
        if (error)
            result.SetError(error->message);
        else
            result.SetStatus(status);
        ms_error_free(error);
        return error == nullptr;
    }

private:
    const ms_command *command;
};

template <typename Parent> bool add_command(Parent &parent, const ms_command *command)
{
    MS_AUTO(ms_text_free) ms_text syntax{}, manual{};
    ms_command_syntax(command, &syntax);
    ms_command_manual(command, &manual);
    /* LLDB owns the object from here on. "" keeps Enter from repeating the command. */
    lldb::SBCommand added =
        parent.AddCommand(command->name, new Command(command), command->summary,
                          ms_text_string(&syntax), command->repeats ? nullptr : "");
    added.SetHelpLong(ms_text_string(&manual));
    return added.IsValid();
}

/* Our names make these abbreviations of `memory` ambiguous. */
void keep_abbreviations(lldb::SBDebugger debugger)
{
    for (const std::string name : {"me", "mem"})
        if (!debugger.GetCommandInterpreter().AliasExists(name.c_str()))
            command_output(debugger, ("command alias " + name + " memory").c_str());
}

ms_error *register_commands(lldb::SBDebugger debugger)
{
    /* A second load, even of a copy at another path, must not replace commands that hold snapshots.
     */
    if (command_output(debugger, "help memdiff").find("snapshot") != std::string::npos)
        return nullptr;
    lldb::SBCommandInterpreter interpreter = debugger.GetCommandInterpreter();
    lldb::SBCommand group = interpreter.AddMultiwordCommand(
        "memsnap",
        "Take snapshots of memory, for memdiff to compare. Start with 'memsnap save pre'.");
    bool added = group.IsValid();
    for (const ms_command *const *command = ms_commands; *command && added; command++)
        if ((*command)->front_ends & MS_IN_LLDB)
            added = (*command)->stands_alone ? add_command(interpreter, *command)
                                             : add_command(group, *command);
    keep_abbreviations(debugger);
    return added ? nullptr : ms_fail("LLDB refused a command");
}

int expose_if_liblldb(dl_phdr_info *library, size_t /*size*/, void * /*context*/)
{
    const char *name = ms_base_name(library->dlpi_name);
    if (ms_starts_with(name, "liblldb") || ms_starts_with(name, "_lldb."))
        dlopen(library->dlpi_name, RTLD_NOLOAD | RTLD_GLOBAL | RTLD_LAZY);
    return 0;
}

/* Under `import lldb`, Python has loaded liblldb privately, and our first call would find nothing.
 */
__attribute__((constructor)) void expose_liblldb()
{
    dl_iterate_phdr(expose_if_liblldb, nullptr);
}

} // namespace
} // namespace memsnap

namespace lldb
{

/* NOLINTNEXTLINE(performance-unnecessary-value-param): LLDB looks for this very signature */
__attribute__((visibility("default"))) bool PluginInitialize(SBDebugger debugger)
{
    ms_error *error = memsnap::guarded([&] { return memsnap::register_commands(debugger); });
    ms_error_free(error);
    return error == nullptr;
}

} // namespace lldb
