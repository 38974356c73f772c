/* For a function that is checked: another thread that still runs would change memory meanwhile. */
#pragma once

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_awake(int tasks, const char *name)
{
    char status[256] = "";
    int folder = openat(tasks, name, O_RDONLY), file = openat(folder, "stat", O_RDONLY);
    const char *end = read(file, status, sizeof status - 1) > 0 ? strrchr(status, ')') : NULL;
    close(file);
    close(folder);
    return end && end[2] != 'S';
}

/* Returns once every other thread sleeps. It allocates nothing, as opendir would. */
static void await_sleepers(void)
{
    enum {
        LENGTH_AT = 16,
        NAME_AT = 19
    }; /* in a linux_dirent64 */
    for (int awake = 1; awake; usleep(1000)) {
        _Alignas(8) char entries[2048];
        int tasks = open("/proc/self/task", O_RDONLY);
        long size = syscall(SYS_getdents64, tasks, entries, sizeof entries);
        awake = 0;
        for (long at = 0; at < size; at += *(unsigned short *)(entries + at + LENGTH_AT)) {
            const char *name = entries + at + NAME_AT;
            awake |= *name != '.' && atoi(name) != syscall(SYS_gettid) && is_awake(tasks, name);
        }
        close(tasks);
    }
}
