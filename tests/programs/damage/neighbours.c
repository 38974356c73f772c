/*
 * For allocators whose blocks touch. Each case gets two neighbours. Those that `main` calls first
 * change both innocently, and the others write across the end of the first.
 */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../fixture.h"

enum {
    SIZE = 32,
    TRIES = 64,
};

struct account {
    struct account *next;
    long id, balance, limit;
};

struct counter {
    int id;
    char flags;
    long hits, misses, spare;
};

char *left, *right;
struct account *account, home;
struct counter *counter;
int *numbers;
void *opaque;
char message[] = "the quick brown fox jumps over the lazy dog";

NOINLINE static void copy(void *to, const void *from, size_t size)
{
    const char *source = from;
    for (volatile char *at = to; size--; at++)
        *at = *source++; // COPY
}

NOINLINE static void fill(void *to, char byte, size_t size)
{
    for (volatile char *at = to; size--; at++)
        *at = byte; // FILL
}

/* Sets `left` to a new block, and returns one that starts where that ends. */
static void *pair(void)
{
    char *blocks[TRIES];
    left = right = NULL, account = NULL, counter = NULL, numbers = NULL, opaque = NULL;
    for (int i = 0; i < TRIES; i++)
        blocks[i] = calloc(1, SIZE);
    for (int i = 0; i < TRIES * TRIES; i++)
        if ((left = blocks[i / TRIES]) + SIZE == blocks[i % TRIES])
            return blocks[i % TRIES];
    abort();
}

NOINLINE static void begin(const char *name, const void *second)
{
    printf("%s %p\n", name, second);
}

NOINLINE void ready(void)
{
    KEEP(left);
}

NOINLINE void done(void)
{
    KEEP(right);
}

#define CASE(name, holder, setup, change)                                                          \
    do {                                                                                           \
        begin(name, (holder) = pair());                                                            \
        setup;                                                                                     \
        ready();                                                                                   \
        change;                                                                                    \
        done();                                                                                    \
    } while (0)

static void count_up(int *to, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = 1000 + i; // COUNT_UP
}

static void renew_as_text(void)
{
    free(account);
    right = malloc(SIZE);
    copy(left, message, SIZE);
    copy(right, "an unrelated text", 18);
}

static void innocent(void)
{
    CASE("both-filled", right, (void)0, (fill(left, 'x', SIZE), fill(right, 'x', SIZE)));
    CASE("both-texts", right, (strcpy(left, "one"), strcpy(right, "the other one")),
         (copy(left, message, SIZE), strcpy(right, "changed")));
    CASE("chunks", right, (void)0, (copy(left, message, SIZE), copy(right, message + SIZE, 12)));
    CASE("blanks", right, fill(left, '#', SIZE), (fill(left, ' ', SIZE), fill(right, ' ', 6)));
    CASE("field", counter, counter->id = 1, (fill(left, 'x', SIZE), counter->id = 12345));
    CASE("link", account, account->next = &home, (fill(left, 'x', SIZE), account->next = account));
    CASE("sentinel", account, account->next = &home,
         (numbers = (int *)left, count_up(numbers, 8), fill(account, -1, 8)));
    CASE("numbers", numbers, (void)0, (count_up((int *)left, 8), count_up(numbers, 3)));
    CASE("leftovers", right, copy(right, &left, sizeof left),
         (copy(left, message, SIZE), copy(right, message, 20)));
    CASE("renewed", account, account->next = &home, renew_as_text());
}

static void guilty(void)
{
    CASE("text-into-struct", account, account->next = &home, copy(left, message, sizeof message));
    CASE("short-text-into-struct", counter, counter->id = 7, copy(left, message, SIZE + 3));
    CASE("text-into-text", right, strcpy(right, "an important name"),
         copy(left, message, sizeof message));
    CASE("fill-into-text", right, strcpy(right, "victim"), fill(left, 'A', SIZE + 4));
    CASE("text-into-opaque", opaque, fill(opaque, 1, SIZE), copy(left, message, sizeof message));
    CASE("numbers-into-pointer", account, (account->next = &home, numbers = (int *)left, left = 0),
         count_up(numbers, 10));
}

int main(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    innocent();
    guilty();
    return 0;
}
