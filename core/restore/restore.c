#include "core/restore/restore.h"

#include <inttypes.h>

#include "core/alloc/allocator.h"
#include "core/restore/objects.h"
#include "core/snapshot/interpreter.h"
#include "core/snapshot/replaced.h"

#define RANGE_FORMAT "0x%" PRIx64 "..0x%" PRIx64
/* Each write to a device is two calls in the program, so those are few and long. */
#define DEVICE_WRITE_SIZE (UINT64_C(16) << 20)

void ms_restore_free(ms_restore *plan)
{
    ms_delta_free(&plan->delta);
    ms_array_free(&plan->vetted);
    ms_array_free(&plan->counts);
}

static bool has_frame(const ms_thread *thread, const ms_frame *wanted)
{
    MS_EACH (frame, &thread->frames)
        if (frame->range.end == wanted->range.end && frame->function && wanted->function &&
            strcmp(frame->function, wanted->function) == 0)
            return true;
    return false;
}

/* Adds the locals of the calls that were under way then and still are. The rest of a stack only
 * makes sense with the registers, which are not restored. */
static ms_error *add_lasting_locals(const ms_snapshot *saved, const ms_thread *thread,
                                    ms_ranges *out)
{
    const ms_thread *then = ms_snapshot_thread(saved, thread->id.number);
    MS_EACH (frame, &thread->frames) {
        if (!then || !has_frame(then, frame))
            continue;
        for (const ms_local *local = frame->locals; local < frame->locals + frame->local_count;
             local++)
            if (local->place == MS_LOCAL_IN_MEMORY && local->type && !local->is_static)
                MS_TRY(
                    ms_ranges_add(out, (ms_range){local->where, local->where + local->type->size}));
    }
    return NULL;
}

static ms_error *add_stacks(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_EACH (thread, &snapshot->threads)
        MS_TRY(ms_ranges_add(out, ms_range_size(thread->stack) ? thread->stack
                                                               : ms_thread_live_stack(thread)));
    return NULL;
}

static ms_error *find_foreign_stack(const ms_snapshot *saved, const ms_snapshot *present,
                                    ms_ranges *out)
{
    MS_AUTO(ms_array_free) ms_ranges locals = {0};
    MS_TRY(add_stacks(saved, out));
    MS_TRY(add_stacks(present, out));
    MS_EACH (thread, &present->threads)
        MS_TRY(add_lasting_locals(saved, thread, &locals));
    return ms_ranges_subtract(out, &locals);
}

/* Leaves out memory that the kernel, the debugger or other processes use too. */
static ms_error *leave_out_others(ms_restore *plan, const ms_snapshot *snapshot, ms_ranges *ranges)
{
    MS_AUTO(ms_array_free) ms_ranges others = {0};
    MS_EACH (mapping, &snapshot->mappings) {
        if (!(mapping->flags & MS_SHARED))
            continue;
        plan->left_shared += ms_ranges_common_size(ranges, mapping->range);
        MS_TRY(ms_ranges_add(&others, mapping->range));
    }
    MS_EACH (thread, &snapshot->threads) {
        MS_TRY(ms_ranges_add(&others, thread->rseq));
        MS_TRY(ms_ranges_add(&others, thread->control));
    }
    MS_TRY(ms_ranges_unite(&others, &snapshot->debugger_pages));
    return ms_ranges_subtract(ranges, &others);
}

static ms_error *check_locals(const ms_objects *objects, const ms_ranges *foreign)
{
    MS_EACH (object, objects) {
        if (object->space || !object->name || !ms_ranges_overlap(foreign, object->range))
            continue;
        MS_AUTO(ms_text_free) ms_text name = {0};
        ms_object_format(&name, object);
        return ms_fail("'%s' is on the stack, and not in a call that was under way then and still "
                       "is; --force writes those bytes all the same",
                       ms_text_string(&name));
    }
    return NULL;
}

static ms_error *choose_ranges(ms_restore *plan, const ms_snapshot *saved, const ms_selection *only,
                               bool force, ms_ranges *out)
{
    MS_AUTO(ms_array_free) ms_ranges held = {0}, foreign = {0};
    MS_TRY(ms_memory_ranges(&saved->host, MS_READABLE_STATES, &held));
    MS_TRY(find_foreign_stack(saved, plan->present, &foreign));
    if (!force)
        MS_TRY(check_locals(only ? &only->objects : &saved->objects, &foreign));
    unsigned parts = (only ? only->parts : saved->parts) & MS_PART_PROCESS;
    if (parts) {
        MS_TRY(ms_snapshot_part_ranges(saved, parts, out));
        MS_TRY(ms_ranges_intersect(out, &held));
        MS_TRY(ms_ranges_subtract(out, &foreign));
        MS_TRY(leave_out_others(plan, saved, out));
        MS_TRY(leave_out_others(plan, plan->present, out));
        plan->leaves_stack = parts & MS_PART_STACK;
    }
    return only ? ms_ranges_unite(out, &only->ranges)
                : ms_ranges_add_common(out, &saved->asked, &held);
}

