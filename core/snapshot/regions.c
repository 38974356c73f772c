/* Which addresses make up each part of a process. */
#include "core/snapshot/snapshot.h"

bool ms_mapping_is_device(const ms_mapping *mapping)
{
    static const char *const ordinary[] = {"/dev/zero", "/dev/shm/", "/dev/hugepages/"};
    static const char *const special[] = {"/dev/", "/sys/",     "/proc/",      "/dmabuf", "/[aio]",
                                          "[vvar", "[vsyscall", "anon_inode:", "socket:"};
    for (size_t i = 0; i < MS_COUNT(ordinary); i++)
        if (ms_starts_with(mapping->name, ordinary[i]))
            return false;
    for (size_t i = 0; i < MS_COUNT(special); i++)
        if (ms_starts_with(mapping->name, special[i]))
            return true;
    return false;
}

static bool is_nvidia_control(const ms_mapping *mapping)
{
    if (!mapping || !ms_starts_with(mapping->name, "/dev/nvidia"))
        return false;
    const char *rest = mapping->name + strlen("/dev/nvidia");
    return strcmp(rest, "ctl") == 0 || (*rest && !rest[strspn(rest, "0123456789")]);
}

ms_nvidia_use ms_mapping_nvidia_use(const ms_snapshot *snapshot, const ms_mapping *mapping)
{
    if (strcmp(mapping->name, "/dev/nvidia-uvm") != 0)
        return is_nvidia_control(mapping) ? MS_NVIDIA_DRIVER : MS_NVIDIA_NONE;
    /*
     * Every context has one small mapping of this file, after another of the driver's, in the range
     * that the driver reserves for itself. Managed memory lies outside that range.
     */
    const ms_range reserved = {0x200000000, 0x300200000};
    bool is_drivers = ms_range_size(mapping->range) <= 2 << 20 &&
                      ms_range_has(reserved, mapping->range.start) &&
                      is_nvidia_control(MS_FIND(&snapshot->mappings, mapping->range.start - 1));
    return is_drivers ? MS_NVIDIA_DRIVER : MS_NVIDIA_MANAGED;
}

bool ms_mapping_is_anonymous(const ms_mapping *mapping)
{
    const char *name = mapping->name;
    return !(mapping->flags & MS_SHARED) &&
           (!*name || strcmp(name, "[heap]") == 0 || ms_starts_with(name, "[stack") ||
            ms_starts_with(name, "[anon:"));
}

ms_range ms_thread_live_stack(const ms_thread *thread)
{
    ms_range live = {ms_range_size(thread->red_zone) ? thread->red_zone.start : thread->sp,
                     thread->sp};
    if (ms_range_has(thread->stack, thread->sp))
        return (ms_range){ms_max(live.start, thread->stack.start), thread->stack.end};
    MS_EACH (frame, &thread->frames)
        if (frame->range.start <= live.end)
            live.end = ms_max(live.end, frame->range.end);
    return live;
}

static ms_error *add_globals(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_EACH (loaded, &snapshot->modules) {
        /* The rest of a module's last page is its own too: the loader allocates from it. */
        if (snapshot->mappings.count && !loaded->is_jit) {
            MS_TRY(ms_ranges_add(out, loaded->range));
            continue;
        }
        MS_EACH (section, &loaded->module->sections)
            if (section->writable)
                MS_TRY(ms_ranges_add(out, ms_range_shift(section->range, loaded->bias)));
    }
    return NULL;
}

static ms_error *add_stacks(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_EACH (thread, &snapshot->threads)
        MS_TRY(ms_ranges_add(out, thread->stack));
    /*
     * With no map the link is likely to be slow, so dead stack is skipped unless it is in a
     * section.
     */
    if (!snapshot->mappings.count) {
        MS_AUTO(ms_array_free) ms_ranges sections = {0};
        MS_TRY(add_globals(snapshot, &sections));
        MS_TRY(ms_ranges_intersect(out, &sections));
    }
    MS_EACH (thread, &snapshot->threads)
        MS_TRY(ms_ranges_add(out, ms_thread_live_stack(thread)));
    MS_EACH (mapping, &snapshot->mappings)
        if (ms_starts_with(mapping->name, "[stack"))
            MS_TRY(ms_ranges_add(out, mapping->range));
    return NULL;
}

