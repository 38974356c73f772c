#include "core/linux/mapped_file.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/scope.h"

static ms_error *add_way(ms_ways_to_file *ways, const char *path, bool is_certain)
{
    return path ? MS_APPEND(ways, (ms_way_to_file){path, is_certain}) : &ms_no_memory;
}

/*
 * Whether a link in /proc is to the mapped file. The name stands in for the device, which btrfs
 * and overlayfs give differently to stat and in the memory map.
 */
static bool links_to(const char *link, const ms_mapping *mapping)
{
    char name[PATH_MAX] = "";
    struct stat file;
    return readlink(link, name, sizeof name - 1) > 0 && strcmp(name, mapping->name) == 0 &&
           stat(link, &file) == 0 && file.st_ino == mapping->file.inode;
}

bool ms_is_process_program(uint64_t tid, const ms_mapping *mapping)
{
    char link[48];
    snprintf(link, sizeof link, "/proc/%" PRIu64 "/exe", tid);
    return links_to(link, mapping);
}

const char *ms_process_root(uint64_t tid, ms_arena *arena)
{
    return ms_arena_format(arena, "/proc/%" PRIu64 "/root", tid);
}

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

/* A library that was loaded from a memfd is usually still open. */
static ms_error *add_descriptor(uint64_t tid, const ms_mapping *mapping, ms_arena *arena,
                                ms_ways_to_file *out)
{
    char link[48 + NAME_MAX];
    snprintf(link, sizeof link, "/proc/%" PRIu64 "/fd", tid);
    MS_AUTO(close_folder) DIR *folder = opendir(link);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        snprintf(link, sizeof link, "/proc/%" PRIu64 "/fd/%s", tid, entry->d_name);
        if (links_to(link, mapping))
            return add_way(out, ms_arena_string(arena, link), true);
    }
    return NULL;
}

ms_error *ms_find_ways_to_file(uint64_t tid, const ms_mapping *mapping, ms_arena *arena,
                               ms_ways_to_file *out)
{
    if (!ms_mapping_is_deleted(mapping)) {
        const char *root = ms_process_root(tid, arena);
        MS_TRY(
            add_way(out, root ? ms_arena_format(arena, "%s%s", root, mapping->name) : NULL, false));
    }
    if (ms_is_process_program(tid, mapping))
        return add_way(out, ms_arena_format(arena, "/proc/%" PRIu64 "/exe", tid), true);
    const char *link = ms_arena_format(arena, "/proc/%" PRIu64 "/map_files/%" PRIx64 "-%" PRIx64,
                                       tid, mapping->range.start, mapping->range.end);
    struct stat file;
    if (!link || stat(link, &file) == 0)
        return add_way(out, link, true);
    return ms_mapping_is_deleted(mapping) ? add_descriptor(tid, mapping, arena, out) : NULL;
}
