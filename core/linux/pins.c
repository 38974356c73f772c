#include "core/linux/pins.h"

#include <dirent.h>

#include "core/linux/process.h"
#include "core/snapshot/snapshot.h"

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (ms_starts_with(name, *prefixes))
            return true;
    return false;
}

/* Whether an open file may pin pages. Drivers need not report that, so any unknown device may. */
static bool may_pin(const char *file)
{
    static const char *const harmless[] = {
        "/dev/null",   "/dev/zero",    "/dev/full", "/dev/random",     "/dev/urandom",
        "/dev/tty",    "/dev/pts/",    "/dev/ptmx", "/dev/console",    "/dev/shm/",
        "/dev/input/", "/dev/mqueue/", "/dev/kmsg", "/dev/hugepages/", NULL};
    static const char *const suspect[] = {"/dev/", "anon_inode:[io_uring", "anon_inode:[vfio",
                                          NULL};
    return starts_with_any(file, suspect) && !starts_with_any(file, harmless);
}

static ms_error *say(const char *clause, const char **sign)
{
    *sign = clause;
    return clause ? NULL : &ms_no_memory;
}

static ms_error *find_open_device(uint64_t tid, ms_arena *arena, const char **sign)
{
    int fd = ms_process_open_file(tid, "fd");
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        ms_close_fd(&fd);
        return say("the program's open files cannot be listed", sign);
    }
    char file[128];
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        ssize_t length = readlinkat(fd, entry->d_name, file, sizeof file - 1);
        file[length < 0 ? 0 : length] = 0;
        found = may_pin(file);
    }
    closedir(folder);
    return found ? say(ms_arena_format(arena, "the program has %s open", file), sign) : NULL;
}

ms_error *ms_process_find_pins(uint64_t tid, const ms_mappings *mappings, ms_arena *arena,
                               const char **sign)
{
    *sign = NULL;
    if (ms_process_status(tid, "VmPin"))
        return say("the program has pinned memory", sign);
    /*
     * Mapped files count too, such as the rings of asynchronous I/O, whose reads may be under way.
     */
    MS_EACH (mapping, mappings)
        if (ms_mapping_is_device(mapping) && mapping->name[0] != '[')
            return say(ms_arena_format(arena, "the program has %s mapped", mapping->name), sign);
    return find_open_device(tid, arena, sign);
}