static ms_error *require_held(const ms_memory *memory, const ms_ranges *ranges, const char *problem)
{
    MS_AUTO(ms_array_free) ms_ranges held = {0}, missing = {0};
    if (memory)
        MS_TRY(ms_memory_ranges(memory, MS_READABLE_STATES, &held));
    MS_TRY(ms_ranges_add_difference(&missing, ranges, &held));
    if (!missing.count)
        return NULL;
    return ms_fail("%s at " RANGE_FORMAT "%s %s", ms_size(ms_ranges_size(&missing)).text,
                   missing.items[0].start, missing.items[0].end,
                   missing.count > 1 ? " and elsewhere" : "", problem);
}

static ms_error *compare(ms_restore *plan, const ms_memory *saved, const ms_memory *present,
                         const ms_ranges *ranges, ms_work *work)
{
    MS_TRY(require_held(saved, ranges, "is not in the snapshot; 'memsnap show' lists what is"));
    MS_TRY(require_held(present, ranges, "is gone or cannot be read; name what is to be restored"));
    MS_TRY(ms_delta_scan(&plan->delta, saved, present, ranges, work));
    return plan->delta.unreadable.count ? ms_fail("part of that memory cannot be read") : NULL;
}

static ms_error *check_page(const ms_snapshot *saved, const ms_snapshot *present, ms_range page)
{
    const ms_mapping *then = MS_FIND(&saved->mappings, page.start);
    const ms_mapping *now = MS_FIND(&present->mappings, page.start);
    if (now && !(now->flags & MS_WRITABLE))
        return ms_fail("the memory at 0x%" PRIx64 " has changed, but is read-only now", page.start);
    /* Where the debugger gives no inodes, a name is all that tells one file from another. */
    if (then && now && !(then->file.inode && now->file.inode) &&
        !(ms_mapping_is_anonymous(then) && ms_mapping_is_anonymous(now)) &&
        !ms_starts_with(now->name, *then->name ? then->name : "["))
        return ms_fail("something else is mapped at 0x%" PRIx64 " now", page.start);
    return NULL;
}

static ms_error *require_same_owners(const ms_snapshot *saved, const ms_snapshot *present,
                                     const ms_ranges *ranges)
{
    MS_AUTO(ms_array_free) ms_ranges replaced = {0};
    MS_TRY(ms_find_replaced(saved, present, &replaced));
    MS_TRY(ms_ranges_intersect(&replaced, ranges));
    if (!replaced.count)
        return NULL;
    uint64_t address = replaced.items[0].start;
    const ms_loaded_module *was = ms_snapshot_module_at(saved, address);
    if (!was)
        return ms_fail("something else is mapped at 0x%" PRIx64 " now", address);
    return ms_fail("something else is mapped at 0x%" PRIx64 " now: the %s that was there has been "
                   "unloaded",
                   address, was->module->name);
}

static ms_error *check_pools(ms_restore *plan)
{
    MS_AUTO(ms_array_free) ms_ranges pools = {0};
    MS_TRY(ms_allocators_find_pools(plan->present, &pools));
    MS_EACH (pool, &pools)
        plan->may_hit_free_block |= ms_delta_next(&plan->delta, *pool) < pool->end;
    return NULL;
}

ms_error *ms_restore_plan_host(ms_restore *plan, const ms_snapshot *saved,
                               const ms_snapshot *present, const ms_selection *only, bool force,
                               ms_work *work)
{
    MS_AUTO(ms_array_free) ms_ranges ranges = {0};
    plan->present = present;
    plan->unselected_bits = only ? &only->unselected_bits : &saved->unselected_bits;
    MS_TRY(choose_ranges(plan, saved, only, force, &ranges));
    MS_TRY(ms_restore_plan_objects(plan, saved, only ? &only->objects : &saved->objects, work,
                                   &ranges));
    MS_TRY(require_same_owners(saved, present, &ranges));
    MS_TRY(compare(plan, &saved->host, &present->host, &ranges, work));
    unsigned parts = only ? only->parts : saved->parts;
    bool takes_heap = parts & MS_PART_HEAP;
    plan->may_upset_runtime = parts & (MS_PART_HEAP | MS_PART_GLOBALS) && plan->delta.changed &&
                              ms_cpython_module(present);
    if (!(parts & MS_PART_GLOBALS))
        MS_TRY(check_pools(plan));
    MS_EACH (page, &plan->delta.pages) {
        MS_TRY(check_page(saved, present, page->range));
        const ms_mapping *mapping = MS_FIND(&present->mappings, page->range.start);
        plan->may_hit_free_block |= !takes_heap && mapping && ms_mapping_is_anonymous(mapping) &&
                                    !ms_starts_with(mapping->name, "[stack") &&
                                    !ms_snapshot_module_at(present, page->range.start);
    }
    return NULL;
}

