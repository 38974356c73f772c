#include "core/store/spill.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "core/base/file.h"
#include "core/base/number.h"

uint64_t ms_default_memory_limit(void)
{
    uint64_t total = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    MS_AUTO(ms_text_free) ms_text group = {0};
    ms_error_free(ms_read_file("/sys/fs/cgroup/memory.max", &group));
    uint64_t allowed = strtoull(ms_text_string(&group), NULL, 10);
    return ms_align_down((allowed ? ms_min(total, allowed) : total) / 2, 1 << 20);
}

const char *ms_spill_folder(void)
{
    /* Not /tmp: that is often in memory, and we spill because memory is short. */
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

uint64_t ms_spill_room(uint64_t used)
{
    struct statvfs disk;
    if (statvfs(ms_spill_folder(), &disk) != 0)
        return 0;
    uint64_t limit = ms_file_size_limit();
    return ms_min((uint64_t)disk.f_bavail * disk.f_frsize, limit - ms_min(limit, used));
}

ms_error *ms_spill_extend(ms_spill *spill, uint64_t size, uint64_t *offset)
{
    if (spill->fd < 0) {
        MS_AUTO(ms_text_free) ms_text name = {0};
        ms_text_format(&name, "%s/memsnap-XXXXXX", ms_spill_folder());
        MS_TRY(ms_text_check(&name));
        spill->fd = mkostemp(name.data, O_CLOEXEC);
        if (spill->fd < 0)
            return ms_fail_errno("memory-limit is reached, and no file can be made in %s (TMPDIR)",
                                 ms_spill_folder());
        unlink(name.data);
    }
    *offset = spill->size;
    spill->size += size;
    return NULL;
}

ms_error *ms_spill_write(const ms_spill *spill, uint64_t offset, const void *bytes, size_t size)
{
    if (ms_pwrite_all(spill->fd, bytes, size, offset))
        return NULL;
    return ms_fail_errno("cannot spill pages to %s (delete snapshots, raise memory-limit, or point "
                         "TMPDIR at a larger disk)",
                         ms_spill_folder());
}

ms_error *ms_spill_read(const ms_spill *spill, uint64_t offset, void *bytes, size_t size)
{
    if (ms_pread_all(spill->fd, bytes, size, offset))
        return NULL;
    return ms_fail_errno("cannot read back pages that were spilled to disk");
}

void ms_spill_discard(const ms_spill *spill, uint64_t offset, uint64_t size)
{
    fallocate(spill->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}
