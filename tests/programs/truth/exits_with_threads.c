/* Ends straight after its last call, while many other threads are alive. */
#include <pthread.h>
#include <unistd.h>

enum {
    THREADS = 30,
};

int calls;
static pthread_barrier_t started;

__attribute__((noinline)) void bump(int *count)
{
    ++*count;
}

static void *idle(void *unused)
{
    pthread_barrier_wait(&started);
    pause();
    return unused;
}

int main(void)
{
    pthread_barrier_init(&started, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, idle, NULL);
    }
    pthread_barrier_wait(&started);
    bump(&calls);
    _exit(0); // LAST
}
