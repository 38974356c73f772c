/* Variables of the program's own that are named like those of the jemalloc that it bundles. */
#include <stddef.h>

#include "fixture.h"

void *je_malloc(size_t), *malloc(size_t);

static long b0, init_lock;
long je_requests, *ours, *libcs;
__thread long tsd_calls;

int main(void)
{
    *(ours = je_malloc(40)) = *(libcs = malloc(40)) = 0;
    STOP(); // BEFORE
    b0 = init_lock = je_requests = tsd_calls = *ours = *libcs = 1;
    for (size_t size = 1; size < 1000000; size *= 2)
        je_malloc(size);
    KEEP(b0);
    KEEP(init_lock);
    return 0; // AFTER
}
