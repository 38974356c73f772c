/* A block to which only another thread's register points, and one to which nothing does. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

volatile uintptr_t hidden, lost; /* their addresses, inverted */
volatile int is_holding;

static void *hold(void *unused)
{
    __asm__ volatile("1: mov %1, %%r15; test %%r15, %%r15; jz 1b\n"
                     "not %%r15; movl $1, %0\n"
                     "2: pause; jmp 2b"
                     : "=m"(is_holding)
                     : "m"(hidden)
                     : "r15");
    return unused;
}

/* A thread that ends takes its registers and its stack with it. */
static void *allocate(void *unused)
{
    lost = ~(uintptr_t)calloc(1, 1000);
    hidden = ~(uintptr_t)calloc(1, 2000);
    return unused;
}

int main(void)
{
    pthread_t holder, allocator;
    pthread_create(&holder, NULL, hold, NULL);
    pthread_create(&allocator, NULL, allocate, NULL); // BEFORE
    pthread_join(allocator, NULL);
    while (!is_holding)
        ;
    return is_holding == 2; // READY
}
