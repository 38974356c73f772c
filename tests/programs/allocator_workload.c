/*
 * usage: allocator_workload SEED
 * Allocates and frees at random under any malloc. Threads take turns on one set of slots, so they
 * free each other's blocks, and half of them exit before the last stop. At each stop a file of the
 * same name lists every live block: address, size asked for, and malloc_usable_size. "freed" lists
 * the blocks that were freed last. With -DPREFIX=je_ it calls je_malloc and so on.
 *
 * After the last stop come functions to try `memsnap check` on.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sleepers.h"

#ifndef PREFIX
#define PREFIX
#endif
#ifndef ALIGNS
#define ALIGNS 1
#endif
#ifndef HUGE_SIZE
#define HUGE_SIZE (40 << 20)
#endif
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define API(name) JOIN(PREFIX, name)

void *API(malloc)(size_t), *API(calloc)(size_t, size_t), *API(realloc)(void *, size_t);
int API(posix_memalign)(void **, size_t, size_t);
void API(free)(void *);
size_t API(malloc_usable_size)(void *);

enum {
    WORKERS = 4,
    SLOTS = 700,
    ROUNDS = 900,
    LAST_FREED = 40,
};

struct entry {
    uintptr_t address; /* not a pointer, so that no block is named after it */
    size_t size, usable;
};

struct account {
    long id, balance, limit;
};

static struct entry slots[SLOTS], freed[LAST_FREED];
static unsigned seed, free_count;
static sem_t turns[WORKERS], turn_over;
static int is_last_turn;
struct account *account;

static size_t random_size(void)
{
    static const size_t limits[] = {8, 24, 24, 100, 100, 300, 1000, 4000, 20000};
    int kind = rand_r(&seed) % 600;
    size_t limit = kind > 24 ? limits[kind % 9] : kind > 5 ? 150000 : kind ? 3000000 : HUGE_SIZE;
    return limit - (size_t)rand_r(&seed) % (kind ? limit : limit / 2);
}

static void churn(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        struct entry *slot = &slots[rand_r(&seed) % SLOTS];
        void *block = (void *)slot->address;
        size_t size = random_size();
        int choice = rand_r(&seed) % 10;
        if (block && choice < 8) {
            freed[free_count++ % LAST_FREED] = *slot;
            API(free)(block);
            *slot = (struct entry){0};
            continue;
        }
        if (block)
            block = API(realloc)(block, size);
        else if (choice > 2)
            block = API(malloc)(size);
        else if (choice || !ALIGNS)
            block = API(calloc)(1, size);
        else if (API(posix_memalign)(&block, (size_t)16 << rand_r(&seed) % 10, size))
            abort();
        memset(block, 1 + choice, size < 48 ? size : 48);
        *slot = (struct entry){(uintptr_t)block, size, API(malloc_usable_size)(block)};
    }
}

static void *work(void *number)
{
    API(free)(API(malloc)(1));
    for (;;) {
        sem_post(&turn_over);
        sem_wait(&turns[(intptr_t)number]);
        churn();
        if (is_last_turn && (intptr_t)number % 2)
            return NULL;
    }
}

static void write_entries(const char *path, const struct entry *entries, int count)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        char line[80];
        int size = snprintf(line, sizeof line, "%zu %zu %zu\n", (size_t)entry->address, entry->size,
                            entry->usable);
        if (entry->address && write(file, line, (size_t)size) < 0)
            abort();
    }
    close(file);
}

static void take_turns(const pthread_t *threads, const char *record)
{
    churn();
    for (int i = 0; i < WORKERS; i++) {
        sem_post(&turns[i]);
        if (is_last_turn && i % 2)
            pthread_join(threads[i], NULL);
        else
            sem_wait(&turn_over);
    }
    churn();
    write_entries(record, slots, SLOTS);
    write_entries("freed", freed, LAST_FREED);
}

void only_allocates(void)
{
    static const size_t sizes[] = {1, 40, 40, 700, 5000, 30000, 200000, 5000000};
    void *blocks[sizeof sizes / sizeof *sizes];
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        blocks[i] = memset(API(malloc)(sizes[i]), 'x', sizes[i]);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        API(free)(blocks[i]);
}

void leaks(void)
{
    memset(API(malloc)(100), 'x', 100);
}

void writes(void)
{
    API(free)(API(malloc)(100));
    account->balance++;
}

int main(int argc, char **argv)
{
    seed = argc > 1 ? (unsigned)atoi(argv[1]) : 1;
    account = API(calloc)(1, sizeof *account);
    pthread_t threads[WORKERS];
    sem_init(&turn_over, 0, 0);
    for (intptr_t i = 0; i < WORKERS; i++) {
        sem_init(&turns[i], 0, 0);
        pthread_create(&threads[i], NULL, work, (void *)i);
        sem_wait(&turn_over);
    }
    take_turns(threads, "before"); // START
    is_last_turn = 1;              // BEFORE
    take_turns(threads, "after");
    account->balance = 250;
    is_last_turn = 0; // AFTER
    await_sleepers();
    for (int i = 0; i < 3; i++) {
        only_allocates();
        leaks();
        writes();
    }
    _exit(0); // END
}
