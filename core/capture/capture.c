#include "core/capture/capture.h"

#include "core/capture/fill.h"
#include "core/capture/internal.h"
#include "core/select/region.h"
#include "core/select/runtime.h"

#define TRANSIENT_ALLOWANCE (UINT64_C(32) << 20)
/* Without the kernel's list of touched pages, a larger anonymous mapping is taken to be sparse. */
#define BLIND_MAPPING_LIMIT (UINT64_C(16) << 30)

ms_error *ms_require_stopped(const ms_target *target)
{
    if (!target || target->state == MS_PROCESS_NONE)
        return ms_fail("there is no process to read; run or attach to one, or open a core, first");
    if (target->state == MS_PROCESS_RUNNING)
        return ms_fail("the process is running; interrupt it or wait for a breakpoint first");
    if (target->state == MS_PROCESS_EXITED)
        return ms_fail("the process has exited; run it again, or compare two snapshots with "
                       "'memdiff OLD NEW'");
    return NULL;
}

ms_error *ms_capture_begin(ms_capture *capture, const ms_capture_setup *setup)
{
    ms_target *target = setup->target;
    MS_TRY(ms_require_stopped(target));
    capture->setup = *setup;
    MS_TRY(ms_snapshot_create(setup->module_set, setup->store, target->memory->platform,
                              &capture->snapshot));
    capture->snapshot->thread = target->thread;
    capture->snapshot->frame = target->frame;

    MS_AUTO(ms_array_free) ms_thread_ids threads = {0};
    MS_TRY(target->inspector->threads(target, &threads));
    MS_TRY(ms_capture_choose_reader(capture, &threads));
    MS_TRY(ms_capture_modules(capture));
    MS_TRY(ms_capture_threads(capture, &threads));
    MS_EACH (thread, &capture->snapshot->threads)
        if (thread->id.number == target->thread)
            MS_TRY(ms_capture_thread_frames(capture, thread));
    ms_capture_identity(capture);
    return NULL;
}

ms_scope ms_capture_scope(const ms_capture *capture)
{
    return (ms_scope){capture->snapshot, capture->reader, capture->setup.target,
                      capture->setup.work};
}

void ms_capture_end(ms_capture *capture)
{
    ms_snapshot_drop_draft(&capture->snapshot);
    ms_space_drop(&capture->reader);
    ms_space_drop(&capture->careful);
    ms_array_free(&capture->devices);
    ms_array_free(&capture->misread);
    *capture = (ms_capture){0};
}

ms_error *ms_capture_frames(ms_capture *capture, const ms_ranges *ranges)
{
    MS_EACH (thread, &capture->snapshot->threads)
        if (!ms_range_size(thread->stack) || ms_ranges_overlap(ranges, thread->stack))
            MS_TRY(ms_capture_thread_frames(capture, thread));
    return NULL;
}

/* Mappings with all of `flags`. */
static ms_error *add_mapped(const ms_snapshot *snapshot, unsigned flags, ms_ranges *out)
{
    MS_EACH (mapping, &snapshot->mappings)
        if ((mapping->flags & flags) == flags)
            MS_TRY(ms_ranges_add(out, mapping->range));
    return NULL;
}

/* Moves what `ranges` has of `unread` to the snapshot's `skipped`, and records why. */
static ms_error *skip_as(ms_snapshot *snapshot, ms_gap gap, const ms_ranges *unread,
                         ms_ranges *ranges)
{
    MS_AUTO(ms_array_free) ms_ranges common = {0};
    MS_TRY(ms_ranges_add_common(&common, ranges, unread));
    if (!common.count)
        return NULL;
    gap.ranges = common;
    MS_TRY(ms_gaps_add(&snapshot->gaps, &gap));
    MS_TRY(ms_ranges_unite(&snapshot->skipped, &common));
    return ms_ranges_subtract(ranges, &common);
}

