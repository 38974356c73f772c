#include "core/session/open.h"

#include "core/session/describe.h"
#include <xxhash.h>

#include "core/base/file.h"
#include "core/file/chunks.h"
#include "core/file/core.h"
#include "core/file/dump.h"
#include "core/file/npy.h"
#include "core/file/npz.h"
#include "core/file/packed.h"

static bool ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    return length >= strlen(suffix) && strcmp(string + length - strlen(suffix), suffix) == 0;
}

static ms_error *detect_kind(ms_input *input, ms_opened_kind *out)
{
    uint8_t head[32], tail[MS_FILE_MAGIC_SIZE] = {0};
    size_t size;
    MS_TRY(input->space.ops->read(&input->space, 0, head, sizeof head, &size));
    ms_space_read(&input->space, input->size - sizeof tail, tail, sizeof tail);
    if (size >= MS_FILE_MAGIC_SIZE && memcmp(head, MS_RECORDING_MAGIC, MS_FILE_MAGIC_SIZE) == 0)
        *out = MS_OPENED_RECORDING;
    /* A damaged snapshot file must be refused, and never compared as plain bytes. */
    else if (ends_with(input->path, ".msnap") || memcmp(tail, MS_FILE_MAGIC, sizeof tail) == 0 ||
             (size >= 4 && memcmp(head, MS_FILE_MAGIC, ms_min(size, strlen("?MSNAP"))) == 0))
        *out = MS_OPENED_SNAPSHOTS;
    else if (ends_with(input->path, ".npy") || ends_with(input->path, ".npz") || ms_is_npz(input) ||
             (size >= MS_NPY_MAGIC_SIZE && memcmp(head, MS_NPY_MAGIC, MS_NPY_MAGIC_SIZE) == 0))
        *out = MS_OPENED_ARRAY;
    else
        *out = ms_is_core_file(head, size) ? MS_OPENED_CORE : MS_OPENED_DUMP;
    return NULL;
}

static ms_error *check_settings(const ms_open_settings *settings, const ms_opened *opened)
{
    const char *path = opened->input->path;
    if ((opened->kind == MS_OPENED_DUMP || opened->kind == MS_OPENED_ARRAY) && settings->executable)
        return ms_fail("--exe is for ELF cores, and '%s' is not one", path);
    if (opened->kind != MS_OPENED_DUMP && (settings->has_base || settings->is_big_endian))
        return ms_fail("--base and --big-endian are for raw dumps, and '%s' is not one", path);
    if ((opened->kind == MS_OPENED_CORE || opened->kind == MS_OPENED_DUMP) && opened->choice)
        return ms_fail("'%s' is not a snapshot file, so it has no '%s'", path, opened->choice);
    return NULL;
}

ms_error *ms_open_file(ms_operation *op, const ms_open_settings *settings, const char *word,
                       ms_opened *out)
{
    MS_AUTO_FREE char *path = ms_expand_home(word);
    if (!path)
        return &ms_no_memory;
    char *colon = strrchr(path, ':');
    if (colon && access(path, F_OK) != 0) {
        *colon = 0;
        if (access(path, F_OK) == 0)
            out->choice = strrchr(word, ':') + 1;
        else
            *colon = ':';
    }
    MS_TRY(ms_input_open(path, op->host.work, &out->input));
    out->kind = MS_OPENED_DUMP;
    if (!settings->is_dump) {
        MS_TRY(ms_input_unpack(out->input, op->host.work));
        MS_TRY(detect_kind(out->input, &out->kind));
    }
    return check_settings(settings, out);
}

static ms_error *open_snapshot_file(ms_operation *op, ms_opened *opened)
{
    MS_AUTO(ms_snapshots_free) ms_snapshots all = {0};
    MS_AUTO(ms_text_free) ms_text names = {0};
    MS_TRY(ms_msnap_read(opened->input, op->session->module_set, op->session->store, op->host.work,
                         &all));
    MS_EACH (entry, &all)
        if (!opened->choice || strcmp(opened->choice, entry->name) == 0)
            MS_TRY(ms_snapshots_add(&opened->snapshots, entry->name, entry->snapshot));
    if (opened->snapshots.count)
        return NULL;
    ms_snapshots_format_names(&all, &names);
    return ms_fail("no snapshot is named '%s'; it has %s", opened->choice, ms_text_string(&names));
}

