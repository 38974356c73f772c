/*
 * Allocates and frees at random in several threads, and writes down every live block at each stop,
 * in the files "before" and "after": a ledger to check the walk of malloc's memory against.
 */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fixture.h"

enum {
    THREADS = 3,
    SLOTS = 300,
    ROUNDS = 1500
};

struct account {
    long id, balance;
};

static void *slots[THREADS][SLOTS];
static pthread_barrier_t barrier;
static struct account *account;

static size_t random_size(unsigned *seed)
{
    static const size_t limits[] = {24, 24, 100, 100, 100, 1000, 1000, 9000};
    return rand_r(seed) % 200 ? 1 + rand_r(seed) % limits[rand_r(seed) % 8] : 300000;
}

static void churn(void **own, unsigned seed)
{
    for (int i = 0; i < ROUNDS; i++) {
        void **slot = &own[rand_r(&seed) % SLOTS];
        size_t size = random_size(&seed);
        int choice = rand_r(&seed) % 10;
        if (*slot && choice < 8) {
            free(*slot);
            *slot = NULL;
        } else {
            *slot =
                *slot || choice ? realloc(*slot, size) : aligned_alloc(256, (size + 255) & ~255U);
            memset(*slot, choice, size < 64 ? size : 64);
        }
    }
}

static void *work(void *own)
{
    for (unsigned phase = 1; phase <= 2; phase++) {
        churn(own, phase + 10 * (unsigned)(((void **)own - slots[0]) / SLOTS));
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void write_ledger(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < THREADS * SLOTS; i++) {
        char line[64];
        void *block = slots[i / SLOTS][i % SLOTS];
        int size =
            block ? snprintf(line, sizeof line, "%p %zu\n", block, malloc_usable_size(block)) : 0;
        if (write(file, line, (size_t)size) < 0)
            abort();
    }
    close(file);
}

int main(void)
{
    mallopt(M_MMAP_THRESHOLD, 200000);
    account = calloc(1, sizeof *account);
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 1; i < THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, slots[i]);
    }
    churn(slots[0], 1);
    /* Memory that malloc must step over. */
    sbrk(5000);
    slots[0][0] = realloc(slots[0][0], 190000);
    pthread_barrier_wait(&barrier);
    write_ledger("before");
    pthread_barrier_wait(&barrier); // BEFORE
    churn(slots[0], 2);
    account->balance = 250;
    pthread_barrier_wait(&barrier);
    write_ledger("after");
    _exit(0); // AFTER
}
