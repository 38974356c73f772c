/*
 * glibc's own record of its threads. libc, or libpthread before 2.34, has the offsets of the fields
 * that debuggers need, as `_thread_db_*` symbols. Following them needs no register, no debug info
 * and no call, so thread-locals get their addresses even under an LLDB that cannot find them.
 */

#include "core/arch/arch.h"
#include "core/capture/internal.h"

enum {
    LIST_LIMIT = 1 << 20, /* a damaged list may have a cycle */
    RSEQ_SIZE = 32,
    SLOTS_A_READ = 64,
    DESCRIPTOR_LIMIT = 8192,
    STACK_TOP_SLACK = 64 * 1024, /* alignment between a descriptor and the end of its stack */
};

typedef struct {
    ms_capture *capture;
    ms_space *memory;
    const ms_arch *arch;
    uint64_t word;
    uint64_t globals;              /* the loader's; 0 in a static program */
    uint64_t size, list, tid, dtv; /* of struct pthread, and offsets in it */
} glibc;

static bool read_word(const glibc *libc, uint64_t address, uint64_t *out)
{
    return ms_space_read_pointer(libc->memory, address, out);
}

static bool read_constant(const glibc *libc, const char *symbol, uint64_t skip, uint64_t *out)
{
    uint64_t address;
    return ms_capture_find_symbol(libc->capture, symbol, &address) &&
           ms_space_read_unsigned(libc->memory, address + skip, 4, out);
}

/* A field is described by three 32-bit words: its bits, its count and its offset. */
static bool field_offset(const glibc *libc, const char *symbol, uint64_t *out)
{
    return read_constant(libc, symbol, 8, out);
}

static bool loader_variable(const glibc *libc, const char *field, const char *if_static,
                            uint64_t *out)
{
    if (!libc->globals)
        return ms_capture_find_symbol(libc->capture, if_static, out);
    bool found = field_offset(libc, field, out);
    *out += libc->globals;
    return found;
}

/* Searches the descriptor for its stack's start and size, which are adjacent but not exported. */
static ms_range find_stack(const glibc *libc, const ms_thread *thread)
{
    uint8_t bytes[DESCRIPTOR_LIMIT];
    if (!ms_space_read(libc->memory, thread->control.start, bytes, libc->size))
        return (ms_range){0};
    for (uint64_t at = 0; at + 2 * libc->word <= libc->size; at += libc->word) {
        ms_platform platform = libc->memory->platform;
        uint64_t start = ms_decode_unsigned(platform, bytes + at, libc->word);
        uint64_t end = start + ms_decode_unsigned(platform, bytes + at + libc->word, libc->word);
        if (start && start <= thread->sp && thread->sp < thread->control.start &&
            end >= thread->control.end && end - thread->control.end < STACK_TOP_SLACK &&
            end - start < start && MS_FIND(&libc->capture->snapshot->mappings, start))
            return (ms_range){start, end};
    }
    return (ms_range){0};
}

static void describe_thread(const glibc *libc, ms_thread *thread, uint64_t descriptor)
{
    thread->control = (ms_range){descriptor, descriptor + libc->size};
    /* The program may have lent it a part of the first thread's stack. */
    if (!ms_range_size(thread->stack) || ms_range_has(thread->stack, descriptor))
        thread->stack = find_stack(libc, thread);
    uint64_t symbol, offset;
    if (ms_capture_find_symbol(libc->capture, "__rseq_offset", &symbol) &&
        read_word(libc, symbol, &offset)) {
        uint64_t thread_pointer =
            libc->arch->tls_is_below_pointer ? thread->control.start : thread->control.end;
        uint64_t rseq = thread_pointer + (uint64_t)ms_sign_extend(offset, (unsigned)libc->word * 8);
        if (rseq - descriptor + DESCRIPTOR_LIMIT < 2 * (uint64_t)DESCRIPTOR_LIMIT)
            thread->rseq = (ms_range){rseq, rseq + RSEQ_SIZE};
    }
}

static void walk_threads(const glibc *libc, uint64_t head)
{
    uint64_t link = head, tid;
    for (int i = 0; i < LIST_LIMIT && read_word(libc, link, &link) && link && link != head; i++) {
        uint64_t descriptor = link - libc->list;
        if (!ms_space_read_unsigned(libc->memory, descriptor + libc->tid, 4, &tid))
            return;
        MS_EACH (thread, &libc->capture->snapshot->threads) {
            if (thread->id.tid != tid)
                continue;
            if (thread->control.start == descriptor)
                return;
            describe_thread(libc, thread, descriptor);
        }
    }
}

/*
 * Finds the lists of threads on glibc's stacks and on the user's. They moved to the loader in 2.33.
 */
static bool find_lists(const glibc *libc, uint64_t *used, uint64_t *user)
{
    if (loader_variable(libc, "_thread_db_rtld_global__dl_stack_user", "_dl_stack_user", user))
        return loader_variable(libc, "_thread_db_rtld_global__dl_stack_used", "_dl_stack_used",
                               used);
    return ms_capture_find_symbol(libc->capture, "__stack_user", user) &&
           ms_capture_find_symbol(libc->capture, "stack_used", used);
}

typedef struct {
    ms_module *module;
    uint64_t id, generation;
    uint64_t static_offset; /* from the thread pointer; 0 if it is allocated on first use */
} tls_module;

/*
 * A module's thread-local block in one thread, or 0. The thread's DTV is updated lazily, so its
 * entry may be stale or missing.
 */