static ms_error *add_thread_locals(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_EACH (thread, &snapshot->threads) {
        MS_TRY(ms_ranges_add(out, thread->control));
        MS_EACH (block, &thread->tls)
            MS_TRY(ms_ranges_add(out, block->range));
    }
    return NULL;
}

static ms_error *add_anonymous(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_EACH (mapping, &snapshot->mappings)
        if (ms_mapping_is_anonymous(mapping))
            MS_TRY(ms_ranges_add(out, mapping->range));
    return NULL;
}

/* Without the buffers that memsnap's own agent copies device memory through. */
static ms_error *add_writable(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_EACH (mapping, &snapshot->mappings)
        if (mapping->flags & MS_WRITABLE && !ms_starts_with(mapping->name, "/memfd:memsnap-agent"))
            MS_TRY(ms_ranges_add(out, mapping->range));
    return NULL;
}

/* Whether the loader fills the section in and then makes it read-only for good. */
static bool is_relocated_constant(const ms_section *section)
{
    static const char *const prefixes[] = {".data.rel.ro", ".bss.rel.ro", ".dynamic",      ".got",
                                           ".init_array",  ".fini_array", ".relro_padding"};
    for (size_t i = 0; i < MS_COUNT(prefixes); i++)
        if (ms_starts_with(section->name, prefixes[i]))
            return true;
    return false;
}

/* False for a file with no section table, whose segments mix constants with variables. */
static bool has_relocated_constants(const ms_module *module)
{
    for (size_t i = module->sections.count; i-- > 0;)
        if (is_relocated_constant(&module->sections.items[i]))
            return true;
    return false;
}

/* The pages of a module's variables: .data, .bss, and what else follows its relocated constants. */
static ms_error *add_variable_pages(const ms_loaded_module *loaded, ms_ranges *out)
{
    bool is_past_constants = true;
    for (size_t i = loaded->module->sections.count; i-- > 0;) {
        const ms_section *section = &loaded->module->sections.items[i];
        if (!section->writable || !ms_range_size(section->range))
            continue;
        is_past_constants = is_past_constants && !is_relocated_constant(section);
        bool is_data = strcmp(section->name, ".data") == 0 || strcmp(section->name, ".bss") == 0;
        ms_range range = ms_range_shift(section->range, loaded->bias);
        if (is_data || (is_past_constants && has_relocated_constants(loaded->module)))
            MS_TRY(MS_APPEND(
                out, (ms_range){ms_align_down(range.start, MS_PAGE_SIZE),
                                ms_next_boundary(range.end - 1, MS_PAGE_SIZE, UINT64_MAX)}));
    }
    return NULL;
}

/*
 * Data that the program has protected, and may open, change and protect again between two stops:
 * its variables, and anonymous memory that is read-only.
 */
static ms_error *add_sealed(const ms_snapshot *snapshot, ms_ranges *out)
{
    MS_AUTO(ms_array_free) ms_ranges pages = {0}, variables = {0}, closed = {0}, anonymous = {0};
    MS_EACH (loaded, &snapshot->modules)
        if (!loaded->is_jit)
            MS_TRY(add_variable_pages(loaded, &pages));
    MS_TRY(ms_ranges_add_unsorted(&variables, &pages));
    MS_EACH (mapping, &snapshot->mappings) {
        if (!(mapping->flags & MS_WRITABLE))
            MS_TRY(ms_ranges_add(&closed, mapping->range));
        if (mapping->flags == (MS_READABLE | MS_PRIVATE) && ms_mapping_is_anonymous(mapping))
            MS_TRY(ms_ranges_add(&anonymous, mapping->range));
    }
    MS_TRY(ms_ranges_add_common(out, &variables, &closed));
    return ms_ranges_unite(out, &anonymous);
}

