/*
 * usage: crowd THREADS LIBRARIES MAPPINGS FRAMES [FOLDER]
 * Changes one thing in each. FOLDER has lib0.so, lib1.so and so on. Waits for a line at first.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "fixture.h"

enum {
    PAGE = 4096,
};

static long threads, libraries, mappings;
static int **counters;
static char *pages;
static pthread_barrier_t barrier;
__thread int per_thread;

static void *work(void *unused)
{
    int progress = 0;
    KEEP(progress);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    progress = per_thread = 1;
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

struct link {
    struct link *outer;
    int visits;
};

static void change_everything(struct link *innermost)
{
    pthread_barrier_wait(&barrier);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    printf("%p\n", (void *)pages);
    fflush(stdout);
    getchar();
    STOP(); // BEFORE
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < libraries; i++)
        ++*counters[i];
    for (long i = 0; i < mappings; i += 2)
        pages[i * PAGE] = 1;
    for (struct link *link = innermost; link; link = link->outer)
        link->visits++;
    pthread_barrier_wait(&barrier);
    STOP(); // AFTER
}

static void descend(long frames, struct link *outer)
{
    struct link link = {outer};
    if (frames > 1)
        descend(frames - 1, &link);
    else
        change_everything(&link);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    threads = atol(argv[1]), libraries = atol(argv[2]), mappings = atol(argv[3]);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    pthread_barrier_init(&barrier, NULL, (unsigned)threads + 1);
    for (pthread_t thread, i = 0; i < (pthread_t)threads; i++)
        if (pthread_create(&thread, &small, work, NULL))
            return 1;

    counters = calloc((size_t)libraries + 1, sizeof *counters);
    for (long i = 0; i < libraries; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/lib%ld.so", argv[5], i);
        counters[i] = dlsym(dlopen(path, RTLD_NOW), "member_count");
    }

    /* Neighbours differ in protection, or the kernel would merge them. */
    pages =
        mmap(NULL, (size_t)(mappings + 1) * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < mappings; i += 2)
        if (mprotect(pages + i * PAGE, PAGE, PROT_READ | PROT_WRITE))
            return 1;
    descend(atol(argv[4]), NULL);
    return 0;
}
