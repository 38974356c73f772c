/* A list of argv[1] blocks. Records how long it took to build, then changes one node, then all. */
#include <stdlib.h>
#include <time.h>

#include "fixture.h"

struct node {
    long val;
    struct node *next;
};

struct node *head;
long build_nanoseconds, ticks;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

NOINLINE static void build(long count)
{
    long start = now();
    while (count--) {
        struct node *node = malloc(sizeof *node);
        *node = (struct node){count, head};
        head = node;
    }
    build_nanoseconds = now() - start;
}

NOINLINE static void negate_from(long first)
{
    for (struct node *node = head; node; node = node->next)
        if (node->val >= first)
            node->val = -node->val - 1;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 0) : 1000;
    free(malloc(100));
    STOP(); // EMPTY
    build(count);
    STOP(); // BUILT
    ticks++;
    STOP(); // TICKED
    negate_from(count - 1);
    STOP(); // ONE_CHANGED
    negate_from(0);
    STOP(); // ALL_CHANGED
    return 0;
}
