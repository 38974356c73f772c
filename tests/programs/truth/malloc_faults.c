/* Faults on the heap, one in each function, and healthy code that looks like them. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../fixture.h"

struct account {
    long id, flags, limit, balance;
    char owner[16];
};

struct account *stale;
char *last, *text, *large;
long *neighbour, *added;
void *pooled;

NOINLINE static void *launder(void *pointer)
{
    KEEP(pointer);
    return pointer;
}

NOINLINE void after_free(void)
{
    stale->balance++;
}

NOINLINE void after_free_in_libc(void)
{
    strcpy(stale->owner, launder("nobody"));
}

NOINLINE void into_top(void)
{
    last[200] = 99;
}

/* Uses a block from the thread's cache, and one from the top of the heap. */
NOINLINE void borrow(long value)
{
    struct account *small = launder(malloc(sizeof *small));
    long *big = launder(malloc(5000));
    small->balance = big[100] = value;
    free(launder(big));
    free(launder(small));
}

NOINLINE void borrow_by_realloc(long value)
{
    struct account *small = launder(malloc(sizeof *small));
    small->balance = value;
    launder(realloc(launder(small), 0));
}

static void write_to_free_memory(void)
{
    stale = calloc(1, sizeof *stale);
    last = malloc(10);
    free(launder(stale));
    for (long i = 1; i <= 3; i++) {
        borrow(i);
        borrow_by_realloc(-i);
        after_free();
    }
    after_free_in_libc();
    into_top();
}

/* Not by way of malloc. */
static void *take_from_pool(size_t size)
{
    static char *next;
    if (!next)
        next = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    next += size;
    return next - size;
}

static void look_alikes(void)
{
    take_from_pool(16);
    for (int round = 0; round < 4; round++) {
        struct account *account = malloc(sizeof *account);
        account->balance = round;
        free(account);
        if (round == 2)
            STOP(); // ONE_ROUND
        if (round == 3)
            STOP(); // NEXT_ROUND
    }
    for (int i = 0; i < 1000; i++)
        *(char *)(pooled = take_from_pool(64)) = 1;
    last = malloc(10); // POOLED
    borrow(1);
    last[20000] = 1;
    text = malloc(24); // STRAYED
    neighbour = malloc(24);
    memset(text, 'x', 24);
    ((char *)launder(text))[24] = 0;
    text[0] = 'y'; // TERMINATED
    STOP();        // LATER
}

static void overflow(const char *state)
{
    if (strcmp(state, "sbrk") == 0)
        sbrk(4104);
    if (strcmp(state, "blocked") == 0)
        mmap(sbrk(0), 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    for (int i = 0; i < 50000; i++)
        launder(malloc(24));
    text = calloc(1, 24);
    neighbour = calloc(3, sizeof *neighbour);
    large = malloc(1 << 20);
    added = calloc(25, sizeof *added); // HEALTHY
    memset(launder(text), 'A', 36);
    memset((char *)launder(large) - 8, 'B', 8); // OVERFLOWED
    STOP();                                     // UNDERFLOWED
}

int main(int argc, char **argv)
{
    launder(malloc(8));
    if (argc == 1)
        write_to_free_memory();
    else if (strcmp(argv[1], "look-alikes") == 0)
        look_alikes();
    else
        overflow(argv[1]);
    _exit(0);
}
