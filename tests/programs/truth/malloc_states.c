/*
 * A healthy program that brings malloc into the state that its argument names, and writes down
 * every live block at each stop, in the files "before" and "after".
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../fixture.h"

enum {
    SLOTS = 400,
    PAGE = 4096,
    ALIGNED = 4, /* blocks with a mapping each */
    FILLERS = 1500,
};

static void *slots[SLOTS], *aligned[ALIGNED], *fillers[FILLERS], *guarded;
static const char *state = "";
static pthread_barrier_t barrier;

static void churn(void **own, unsigned seed)
{
    static const size_t limits[] = {24, 24, 100, 150, 640, 1000, 9000, 60000};
    for (int i = 0; i < 5 * SLOTS; i++) {
        void **slot = &own[rand_r(&seed) % (SLOTS / 2)];
        size_t size = 1 + rand_r(&seed) % limits[rand_r(&seed) % 8];
        if (*slot && rand_r(&seed) % 3) {
            free(*slot);
            *slot = NULL;
        } else {
            *slot = realloc(*slot, size);
            memset(*slot, 7, size < 64 ? size : 64);
        }
    }
}

/* Enough to fill more than one of a thread's heaps, with ends of several shapes. */
static void fill(size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        fillers[i] = malloc(100000 + 16 * (i % 3));
}

static void *work(void *unused)
{
    for (unsigned phase = 0; phase < 2; phase++) {
        churn(slots + SLOTS / 2, 10 + phase);
        fill(phase * FILLERS / 2, (phase + 1) * FILLERS / 2);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

static void write_blocks(int file, void **blocks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char line[64];
        if (!blocks[i])
            continue;
        /* malloc_usable_size does not tell the truth under MALLOC_CHECK_. */
        size_t size = getenv("MALLOC_CHECK_") ? 0 : malloc_usable_size(blocks[i]);
        if (write(file, line, (size_t)snprintf(line, sizeof line, "%p %zu\n", blocks[i], size)) < 0)
            abort();
    }
}

static void write_ledger(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    write_blocks(file, slots, SLOTS);
    write_blocks(file, aligned, ALIGNED);
    write_blocks(file, fillers, FILLERS);
    write_blocks(file, &guarded, 1);
    close(file);
}

static void disturb(void)
{
    if (strstr(state, "sbrk")) {
        /* Each of these words looks like the header of a small chunk. */
        size_t *taken = sbrk(PAGE + 8);
        for (size_t i = 0; i < PAGE / sizeof *taken; i++)
            taken[i] = 0x21;
    }
    char *end = (char *)sbrk(0) + (-(size_t)sbrk(0) & (PAGE - 1));
    if (strstr(state, "blocked"))
        mmap(end, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (strstr(state, "guard") && !guarded) {
        guarded = memalign(PAGE, 3 * PAGE);
        mprotect(guarded, PAGE, PROT_NONE);
    }
}

int main(int argc, char **argv)
{
    static const size_t alignments[ALIGNED] = {32, 64, PAGE, 1 << 16};
    pthread_t thread;
    state = argc > 1 ? argv[1] : "";
    slots[0] = malloc(8);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, work, NULL);
    pthread_barrier_wait(&barrier);
    disturb();
    churn(slots, 1);
    for (int i = 0; i < ALIGNED; i++)
        aligned[i] = memalign(alignments[i], 400000);
    write_ledger("before");
    pthread_barrier_wait(&barrier); // BEFORE
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < ALIGNED; i++)
        aligned[i] = realloc(aligned[i], i == 0 ? 200000 : 2000000);
    churn(slots, 2);
    for (int i = 0; i < FILLERS; i += 7) {
        free(fillers[i]);
        fillers[i] = i % 2 ? malloc(50000) : NULL;
    }
    if (strstr(state, "trim")) {
        /* The thread's newest heap goes, and the one before it shrinks. */
        for (int i = FILLERS / 3; i < FILLERS; i++) {
            free(fillers[i]);
            fillers[i] = NULL;
        }
        malloc_trim(0);
    }
    write_ledger("after");
    _exit(0); // AFTER
}