static ms_error *add_named_after_file(ms_opened *opened, const ms_snapshot *snapshot)
{
    return ms_snapshots_add(&opened->snapshots, ms_base_name(opened->input->path), snapshot);
}

static ms_error *give_dump_type(ms_snapshot *dump, const char *type)
{
    const ms_type *element;
    ms_object *whole = dump->objects.items;
    MS_TRY(ms_resolve_type(&(ms_scope){dump}, type, &element));
    MS_TRY(ms_object_view_as(whole, element, dump->module_set, &dump->arena));
    whole->name = "dump";
    return NULL;
}

static ms_error *open_dump(ms_operation *op, const ms_open_settings *settings, ms_opened *opened)
{
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *dump = NULL;
    ms_platform platform = {.pointer_size = 8, .big_endian = settings->is_big_endian};
    MS_TRY(ms_snapshot_create(op->session->module_set, op->session->store, platform, &dump));
    MS_TRY(ms_dump_read(opened->input, settings->base, dump));
    if (settings->type && dump->objects.count)
        MS_TRY(give_dump_type(dump, settings->type));
    return add_named_after_file(opened, dump);
}

static ms_error *open_array(ms_operation *op, ms_opened *opened)
{
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *array = NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_input *input = opened->input;
    ms_range within = {0, input->size};
    if (ms_is_npz(input) || ends_with(input->path, ".npz"))
        MS_TRY(ms_npz_find(input, opened->choice, op->host.work, &within));
    else if (opened->choice)
        return ms_fail("a .npy file is one array, so it has no '%s'", opened->choice);
    MS_TRY(ms_snapshot_create(op->session->module_set, op->session->store,
                              (ms_platform){.pointer_size = 8}, &array));
    MS_TRY(ms_npy_read(input, within, op->host.work, array));
    ms_text_add(&name, ms_base_name(input->path));
    if (opened->choice)
        ms_text_format(&name, ":%s", opened->choice);
    MS_TRY(ms_text_check(&name));
    return ms_snapshots_add(&opened->snapshots, name.data, array);
}

ms_error *ms_open_recording(ms_operation *op, const ms_opened *opened, ms_recording **out)
{
    if (opened->kind != MS_OPENED_RECORDING)
        return ms_fail("'%s' is %s; 'memsnap trace --record FILE' makes one", opened->input->path,
                       opened->input->size ? "not a recording" : "empty, and not a recording");
    return ms_recording_open(opened->input, op->session->module_set, op->session->store,
                             op->host.work, out);
}

static ms_error *add_side(ms_opened *opened, const char *side, const ms_snapshot *snapshot)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_text_format(&name, "%s%s", side, opened->choice);
    MS_TRY(ms_text_check(&name));
    return ms_snapshots_add(&opened->snapshots, name.data, snapshot);
}

/* FILE:38 has the two snapshots before38 and after38, and either name picks one. */
static ms_error *open_recorded_call(ms_operation *op, ms_opened *opened)
{
    MS_AUTO(ms_recording_drop) ms_recording *recording = NULL;
    MS_AUTO(ms_call_record_free) ms_call_record call = {0};
    MS_TRY(ms_open_recording(op, opened, &recording));
    const char *path = recording->path, *choice = opened->choice ? opened->choice : "";
    bool only_before = ms_starts_with(choice, "before"),
         only_after = ms_starts_with(choice, "after");
    const char *digits =
        only_before || only_after ? choice + strcspn(choice, "0123456789") : choice;
    uint64_t index = digits[strspn(digits, "0123456789")] ? 0 : strtoull(digits, NULL, 10);
    /* Calls are in the order in which they ended, so unless they nest the first try finds it. */
    for (size_t i = 0; index && i < recording->count && call.id.index != index; i++) {
        MS_TRY(ms_work_poll(op->host.work));
        MS_TRY(ms_recording_read(
            recording, (index - recording->trace.skip - 1 + i) % recording->count, &call));
    }
    if (!index || call.id.index != index)
        return ms_fail(
            "'%s' is a recording of %s %s, numbered from %s; compare it with another, or "
            "choose one as in '%s:N', ':beforeN' or ':afterN'",
            path, ms_count(recording->count).text, recording->trace.function ? "calls" : "launches",
            ms_count(recording->trace.skip + 1).text, path);
    if (!call.after)
        return ms_fail("'%s' has no memory of #%s: %s", path, digits, call.problem);
    if (only_before || only_after)
        return add_side(opened, "", only_before ? call.before : call.after);
    MS_TRY(add_side(opened, "before", call.before));
    return add_side(opened, "after", call.after);
}

