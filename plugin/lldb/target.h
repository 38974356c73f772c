/* An LLDB target as an ms_target. */
#pragma once

#include <lldb/API/LLDB.h>

#include <optional>

#include "plugin/lldb/c_api.h"

namespace memsnap
{

class Target : public ms_target
{
public:
    /* `thread` is the one to treat as selected: in a callback, LLDB's own choice is wrong. */
    Target(lldb::SBTarget target, const lldb::SBThread &selected_thread, bool in_callback);
    ~Target();
    Target(const Target &) = delete;
    Target &operator=(const Target &) = delete;

    static Target &of(ms_target *target)
    {
        return *static_cast<Target *>(target);
    }

    /* Puts back the user's setting, which a read has turned off. */
    void restore_cache();
    /*
     * Turns the cache back on for a local process, since unwinding without it takes a packet for
     * each word. Elsewhere its reading ahead could touch a device.
     */
    void prepare_to_unwind();

    /* SB objects are handles, whose methods are not const. */
    lldb::SBTarget sb_target;
    lldb::SBProcess sb_process;
    lldb::SBThread sb_thread;
    const bool is_in_callback;

private:
    struct Space : ms_space {
        Target *owner;
    } space{};
    std::string core_file;
    enum class Cache {
        Untouched,
        WasOff,
        TurnedOff
    } cache = Cache::Untouched;
    std::optional<bool> is_local;

    void bypass_cache();
    size_t read_from_file(uint64_t address, void *bytes, size_t size);
    static ms_error *read(ms_space *space, uint64_t address, void *bytes, size_t size, size_t *got);
    static ms_error *write(ms_space *space, uint64_t address, const void *bytes, size_t size);
};

/* The target of the running command, which in a breakpoint command need not be the selected one. */
lldb::SBTarget current_target(lldb::SBDebugger debugger);

/* Runs an LLDB command without echo or history, and returns its output; "" if it fails. */
std::string command_output(lldb::SBDebugger debugger, const char *command);
/* Of this LLDB. */
bool is_older_than(unsigned long version);

extern const ms_inspector inspector;

} // namespace memsnap
