/* One thread calls a function for as long as another loads and unloads a library. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_bool is_done;
int ticks;

void tick(void)
{
    ticks++;
}

static void *load(void *unused)
{
    for (int i = 0; i < 15; i++)
        dlclose(dlopen("libanl.so.1", RTLD_NOW));
    is_done = 1;
    return unused;
}

int main(void)
{
    pthread_t loader;
    pthread_create(&loader, NULL, load, NULL);
    do
        tick();
    while (!is_done);
    return pthread_join(loader, NULL); // DONE
}