static ms_error *skip(ms_snapshot *snapshot, ms_gap_cause cause, const ms_ranges *unread,
                      ms_ranges *ranges)
{
    return skip_as(snapshot, (ms_gap){cause}, unread, ranges);
}

/* Skips what must not be read unasked. */
static ms_error *skip_unsafe(ms_capture *capture, ms_ranges *ranges)
{
    ms_snapshot *snapshot = capture->snapshot;
    bool is_blind = !capture->is_local && !capture->setup.target->memory->ops->find_zeros;
    MS_AUTO(ms_array_free) ms_ranges huge = {0}, devices = {0}, registers = {0}, managed = {0};
    MS_EACH (mapping, &snapshot->mappings) {
        ms_nvidia_use use = ms_mapping_nvidia_use(snapshot, mapping);
        if (use)
            MS_TRY(ms_ranges_add(use == MS_NVIDIA_MANAGED ? &managed : &registers, mapping->range));
        else if (ms_mapping_is_device(mapping))
            MS_TRY(ms_ranges_add(&devices, mapping->range));
        else if (is_blind && ms_mapping_is_anonymous(mapping) &&
                 ms_range_size(mapping->range) > BLIND_MAPPING_LIMIT)
            MS_TRY(ms_ranges_add(&huge, mapping->range));
    }
    MS_TRY(skip(snapshot, MS_GAP_TOO_LARGE, &huge, ranges));
    MS_TRY(skip(snapshot, MS_GAP_DEVICE_MAPPING, &devices, ranges));
    MS_TRY(skip_as(
        snapshot,
        (ms_gap){MS_GAP_DEVICE_MAPPING,
                 .text = "CUDA's managed memory was not read; give a pointer to it to --device"},
        &managed, ranges));
    MS_TRY(skip(snapshot, MS_GAP_REGISTERS, &registers, ranges));
    return skip(snapshot, MS_GAP_REGISTERS, &capture->devices, ranges);
}

static ms_error *skip_never_read(ms_capture *capture, ms_ranges *ranges)
{
    const ms_ranges *never = capture->setup.never_read;
    if (!never || !ranges->count)
        return NULL;
    /* A debugger would make up what a core lacks, so that is on the list too. */
    bool is_core = capture->setup.target->link == MS_LINK_CORE;
    MS_TRY(
        skip(capture->snapshot, is_core ? MS_GAP_NOT_IN_CORE : MS_GAP_NEVER_READ, never, ranges));
    if (ranges->count)
        return NULL;
    return is_core
               ? ms_fail("the core holds none of that memory")
               : ms_fail("all of that memory is on the never-read list; 'memsnap set' shows it");
}

static ms_error *choose_ranges(ms_capture *capture, const ms_capture_options *options,
                               const ms_ranges *mapped, ms_ranges *out)
{
    ms_snapshot *snapshot = capture->snapshot;
    unsigned parts =
        snapshot->parts | (ms_objects_have_runtime(&snapshot->objects) ? MS_PART_PROCESS : 0);
    if (parts & MS_PART_PROCESS) {
        /* The heap is named by following locals, so it needs the frames of every thread. */
        MS_EACH (thread, &snapshot->threads) {
            if (parts & (MS_PART_STACK | MS_PART_HEAP))
                MS_TRY(ms_capture_thread_frames(capture, thread));
            if ((snapshot->parts & MS_PART_PROCESS) == MS_PART_PROCESS && !capture->skips_registers)
                ms_capture_registers(capture, thread);
        }
        MS_TRY(ms_region_ranges(snapshot, parts, out));
    }
    if (options->also)
        MS_TRY(mapped->count ? ms_ranges_add_common(out, options->also, mapped)
                             : ms_ranges_unite(out, options->also));
    MS_TRY(ms_ranges_subtract(out, &snapshot->asked));
    MS_TRY(skip_unsafe(capture, out));
    MS_TRY(ms_ranges_unite(out, &snapshot->asked));
    if (options->within) {
        MS_TRY(ms_ranges_add_difference(&snapshot->skipped, out, options->within));
        MS_TRY(ms_ranges_intersect(out, options->within));
    }
    return skip_never_read(capture, out);
}

