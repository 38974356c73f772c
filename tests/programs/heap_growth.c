/* A table of argv[1] blocks, half behind untyped pointers. Then one changes; then it leaks. */
#include <stdlib.h>

#include "fixture.h"

struct entry {
    long hits;
    struct entry *next;
    void *value;
};

struct entry **buckets;
long nbuckets;

static struct entry *make(struct entry *next)
{
    struct entry *entry = malloc(sizeof *entry);
    void **value = calloc(1, 40);
    *entry = (struct entry){0, next, value};
    return entry;
}

static void add(long count)
{
    for (unsigned long i = 0; i < (unsigned long)count; i++) {
        struct entry **bucket = &buckets[i * 2654435761U % nbuckets];
        *bucket = make(*bucket);
    }
}

int main(int argc, char **argv)
{
    long entries = (argc > 1 ? strtol(argv[1], NULL, 0) : 1000) / 2;
    nbuckets = entries / 2;
    buckets = calloc(nbuckets, sizeof *buckets);
    add(entries);
    STOP(); // BUILT
    buckets[0]->hits++;
    STOP(); // ONE_CHANGED
    add(entries / 10);
    for (long i = 0; i < nbuckets; i += 10) {
        struct entry *first = buckets[i];
        if (first) {
            buckets[i] = NULL;
            free(first);
        }
    }
    STOP(); // LEAKED
    return 0;
}
