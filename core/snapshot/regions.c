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