static uint64_t find_block(const glibc *libc, const ms_thread *thread, const tls_module *tls)
{
    uint64_t entry = 2 * libc->word, vector, length, generation, block;
    if (read_word(libc, thread->control.start + libc->dtv, &vector) &&
        read_word(libc, vector - entry, &length) && tls->id <= length &&
        read_word(libc, vector, &generation) && generation >= tls->generation &&
        read_word(libc, vector + tls->id * entry, &block) && block &&
        ms_sign_extend(block, (unsigned)libc->word * 8) != -1)
        return block;
    return tls->static_offset && libc->arch->tls_is_below_pointer
               ? thread->control.start - tls->static_offset
               : 0;
}

static ms_error *add_blocks(const glibc *libc, const tls_module *tls)
{
    MS_EACH (thread, &libc->capture->snapshot->threads) {
        uint64_t block = thread->control.start ? find_block(libc, thread, tls) : 0;
        if (block)
            MS_TRY(MS_APPEND(&thread->tls,
                             (ms_tls_block){{block, block + tls->module->tls_size}, tls->module}));
    }
    return NULL;
}

static ms_error *add_link_map(const glibc *libc, uint64_t map, tls_module *tls)
{
    uint64_t dynamic, field, offset;
    if (!read_word(libc, map + 2 * libc->word, &dynamic))
        return NULL;
    const ms_loaded_module *loaded = ms_snapshot_module_at(libc->capture->snapshot, dynamic);
    if (!loaded || !loaded->module->tls_size)
        return NULL;
    tls->module = loaded->module;
    if (field_offset(libc, "_thread_db_link_map_l_tls_offset", &field) &&
        read_word(libc, map + field, &offset) &&
        ms_sign_extend(offset, (unsigned)libc->word * 8) > 0)
        tls->static_offset = offset;
    return add_blocks(libc, tls);
}

/* Each slot is a generation and a link map. Most are empty, so they are read many at a time. */
static ms_error *add_slots(const glibc *libc, uint64_t address, uint64_t count, uint64_t first_id)
{
    uint8_t bytes[SLOTS_A_READ * 2 * sizeof(uint64_t)];
    ms_platform platform = libc->memory->platform;
    if (!ms_space_read(libc->memory, address, bytes, count * 2 * libc->word))
        return NULL;
    for (uint64_t i = 0; i < count; i++) {
        const uint8_t *slot = bytes + i * 2 * libc->word;
        tls_module tls = {.id = first_id + i,
                          .generation = ms_decode_unsigned(platform, slot, libc->word)};
        uint64_t map = ms_decode_unsigned(platform, slot + libc->word, libc->word);
        if (tls.id && map)
            MS_TRY(add_link_map(libc, map, &tls));
    }
    return NULL;
}

/* The loader lists modules by their id, in chunks: a length, a link, and then slots. */
static ms_error *walk_tls_modules(const glibc *libc)
{
    uint64_t chunk = 0, length, id = 0, word = libc->word;
    if (!loader_variable(libc, "_thread_db_rtld_global__dl_tls_dtv_slotinfo_list", "", &chunk) ||
        !read_word(libc, chunk, &chunk))
        return NULL;
    while (chunk && read_word(libc, chunk, &length) && length && length < LIST_LIMIT - id) {
        for (uint64_t i = 0; i < length; i += SLOTS_A_READ)
            MS_TRY(add_slots(libc, chunk + 2 * word * (i + 1), ms_min(SLOTS_A_READ, length - i),
                             id + i));
        id += length;
        if (!read_word(libc, chunk + word, &chunk))
            break;
    }
    return NULL;
}

/* Without glibc's tables: in ELF's variant II, the executable's block ends at the thread pointer.
 */
static ms_error *add_executable_blocks(ms_capture *capture)
{
    const ms_loaded_module *executable = ms_snapshot_executable(capture->snapshot);
    const char *name = ms_arch_of(capture->reader->platform)->thread_pointer_register;
    if (!name || !executable || !executable->module->tls_size)
        return NULL;
    ms_target *target = capture->setup.target;
    ms_module *module = executable->module;
    uint64_t align = ms_max(module->tls_align, 1), pointer;
    uint64_t size = ms_align_down(module->tls_size + align - 1, align);
    MS_EACH (thread, &capture->snapshot->threads)
        if (target->inspector->read_register(target, thread->id.number, 0, name, &pointer) &&
            pointer > size)
            MS_TRY(MS_APPEND(
                &thread->tls,
                (ms_tls_block){{pointer - size, pointer - size + module->tls_size}, module}));
    return NULL;
}

ms_error *ms_capture_glibc_threads(ms_capture *capture)
{
    ms_platform platform = capture->reader->platform;
    glibc libc = {capture, capture->reader, ms_arch_of(platform), platform.pointer_size};
    uint64_t used = 0, user = 0;
    ms_capture_find_symbol(capture, "_rtld_global", &libc.globals);
    if (!read_constant(&libc, "_thread_db_sizeof_pthread", 0, &libc.size) || !libc.size ||
        libc.size > DESCRIPTOR_LIMIT ||
        !field_offset(&libc, "_thread_db_pthread_list", &libc.list) ||
        !field_offset(&libc, "_thread_db_pthread_tid", &libc.tid) ||
        !field_offset(&libc, "_thread_db_pthread_dtvp", &libc.dtv) ||
        !find_lists(&libc, &used, &user))
        return add_executable_blocks(capture);
    walk_threads(&libc, user);
    walk_threads(&libc, used);
    if (libc.globals)
        return walk_tls_modules(&libc);
    const ms_loaded_module *executable = ms_snapshot_executable(capture->snapshot);
    if (!executable || !executable->module->tls_size)
        return NULL;
    return add_blocks(&libc, &(tls_module){.module = executable->module, .id = 1});
}
