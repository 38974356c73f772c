/*
 * Threads and the extent of their stacks. What lies below a stack pointer is hidden as dead, so a
 * range counts as a stack only on evidence: a coroutine's may sit in the middle of the heap.
 */

#include "core/arch/arch.h"
#include "core/capture/internal.h"

static ms_range find_stack(const ms_capture *capture, uint64_t sp, uint64_t first_stack)
{
    const ms_mappings *mappings = &capture->snapshot->mappings;
    const ms_mapping *mapping = MS_FIND(mappings, sp);
    bool is_first = mapping && (ms_starts_with(mapping->name, "[stack") ||
                                ms_range_has(mapping->range, first_stack));
    return is_first ? mapping->range : (ms_range){0};
}

/*
 * Records a gap if a core has zeros for a live stack. gcore writes zeros for a mapping from its
 * first guard page on, and glibc 2.42 puts those in stacks.
 */
static ms_error *note_blank_stacks(ms_capture *capture)
{
    MS_EACH (thread, &capture->snapshot->threads) {
        uint8_t live[256];
        if (!thread->control.start &&
            ms_space_read(capture->reader, thread->sp, live, sizeof live) &&
            memcmp(live, ms_zeros, sizeof live) == 0)
            return ms_gaps_add_text(
                &capture->snapshot->gaps, MS_GAP_CORE_BLANK, MS_PART_PROCESS,
                "this core has zeros for the stack of thread %u, and may for other memory: gcore "
                "leaves them where it cannot read; use a core from the kernel, or 'memsnap export'",
                thread->id.number);
    }
    return NULL;
}

void ms_capture_registers(const ms_capture *capture, ms_thread *thread)
{
    ms_target *target = capture->setup.target;
    ms_platform platform = capture->snapshot->host.platform;
    ms_register_numbers general = ms_arch_of(platform)->banks[0].numbers;
    ms_register_set set = {0};
    for (unsigned number = general.first; number < general.first + general.count; number++) {
        ms_register named;
        if (number >= MS_GENERAL_REGISTER_LIMIT || !ms_arch_register(platform, number, &named) ||
            !target->inspector->read_register(target, thread->id.number, 0, named.name,
                                              &set.values[number]))
            return;
        set.known |= 1U << number;
    }
    thread->registers = set;
}

ms_error *ms_capture_threads(ms_capture *capture, const ms_thread_ids *threads)
{
    ms_target *target = capture->setup.target;
    ms_snapshot *snapshot = capture->snapshot;
    /* A core's mappings have no names. */
    uint64_t symbol, first_stack = 0;
    if (!capture->is_local && ms_capture_find_symbol(capture, "__libc_stack_end", &symbol))
        ms_space_read_pointer(capture->reader, symbol, &first_stack);

    MS_EACH (id, threads) {
        MS_TRY(ms_work_poll(capture->setup.work));
        ms_thread thread = {.id = *id};
        if (target->inspector->read_register(target, id->number, 0, "sp", &thread.sp)) {
            uint64_t red_zone = ms_min(thread.sp, ms_arch_of(snapshot->host.platform)->red_zone);
            thread.red_zone = (ms_range){thread.sp - red_zone, thread.sp};
            thread.stack = find_stack(capture, thread.sp, first_stack);
        }
        MS_TRY(MS_APPEND(&snapshot->threads, thread));
    }
    MS_TRY(ms_capture_glibc_threads(capture));
    ms_capture_musl_threads(capture);
    return target->link == MS_LINK_CORE ? note_blank_stacks(capture) : NULL;
}
