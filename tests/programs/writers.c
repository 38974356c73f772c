/* Small objects with several writers: plain stores, the C library, threads and the kernel. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "fixture.h"

int counter;
struct {
    char name[8];
    long hits;
} label __attribute__((aligned(16)));
struct {
    unsigned mode : 3, level : 5;
} flags;
struct {
    int slots[64];
    int used;
} table;
int from_kernel __attribute__((aligned(256)));
long turns __attribute__((aligned(256)));
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void tick(void)
{
    counter++; // TICK
}

static void rename_to(const char *name)
{
    strcpy(label.name, name); // RENAME
}

static void *take_turns(void *unused)
{
    for (int i = 0; i < 5; i++) {
        pthread_mutex_lock(&lock);
        turns++; // TURN
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static int sum_to(int last)
{
    int sum = 0;
    for (int i = 1; i <= last; i++) // SUMMING
        sum += i;
    return sum;
}

static void use_the_stack(void)
{
    volatile char filler[128];
    for (size_t i = 0; i < sizeof filler; i++)
        filler[i] = 0x55;
}

int main(void)
{
    int ends[2], answer = 42;
    if (pipe(ends) != 0 || write(ends[1], &answer, sizeof answer) < 0)
        return 1;
    counter = 1;                 // START
    counter = 2;                 // SECOND
    tick();                      // CALL
    for (int i = 0; i < 10; i++) // LOOP
        tick();                  // LOOPED
    counter = 0;                 // RESET
    rename_to("alice");
    flags.level = 9;
    flags.mode = 5; // MODE
    table.slots[7] = 70;
    table.used = 1;
    STOP(); // PLAIN

    if (read(ends[0], &from_kernel, sizeof from_kernel) < 0)
        return 1;
    STOP(); // READ
    from_kernel = 0;

    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, take_turns, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    STOP(); // JOINED

    answer = sum_to(3);
    use_the_stack();
    STOP(); // SUMMED
    counter = answer;
    _exit(0); // LEAVE
}
