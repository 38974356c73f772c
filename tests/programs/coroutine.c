/* A coroutine whose stack is a buffer on the main stack changes a suspended frame below it. */
#include <ucontext.h>

#include "fixture.h"

static ucontext_t suspended, coroutine;
int *waiting;

static void body(void)
{
    STOP(); // BEFORE
    *waiting = 0x55;
    STOP(); // AFTER
}

static int yield(void)
{
    int result = 0;
    waiting = &result;
    swapcontext(&suspended, &coroutine);
    waiting = 0;
    return result;
}

int main(void)
{
    char stack[16384];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &suspended;
    makecontext(&coroutine, body, 0);
    return yield() != 0x55;
}
