#include "plugin/agent/free_memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/agent/agent.h"

#define UNLIMITED (UINT64_C(1) << 62)

enum {
    TEXT_SIZE = 4096,
};

typedef struct hierarchy {
    const char *marker; /* precedes the group's path in /proc/self/cgroup */
    const char *root, *limit;
    const char *used[2]; /* lines of memory.stat that count what cannot be dropped */
} hierarchy;

static const hierarchy hierarchies[] = {
    {"\n0::", "/sys/fs/cgroup", "memory.max", {"\nanon ", "\nshmem "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     {"\ntotal_rss ", "\ntotal_shmem "}},
};

/* Returns what follows `key`, or null. The text is given a first newline, so any line can match. */
static char *find_in_file(const char *folder, const char *name, const char *key, char *text)
{
    agent_set_text(text, TEXT_SIZE, "%s/%s", folder, name);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    ssize_t size = read(file, text + 1, TEXT_SIZE - 2);
    close(file);
    text[0] = '\n';
    text[size < 0 ? 1 : size + 1] = 0;
    char *found = strstr(text, key);
    return found ? found + strlen(key) : NULL;
}

static uint64_t number_in(const char *folder, const char *name, const char *key, uint64_t otherwise)
{
    char text[TEXT_SIZE], *end;
    const char *found = find_in_file(folder, name, key, text);
    uint64_t number = found ? strtoull(found, &end, 10) : 0;
    return found && end != found ? number : otherwise;
}

/* A limit on any group above the program's holds too. */
static uint64_t left_in(const hierarchy *groups)
{
    char text[TEXT_SIZE], folder[TEXT_SIZE];
    const char *path = find_in_file("/proc/self", "cgroup", groups->marker, text);
    if (!path)
        return UNLIMITED;
    AGENT_SET(folder, "%s%.*s", groups->root, (int)strcspn(path, "\n"), path);
    uint64_t least = UNLIMITED;
    for (; strlen(folder) >= strlen(groups->root); *strrchr(folder, '/') = 0) {
        uint64_t limit = number_in(folder, groups->limit, "\n", UNLIMITED), used = 0;
        for (size_t i = 0; limit < UNLIMITED && i < AGENT_COUNT(groups->used); i++)
            used += number_in(folder, "memory.stat", groups->used[i], 0);
        uint64_t left = limit > used ? limit - used : 0;
        least = left < least ? left : least;
    }
    return least;
}

uint64_t agent_free_memory(void)
{
    uint64_t least = number_in("/proc", "meminfo", "MemAvailable:", UNLIMITED >> 10) << 10;
    for (size_t i = 0; i < AGENT_COUNT(hierarchies); i++) {
        uint64_t left = left_in(&hierarchies[i]);
        least = left < least ? left : least;
    }
    return least;
}
