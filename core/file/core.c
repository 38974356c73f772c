#include "core/file/core.h"

#include <fcntl.h>

#include "core/base/file.h"

static ms_error *read_memory(ms_space *space, uint64_t address, void *bytes, size_t size,
                             size_t *got)
{
    const ms_core *core = (ms_core *)((char *)space - offsetof(ms_core, memory));
    MS_TRY(core->held->ops->read(core->held, address, bytes, size, got));
    const ms_core_constants *constants = *got ? NULL : MS_FIND(&core->constants, address);
    if (!constants)
        return NULL;
    MS_AUTO(ms_close_fd) int fd = open(constants->path, O_RDONLY | O_CLOEXEC);
    size = ms_min(size, constants->range.end - address);
    if (fd >= 0 &&
        ms_pread_all(fd, bytes, size, constants->offset + (address - constants->range.start)))
        *got = size;
    else
        ms_swallowed_note_errno(constants->path);
    return NULL;
}

static ms_range held_part(const ms_core_segment *segment, uint64_t file_size)
{
    uint64_t size = ms_min(segment->written, file_size - ms_min(file_size, segment->offset));
    return (ms_range){segment->range.start, segment->range.start + size};
}

/* Opens the core that a debugger has. The caller frees both, whatever happens. */
static ms_error *read_at(const char *path, int *fd, uint64_t *size, ms_core_file *out)
{
    *fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    off_t end = lseek(*fd, 0, SEEK_END);
    if (end < 0)
        return ms_fail_errno("cannot open '%s'", path);
    *size = (uint64_t)end;
    return ms_core_file_read(*fd, *size, out);
}

ms_error *ms_core_name_mappings(const char *path, ms_arena *strings, ms_mappings *mappings)
{
    MS_AUTO(ms_close_fd) int fd = -1;
    MS_AUTO(ms_core_file_free) ms_core_file core = {0};
    uint64_t size = 0;
    MS_TRY(read_at(path, &fd, &size, &core));
    MS_EACH (mapping, mappings) {
        const ms_core_mapped_file *file = MS_FIND(&core.files, mapping->range.start);
        if (file && *mapping->name != '/' && MS_FIND(&core.files, mapping->range.end - 1) &&
            !(mapping->name = ms_arena_string(strings, file->path)))
            return &ms_no_memory;
    }
    return NULL;
}

ms_error *ms_core_find_gaps(const char *path, ms_ranges *out)
{
    MS_AUTO(ms_close_fd) int fd = -1;
    MS_AUTO(ms_core_file_free) ms_core_file file = {0};
    uint64_t size = 0;
    MS_TRY(read_at(path, &fd, &size, &file));
    MS_EACH (segment, &file.segments)
        if (segment->flags & MS_WRITABLE)
            MS_TRY(
                ms_ranges_add(out, (ms_range){held_part(segment, size).end, segment->range.end}));
    return NULL;
}

static ms_error *find_held(ms_core *core)
{
    MS_AUTO(ms_array_free) ms_file_extents extents = {0};
    MS_EACH (segment, &core->file.segments)
        MS_TRY(ms_input_add_extents(core->input, held_part(segment, core->input->size),
                                    segment->offset, &extents));
    return ms_file_extents_space_create(&extents, &core->input->space, core->file.platform,
                                        &core->held);
}

ms_error *ms_core_open(ms_input *input, const ms_core_options *options, ms_module_set *module_set,
                       ms_work *work, ms_core **out)
{
    static const ms_space_ops ops = {.read = read_memory};
    MS_AUTO(ms_core_drop) ms_core *core = calloc(1, sizeof *core);
    if (!core)
        return &ms_no_memory;
    core->input = (ms_input *)ms_space_retain(&input->space);
    core->module_set = module_set;
    MS_TRY(ms_core_file_read(input->fd, input->size, &core->file));
    MS_TRY(find_held(core));
    MS_TRY(ms_core_find_images(core, options, work));
    MS_TRY(ms_unwinder_create(&core->file, &core->verified, &core->unwinder));
    core->memory = (ms_space){&ops, core->file.platform};
    core->target = (ms_target){.inspector = &ms_core_inspector,
                               .memory = &core->memory,
                               .pid = core->file.pid,
                               .state = MS_PROCESS_STOPPED,
                               .link = MS_LINK_CORE,
                               .thread = 1};
    *out = MS_TAKE(core);
    return NULL;
}