ms_error *ms_restore_check_heap(ms_restore *plan, const ms_snapshot *whole, ms_work *work)
{
    MS_AUTO(ms_blocks_free) ms_blocks blocks = {0};
    MS_TRY(ms_blocks_read(&blocks, whole, NULL, work));
    for (uint64_t at = 0, end;
         (at = ms_delta_next(&plan->delta, (ms_range){at, UINT64_MAX})) < UINT64_MAX; at = end) {
        MS_TRY(ms_work_poll(work));
        ms_byte_use use = ms_blocks_use(&blocks, at, &end);
        if (use == MS_BYTES_FREE || use == MS_BYTES_BOOKKEEPING)
            return ms_fail("the memory at 0x%" PRIx64 " is free, or malloc's own, so writing to it "
                           "would corrupt the heap; --force writes those bytes all the same",
                           at);
        const ms_block *block = ms_blocks_find(&blocks, at);
        if (block && !MS_FIND(&plan->vetted, at) && ms_restore_hits_object(whole, block->range))
            return ms_fail("the memory at 0x%" PRIx64 " is an object of the interpreter's, which "
                           "counts references; name it as its language does, or --force writes "
                           "those bytes all the same",
                           at);
    }
    return NULL;
}

ms_error *ms_restore_plan_device(ms_restore *plan, const ms_snapshot *saved,
                                 const ms_snapshot *present, const ms_object *part, ms_work *work)
{
    ms_range range = part->range;
    return compare(plan, ms_snapshot_memory(saved, part->space),
                   ms_snapshot_memory(present, part->space), &(ms_ranges){&range, 1, 1}, work);
}

/* Puts the present bits of unselected bitfields into the bytes that are about to be written. */
static void keep_unselected_bits(ms_restore *plan, ms_range range, uint8_t *bytes)
{
    if (!plan->unselected_bits)
        return;
    const ms_memory *present = plan->delta.new;
    MS_EACH (field, plan->unselected_bits) {
        for (unsigned bit = field->offset; bit < field->offset + field->size; bit++) {
            uint64_t address = field->address + bit / 8, now;
            unsigned mask = present->platform.big_endian ? 0x80U >> bit % 8 : 1U << bit % 8;
            if (!ms_range_has(range, address) ||
                !ms_memory_read_unsigned(present, address, 1, &now))
                continue;
            uint8_t *byte = &bytes[address - range.start];
            *byte = (uint8_t)((*byte & ~mask) | (now & mask));
        }
    }
}

static ms_error *write_back(ms_restore *plan, ms_space *to, ms_range range)
{
    MS_AUTO_FREE uint8_t *bytes = malloc(ms_range_size(range));
    if (!bytes)
        return &ms_no_memory;
    MS_TRY(ms_memory_copy(plan->delta.old, range, bytes));
    keep_unselected_bits(plan, range, bytes);
    MS_TRY(to->ops->write(to, range.start, bytes, ms_range_size(range)));
    plan->written += ms_delta_count(&plan->delta, range);
    return NULL;
}

/*
 * How far one write may extend over equal bytes. That is invisible in a stopped program's private
 * memory, but another process could notice, and so could a device register.
 */
static uint64_t find_reach(const ms_restore *plan, uint64_t address)
{
    if (!plan->present)
        return address + DEVICE_WRITE_SIZE;
    const ms_mapping *mapping = MS_FIND(&plan->present->mappings, address);
    const ms_delta_page *page = MS_FIND(&plan->delta.pages, address);
    return mapping && mapping->flags & MS_PRIVATE && page ? page->range.end : 0;
}

ms_error *ms_restore_apply(ms_restore *plan, ms_space *to, ms_work *work)
{
    ms_range pending = {0};
    uint64_t reach = 0;
    if (plan->delta.changed && !to->ops->write)
        return ms_fail("this memory cannot be written");
    MS_TRY(ms_restore_apply_counts(plan, to, false));
    MS_EACH (page, &plan->delta.pages) {
        MS_TRY(ms_work_report(work, "restoring", plan->written, plan->delta.changed));
        for (ms_range run, rest = page->range;
             ms_range_size(run = ms_delta_next_run(&plan->delta, rest)); rest.start = run.end) {
            if (run.end > reach) {
                if (pending.end)
                    MS_TRY(write_back(plan, to, pending));
                pending.start = run.start;
                reach = find_reach(plan, run.start);
            }
            pending.end = run.end;
        }
    }
    if (pending.end)
        MS_TRY(write_back(plan, to, pending));
    return ms_restore_apply_counts(plan, to, true);
}
