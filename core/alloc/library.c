#include "core/alloc/library.h"

uint64_t ms_next_nonzero_word(const ms_memory *memory, ms_range range)
{
    size_t word = memory->platform.pointer_size;
    for (uint64_t at = range.start; at < range.end;) {
        size_t size = 0;
        const uint8_t *bytes = ms_memory_peek(memory, at, &size);
        if (bytes && bytes != ms_zeros + at % MS_PAGE_SIZE) {
            size = ms_min(size, range.end - at);
            size_t zeros = memcmp(bytes, ms_zeros, size) == 0 ? size : 0;
            while (zeros < size && !bytes[zeros])
                zeros++;
            if (zeros < size)
                return ms_max(range.start, ms_align_down(at + zeros, word));
            at += size;
            continue;
        }
        size_t index = MS_SEEK(&memory->extents, at);
        if (index == memory->extents.count)
            break;
        const ms_extent *extent = &memory->extents.items[index];
        if (at < extent->range.start)
            at = extent->range.start;
        else if (extent->state == MS_EXTENT_ZERO || extent->state == MS_EXTENT_UNREADABLE)
            at = extent->range.end;
        else
            at = ms_next_boundary(at, MS_PAGE_SIZE, extent->range.end);
    }
    return range.end;
}

ms_error *ms_blocks_add_library_state(ms_blocks *own, const ms_loaded_module *loaded)
{
    MS_EACH (section, &loaded->module->sections)
        if (section->writable)
            MS_TRY(ms_ranges_add(&own->state, ms_range_shift(section->range, loaded->bias)));
    MS_EACH (thread, &own->snapshot->threads)
        MS_EACH (block, &thread->tls)
            if (block->module == loaded->module)
                MS_TRY(ms_ranges_add(&own->state, block->range));
    return NULL;
}

bool ms_is_running_in(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                      bool (*is_own)(const char *function))
{
    MS_EACH (thread, &snapshot->threads) {
        MS_EACH (frame, &thread->frames) {
            const char *function = frame->function ? frame->function : "";
            if (ms_range_has(loaded->range, frame->pc) && (!is_own || is_own(function)))
                return true;
            if (ms_name_is_among(function + strspn(function, "_"),
                                 "pthread_cond_wait* pthread_cond_timedwait* abort GI_abort"))
                break;
        }
    }
    return false;
}

bool ms_name_is_among(const char *name, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, " *");
        if (strncmp(name, words, length) == 0 && (words[length] == '*' || !name[length]))
            return true;
        words += length;
        words += strspn(words, " *");
    }
    return false;
}
