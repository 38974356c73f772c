#include "tests/faults/inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    STACK_DEPTH = 10,
};

static struct {
    bool is_on;
    int pauses;
    fault_kind kind;
    size_t count, failing;
    uint64_t *sites;
    void *stack[STACK_DEPTH];
    int depth;
} state;

void inject_start(fault_kind kind, size_t failing, uint64_t *sites)
{
    state = (__typeof__(state)){.is_on = true, .kind = kind, .failing = failing, .sites = sites};
}

size_t inject_stop(void)
{
    state.is_on = false;
    return state.count;
}

void inject_pause(bool paused)
{
    state.pauses += paused ? 1 : -1;
}

bool inject_fails(fault_kind kind)
{
    bool lasts = (state.kind == FAULT_EXHAUSTION && kind == FAULT_ALLOCATION) ||
                 (state.kind == FAULT_DEATH && kind == FAULT_DEBUGGER);
    if (!state.is_on || state.pauses || (kind != state.kind && !lasts))
        return false;
    size_t event = state.count++;
    if (state.sites || event == state.failing) {
        inject_pause(true);
        state.depth = backtrace(state.stack, STACK_DEPTH);
        inject_pause(false);
    }
    if (state.sites && event < EVENT_LIMIT)
        state.sites[event] = XXH3_64bits(state.stack, (size_t)state.depth * sizeof(void *));
    return lasts ? event >= state.failing : event == state.failing;
}

void inject_print_site(void)
{
    dprintf(STDOUT_FILENO, "    at");
    for (int i = 1; i < state.depth; i++) {
        Dl_info place, self;
        if (dladdr(state.stack[i], &place) && dladdr(&state, &self) &&
            place.dli_fbase == self.dli_fbase)
            dprintf(STDOUT_FILENO, " %#tx", (char *)state.stack[i] - (char *)self.dli_fbase - 1);
    }
    dprintf(STDOUT_FILENO, "\n");
}

/* Memory */

#ifdef HAS_ASAN
#define REAL(function) __interceptor_##function
#else
#define REAL(function) __libc_##function
#endif
/* The sanitizer allocates before it is ready to check anything. */
#define ALLOCATOR __attribute__((no_sanitize("address", "undefined")))

void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *block, size_t size);
void *REAL(memalign)(size_t alignment, size_t size);
void REAL(free)(void *block);
size_t __sanitizer_get_current_allocated_bytes(void);

static size_t blocks;

/* "" for the program itself. */
static const char *file_of(void *code)
{
    struct dl_find_object found;
    return _dl_find_object(code, &found) == 0 ? found.dlfo_link_map->l_name : "";
}

/* What the C library allocates is its caller's. */
static bool is_in_library(void *code)
{
    if (!strstr(file_of(code), "/libc.so"))
        return *file_of(code);
    void *stack[STACK_DEPTH];
    inject_pause(true);
    int depth = backtrace(stack, STACK_DEPTH), i = 0;
    inject_pause(false);
    while (i < depth && stack[i] != code)
        i++;
    while (i < depth && strstr(file_of(stack[i]), "/libc.so"))
        i++;
    /* The sanitizer's interceptor, which is in the program, may stand between. */
    for (int end = i + 2; i < end && i < depth; i++)
        if (*file_of(stack[i]) && !strstr(file_of(stack[i]), "/libc.so"))
            return true;
    return false;
}

ALLOCATOR static bool is_refused(void *caller)
{
    if (!state.is_on || state.pauses ||
        !inject_fails(is_in_library(caller) ? FAULT_LIBRARY : FAULT_ALLOCATION))
        return false;
    errno = ENOMEM;
    return true;
}
#define REFUSED is_refused(__builtin_return_address(0))

ALLOCATOR static void *counted(void *block)
{
    blocks += block != NULL;
    return block;
}

ALLOCATOR void *malloc(size_t size)
{
    return REFUSED ? NULL : counted(REAL(malloc)(size));
}

ALLOCATOR void *calloc(size_t nmemb, size_t size)
{
    return REFUSED ? NULL : counted(REAL(calloc)(nmemb, size));
}

ALLOCATOR void *aligned_alloc(size_t alignment, size_t size)
{
    return REFUSED ? NULL : counted(REAL(memalign)(alignment, size));
}

ALLOCATOR static void *resize(void *block, size_t size)
{
    void *moved = counted(REAL(realloc)(block, size));
    blocks -= block && (moved || !size);
    return moved;
}

ALLOCATOR void *realloc(void *ptr, size_t size)
{
    return REFUSED ? NULL : resize(ptr, size);
}

ALLOCATOR void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
    return REFUSED || __builtin_mul_overflow(nmemb, size, &size) ? NULL : resize(ptr, size);
}

ALLOCATOR void free(void *ptr)
{
    blocks -= ptr != NULL;
    REAL(free)(ptr);
}

size_t held_memory(void)
{
#ifdef HAS_ASAN
    return __sanitizer_get_current_allocated_bytes();
#else
    return blocks;
#endif
}

/* Files */

size_t held_files(void)
{
    size_t count = 0;
    for (int fd = 0; fd < 256; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

#define WRAP(type, name, parameters, arguments)                                                    \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        if (!inject_fails(FAULT_FILE))                                                             \
            return __real_##name arguments;                                                        \
        errno = EIO;                                                                               \
        return -1;                                                                                 \
    }

WRAP(int, open, (const char *path, int flags, mode_t mode), (path, flags, mode))
WRAP(int, mkostemp, (char *name, int flags), (name, flags))
WRAP(int, rename, (const char *from, const char *to), (from, to))
WRAP(ssize_t, read, (int fd, void *bytes, size_t size), (fd, bytes, size))
WRAP(ssize_t, write, (int fd, const void *bytes, size_t size), (fd, bytes, size))
WRAP(ssize_t, pread, (int fd, void *bytes, size_t size, off_t at), (fd, bytes, size, at))
WRAP(ssize_t, pwrite, (int fd, const void *bytes, size_t size, off_t at), (fd, bytes, size, at))

/* The C library's debug info takes far longer to read than all the rest. */
int __real_stat(const char *path, struct stat *out);
int __wrap_stat(const char *path, struct stat *out)
{
    return __real_stat(strstr(path, "/usr/lib/debug/") ? "" : path, out);
}

/* Each run is a fork, which needs the snapshots' pages. */
int __wrap_madvise(void *address, size_t size, int advice)
{
    (void)address, (void)size, (void)advice;
    return 0;
}

/* Time */

/* So that outputs can be compared. */
time_t __wrap_time(time_t *out)
{
    (void)out;
    return 1700000000;
}

/* So that every poll asks about Ctrl-C. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *out)
{
    static time_t seconds;
    (void)clock;
    *out = (struct timespec){.tv_sec = ++seconds};
    return 0;
}
