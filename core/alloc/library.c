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

static ms_error *add_thread_locals(const ms_snapshot *snapshot, const ms_module *module,
                                   ms_range offsets, ms_ranges *out)
{
    MS_EACH (thread, &snapshot->threads)
        MS_EACH (block, &thread->tls)
            if (block->module == module)
                MS_TRY(ms_ranges_add(
                    out, ms_range_clip(block->range, ms_range_shift(offsets, block->range.start))));
    return NULL;
}

/* The loader protects some writable sections once it has relocated them. */
static bool may_change(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                       const ms_section *section)
{
    if (!section || !section->writable)
        return false;
    const ms_mapping *mapping = MS_FIND(&snapshot->mappings, section->range.start + loaded->bias);
    return !mapping || mapping->flags & MS_WRITABLE;
}

ms_error *ms_add_variable_ranges(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                                 bool (*owns)(const ms_snapshot *, const ms_module *,
                                              const ms_symbol *),
                                 ms_ranges *out)
{
    ms_module *module = loaded->module;
    if (!owns) {
        MS_EACH (section, &module->sections)
            if (may_change(snapshot, loaded, section))
                MS_TRY(ms_ranges_add(out, ms_range_shift(section->range, loaded->bias)));
        return add_thread_locals(snapshot, module, (ms_range){0, module->tls_size}, out);
    }
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    MS_TRY(ms_module_symbols(module, &symbols));
    MS_EACH (each, &symbols) {
        const ms_symbol *symbol = *each;
        const ms_section *section = MS_FIND(&module->sections, symbol->range.start);
        if (symbol->kind == MS_SYMBOL_FUNCTION || !owns(snapshot, module, symbol))
            continue;
        if (symbol->kind == MS_SYMBOL_TLS)
            MS_TRY(add_thread_locals(snapshot, module, symbol->range, out));
        else if (may_change(snapshot, loaded, section))
            MS_TRY(ms_ranges_add(out, ms_range_shift(symbol->range, loaded->bias)));
    }
    return NULL;
}

ms_error *ms_blocks_add_library_state(ms_blocks *own, const ms_loaded_module *loaded)
{
    return ms_add_variable_ranges(own->snapshot, loaded, NULL, &own->state);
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
