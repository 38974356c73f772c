/*
 * Blocks of unusual sizes and alignments, and then writes that an allocator's headers and check
 * bytes should give away. Those are not instrumented, like a library's under AddressSanitizer.
 */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNCHECKED __attribute__((no_sanitize("address")))

enum {
    ODD = 6,
};

struct account {
    long id, balance, limit;
};

void *odd[ODD];
size_t usable[ODD];
char *name, *title;

UNCHECKED static void fill(volatile char *start, int from, int to, char byte)
{
    for (int i = from; i < to; i++)
        start[i] = byte;
}

UNCHECKED void uses_after_free(void)
{
    volatile struct account *account = calloc(1, sizeof *account);
    free((void *)account);
    account->limit = 7;
}

int main(void)
{
    name = strcpy(malloc(10), "al");
    title = strcpy(malloc(21), "draft");
    odd[0] = malloc(0); // BEFORE
    odd[1] = aligned_alloc(4 << 20, 4 << 20);
    odd[2] = aligned_alloc(256, 256);
    odd[3] = realloc(malloc(200000), 900001);
    odd[4] = realloc(malloc(100), 99);
    odd[5] = calloc(1, 131052);
    for (int i = 0; i < ODD; i++)
        usable[i] = malloc_usable_size(odd[i]);
    uses_after_free();      // ALLOCATED
    fill(name, 0, 11, 'x'); // SOUND
    fill(title, -16, 0, 0); // OVERRUN
    _exit(0);               // UNDERRUN
}
