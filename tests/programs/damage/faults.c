/* usage: faults NAME. Makes one mistake with glibc's heap, and prints the address of what it hit.
 */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../fixture.h"

enum {
    TCACHE_DEPTH = 7,
};

char *before, *victim, *after;

/* Hides a pointer's history from the compiler and the linters. */
NOINLINE static void *launder(void *pointer)
{
    KEEP(pointer);
    return pointer;
}

NOINLINE static void allocate(size_t size)
{
    before = calloc(1, 24);
    victim = calloc(1, size);
    after = calloc(1, 24);
}

NOINLINE static void store(void *to, size_t offset, char byte, size_t count)
{
    for (volatile char *at = (char *)launder(to) + offset; count--; at++)
        *at = byte; // STORE
}

NOINLINE static void release(void *block)
{
    free(launder(block));
    STOP();
}

/* Frees the victim past a full cache: into a fastbin if it is small, and otherwise into a bin. */
NOINLINE static void free_past_cache(size_t size)
{
    void *others[TCACHE_DEPTH];
    for (int i = 0; i < TCACHE_DEPTH; i++)
        others[i] = malloc(size);
    for (int i = 0; i < TCACHE_DEPTH; i++)
        free(others[i]);
    free(launder(victim));
}

NOINLINE static void make_mistake(const char *name)
{
    size_t word = sizeof(void *);
    size_t size = strstr(name, "large") ? 2000 : strstr(name, "bin-") == name ? 400 : 40;
    allocate(strstr(name, "plausible") ? 136 : strstr(name, "null") ? 264 : size);
    size_t end = malloc_usable_size(before);
    if (!strcmp(name, "flood")) {
        store(before, 0, 'A', end + word);
    } else if (!strcmp(name, "null")) {
        store(before, end, 0, 1);
    } else if (!strcmp(name, "zero")) {
        store(before, end, 0, word);
    } else if (!strcmp(name, "plausible")) {
        store(before, end, 'A', 1);
    } else if (!strcmp(name, "top")) {
        store(after, malloc_usable_size(after), 'A', word);
        victim = after + malloc_usable_size(after) + word;
    } else if (!strcmp(name, "cache-link") || !strcmp(name, "cache-key")) {
        free(launder(victim));
        store(victim, strstr(name, "key") ? word : 0, 'A', word);
    } else if (!strcmp(name, "fastbin-link") || !strcmp(name, "bin-forward")) {
        free_past_cache(size);
        store(victim, 0, 'A', word);
    } else if (!strcmp(name, "bin-backward")) {
        free_past_cache(size);
        ((char **)launder(victim))[1] = before;
    } else if (!strcmp(name, "bin-footer")) {
        size_t last = malloc_usable_size(victim) - word;
        free_past_cache(size);
        store(victim, last, 1, 1);
    } else if (!strcmp(name, "large-link")) {
        free(launder(victim));
        launder(malloc(4000));
        store(victim, 2 * word, 'A', word);
    } else if (!strcmp(name, "cache-twice")) {
        free(launder(victim));
        store(victim, word, 0, word);
        free(launder(victim));
    } else if (!strcmp(name, "fastbin-twice")) {
        void *other = malloc(size);
        free_past_cache(size);
        free(other);
        free(launder(victim));
    } else if (!strcmp(name, "cache-head")) {
        void *other = malloc(size);
        free(other);
        free(launder(victim));
        store(victim, 0, 'A', word);
        launder(malloc(size));
        victim = NULL;
    } else if (!strcmp(name, "fastbin-count")) {
        free_past_cache(size);
        store(victim, word, 1, 1); // COUNT
    } else if (!strcmp(name, "refused") || !strcmp(name, "large-refused")) {
        release(victim); // FIRST_FREE
        release(victim);
    } else if (!strcmp(name, "overflow")) {
        store(victim, size, 'A', 1);
    }
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    make_mistake(argv[argc - 1]); // START
    printf("%p\n", (void *)victim);
    _Exit(0); // END
}
