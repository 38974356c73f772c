/* usage: requests WHEN. Serves ten requests, and damages the heap before, in or after one. */
#include <stdlib.h>
#include <string.h>

#include "../fixture.h"

enum {
    REQUESTS = 10,
    GUILTY = 6,
    SIZE = 24,
};

char *early, *early_next, *buffers[REQUESTS];
struct {
    char name[8];
    int uid;
} user = {"al", 1000};

NOINLINE static void fill(char *to, size_t size)
{
    for (volatile char *at = to; size--; at++)
        *at = 'A';
}

NOINLINE static void write_after_free(char *block)
{
    char *stale = block;
    KEEP(stale);
    free(block);
    fill(stale, sizeof(void *));
}

NOINLINE void serve(int number, const char *when)
{
    free(calloc(1, 100));
    fill(buffers[number - 1], number == GUILTY && strstr(when, "during") ? SIZE + 4 : SIZE);
    if (number == GUILTY && strstr(when, "field"))
        fill(user.name, sizeof user.name + 2);
}

int main(int argc, char **argv)
{
    const char *when = argv[argc - 1];
    early = malloc(200);
    early_next = malloc(300);
    for (int i = 0; i < REQUESTS; i++)
        buffers[i] = calloc(1, SIZE);
    if (strstr(when, "before"))
        write_after_free(early);
    for (int number = 1; number <= REQUESTS; number++) {
        serve(number, when);
        if (number == GUILTY && strstr(when, "after"))
            write_after_free(early_next);
    }
    return 0;
}
