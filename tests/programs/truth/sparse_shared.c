/* Shared memory of each kind, with one page that only a child has written, and the rest untouched.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIZE = 16 << 20,
    BY_CHILD = 5 << 20,
    LATER = 9 << 20,
    OFFSET = 1 << 20,
};

char *anonymous, *system_v, *memfd, *private_copy, *too_long;

static char *map(int flags, int fd, off_t offset)
{
    return mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, fd, offset);
}

static int create(const char *name, off_t size)
{
    int fd = memfd_create(name, 0);
    return ftruncate(fd, size) == 0 ? fd : -1;
}

int main(void)
{
    int segment = shmget(IPC_PRIVATE, SIZE, 0600), fd = create("offset", OFFSET + SIZE);
    system_v = shmat(segment, NULL, 0);
    shmctl(segment, IPC_RMID, NULL);
    anonymous = map(MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    memfd = map(MAP_SHARED, fd, OFFSET);
    private_copy = map(MAP_PRIVATE, create("private", SIZE), 0);
    too_long = map(MAP_SHARED, create("short", SIZE - OFFSET), 0);
    if (!fork()) {
        anonymous[BY_CHILD] = system_v[BY_CHILD] = memfd[BY_CHILD] = 1;
        _exit(0);
    }
    wait(NULL);
    private_copy[BY_CHILD] = 1;
    char *all[] = {anonymous, system_v, memfd, private_copy}; // BEFORE
    for (int i = 0; i < 4; i++)
        all[i][BY_CHILD] = all[i][LATER] = 7;
    return 0; // AFTER
}
