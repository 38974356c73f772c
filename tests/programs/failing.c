/*
 * Preloaded into a debugger, to fail one of memsnap's own allocations or system calls. The file
 * that $FAILING names holds a count, and the call that takes it from 1 to 0 is the one.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

static atomic_long *countdown;

__attribute__((constructor)) static void start(void)
{
    FILE *file = fopen(getenv("FAILING"), "r+e");
    countdown = mmap(NULL, sizeof *countdown, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    fclose(file);
    unsetenv("LD_PRELOAD");
}

static bool is_memsnap(void *code)
{
    struct dl_find_object found;
    return _dl_find_object(code, &found) == 0 && strstr(found.dlfo_link_map->l_name, "libmemsnap");
}

static bool fails(void *caller, int error)
{
    if (!countdown || *countdown <= 0 || !is_memsnap(caller) || atomic_fetch_sub(countdown, 1) != 1)
        return false;
    errno = error;
    return true;
}

#define ALLOCATOR(name, parameters, real)                                                          \
    void *name parameters                                                                          \
    {                                                                                              \
        return fails(__builtin_return_address(0), ENOMEM) ? NULL : real;                           \
    }

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

ALLOCATOR(malloc, (size_t size), __libc_malloc(size))
ALLOCATOR(calloc, (size_t count, size_t size), __libc_calloc(count, size))
ALLOCATOR(reallocarray, (void *old, size_t count, size_t size), __libc_realloc(old, (count * size)))
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), __libc_memalign(alignment, size))

#define SYSTEM_CALL(type, name, parameters, arguments)                                             \
    type failing_##name parameters __asm__(#name);                                                 \
    type failing_##name parameters                                                                 \
    {                                                                                              \
        static type(*real) parameters;                                                             \
        real = real ? real : dlsym(RTLD_NEXT, #name);                                              \
        return fails(__builtin_return_address(0), EIO) ? -1 : real arguments;                      \
    }

SYSTEM_CALL(int, open, (const char *path, int flags, int mode), (path, flags, mode))
SYSTEM_CALL(int, ioctl, (int fd, unsigned long request, void *data), (fd, request, data))
SYSTEM_CALL(ssize_t, read, (int fd, void *to, size_t size), (fd, to, size))
SYSTEM_CALL(ssize_t, pread, (int fd, void *to, size_t size, off_t at), (fd, to, size, at))
SYSTEM_CALL(ssize_t, pwrite, (int fd, void *from, size_t size, off_t at), (fd, from, size, at))
SYSTEM_CALL(ssize_t, process_vm_readv,
            (pid_t pid, void *to, long to_count, void *from, long from_count, long flags),
            (pid, to, to_count, from, from_count, flags))

/* The C library's debug info would be read again after each failure, which takes the longest. */
int stat(const char *path, struct stat *out)
{
    bool is_hidden = strstr(path, "/usr/lib/debug/") && is_memsnap(__builtin_return_address(0));
    return fstatat(AT_FDCWD, is_hidden ? "" : path, out, 0);
}
