/*
 * Loads a library in one of several ways, prints a line, waits for one or for the end of its input,
 * and calls the library.
 *
 *     library_host plain|memfd|twice|mapped|crowded LIBRARY
 *     library_host rename|overwrite LIBRARY OTHER     then swaps it for OTHER, at the same path
 *     library_host unload LIBRARY                     then maps anonymous memory where it was
 */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef ROUNDS
#define ROUNDS rounds
#endif

enum {
    PAGE = 4096
};

int ROUNDS = 1;

static void copy(const char *from, int to)
{
    char bytes[PAGE];
    int fd = open(from, O_RDONLY);
    for (ssize_t size; (size = read(fd, bytes, sizeof bytes)) > 0;)
        write(to, bytes, size);
    close(fd);
}

static void *load_from_memory(const char *path)
{
    char name[32];
    int fd = memfd_create("plug", 0);
    copy(path, fd);
    sprintf(name, "/proc/%d/fd/%d", getpid(), fd);
    return dlopen(name, RTLD_NOW);
}

static void serve_in(void *library)
{
    assert(library);
    ((void (*)(void))dlsym(library, "serve"))();
}

static void swap(void *library, const char *how, const char *path, const char *other)
{
    dlclose(library);
    if (strcmp(how, "rename") == 0) {
        rename(other, path);
    } else {
        int fd = open(path, O_WRONLY | O_TRUNC);
        copy(other, fd);
        close(fd);
    }
    serve_in(dlopen(path, RTLD_NOW));
}

static void reuse(void *library)
{
    long *last = (long *)dlsym(library, "tallies") + 4095;
    dlclose(library);
    mmap((void *)((size_t)last / PAGE * PAGE), PAGE, PROT_READ | PROT_WRITE,
         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    *last = 7;
}

int main(int argc, char **argv)
{
    const char *how = argv[1], *path = argv[2];
    void *library = strcmp(how, "memfd") ? dlopen(path, RTLD_NOW) : load_from_memory(path);
    void *twin = strcmp(how, "twice") ? NULL : dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
    if (strcmp(how, "mapped") == 0) /* to be read, as a symbolizer does */
        mmap(NULL, 4 * PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(path, O_RDONLY), 0);
    if (strcmp(how, "crowded") == 0) /* fills the room on both sides of the library */
        for (int i = 0; i < 64; i++)
            *(char *)mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) =
                1;
    puts("ready");
    fflush(stdout);
    getchar();

    ROUNDS++; // BEFORE
    serve_in(twin ? twin : library);
    if (argc > 3) // SERVED
        swap(library, how, path, argv[3]);
    else if (strcmp(how, "unload") == 0)
        reuse(library);
    return 0; // AFTER
}