void ms_core_free(ms_core *core)
{
    if (core->unwinder)
        ms_unwinder_free(core->unwinder);
    void *arrays[] = {&core->images, &core->verified, &core->constants,
                      &core->notes,  &core->frames,   &core->real_frames};
    for (size_t i = 0; i < MS_COUNT(arrays); i++)
        ms_array_free(arrays[i]);
    ms_space_drop(&core->held);
    ms_core_file_free(&core->file);
    ms_input_release(core->input);
    free(core);
}

/* Names the mapping that holds the program break "[heap]", as the kernel does. */
static void name_heap(const ms_core *core, ms_snapshot *snapshot)
{
    MS_EACH (loaded, &snapshot->modules) {
        ms_range symbol;
        uint64_t end;
        if ((loaded->order && !ms_module_is_libc(loaded->module)) ||
            !ms_module_linkage_symbol(loaded->module, "__curbrk", &symbol) ||
            !ms_space_read_pointer(core->held, symbol.start + loaded->bias, &end))
            continue;
        ms_mapping *mapping = MS_FIND(&snapshot->mappings, end - 1);
        if (mapping && !*mapping->name && !ms_snapshot_module_at(snapshot, end - 1))
            mapping->name = "[heap]";
    }
}

static ms_error *add_notes(const ms_core *core, ms_snapshot *snapshot)
{
    if (core->input->size < core->file.full_size)
        MS_TRY(ms_snapshot_note(snapshot, "'%s' is truncated: it has %s of %s bytes%s",
                                core->input->path, ms_count(core->input->size).text,
                                ms_count(core->file.full_size).text,
                                core->file.threads.count ? "" : ", and has lost its threads"));
    MS_EACH (note, &core->notes)
        MS_TRY(ms_snapshot_note(snapshot, "%s", *note));
    return NULL;
}

static ms_error *add_gaps(const ms_core *core, ms_snapshot *snapshot)
{
    MS_AUTO(ms_array_free) ms_ranges lost = {0}, excluded = {0};
    MS_EACH (segment, &core->file.segments)
        MS_TRY(ms_ranges_add(&lost, (ms_range){held_part(segment, core->input->size).end,
                                               segment->range.start + segment->written}));
    MS_TRY(ms_ranges_intersect(&lost, &snapshot->skipped));
    MS_TRY(ms_ranges_add_difference(&excluded, &snapshot->skipped, &lost));
    MS_TRY(ms_gaps_add_ranges(&snapshot->gaps, MS_GAP_CORE_TRUNCATED, &lost));
    if (core->input->size < core->file.full_size && !core->file.threads.count)
        MS_TRY(ms_gaps_add_text(&snapshot->gaps, MS_GAP_CORE_TRUNCATED, MS_PART_STACK | MS_PART_TLS,
                                "the threads were not captured, as the core is truncated"));
    return ms_gaps_add_ranges(&snapshot->gaps, MS_GAP_NOT_IN_CORE, &excluded);
}

ms_error *ms_core_fill(const ms_core *core, ms_snapshot *snapshot)
{
    name_heap(core, snapshot);
    snapshot->time = core->input->time;
    snapshot->parts = MS_PART_PROCESS;
    snapshot->omits_anonymous = !core->file.lists_every_mapping;
    MS_AUTO(ms_array_free) ms_ranges wanted = {0}, held = {0};
    MS_TRY(ms_snapshot_part_ranges(snapshot, snapshot->parts, &wanted));
    MS_TRY(ms_memory_defer(&snapshot->host, core->held, &wanted));
    MS_TRY(ms_memory_ranges(&snapshot->host, MS_ANY_STATE, &held));
    MS_TRY(ms_ranges_add_difference(&snapshot->skipped, &wanted, &held));
    MS_TRY(add_gaps(core, snapshot));
    return add_notes(core, snapshot);
}
