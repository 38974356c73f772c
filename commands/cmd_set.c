#include <inttypes.h>

#include "commands/command.h"
#include "core/device/channel.h"
#include "core/session/take.h"

enum {
    THREAD_LIMIT = 64,
    TIMEOUT_LIMIT = 1000000,
};

extern const ms_command ms_command_set;

static const char *const readers[] = {"auto", "debugger", NULL};

static ms_error *set_reader(ms_session *session, const char *value)
{
    size_t chosen;
    MS_TRY(ms_option_choose("reader", value, readers, &chosen));
    session->settings.debugger_reader = chosen;
    return NULL;
}

static void show_reader(ms_session *session, ms_sink *out)
{
    ms_sink_add(out, readers[session->settings.debugger_reader]);
}

static ms_error *set_memory_limit(ms_session *session, const char *value)
{
    uint64_t bytes;
    MS_TRY(ms_parse_size(value, &bytes));
    ms_store_set_limit(session->store, bytes);
    return NULL;
}

static void show_memory_limit(ms_session *session, ms_sink *out)
{
    ms_sink_add(out, ms_size(ms_store_get_usage(session->store).limit).text);
}

static ms_error *set_threads(ms_session *session, const char *value)
{
    uint64_t count;
    MS_TRY(ms_parse_count(value, &count));
    if (count < 1 || count > THREAD_LIMIT)
        return ms_fail("it must be 1 to %d", THREAD_LIMIT);
    session->settings.threads = (unsigned)count;
    return NULL;
}

static void show_threads(ms_session *session, ms_sink *out)
{
    ms_sink_format(out, "%u", session->settings.threads);
}

static ms_error *set_never_read(ms_session *session, const char *value)
{
    if (strcmp(value, "none") == 0) {
        ms_array_free(&session->settings.never_read);
        return NULL;
    }
    ms_range range;
    MS_TRY(ms_parse_range(value, &range));
    return ms_ranges_add(&session->settings.never_read, range);
}

static void show_never_read(ms_session *session, ms_sink *out)
{
    const ms_ranges *ranges = &session->settings.never_read;
    MS_EACH (range, ranges)
        ms_sink_format(out, "%s0x%" PRIx64 "..0x%" PRIx64, range > ranges->items ? " " : "",
                       range->start, range->end);
    ms_sink_add(out, ranges->count ? "" : "none");
}

static ms_error *set_device_timeout(ms_session *session, const char *value)
{
    uint64_t count;
    size_t length = strlen(value);
    bool in_ms = length > 2 && strcmp(value + length - 2, "ms") == 0;
    MS_AUTO_FREE char *digits = strndup(value, length - (in_ms ? 2 : 0));
    MS_TRY(digits ? ms_parse_count(digits, &count) : &ms_no_memory);
    if (count < 1 || count > TIMEOUT_LIMIT)
        return ms_fail("it must be 1 to %d", TIMEOUT_LIMIT);
    session->settings.device_timeout_ms = in_ms ? count : count * 1000;
    return NULL;
}

static void show_device_timeout(ms_session *session, ms_sink *out)
{
    uint64_t ms = session->settings.device_timeout_ms;
    ms_sink_format(out, "%" PRIu64 " %s", ms % 1000 ? ms : ms / 1000, ms % 1000 ? "ms" : "s");
}

static ms_error *set_device_limit(ms_session *session, const char *value)
{
    uint64_t bytes;
    MS_TRY(ms_parse_size(value, &bytes));
    if (!bytes)
        return ms_fail("it must be 1 or more");
    session->settings.device_limit = bytes;
    return NULL;
}

static void show_device_limit(ms_session *session, ms_sink *out)
{
    ms_sink_add(out, ms_size(session->settings.device_limit).text);
}

static const struct setting {
    const char *key;
    ms_error *(*set)(ms_session *session, const char *value);
    void (*show)(ms_session *session, ms_sink *out);
} settings[] = {
    {"reader", set_reader, show_reader},
    {"memory-limit", set_memory_limit, show_memory_limit},
    {"threads", set_threads, show_threads},
    {"never-read", set_never_read, show_never_read},
    {"device-timeout", set_device_timeout, show_device_timeout},
    {"device-limit", set_device_limit, show_device_limit},
};

static void show(ms_operation *op, const struct setting *setting)
{
    ms_sink *out = ms_operation_out(op);
    ms_sink_format(out, "%-16s", setting->key);
    setting->show(op->session, out);
    ms_sink_add(out, "\n");
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (args->words.count > 2)
        return ms_usage_error(&ms_command_set, "it takes one key and one value");
    const char *keys[MS_COUNT(settings) + 1] = {0};
    for (size_t i = 0; i < MS_COUNT(settings); i++) {
        keys[i] = settings[i].key;
        if (!args->words.count)
            show(op, &settings[i]);
    }
    if (!args->words.count)
        return NULL;
    size_t chosen;
    MS_TRY(ms_option_choose("setting", args->words.items[0], keys, &chosen));
    if (args->words.count == 1)
        return ms_usage_error(&ms_command_set, "the setting needs a value");
    MS_TRY(ms_error_wrap(settings[chosen].set(op->session, args->words.items[1]), "cannot set %s",
                         keys[chosen]));
    /* A trace that is under way gets the new settings at its next launch. */
    ms_channels_close_gates();
    ms_agent *agent;
    return ms_take_agent(op, &agent);
}

const ms_command ms_command_set = {
    .name = "set",
    .front_ends = MS_IN_SESSION,
    .usage = "[KEY VALUE]",
    .summary = "List or change settings",
    .details =
        "Keys:\n"
        "  reader auto|debugger   auto reads a local process directly, which is far faster\n"
        "  memory-limit SIZE      past it, pages spill to TMPDIR or /var/tmp\n"
        "  threads N              for reading and comparing\n"
        "  never-read RANGE|none  add a range that is never read, such as device registers\n"
        "  device-timeout N[ms]   seconds to wait for a GPU before giving up on a comparison\n"
        "  device-limit SIZE      the most of a CUDA allocation that one pointer stands for\n\n"
        "Examples:\n"
        "  memsnap set\n"
        "  memsnap set memory-limit 2G\n"
        "  memsnap set never-read 0x40000000..0x60000000\n",
    .run = run,
};
