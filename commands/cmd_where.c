#include <ctype.h>
#include <inttypes.h>

#include "commands/command.h"
#include "core/report/where.h"
#include "core/session/take.h"

extern const ms_command ms_command_where;

typedef struct {
    ms_operation *op;
    const char *name;
} search;

static bool is_name(const char *word)
{
    bool plain = *word && !isdigit((unsigned char)*word);
    for (const char *c = word; *c; c++)
        plain &= isalnum((unsigned char)*c) || strchr("_:$", *c) || (unsigned char)*c >= 0x80;
    return plain && *word != '$';
}

static ms_error *explain_name(ms_operation *op, const ms_snapshot *layout, ms_space *memory,
                              const char *name)
{
    MS_AUTO(ms_array_free) ms_name_sites found = {0};
    MS_TRY(ms_name_sites_find(&found, layout, name, op->host.work));
    ms_write_name_sites(ms_operation_out(op), &found, layout, memory);
    return NULL;
}

static ms_error *search_target(void *context, ms_target *target, uint32_t number)
{
    const search *s = context;
    ms_session *session = s->op->session;
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *listed = NULL;
    const ms_snapshot *layout;
    ms_host host = s->op->host;
    host.target = target;
    MS_TRY(ms_operation_begin(&op, session, &host));
    ms_sink *out = ms_operation_out(&op);
    if (target->state == MS_PROCESS_STOPPED) {
        MS_TRY(ms_take_begin(&op, &capture));
        layout = capture.snapshot;
    } else if (target->state == MS_PROCESS_RUNNING) {
        MS_TRY(ms_list_running_modules(target, session->module_set, session->store, &listed));
        layout = listed;
    } else {
        ms_sink_format(out, "target %u: no process, so no modules are loaded\n", number);
        return NULL;
    }
    const ms_loaded_module *executable = ms_snapshot_executable(layout);
    ms_sink_format(out, "target %u, ", number);
    ms_sink_add_name(out, executable ? executable->module->name : "unknown program");
    ms_sink_format(out, " (pid %" PRIu64 "%s):\n", target->pid,
                   capture.reader ? "" : "; running, so without its JIT code");
    return explain_name(&op, layout, capture.reader, s->name);
}

/* An object stands for its address, and a value without one, such as &x or 0x1000, for itself. */
static ms_error *find_address(const ms_scope *scope, const char *word, uint64_t *out)
{
    MS_AUTO(ms_selection_free) ms_selection strings = {0};
    ms_resolved resolved;
    MS_TRY(
        ms_error_wrap(ms_resolve(scope, word, &strings, &resolved), "cannot find '%.200s'", word));
    *out = resolved.has_address ? resolved.range.start : resolved.value;
    return NULL;
}

/* From the newest snapshot that has a device buffer there, if any has. */
static ms_error *write_device(ms_operation *op, uint64_t address, bool *found)
{
    for (size_t i = op->workspace->snapshots.count; i-- > 0;) {
        ms_named_snapshot entry = op->workspace->snapshots.items[i];
        const ms_object *buffer = ms_device_buffer_at(entry.snapshot, address);
        *found = buffer;
        if (buffer)
            return ms_write_device_address(ms_operation_out(op), entry, buffer, address);
    }
    return NULL;
}

static ms_error *explain(ms_operation *op, const ms_snapshot *snapshot, ms_space *memory,
                         uint64_t address)
{
    bool on_device = false;
    MS_TRY(write_device(op, address, &on_device));
    const ms_mapping *mapping = MS_FIND(&snapshot->mappings, address);
    if (on_device && !(mapping && mapping->flags & MS_READABLE))
        return NULL;
    MS_AUTO(ms_address_info_free) ms_address_info info = {0};
    MS_TRY(ms_address_info_find(&info, snapshot, address, op->host.work));
    return ms_write_address(ms_operation_out(op), &info, memory);
}

static ms_error *explain_live(ms_operation *op, const char *word)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_take_begin(op, &capture));
    ms_scope scope = ms_capture_scope(&capture);
    uint64_t address;
    MS_TRY(find_address(&scope, word, &address));

    bool may_be_heap;
    MS_TRY(ms_address_may_be_heap(capture.snapshot, address, &may_be_heap));
    ms_range byte = {address, address + 1};
    if (may_be_heap)
        MS_TRY(ms_capture_host(&capture, &(ms_selection){.parts = MS_PART_PROCESS},
                               &(ms_capture_options){.transient = true}));
    else
        MS_TRY(ms_capture_frames(&capture, &(ms_ranges){&byte, 1, 1}));
    return explain(op, capture.snapshot, capture.reader, address);
}

static ms_error *answer_from_snapshot(ms_operation *op, const char *name, const char *word)
{
    ms_named_snapshot found;
    MS_TRY(ms_workspace_find(op->workspace, name, &found));
    const ms_snapshot *snapshot = found.snapshot;
    ms_memory_space memory = ms_memory_as_space(&snapshot->host);
    if (is_name(word)) {
        ms_sink_format(ms_operation_out(op), "snapshot %s:\n", found.name);
        return explain_name(op, snapshot, &memory.space, word);
    }
    uint64_t address;
    MS_TRY(find_address(&(ms_scope){snapshot, &memory.space}, word, &address));
    return explain(op, snapshot, &memory.space, address);
}

static ms_error *run(ms_operation *op, const ms_args *args)
{
    if (args->words.count != 1)
        return ms_usage_error(&ms_command_where, "give one name or address");
    const char *word = args->words.items[0], *snapshot = ms_args_value(args, "in");
    ms_target *target = op->host.target;
    if (snapshot || op->host.front_end == MS_IN_SHELL)
        return answer_from_snapshot(op, snapshot, word);
    if (!is_name(word))
        return explain_live(op, word);
    if (!target)
        return ms_require_stopped(target);
    search s = {op, word};
    return target->each_target ? target->each_target(target, search_target, &s)
                               : search_target(&s, target, 0);
}

static const ms_option options[] = {
    {"in", 0, "NAME", "look in that snapshot, not in live memory"},
    {0},
};

const ms_command ms_command_where = {
    .name = "where",
    .front_ends = MS_IN_SESSION,
    .usage = "NAME|ADDRESS",
    .summary = "Explain an address, or list the modules that define a name",
    .details =
        "For an address: its space, mapping, module, section, object and field, heap block or\n"
        "frame; for a block, also the pointers and the raw words that lead into it.\n"
        "A WHAT such as *p or &count stands for its address.\n"
        "For a name: each module of each target, in search order, that defines it or only uses\n"
        "it, with a variable's value.\n\n"
        "Examples:\n"
        "  memsnap where 0x555555558048\n"
        "  memsnap where *db->pager\n"
        "  memsnap where errno\n",
    .options = {options},
    .run = run,
};
