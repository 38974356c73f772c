/* Choosing how to read a process, and keeping every reader out of the never-read ranges. */
#include "core/base/number.h"
#include "core/capture/internal.h"
#include "core/file/core.h"
#include "core/linux/process.h"
#include "core/linux/shared_memory.h"

enum {
    SHARED_WORTH_A_NOTE = 1 << 20,
};

typedef struct {
    ms_space space;
    ms_space *bytes;
    ms_space *kernel; /* knows which pages are untouched; may be null */
    const ms_ranges *never_read;
    ms_ranges devices;
} guarded_space;

static ms_error *guarded_read(ms_space *space, uint64_t address, void *bytes, size_t size,
                              size_t *got)
{
    const guarded_space *guard = (guarded_space *)space;
    ms_range allowed = {address, address + ms_min(size, UINT64_MAX - address)};
    *got = 0;
    if (guard->never_read && MS_FIND_NARROWING(guard->never_read, address, &allowed))
        return NULL;
    if (MS_FIND_NARROWING(&guard->devices, address, &allowed))
        return NULL;
    MS_TRY(guard->bytes->ops->read(guard->bytes, address, bytes, ms_range_size(allowed), got));
    if (*got || !size || !guard->kernel || guard->kernel == guard->bytes)
        return NULL;
    /* A debugger reports a killed process as merely unreadable, so ask the kernel. */
    uint8_t byte;
    size_t ignored;
    return guard->kernel->ops->read(guard->kernel, 0, &byte, 1, &ignored);
}

static ms_error *guarded_find_zeros(ms_space *space, const ms_ranges *within, ms_ranges *out)
{
    const guarded_space *guard = (guarded_space *)space;
    ms_space *knower = guard->kernel ? guard->kernel : guard->bytes;
    return knower->ops->find_zeros ? knower->ops->find_zeros(knower, within, out) : NULL;
}

static void guarded_destroy(ms_space *space)
{
    guarded_space *guard = (guarded_space *)space;
    ms_space_drop(&guard->kernel);
    ms_space_drop(&guard->bytes);
    ms_array_free(&guard->devices);
    free(guard);
}

static ms_error *guard(const ms_capture *capture, ms_space *bytes, ms_space *kernel, ms_space **out)
{
    static const ms_space_ops ops = {
        .read = guarded_read, .find_zeros = guarded_find_zeros, .destroy = guarded_destroy};
    guarded_space *made = malloc(sizeof *made);
    if (!made)
        return &ms_no_memory;
    *made = (guarded_space){{&ops, bytes->platform, bytes->concurrent},
                            ms_space_retain(bytes),
                            kernel ? ms_space_retain(kernel) : NULL,
                            capture->setup.never_read};
    *out = &made->space;
    return NULL;
}

/* A last check against a remote pid that happens to be one of this debugger's local targets. */
static bool agrees_with_debugger(ms_target *target, ms_space *direct)
{
    uint64_t sp;
    uint8_t ours[32], theirs[sizeof ours];
    /* After a stack overflow there is nothing at sp, and both fail. */
    if (!target->inspector->read_register(target, target->thread, 0, "sp", &sp))
        return false;
    bool readable = ms_space_read(target->memory, sp, theirs, sizeof theirs);
    return readable == ms_space_read(direct, sp, ours, sizeof ours) &&
           (!readable || memcmp(ours, theirs, sizeof ours) == 0);
}

