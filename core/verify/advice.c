#include "core/verify/advice.h"

#include <ctype.h>
#include <inttypes.h>

#include "core/alloc/allocator.h"

enum {
    TOP_ALIGNMENT = 1 << 30,
    TOP_GAP = 4 * MS_PAGE_SIZE,
};

/* Unless Linux randomises addresses, the first stack ends at the top of the address space. */
static bool has_random_addresses(const ms_snapshot *snapshot)
{
    uint64_t top = 0;
    MS_EACH (thread, &snapshot->threads)
        top = ms_max(top, thread->stack.end);
    MS_EACH (mapping, &snapshot->mappings)
        if (strcmp(mapping->name, "[stack]") == 0)
            top = mapping->range.end;
    return snapshot->pid && snapshot->mappings.count && -top % TOP_ALIGNMENT > TOP_GAP;
}

static const char *find_setting_to_fix(const ms_snapshot *snapshot, uint64_t address)
{
    MS_EACH_ALLOCATOR (each)
        MS_EACH (loaded, &snapshot->modules)
            if ((*each)->setting_to_fix && (*each)->lives_in(snapshot, loaded->module))
                return (*each)->setting_to_fix(address);
    return NULL;
}

static ms_error *add(ms_advice *out, ms_next_command next)
{
    if (!next.command)
        return &ms_no_memory;
    if (out->count < MS_ADVICE_LIMIT)
        out->items[out->count++] = next;
    return NULL;
}

static ms_error *add_rerun(const ms_adviser *adviser, ms_next_command next, ms_advice *out)
{
    const char *location = adviser->before ? adviser->before->location : "";
    next.rerun_to = ms_arena_string(adviser->arena, *location ? location : "main");
    return next.rerun_to ? add(out, next) : &ms_no_memory;
}

ms_error *ms_advise_blame(const ms_adviser *adviser, ms_range range, const char *purpose,
                          ms_advice *out)
{
    uint64_t word = adviser->damaged->host.platform.pointer_size;
    uint64_t size = ms_next_boundary(range.start, word, range.end) - range.start;
    const char *command = ms_arena_format(adviser->arena, "memsnap blame 0x%" PRIx64 "+%" PRIu64,
                                          range.start, ms_max(size, 1));
    const char *setting = find_setting_to_fix(adviser->damaged, range.start);
    ms_next_command next = {command, purpose, NULL,
                            setting || has_random_addresses(adviser->damaged), setting};
    return add_rerun(adviser, next, out);
}

static bool is_plain(const char *path)
{
    for (const char *c = path; *c; c++)
        if (!(isascii(*c) && isalnum(*c)) && !strchr("_.:[]", *c))
            return false;
    return *path;
}

ms_error *ms_advise_blame_global(const ms_adviser *adviser, const char *path, ms_range range,
                                 ms_advice *out)
{
    if (!is_plain(path) || ms_range_size(range) > adviser->damaged->host.platform.pointer_size)
        return ms_advise_blame(adviser, range, MS_WHO_WROTE_IT, out);
    const char *command = ms_arena_format(adviser->arena, "memsnap blame %s", path);
    return add_rerun(adviser, (ms_next_command){command, MS_WHO_WROTE_IT}, out);
}

ms_error *ms_advise_find(const ms_adviser *adviser, uint64_t address, const char *purpose,
                         ms_advice *out)
{
    const char *command = ms_arena_format(adviser->arena, "memsnap find 0x%" PRIx64, address);
    return add(out, (ms_next_command){command, purpose});
}

ms_error *ms_advise_verify(ms_advice *out)
{
    return add(out, (ms_next_command){"memsnap verify", "to check the whole heap"});
}
