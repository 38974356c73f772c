/* Chains that are kept, dropped and never stored, on a thread that ends and so holds none. */
#include <pthread.h>
#include <stdlib.h>

struct link {
    struct link *next;
    long serial, padding[5];
} * kept, *dropped;
void *untyped;
unsigned long leftover; /* the address of a free block, which the untyped chain then takes */

static struct link *chain(int length)
{
    struct link *first = NULL;
    while (length--) {
        struct link *link = calloc(1, sizeof *link);
        *link = (struct link){first, length + 1};
        first = link;
    }
    return first;
}

static void *prepare(void *unused)
{
    dropped = chain(31);
    struct link *first = dropped;
    dropped = first->next;
    leftover = (unsigned long)first;
    free(first);
    return unused;
}

static void *work(void *unused)
{
    untyped = chain(40);
    kept = chain(200);
    chain(7);
    dropped = NULL;
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, prepare, NULL);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, work, NULL); // BEFORE
    pthread_join(thread, NULL);
    return 0; // AFTER
}
