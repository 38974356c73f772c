/* What LLDB lends to one command or one breakpoint callback: a target, output, and Ctrl-C. */
#pragma once

#include <optional>

#include "plugin/lldb/target.h"

namespace memsnap
{

/* Each debugger in the process has a session of its own. */
ms_error *session_of(lldb::SBDebugger debugger, ms_session **out);

class SessionLock
{
public:
    explicit SessionLock(ms_session *session) : mutex(&session->lock)
    {
        pthread_mutex_lock(mutex);
    }
    SessionLock(const SessionLock &) = delete;
    SessionLock &operator=(const SessionLock &) = delete;
    ~SessionLock()
    {
        pthread_mutex_unlock(mutex);
    }

private:
    pthread_mutex_t *mutex;
};

class Host : public ms_host
{
public:
    /* For a command: output goes to its result. */
    Host(const lldb::SBDebugger &debugger, lldb::SBCommandReturnObject &result);
    /* For a callback on `thread`: output goes straight to the debugger's console. */
    explicit Host(lldb::SBThread thread);
    Host(const Host &) = delete;
    Host &operator=(const Host &) = delete;
    ~Host();

    /* For a stop hook: lldb-dap before 22 drops its result, but shows the console. */
    void prefer_console();

    lldb::SBDebugger sb_debugger;

private:
    lldb::SBCommandReturnObject *sb_result = nullptr;
    std::optional<Target> debuggee;
    ms_sink sink{};
    ms_work progress{};
    void *sb_progress = nullptr;

    void lend();
    static ms_error *write(void *self, const char *bytes, size_t size);
    static bool interrupted(void *self);
    static void show_progress(void *self, const char *label, uint64_t done, uint64_t total);
};

} // namespace memsnap
