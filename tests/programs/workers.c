/* Threads that each change a local and a thread-local. It waits for a line, to be attached to. */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "fixture.h"

enum {
    WORKERS = 3,
};

int generation = 1;
__thread int per_thread = 5;
static pthread_barrier_t barrier;

static void *work(void *argument)
{
    long progress = (long)argument;
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    progress *= 100;
    per_thread = (int)progress + 1;
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return (void *)progress;
}

int main(void)
{
    pthread_t threads[WORKERS];
    pthread_barrier_init(&barrier, NULL, WORKERS + 1);
    for (long i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i + 1));
    pthread_barrier_wait(&barrier);

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("ready");
    fflush(stdout);
    getchar();

    generation = 2;
    STOP(); // BEFORE
    pthread_barrier_wait(&barrier);
    generation = 3;
    per_thread = 6;
    pthread_barrier_wait(&barrier);
    STOP(); // AFTER
    return 0;
}
