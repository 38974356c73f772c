/*
 * The stacks of musl's threads. It tells debuggers nothing, but keeps a descriptor above each stack
 * that starts with its own address, has the thread's id, and says where the stack is.
 */
#include "core/capture/internal.h"

enum {
    SEARCH_LIMIT = 256 << 10, /* above the stack pointer: twice the size of a usual stack */
    ID_WORDS = 8,             /* the id is among the first few */
    DESCRIPTOR_WORDS = 32,
    LAST_WORDS = 16, /* from the mapping's start on */
};

/* Four words in a row are the start and size of the mapping, and the top and size of the stack. */
static bool try_descriptor(ms_space *memory, uint64_t address, ms_thread *thread)
{
    size_t word = memory->platform.pointer_size;
    uint8_t bytes[DESCRIPTOR_WORDS * sizeof(uint64_t)];
    if (!ms_space_read(memory, address, bytes, DESCRIPTOR_WORDS * word))
        return false;
    bool has_id = false;
    for (size_t i = 0; i < ID_WORDS; i++)
        has_id |= ms_decode_unsigned(memory->platform, bytes + i * word, 4) == thread->id.tid;
    for (size_t i = 0; has_id && i + 4 <= DESCRIPTOR_WORDS; i++) {
        uint64_t words[4];
        for (size_t j = 0; j < MS_COUNT(words); j++)
            words[j] = ms_decode_unsigned(memory->platform, bytes + (i + j) * word, word);
        ms_range mapping = {words[0], words[0] + words[1]}, stack = {words[2] - words[3], words[2]};
        if (!ms_range_has(mapping, address) || !ms_range_has(stack, thread->sp) ||
            stack.start < mapping.start || stack.end > address)
            continue;
        thread->stack = (ms_range){stack.start, mapping.end};
        thread->control =
            (ms_range){address, ms_min(address + (i + LAST_WORDS) * word, mapping.end)};
        return true;
    }
    return false;
}

static void find_stack(ms_space *memory, ms_range range, ms_thread *thread)
{
    size_t word = memory->platform.pointer_size;
    uint8_t bytes[MS_PAGE_SIZE];
    for (uint64_t at = ms_align_down(range.start, word), end; at < range.end; at = end) {
        end = ms_next_boundary(at, MS_PAGE_SIZE, range.end);
        if (!ms_space_read(memory, at, bytes, end - at))
            return;
        for (size_t i = 0; i + word <= end - at; i += word)
            if (ms_decode_unsigned(memory->platform, bytes + i, word) == at + i &&
                try_descriptor(memory, at + i, thread))
                return;
    }
}

void ms_capture_musl_threads(ms_capture *capture)
{
    ms_snapshot *snapshot = capture->snapshot;
    MS_EACH (loaded, &snapshot->modules)
        if (ms_module_is_libc(loaded->module))
            return;
    MS_EACH (thread, &snapshot->threads) {
        const ms_mapping *mapping = MS_FIND(&snapshot->mappings, thread->sp);
        if (mapping && ms_mapping_is_anonymous(mapping) && !thread->stack.end &&
            !thread->control.end)
            find_stack(capture->reader,
                       (ms_range){thread->sp, thread->sp + ms_min(mapping->range.end - thread->sp,
                                                                  SEARCH_LIMIT)},
                       thread);
    }
}
