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

static bool is_checking(const ms_loaded_module *library, const ms_frame *frame)
{
    return ms_range_has(find_code(library), frame->pc) ||
           (frame->function && ms_name_is_among(frame->function + strspn(frame->function, "_"),
                                                "get_meta a_crash free libc_free"));
}

/* What the register of a call's first argument holds now; 0 if there is none. */
static uint64_t first_argument(ms_platform platform, const ms_register_set *registers)
{
    const ms_abi *abi = ms_arch_of(platform)->abi;
    ms_register named;
    for (unsigned i = 0; abi && abi->arguments[0] && i < MS_GENERAL_REGISTER_LIMIT; i++)
        if (registers->known >> i & 1 && ms_arch_register(platform, i, &named) &&
            strcmp(named.name, abi->arguments[0]) == 0)
            return registers->values[i];
    return 0;
}

/* free crashes while it checks a header, with its argument still in its register. The first free
 * left a mark in that header. The block's whole group may have been freed since. */
static ms_refused_free find_refused_free(const ms_blocks *all)
{
    static const uint8_t freed[] = {0xff, 0, 0};
    const ms_snapshot *snapshot = all->snapshot;
    const ms_loaded_module *library = ms_musl_library(snapshot);
    MS_EACH (thread, &snapshot->threads) {
        if (!library || !thread->frames.count || !is_checking(library, thread->frames.items))
            continue;
        uint64_t start = first_argument(snapshot->host.platform, &thread->registers);
        const ms_block *block = ms_blocks_find(all, start);
        uint8_t mark[sizeof freed];
        if (block && ms_block_is_free(block) && start % MS_MUSL_UNIT == 0 &&
            ms_memory_read(&snapshot->host, start - sizeof mark, mark, sizeof mark) &&
            memcmp(mark, freed, sizeof mark) == 0)
            return (ms_refused_free){start, {start - MS_MUSL_HEADER, start}};
    }
    return (ms_refused_free){0};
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
    .find_refused_free = find_refused_free,
    .find_pools = find_pools,
    .live_size = live_size,
    .left_by_free = left_by_free,
};
