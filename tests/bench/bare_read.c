/*
 * The yardstick: one thread reads another process's bytes once, and prints the seconds it took.
 *
 *     bare_read PID ADDRESS SIZE reused|fresh
 *
 * "reused" reads through one cache-sized buffer. "fresh" keeps every byte, in new memory.
 */
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>

enum {
    CHUNK = 256 << 10,
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: bare_read PID ADDRESS SIZE reused|fresh\n", stderr);
        return 2;
    }
    pid_t pid = (pid_t)strtol(argv[1], NULL, 0);
    char *remote = (char *)strtoull(argv[2], NULL, 0);
    size_t size = strtoull(argv[3], NULL, 0);
    bool fresh = strcmp(argv[4], "fresh") == 0;

    double start = now();
    char *buffer = mmap(NULL, fresh ? size : CHUNK, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED) {
        perror("mmap");
        return 1;
    }
    for (size_t done = 0; done < size; done += CHUNK) {
        size_t length = size - done < CHUNK ? size - done : CHUNK;
        struct iovec to = {buffer + (fresh ? done : 0), length}, from = {remote + done, length};
        if (process_vm_readv(pid, &to, 1, &from, 1, 0) != (ssize_t)length) {
            perror("process_vm_readv");
            return 1;
        }
    }
    printf("%.9f\n", now() - start);
    return 0;
}
