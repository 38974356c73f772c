/*
 * Code that a JIT compiler has made. It lists its object files in memory for debuggers, from
 * __jit_debug_descriptor (the GDB JIT interface), so they are read from outside and nothing runs in
 * the process. That works as well in a separate executor that has no compiler in it.
 */
#include <stdio.h>

#include "core/arch/arch.h"
#include "core/capture/internal.h"

enum {
    ENTRY_LIMIT = 100000, /* a damaged list may have a cycle */
    IMAGE_LIMIT = 256 << 20,
    FIRST_JIT_ORDER = 1 << 24,
};

/* The object files, newest first. */
static ms_error *list_images(ms_space *memory, uint64_t descriptor, ms_ranges *out)
{
    uint64_t word = memory->platform.pointer_size, version, entry;
    /* An entry is two links, the file's address, and its size in 64 bits. */
    uint64_t size_offset =
        word == 8 || ms_arch_of(memory->platform)->aligns_int64_to_4 ? 3 * word : 4 * word;
    if (!ms_space_read_unsigned(memory, descriptor, 4, &version) || version != 1 ||
        !ms_space_read_pointer(memory, descriptor + 8 + word, &entry))
        return NULL;
    for (uint64_t first = entry, start, size; entry && out->count < ENTRY_LIMIT;) {
        if (!ms_space_read_pointer(memory, entry + 2 * word, &start) ||
            !ms_space_read_unsigned(memory, entry + size_offset, 8, &size) ||
            !ms_space_read_pointer(memory, entry, &entry))
            break;
        if (size && size <= IMAGE_LIMIT)
            MS_TRY(MS_APPEND(out, (ms_range){start, start + size}));
        if (entry == first)
            break;
    }
    return NULL;
}

static ms_error *add_image(ms_capture *capture, ms_range image, uint32_t number)
{
    ms_snapshot *snapshot = capture->snapshot;
    MS_AUTO_FREE void *bytes = malloc(ms_range_size(image));
    if (!bytes)
        return &ms_no_memory;
    if (!ms_space_read(capture->reader, image.start, bytes, ms_range_size(image)))
        return NULL;
    char name[32];
    snprintf(name, sizeof name, "jit-%u", number);
    ms_loaded_module loaded = {.order = FIRST_JIT_ORDER + number, .is_jit = true};
    ms_error *error = ms_module_set_open_image(snapshot->module_set, name, bytes,
                                               ms_range_size(image), &loaded.module);
    /* Some JITs register a format of their own. */
    if (error)
        return ms_error_except(error, MS_ERROR_OTHER);
    loaded.range = loaded.module->span;
    return MS_APPEND(&snapshot->modules, loaded);
}

ms_error *ms_capture_jit_modules(ms_capture *capture)
{
    MS_AUTO(ms_array_free) ms_ranges images = {0};
    MS_EACH (loaded, &capture->snapshot->modules) {
        ms_range descriptor;
        MS_TRY(ms_work_poll(capture->setup.work));
        if (ms_module_linkage_symbol(loaded->module, MS_JIT_DESCRIPTOR, &descriptor))
            MS_TRY(list_images(capture->reader, descriptor.start + loaded->bias, &images));
    }
    for (size_t i = 0; i < images.count; i++) {
        MS_TRY(ms_work_poll(capture->setup.work));
        MS_TRY(add_image(capture, images.items[images.count - 1 - i], (uint32_t)i + 1));
    }
    return NULL;
}
