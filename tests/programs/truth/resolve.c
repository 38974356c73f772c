/* Pointers that lead to different objects at two stops, and locals in two threads. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct job {
    int id;
    unsigned done : 1, tries : 5;
};

struct job *current, *later;
static __thread int own;
static int *volatile workers_count, *volatile workers_own;

static void *work(void *unused)
{
    int count = 2;
    workers_count = &count;
    workers_own = &own;
    for (;;)
        pause();
}

static void step(int count)
{
    current = calloc(1, sizeof *current); // BEFORE
    later = current;
    current->id = count;
} // AFTER

int main(void)
{
    int count = 1;
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    while (!workers_own)
        sched_yield();
    current = calloc(1, sizeof *current);
    step(count);
    return 0;
}
