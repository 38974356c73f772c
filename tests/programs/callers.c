/* Each call has the same return address and stack. Only a register of the caller's differs. */
#include <stdint.h>
#include <stdlib.h>

#include "fixture.h"

struct job {
    long done;
};

volatile uintptr_t hidden[3], current;
volatile int count = 3; /* so that the loop is not unrolled */

NOINLINE void work(void)
{
    ((volatile struct job *)current)->done = 7; // WORK
    STOP();
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        hidden[i] = (uintptr_t)calloc(1, sizeof(struct job));
    for (int i = 0; i < count; i++) {
        struct job *job = (struct job *)hidden[i];
        current = (uintptr_t)job;
        work();
        __asm__ volatile("" ::"r"(job));
    }
    return 0;
}
