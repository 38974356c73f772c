/*
 * Each mode changes an int from 1 to 42, between two stops, in memory that looks like dead stack.
 * `target` points to it.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../fixture.h"

enum {
    STACK_SIZE = 1 << 17,
    PAGE = 4096,
};

int *target;
static const char *mode;
static _Alignas(16) char global_stack[STACK_SIZE];
static pthread_barrier_t barrier;

NOINLINE void before(void)
{
    STOP();
}

NOINLINE void after(void)
{
    STOP();
    STOP();
}

/* Leaves another number in stack that really is dead. */
NOINLINE static void litter(int value)
{
    int deep[256] = {value};
    KEEP(deep);
}

NOINLINE static void change(void)
{
    litter(1);
    before();
    litter(2);
    *target = 42;
    after();
    _exit(0);
}

static void handle(int number)
{
    (void)number;
    change();
}

/* Suspends itself, and goes on at `top` by one of several means. */
NOINLINE static void suspend(char *top)
{
    int result[200] = {1};
    target = result;
    if (strstr(mode, "jump"))
        __asm__ volatile("mov %0, %%rsp; xor %%ebp, %%ebp; push $0; jmp *%1" ::"a"(top), "c"(change)
                         : "memory");
    if (strstr(mode, "call"))
        __asm__ volatile("mov %0, %%rsp; call *%1" ::"a"(top), "c"(change) : "memory");
    sigaltstack(&(stack_t){.ss_sp = top - STACK_SIZE, .ss_size = STACK_SIZE}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGALRM);
    target = NULL;
}

static void *lend_own_frame(void *unused)
{
    _Alignas(16) char stack[STACK_SIZE];
    suspend(stack + STACK_SIZE);
    return unused;
}

static void *finish(void *unused)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    litter(gettid());
    return unused;
}

/* A thread finishes between the stops. If the stack was the program's, it holds data again. */
static void outlive_thread(char *stack)
{
    static int elsewhere;
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack)
        pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    target = stack ? (int *)(stack + PAGE) : &elsewhere;
    *target = 1;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, &attributes, finish, NULL);
    pthread_barrier_wait(&barrier);
    before();
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    *target = 42;
    after();
    /* Neither stop sees this one. */
    pthread_create(&thread, &attributes, finish, NULL);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    before();
}

static char *map_guarded_stack(void)
{
    char *map = mmap(NULL, STACK_SIZE + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(map + PAGE, STACK_SIZE, PROT_READ | PROT_WRITE);
    return map + PAGE;
}

/* The literal lies in the red zone, below the only local. */
NOINLINE static void use_literal(void)
{
    int *numbers = (int[]){1, 1, 1, 1};
    target = numbers;
    STOP(); // LITERAL_SET
    *numbers = 42;
    STOP(); // LITERAL_CHANGED
    target = NULL;
}

int main(int argc, char **argv)
{
    _Alignas(16) char stack[STACK_SIZE];
    pthread_t thread;
    mode = argv[argc - 1];
    use_literal();
    if (strstr(mode, "finished")) {
        outlive_thread(strstr(mode, "mapped")   ? map_guarded_stack()
                       : strstr(mode, "global") ? global_stack
                       : strstr(mode, "heap")   ? malloc(STACK_SIZE)
                       : strstr(mode, "frame")  ? stack
                                                : NULL);
    } else if (strstr(mode, "thread")) {
        pthread_create(&thread, NULL, lend_own_frame, NULL);
        pthread_join(thread, NULL);
    } else {
        char *base = strstr(mode, "global") ? global_stack
                     : strstr(mode, "heap") ? malloc(STACK_SIZE)
                                            : stack;
        suspend(base + STACK_SIZE);
    }
    _exit(0);
}