ms_error *ms_snapshot_part_ranges(const ms_snapshot *snapshot, unsigned parts, ms_ranges *out)
{
    /* An address belongs to the first of these parts that has it. */
    static const struct {
        unsigned part;
        ms_error *(*add)(const ms_snapshot *snapshot, ms_ranges *out);
    } sources[] = {{MS_PART_TLS, add_thread_locals},
                   {MS_PART_STACK, add_stacks},
                   {MS_PART_GLOBALS, add_globals},
                   {MS_PART_HEAP, add_anonymous},
                   {MS_PART_OTHER, add_writable}};
    if (!(parts & MS_PART_PROCESS))
        return NULL;
    MS_AUTO(ms_array_free) ms_ranges remaining = {0};
    if (snapshot->mappings.count)
        MS_TRY(add_writable(snapshot, &remaining));
    else
        MS_TRY(ms_ranges_add(&remaining, MS_ALL_ADDRESSES));
    MS_TRY(add_sealed(snapshot, &remaining));

    for (size_t i = 0; i < MS_COUNT(sources); i++) {
        MS_AUTO(ms_array_free) ms_ranges taken = {0};
        MS_TRY(sources[i].add(snapshot, &taken));
        MS_TRY(ms_ranges_intersect(&taken, &remaining));
        MS_TRY(ms_ranges_subtract(&remaining, &taken));
        if (parts & sources[i].part)
            MS_TRY(ms_ranges_unite(out, &taken));
    }
    return NULL;
}

/* Firmware that has no allocator keeps all that it has in its sections and on its stacks. */
static bool is_without_heap(const ms_snapshot *snapshot)
{
    static const char *const allocators[] = {"malloc", "_malloc_r", "sbrk", "_sbrk", "mmap"};
    const ms_loaded_module *program = ms_snapshot_executable(snapshot);
    ms_range unused;
    if (!program || snapshot->modules.count > 1 || program->module->dynamic ||
        !ms_module_linkage_symbol(program->module, "main", &unused))
        return false;
    for (size_t i = 0; i < MS_COUNT(allocators); i++)
        if (ms_module_linkage_symbol(program->module, allocators[i], &unused))
            return false;
    return true;
}

/* Whether the debugger knows no program, or none of the libraries of one that has a loader. */
static bool lacks_modules(const ms_snapshot *snapshot)
{
    const ms_loaded_module *program = ms_snapshot_executable(snapshot);
    if (snapshot->modules.count != 1 || !program)
        return !snapshot->modules.count;
    MS_EACH (section, &program->module->sections)
        if (strcmp(section->name, ".interp") == 0)
            return true;
    return false;
}

ms_error *ms_snapshot_check_map(ms_snapshot *snapshot)
{
    unsigned parts = snapshot->parts & MS_PART_PROCESS;
    if (!snapshot->mappings.count && parts & MS_PART_GLOBALS && lacks_modules(snapshot))
        MS_TRY(ms_gaps_add_text(&snapshot->gaps, MS_GAP_NO_MODULE_FILE, MS_PART_GLOBALS,
                                "the data of %s is not covered, as neither the debugger nor a "
                                "memory map says where it is; %s",
                                snapshot->modules.count ? "libraries" : "the program",
                                snapshot->modules.count ? "--module selects the program's own"
                                                        : "give the debugger its file"));
    if (snapshot->mappings.count || !(parts & MS_PART_HEAP) ||
        (parts == MS_PART_PROCESS && is_without_heap(snapshot)))
        return NULL;
    return ms_gaps_add_text(&snapshot->gaps, MS_GAP_NO_MEMORY_MAP, MS_PART_HEAP | MS_PART_OTHER,
                            "the heap is not covered, as there is no memory map; name what is "
                            "needed of it, or leave it out with --region");
}
