/* Two threads that add to one counter with no lock: one by 1, and the other by 1,000. */
#include <pthread.h>

#include "fixture.h"

long total;

static void *add_ones(void *unused)
{
    for (int i = 0; i < 15; i++)
        __sync_fetch_and_add(&total, 1);
    return unused;
}

int main(void)
{
    pthread_t other;
    STOP(); // START
    pthread_create(&other, NULL, add_ones, NULL);
    for (int i = 0; i < 15; i++)
        __sync_fetch_and_add(&total, 1000);
    pthread_join(other, NULL);
    STOP(); // JOINED
    return 0;
}
