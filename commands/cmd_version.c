#include "commands/command.h"
#include "core/delta/mask.h"
#include "core/session/take.h"

extern const ms_command ms_command_version;

static ms_error *print_reader(ms_operation *op, ms_sink *out)
{
    const ms_target *target = op->host.target;
    if (!target || target->state != MS_PROCESS_STOPPED) {
        ms_sink_format(out, "reader: %s\n",
                       op->session->settings.debugger_reader
                           ? "debugger, because 'memsnap set reader debugger' asks for it"
                           : "not chosen yet, because no process is stopped");
        return NULL;
    }
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_take_begin(op, &capture));
    ms_sink_format(out, "reader: %s, because %s\n",
                   capture.is_direct ? "direct (process_vm_readv)" : "debugger",
                   capture.reader_reason);
    return NULL;
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (args->words.count)
        return ms_usage_error(&ms_command_version, "it takes no arguments");
    ms_sink *out = ms_operation_out(op);
    ms_sink_format(out, "memsnap %s\n", ms_version);
    if (op->host.version) {
        ms_sink_format(out, "debugger: %.*s\n", (int)strcspn(op->host.version, "\n"),
                       op->host.version);
        MS_TRY(print_reader(op, out));
    }
    static const char *const kernels[] = {"portable", "SSE2", "AVX2", "AVX-512"};
    unsigned threads = op->session->settings.threads;
    ms_sink_format(out, "compare: %s, up to %u thread%s\n", kernels[ms_best_vector_level()],
                   threads, ms_plural(threads));
    return NULL;
}

const ms_command ms_command_version = {
    .name = "version",
    .front_ends = MS_IN_SESSION | MS_IN_PROGRAM,
    .usage = "",
    .summary = "Show versions, and which reader is in use and why",
    .details = "Examples:\n"
               "  memsnap version\n",
    .run = run,
};