static ms_error *open_direct(ms_capture *capture, uint64_t tid, ms_space **out)
{
    ms_snapshot *snapshot = capture->snapshot;
    MS_TRY(ms_process_mappings(tid, &snapshot->arena, &snapshot->mappings));
    MS_AUTO(ms_array_free) ms_ranges anonymous = {0};
    MS_EACH (mapping, &snapshot->mappings)
        if (ms_mapping_is_anonymous(mapping))
            MS_TRY(ms_ranges_add(&anonymous, mapping->range));
    MS_AUTO(ms_space_drop) ms_space *direct = NULL;
    MS_TRY(ms_process_open(tid, snapshot->host.platform, &anonymous, &snapshot->mappings,
                           capture->setup.work, &direct));
    ms_process_memo *memo = capture->setup.memo;
    bool is_proven =
        memo->has_agreed && memo->target_process_id == capture->setup.target->process_id;
    if (!is_proven && !(memo->has_agreed = agrees_with_debugger(capture->setup.target, direct)))
        return ms_fail("a direct read disagrees with the debugger's");
    *out = MS_TAKE(direct);
    return NULL;
}

/* Leaves `out` null, and says why, unless the process is proven local. */
static ms_error *try_direct(ms_capture *capture, const ms_thread_ids *threads, ms_space **out)
{
    const ms_target *target = capture->setup.target;
    uint64_t tid = target->pid;
    MS_EACH (thread, threads)
        if (thread->number == target->thread)
            tid = thread->tid;
    capture->reader_reason = target->link == MS_LINK_CORE     ? "this is a core file"
                             : target->link == MS_LINK_REMOTE ? "the target is remote"
                                                              : ms_process_doubt(tid);
    if (capture->reader_reason)
        return NULL;
    capture->tid = tid;
    ms_error *error = open_direct(capture, tid, out);
    if (!error || error->code == MS_ERROR_NO_MEMORY)
        return error;
    capture->snapshot->mappings.count = 0;
    ms_error *failure = ms_snapshot_set(capture->snapshot, &capture->reader_reason, error->message);
    ms_error_free(error);
    return failure;
}

ms_error *ms_capture_note_shared_memory(ms_capture *capture, const ms_ranges *ranges)
{
    ms_snapshot *snapshot = capture->snapshot;
    uint64_t size = 0;
    MS_EACH (mapping, &snapshot->mappings)
        if (capture->is_local)
            MS_TRY(ms_shared_memory_at_risk(capture->tid, mapping, ranges, capture->setup.work,
                                            &size));
    if (size < SHARED_WORTH_A_NOTE)
        return NULL;
    const char *hint = ms_arena_format(
        &snapshot->arena,
        "reading shared memory may have made the kernel allocate up to %s of it; to avoid that, "
        "give the debugger CAP_SYS_ADMIN, or use 'memsnap set never-read'",
        ms_size(size).text);
    return hint ? MS_APPEND(&snapshot->hints, hint) : &ms_no_memory;
}

ms_error *ms_capture_choose_reader(ms_capture *capture, const ms_thread_ids *threads)
{
    ms_target *target = capture->setup.target;
    ms_snapshot *snapshot = capture->snapshot;
    MS_AUTO(ms_space_drop) ms_space *direct = NULL;
    MS_TRY(try_direct(capture, threads, &direct));
    capture->is_local = direct != NULL;
    capture->is_direct = direct && !capture->setup.debugger_reader;
    if (direct)
        capture->reader_reason = capture->is_direct ? "the process is local and stopped"
                                                    : "'memsnap set reader debugger' asks for it";
    if (!direct) {
        MS_TRY(target->inspector->mappings(target, &snapshot->arena, &snapshot->mappings));
        MS_TRY(ms_capture_judge_map(capture));
        /* The debugger knows kinds of core that we do not, and the file may have gone. */
        if (target->link == MS_LINK_CORE && target->core_path)
            MS_TRY(ms_error_except(
                ms_core_name_mappings(target->core_path, &snapshot->arena, &snapshot->mappings),
                MS_ERROR_OTHER));
    }
    MS_TRY(guard(capture, target->memory, direct, &capture->careful));
    MS_TRY(guard(capture, capture->is_direct ? direct : target->memory, direct, &capture->reader));
    return ms_ranges_unite(&((guarded_space *)capture->reader)->devices, &capture->devices);
}
