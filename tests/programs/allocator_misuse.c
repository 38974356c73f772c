/* Right and wrong uses of freed blocks, for jemalloc and mimalloc. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "fixture.h"
#include "sleepers.h"

#ifdef JEMALLOC
enum {
    CACHE_FLAG_SHIFT = 8,
};
void *mallocx(size_t, int);
void sdallocx(void *, size_t, int);
int mallctl(const char *, void *, size_t *, void *, size_t);
#else
void *mi_heap_new(void), *mi_heap_malloc(void *, size_t);
#endif

struct order {
    long id, price, amount, fee, tax, total, spare[8];
};

struct order *neighbours[8], *stale, *second;
void *kept, *own_cache_block, *aligned;

void writes_to_a_block_freed_before(void)
{
    kept = malloc(3000);
    stale->amount = 7;
}

void frees_and_then_writes(void)
{
    free(second);
    second->total = 9;
}

void uses_a_block_again(void)
{
    struct order *order = malloc(sizeof *order);
    order->amount++;
#ifdef JEMALLOC
    sdallocx(order, sizeof *order, 0); /* which does not call free */
#else
    free(order);
#endif
}

/* mimalloc has given a thread none of its first segment's pages until it needs them. */
void allocates_in_a_thread(void)
{
    free(memset(malloc(3 << 20), 1, 3 << 20));
}

static void *work(void *unused)
{
    free(malloc(1));
    await_sleepers();
    allocates_in_a_thread();
    return unused;
}

static void use_a_cache_or_heap_of_its_own(void)
{
#ifdef JEMALLOC
    unsigned cache;
    size_t size = sizeof cache;
    mallctl("tcache.create", &cache, &size, NULL, 0);
    int flags = (int)(cache + 2) << CACHE_FLAG_SHIFT;
    own_cache_block = mallocx(500, flags);
    sdallocx(mallocx(500, flags), 500, flags);
#else
    own_cache_block = mi_heap_malloc(mi_heap_new(), 500);
#endif
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    for (int i = 0; i < 8; i++)
        neighbours[i] = calloc(1, sizeof(struct order));
    stale = calloc(1, sizeof *stale);
    second = calloc(1, sizeof *second);
    stale->id = second->id = stale->price = second->price = 1;
    free(stale);
    STOP(); // READY
    use_a_cache_or_heap_of_its_own();
    aligned = aligned_alloc(4096, 5000);
    STOP(); // OWN_CACHE
    writes_to_a_block_freed_before();
    frees_and_then_writes();
    uses_a_block_again();
    uses_a_block_again();
    free(neighbours[0]);
    free(neighbours[1]);
    free(neighbours[2]);
    STOP(); // HEALTHY
    neighbours[1]->id = 0x41414141;
    STOP();              // LINK
    free(neighbours[3]); /* or the next would get the place in the cache that it came from */
    free(neighbours[4]); // FIRST_FREE
    free(neighbours[5]);
    free(neighbours[4]); // SECOND_FREE
    return 0;            // TWICE
}