static uint64_t lowest_address(const ms_snapshot *snapshot)
{
    return snapshot->mappings.count ? snapshot->mappings.items[0].range.start : 0;
}

/*
 * A capture identifies a process by random bytes in its thread descriptors. If the core lacks
 * those, this guesses from its pid and its lowest address.
 */
static void identify_process(ms_opened *opened, ms_snapshot *snapshot, const ms_snapshot *sibling)
{
    opened->is_process_certain = false;
    MS_EACH (thread, &snapshot->threads) {
        if (thread->control.start) {
            opened->is_process_certain = !ms_ranges_overlap(&snapshot->skipped, thread->control);
            break;
        }
    }
    if (opened->is_process_certain)
        return;
    uint64_t lowest = lowest_address(snapshot);
    bool is_alike = sibling && lowest == lowest_address(sibling) &&
                    (!snapshot->pid || !sibling->pid || snapshot->pid == sibling->pid);
    snapshot->process_id = is_alike ? sibling->process_id
                                    : XXH3_64bits_withSeed(&lowest, sizeof lowest, snapshot->pid);
}

static ms_error *open_core(ms_operation *op, const ms_open_settings *settings,
                           const ms_snapshot *sibling, ms_opened *opened)
{
    const char *exe = settings->executable, *sysroot = settings->sysroot;
    MS_AUTO_FREE char *exe_path = exe ? ms_expand_home(exe) : NULL;
    MS_AUTO_FREE char *root_path = sysroot ? ms_expand_home(sysroot) : NULL;
    if ((exe && !exe_path) || (sysroot && !root_path))
        return &ms_no_memory;
    ms_session *session = op->session;
    MS_AUTO(ms_core_drop) ms_core *core = NULL;
    MS_TRY(ms_core_open(opened->input, &(ms_core_options){exe_path, root_path}, session->module_set,
                        op->host.work, &core));

    MS_AUTO(ms_process_memo_free) ms_process_memo memo = {0};
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    ms_range everything = MS_ALL_ADDRESSES;
    MS_TRY(ms_capture_begin(&capture, &(ms_capture_setup){&core->target, session->module_set,
                                                          session->store, &memo, op->host.work}));
    MS_TRY(ms_capture_frames(&capture, &(ms_ranges){&everything, 1, 1}));
    MS_EACH (thread, &capture.snapshot->threads)
        ms_capture_registers(&capture, thread);
    MS_TRY(ms_core_fill(core, capture.snapshot));
    identify_process(opened, capture.snapshot, sibling);
    return add_named_after_file(opened, capture.snapshot);
}

static ms_error *open_snapshots(ms_operation *op, const ms_open_settings *settings,
                                const ms_snapshot *sibling, ms_opened *opened)
{
    const char *path = opened->input->path;
    ms_snapshots_free(&opened->snapshots);
    opened->is_process_certain = true;
    if (opened->kind == MS_OPENED_SNAPSHOTS)
        return ms_error_wrap(open_snapshot_file(op, opened), "%s", path);
    if (opened->kind == MS_OPENED_RECORDING)
        return open_recorded_call(op, opened);
    if (opened->kind == MS_OPENED_CORE)
        return ms_error_wrap(open_core(op, settings, sibling, opened), "%s", path);
    if (opened->kind == MS_OPENED_ARRAY)
        return ms_error_wrap(open_array(op, opened), "%s", path);
    return ms_error_wrap(open_dump(op, settings, opened), "%s", path);
}

ms_error *ms_open_snapshots(ms_operation *op, const ms_open_settings *settings,
                            const ms_snapshot *sibling, ms_opened *opened)
{
    MS_TRY(open_snapshots(op, settings, sibling, opened));
    return opened->snapshots.count ? ms_describe_program(op, opened->snapshots.items[0].snapshot)
                                   : NULL;
}

void ms_opened_free(ms_opened *opened)
{
    ms_snapshots_free(&opened->snapshots);
    ms_input_drop(&opened->input);
}
