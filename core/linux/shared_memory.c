#include "core/linux/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "core/base/scope.h"
#include "core/base/text.h"
#include "core/linux/mapped_file.h"
#include "core/linux/pagemap.h"
#include "core/linux/process.h"

static bool has_shared_memory_name(const char *name)
{
    return ms_starts_with(name, "/dev/zero (") || ms_starts_with(name, "/SYSV") ||
           ms_starts_with(name, "/memfd:") || ms_starts_with(name, "/dev/shm/") ||
           ms_starts_with(name, "[anon_shmem:");
}

bool ms_may_be_shared_memory(const ms_mapping *mapping)
{
    /* File systems with no disk have major number 0. */
    return mapping->file.device && !major(mapping->file.device) &&
           ms_range_size(mapping->range) >= MS_PAGEMAP_WORTH_ASKING &&
           (mapping->flags & MS_SHARED || has_shared_memory_name(mapping->name));
}

static bool is_mapped_file(const struct stat *file, const ms_mapping *mapping)
{
    return S_ISREG(file->st_mode) &&
           ms_file_ids_equal((ms_file_id){file->st_dev, file->st_ino}, mapping->file);
}

/* Leaves `fd` at -1 unless it is proven to be the mapped file, and in tmpfs. */
static ms_error *open_file(uint64_t tid, const ms_mapping *mapping, int *fd, uint64_t *size)
{
    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    MS_AUTO(ms_array_free) ms_ways_to_file ways = {0};
    MS_TRY(ms_find_ways_to_file(tid, mapping, &arena, &ways));
    MS_EACH (way, &ways) {
        struct stat file;
        struct statfs system;
        if (stat(way->path, &file) != 0 || !is_mapped_file(&file, mapping) ||
            statfs(way->path, &system) != 0 || system.f_type != TMPFS_MAGIC)
            continue;
        MS_AUTO(ms_close_fd) int opened = open(way->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (opened < 0 || fstat(opened, &file) != 0 || !is_mapped_file(&file, mapping))
            continue;
        *size = (uint64_t)file.st_size;
        *fd = opened;
        opened = -1;
        break;
    }
    return NULL;
}

static ms_error *add_part(const ms_mapping *mapping, const ms_ranges *within, ms_ranges *out)
{
    ms_range whole = mapping->range;
    return ms_ranges_add_common(out, &(ms_ranges){&whole, 1, 1}, within);
}

/* `span` is in the file, and `shift` leads from there to addresses. */
static ms_error *add_holes(int fd, ms_range span, uint64_t shift, ms_work *work, ms_ranges *out)
{
    for (uint64_t at = span.start; at < span.end;) {
        MS_TRY(ms_work_poll(work));
        off_t data = lseek(fd, (off_t)at, SEEK_DATA);
        if (data < 0 && errno != ENXIO)
            return NULL;
        uint64_t end = data < 0 ? span.end : ms_min((uint64_t)data, span.end);
        MS_TRY(ms_ranges_add(out, (ms_range){at + shift, end + shift}));
        off_t hole = end < span.end ? lseek(fd, data, SEEK_HOLE) : -1;
        if (hole <= data)
            return NULL;
        at = (uint64_t)hole;
    }
    return NULL;
}

ms_error *ms_shared_memory_holes(uint64_t tid, const ms_mapping *mapping, const ms_ranges *within,
                                 ms_work *work, ms_ranges *out)
{
    MS_AUTO(ms_array_free) ms_ranges part = {0}, holes = {0};
    MS_AUTO(ms_close_fd) int fd = -1;
    uint64_t size = 0, shift = mapping->range.start - mapping->offset;
    MS_TRY(add_part(mapping, within, &part));
    if (ms_ranges_size(&part) >= MS_PAGEMAP_WORTH_ASKING)
        MS_TRY(open_file(tid, mapping, &fd, &size));
    if (fd < 0)
        return NULL;
    /* Past the end of the file, memory is unreadable and not zero. */
    ms_range span = {part.items[0].start - shift,
                     ms_min(part.items[part.count - 1].end - shift, size)};
    MS_TRY(add_holes(fd, span, shift, work, &holes));
    return ms_ranges_add_common(out, &holes, &part);
}

ms_error *ms_shared_memory_at_risk(uint64_t tid, const ms_mapping *mapping, const ms_ranges *within,
                                   ms_work *work, uint64_t *out)
{
    if (!ms_may_be_shared_memory(mapping) || !has_shared_memory_name(mapping->name))
        return NULL;
    MS_AUTO(ms_array_free) ms_ranges part = {0}, touched = {0};
    MS_AUTO(ms_close_fd) int fd = -1;
    uint64_t size;
    MS_TRY(add_part(mapping, within, &part));
    if (part.count)
        MS_TRY(open_file(tid, mapping, &fd, &size));
    if (!part.count || fd >= 0)
        return NULL;
    MS_AUTO(ms_close_fd) int pagemap = ms_process_open_file(tid, "pagemap");
    MS_TRY(ms_pagemap_touched(pagemap, &part, work, &touched));
    MS_TRY(ms_ranges_subtract(&part, &touched));
    *out += ms_ranges_size(&part);
    return NULL;
}
