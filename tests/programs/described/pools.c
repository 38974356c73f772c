/*
 * usage: pools SEED
 * Three pools that pools.memtypes declares, worked at random by two threads. At each mark it has
 * written the slots in use to a file, as allocator_workload.c does.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLOTS = 512,
    STEPS = 1500
};

struct item {
    long id, stock;
    struct item *next;
};

/* In the program's data, with a list of the free slots. */
struct item items[SLOTS];
struct item *spare_items;

/* In a block of malloc's. It hands out fresh slots from `top`, unless one has come back. */
struct arena {
    char *base, *top, *end;
    void *returned;
    int slot_size;
} * arena;

/* With a bit for each slot. */
struct grid {
    unsigned char taken[SLOTS / 8];
    struct item *cells;
} grid;

static void *take_item(void)
{
    struct item *item = spare_items;
    spare_items = item->next;
    return item;
}

static void give_item(void *slot)
{
    ((struct item *)slot)->next = spare_items;
    spare_items = slot;
}

static void *take_from_arena(void)
{
    void *slot = arena->returned ? arena->returned : arena->top;
    if (arena->returned)
        arena->returned = *(void **)slot;
    else
        arena->top += arena->slot_size;
    return slot;
}

static void give_to_arena(void *slot)
{
    *(void **)slot = arena->returned;
    arena->returned = slot;
}

static void *take_cell(void)
{
    int i = 0;
    while (grid.taken[i / 8] >> i % 8 & 1)
        i++;
    grid.taken[i / 8] |= 1 << i % 8;
    return &grid.cells[i];
}

static void give_cell(void *slot)
{
    long i = (struct item *)slot - grid.cells;
    grid.taken[i / 8] &= ~(1 << i % 8);
}

static const struct {
    void *(*take)(void);
    void (*give)(void *);
    size_t size;
} pools[] = {{take_item, give_item, sizeof(struct item)},
             {take_from_arena, give_to_arena, 48},
             {take_cell, give_cell, sizeof(struct item)}};

void *held[3][SLOTS / 2];
struct item *favourite;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t turn;
static unsigned seed;

static void work(void)
{
    for (int step = 0; step < STEPS / 2; step++) {
        pthread_mutex_lock(&lock);
        int pool = rand_r(&seed) % 3;
        void **slot = &held[pool][rand_r(&seed) % (SLOTS / 2)];
        if (*slot)
            pools[pool].give(*slot);
        *slot = *slot ? NULL : memset(pools[pool].take(), 1 + step % 9, pools[pool].size);
        pthread_mutex_unlock(&lock);
    }
}

static void *help(void *unused)
{
    for (;;) {
        pthread_barrier_wait(&turn);
        work();
        pthread_barrier_wait(&turn);
    }
    return unused;
}

static void work_and_record(const char *name)
{
    pthread_barrier_wait(&turn);
    work();
    pthread_barrier_wait(&turn);
    FILE *file = fopen(name, "w");
    for (int pool = 0; pool < 3; pool++)
        for (int i = 0; i < SLOTS / 2; i++)
            if (held[pool][i])
                fprintf(file, "%lu 0 %zu\n", (unsigned long)held[pool][i], pools[pool].size);
    fclose(file);
}

void tidy(void)
{
    for (int pool = 0; pool < 3; pool++)
        pools[pool].give(memset(pools[pool].take(), 0x5a, pools[pool].size));
}

void leaky(void)
{
    take_from_arena();
}

int main(int argc, char **argv)
{
    pthread_t helper;
    seed = argc > 1 ? (unsigned)atoi(argv[1]) : 1;
    for (int i = SLOTS; i--;)
        give_item(&items[i]);
    arena = calloc(1, sizeof *arena);
    arena->slot_size = 48;
    arena->top = arena->base = calloc(SLOTS, 48);
    arena->end = arena->base + SLOTS * 48;
    grid.cells = calloc(SLOTS, sizeof *grid.cells);
    favourite = take_item();
    favourite->next = NULL;
    tidy();
    leaky();
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&helper, NULL, help, NULL);
    work_and_record("warm");
    work_and_record("before");
    favourite->stock = 250; // BEFORE
    work_and_record("after");
    *(void **)arena->returned = arena->returned; // AFTER
    return 0;                                    // CYCLE
}
