#include "plugin/lldb/host.h"

#include <map>
#include <mutex>

#include "plugin/lldb/stepper.h"

namespace memsnap
{
namespace
{

/* Never destroyed: at exit, LLDB may already have torn down what a session refers to. */
struct Sessions {
    std::mutex lock;
    std::map<lldb::user_id_t, ms_session *> by_debugger;
};

Sessions &sessions()
{
    static auto *all = new Sessions;
    return *all;
}

void write_to(lldb::SBFile file, const char *bytes, size_t size)
{
    size_t written = 0;
    while (size && file.Write(reinterpret_cast<const uint8_t *>(bytes), size, &written).Success() &&
           written) {
        bytes += written;
        size -= written;
    }
    file.Flush();
}

/* SBProgress came with LLDB 20, so it is called by name. It is one owning pointer. */
void report_progress(void *&progress, lldb::SBDebugger &debugger, const char *label,
                     const char *details)
{
    static auto *create =
        optional_api<void(void **, const char *, const char *, lldb::SBDebugger *)>(
            "_ZN4lldb10SBProgressC1EPKcS2_RNS_10SBDebuggerE");
    static auto *advance =
        optional_api<void(void **, uint64_t, const char *)>("_ZN4lldb10SBProgress9IncrementEmPKc");
    static auto *destroy = optional_api<void(void **)>("_ZN4lldb10SBProgressD1Ev");
    if (!create || !advance || !destroy)
        return;
    if (label && progress) {
        advance(&progress, 1, details);
    } else if (label) {
        create(&progress, "memsnap", details, &debugger);
    } else if (progress) {
        destroy(&progress);
        progress = nullptr;
    }
}

ms_error *each_target(ms_target *self, ms_target_visitor *visit, void *context)
{
    return guarded([&]() -> ms_error * {
        lldb::SBDebugger debugger = Target::of(self).sb_target.GetDebugger();
        for (uint32_t i = 0; i < debugger.GetNumTargets(); i++) {
            lldb::SBTarget next = debugger.GetTargetAtIndex(i);
            Target lent(next, next.GetProcess().GetSelectedThread(), false);
            MS_TRY(visit(context, &lent, i));
        }
        return nullptr;
    });
}

} // namespace

ms_error *session_of(lldb::SBDebugger debugger, ms_session **out)
{
    const std::lock_guard<std::mutex> held(sessions().lock);
    ms_session *&session = sessions().by_debugger[debugger.GetID()];
    if (!session)
        MS_TRY(ms_session_create(&session));
    *out = session;
    return nullptr;
}

Host::Host(const lldb::SBDebugger &debugger, lldb::SBCommandReturnObject &result)
    : ms_host(), sb_debugger(debugger), sb_result(&result)
{
    lldb::SBTarget current = current_target(debugger);
    if (current.IsValid())
        debuggee.emplace(current, current.GetProcess().GetSelectedThread(), false);
    lend();
}

Host::Host(lldb::SBThread thread)
    : ms_host(), sb_debugger(thread.GetProcess().GetTarget().GetDebugger())
{
    debuggee.emplace(thread.GetProcess().GetTarget(), thread, true);
    lend();
}

Host::~Host()
{
    ms_error_free(ms_sink_flush(&sink));
    ms_sink_free(&sink);
}

void Host::prefer_console()
{
    /* On a terminal, LLDB prints a hook's result without spoiling the prompt. */
    FILE *console = sb_debugger.GetOutputFileHandle();
    if (!console || !isatty(fileno(console)))
        sb_result = nullptr;
}

void Host::lend()
{
    sink.write = write;
    sink.context = this;
    sink.color = sb_debugger.GetUseColor();
    sink.width = sb_debugger.GetTerminalWidth();
    FILE *console = sb_debugger.GetOutputFileHandle();
    sink.screen = ms_screen_of(console ? fileno(console) : -1);
    progress.interrupted = interrupted;
    progress.show = show_progress;
    progress.context = this;
    front_end = MS_IN_LLDB;
    version = lldb::SBDebugger::GetVersionString();
    target = debuggee ? &*debuggee : nullptr;
    if (target) {
        target->each_target = each_target;
        target->stepper = target->control ? &stepper_table : nullptr;
    }
    out = &sink;
    work = &progress;
}

ms_error *Host::write(void *self, const char *bytes, size_t size)
{
    Host &host = *static_cast<Host *>(self);
    return guarded([&]() -> ms_error * {
        if (host.sb_result)
            host.sb_result->Printf("%.*s", static_cast<int>(size), bytes);
        else
            write_to(host.sb_debugger.GetOutputFile(), bytes, size);
        return nullptr;
    });
}

bool Host::interrupted(void *self)
{
    static auto *requested =
        optional_api<bool(lldb::SBDebugger *)>("_ZN4lldb10SBDebugger18InterruptRequestedEv");
    lldb::SBDebugger &debugger = static_cast<Host *>(self)->sb_debugger;
    return debugger.GetCommandInterpreter().WasInterrupted() || (requested && requested(&debugger));
}

void Host::show_progress(void *self, const char *label, uint64_t done, uint64_t total)
{
    Host &host = *static_cast<Host *>(self);
    MS_AUTO(ms_text_free) ms_text line{};
    if (label)
        ms_text_format(
            &line, "%s: %s of %s (%d%%)", label, ms_size(done).text, ms_size(total).text,
            total ? static_cast<int>(100.0 * static_cast<double>(done) / static_cast<double>(total))
                  : 0);
    FILE *console = host.sb_debugger.GetErrorFileHandle();
    if (console && isatty(fileno(console))) {
        fprintf(console, "\r%s%s\033[K", label ? "memsnap: " : "", ms_text_string(&line));
        fflush(console);
    } else {
        report_progress(host.sb_progress, host.sb_debugger, label, ms_text_string(&line));
    }
}

} // namespace memsnap
