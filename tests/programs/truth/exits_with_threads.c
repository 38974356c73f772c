/* Ends straight after its last call, while many other threads are alive. */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum {
    THREADS = 30,
};

int calls;
static _Atomic int started;

__attribute__((noinline)) void bump(int *count)
{
    ++*count;
}

static void *idle(void *unused)
{
    started++;
    pause();
    return unused;
}

int main(void)
{
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, idle, NULL);
    }
    while (started < THREADS)
        sched_yield();
    bump(&calls);
    _exit(0); // LAST
}