/* GPU drivers reserve their addresses in the host too, where a debugger reads zeros. */
static ms_error *note_device_pointers(ms_snapshot *snapshot)
{
    bool has_driver = false;
    MS_EACH (loaded, &snapshot->modules)
        has_driver |= ms_starts_with(loaded->module->name, "libcuda.so") ||
                      ms_starts_with(loaded->module->name, "libamdhip64.so");
    MS_EACH (mapping, &snapshot->mappings)
        if (has_driver && !(mapping->flags & MS_READABLE) &&
            ms_ranges_overlap(&snapshot->asked, mapping->range))
            return ms_gaps_add_text(&snapshot->gaps, MS_GAP_DEVICE_NOT_READ, 0,
                                    "the host cannot access some of that memory; if it is a "
                                    "GPU's, these are not its bytes: use --device");
    return NULL;
}

static ms_error *record_selection(ms_snapshot *snapshot, const ms_selection *selection)
{
    snapshot->parts |= selection->parts;
    MS_TRY(ms_ranges_unite(&snapshot->asked, &selection->ranges));
    MS_TRY(ms_gaps_add_those_of_selection(&snapshot->gaps, &selection->gaps));
    MS_TRY(ms_snapshot_check_map(snapshot));
    MS_EACH (bits, &selection->unselected_bits)
        MS_TRY(MS_APPEND(&snapshot->unselected_bits, *bits));
    MS_EACH (object, &selection->objects)
        if (!object->space)
            MS_TRY(ms_objects_add(&snapshot->objects, &snapshot->arena, object));
    return NULL;
}

ms_error *ms_capture_host(ms_capture *capture, const ms_selection *selection,
                          const ms_capture_options *options)
{
    ms_snapshot *snapshot = capture->snapshot;
    MS_AUTO(ms_array_free) ms_ranges mapped = {0}, ranges = {0}, holes = {0}, code = {0};
    MS_TRY(record_selection(snapshot, selection));
    MS_TRY(note_device_pointers(snapshot));
    MS_TRY(add_mapped(snapshot, 0, &mapped));
    MS_TRY(choose_ranges(capture, options, &mapped, &ranges));
    MS_TRY(ms_capture_frames(capture, &ranges));
    bool is_bare = ms_capture_is_bare(capture);
    if (is_bare && options->also && options->base)
        ms_capture_recall_stacks(capture, options->base);
    if (is_bare && snapshot->parts & MS_PART_HEAP &&
        !ms_gaps_find(&snapshot->gaps, MS_GAP_NO_MEMORY_MAP))
        MS_TRY(MS_APPEND(&snapshot->hints, "the target has no memory map, so this is its writable "
                                           "sections and live stack; add a heap as a range"));
    if (ranges.count)
        MS_TRY(ms_capture_debugger_pages(capture));

    /* Only the kernel's map is sure to be whole: a stub's may leave out device registers. */
    if (capture->is_local)
        MS_TRY(ms_ranges_add_difference(&holes, &ranges, &mapped));
    MS_TRY(add_mapped(snapshot, MS_EXECUTABLE, &code));
    MS_TRY(ms_capture_note_shared_memory(capture, &ranges));
    ms_fill fill = {.space = is_bare ? capture->careful : capture->reader,
                    .ranges = &ranges,
                    .holes = &holes,
                    .base = options->base ? &options->base->host : NULL,
                    .unchanged = options->unchanged,
                    .careful_space = capture->careful,
                    .careful = capture->is_direct ? &code : NULL,
                    .by_page = is_bare,
                    .has_partial_pages = capture->setup.target->link == MS_LINK_CORE,
                    .defer_after = options->transient ? TRANSIENT_ALLOWANCE : 0};
    return ms_memory_fill(&snapshot->host, &fill, capture->setup.work);
}
