/*
 * The malloc of musl 1.2.1 and later, linked statically or not. It needs no symbols. This file is
 * its table, and tells whether a thread is inside it.
 */
#include "core/alloc/musl/internal.h"

enum {
    CODE_LIMIT = 32 << 10,     /* of all of malloc's functions */
    RETURN_ADDRESS_REACH = 16, /* words of stack that a function uses which malloc calls */
};

static bool lives_in(const ms_snapshot *snapshot, const ms_module *module)
{
    const ms_loaded_module *library = ms_musl_library(snapshot);
    return library && library->module == module;
}

static ms_error *add_context(ms_blocks *own, const ms_musl_context *context)
{
    return context->usage ? ms_ranges_add(&own->state, context->range) : NULL;
}

static ms_error *find_state(ms_blocks *own)
{
    ms_musl_context context = ms_musl_find_context(own->snapshot);
    return add_context(own, &context);
}

static bool is_malloc_function(const char *name)
{
    return ms_name_is_among(name + strspn(name, "_"),
                            "malloc calloc realloc free aligned_alloc libc_malloc* libc_calloc "
                            "libc_realloc libc_free malloc_alloc_meta malloc_donate alloc_slot "
                            "nontrivial_free");
}

/* In the shared library malloc's functions lie together, and most have no symbol. */
static ms_range find_code(const ms_loaded_module *library)
{
    ms_range first, last;
    if (!library->order || !ms_module_linkage_symbol(library->module, "calloc", &first) ||
        !ms_module_linkage_symbol(library->module, "reallocarray", &last) ||
        last.start - first.start > CODE_LIMIT)
        return (ms_range){0};
    return ms_range_shift((ms_range){first.start, last.start}, library->bias);
}

static bool is_inside(const ms_snapshot *snapshot, const ms_loaded_module *library)
{
    ms_range code = find_code(library);
    MS_EACH (thread, &snapshot->threads)
        MS_EACH (frame, &thread->frames)
            if (ms_range_has(code, frame->pc))
                return true;
    return ms_is_running_in(snapshot, library, is_malloc_function);
}

/* musl has no unwind tables, so the frames above one of its own may be missing. */
static bool may_be_inside(const ms_snapshot *snapshot, const ms_loaded_module *library,
                          const ms_thread *thread)
{
    const ms_frame *frame = thread->frames.count ? thread->frames.items : NULL;
    if (!frame || !ms_range_has(library->range, frame->pc))
        return false;
    ms_range code = find_code(library);
    if (!code.end)
        return !frame->function ||
               ms_name_is_among(frame->function + strspn(frame->function, "_"),
                                "mmap* munmap mremap madvise mprotect lock unlock vm_wait memset "
                                "get_meta enframe errno_location syscall_ret");
    uint64_t word = snapshot->host.platform.pointer_size;
    for (uint64_t i = 0; i < RETURN_ADDRESS_REACH; i++)
        if (ms_range_has(code, ms_word_at(&snapshot->host, thread->sp + i * word)))
            return true;
    return false;
}

static ms_error *read_blocks(ms_blocks *own, const ms_blocks *earlier, ms_work *work)
{
    const ms_snapshot *snapshot = own->snapshot;
    ms_musl_context context = ms_musl_find_context(snapshot);
    if (!context.first_area)
        return NULL;
    MS_AUTO(ms_array_free) ms_musl_groups groups = {0};
    MS_TRY(add_context(own, &context));
    MS_TRY(ms_musl_find_groups(own, &context, work, &groups));
    MS_TRY(ms_musl_walk(own, earlier, &groups, work));
    const ms_loaded_module *library = ms_musl_library(snapshot);
    own->is_busy = is_inside(snapshot, library);
    MS_EACH (thread, &snapshot->threads)
        own->is_busy |= own->damage.count && may_be_inside(snapshot, library, thread);
    return NULL;
}

static bool fits(const ms_blocks *blocks, const ms_block *block, uint64_t size)
{
    (void)blocks;
    return size == ms_range_size(block->range);
}

/* The loader gives malloc what each module's data leaves over of its first and last pages. */
static ms_error *find_pools(const ms_snapshot *snapshot, ms_ranges *out)
{
    const ms_loaded_module *library = ms_musl_library(snapshot);
    if (!library || !library->order)
        return NULL;
    MS_EACH (loaded, &snapshot->modules) {
        ms_range data = {UINT64_MAX, 0};
        MS_EACH (section, &loaded->module->sections)
            if (section->writable)
                data = (ms_range){ms_min(data.start, section->range.start + loaded->bias),
                                  ms_max(data.end, section->range.end + loaded->bias)};
        if (data.start >= data.end || loaded->is_jit)
            continue;
        const ms_mapping *first = MS_FIND(&snapshot->mappings, data.start);
        if (first && first->flags & MS_WRITABLE)
            MS_TRY(ms_ranges_add(out,
                                 (ms_range){ms_align_down(data.start, MS_PAGE_SIZE), data.start}));
        MS_TRY(ms_ranges_add(
            out, (ms_range){data.end, ms_next_boundary(data.end - 1, MS_PAGE_SIZE, UINT64_MAX)}));
    }
    return NULL;
}

/* As far as the block will reach once it is free: to the end of its slot. */
static uint64_t live_size(ms_space *live, uint64_t pointer)
{
    uint8_t header[MS_MUSL_HEADER], bytes[4 * sizeof(uint64_t) + 8];
    if (pointer % MS_MUSL_UNIT ||
        !ms_space_read(live, pointer - sizeof header, header, sizeof header) || header[0])
        return 0;
    uint64_t storage = pointer - MS_MUSL_UNIT * ms_decode_unsigned(live->platform, header + 2, 2);
    uint64_t record = 0;
    ms_musl_group group;
    if (!ms_space_read_pointer(live, storage - MS_MUSL_UNIT, &record) || record < MS_PAGE_SIZE ||
        !ms_space_read(live, record, bytes, ms_musl_record_size(live->platform)) ||
        !ms_musl_decode_group(live->platform, bytes, &group) ||
        group.range.start != storage - MS_MUSL_UNIT)
        return 0;
    return group.stride - (pointer - storage) % group.stride - MS_MUSL_HEADER;
}

/* free writes nothing in a block, but lets the kernel clear the whole pages of a large one. */
static ms_range left_by_free(const ms_blocks *blocks, const ms_block *block)
{
    (void)blocks;
    ms_range range = block->range;
    if (ms_range_size(range) >= MS_PAGE_SIZE)
        range.end = ms_next_boundary(range.start - 1, MS_PAGE_SIZE, range.end);
    return range;
}

const ms_allocator ms_musl_allocator = {
    .name = "musl's malloc",
    .purges = true,
    .checks = "headers and check bytes",
    .lives_in = lives_in,
    .find_state = find_state,
    .read = read_blocks,
    .fits = fits,
    .find_pools = find_pools,
    .live_size = live_size,
    .left_by_free = left_by_free,
};
