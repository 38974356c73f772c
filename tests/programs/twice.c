/* A deterministic program whose state is full of addresses. argv[1][0] is its one input. */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.h"

struct item {
    struct item *next;
    char *label;
    int weight;
};

struct __attribute__((packed)) odd {
    char tag;
    void *target;
};

#ifdef REBUILT
long newcomer[40] = {1};
struct shape {
    int height, width;
} shape = {3, 4};
#else
long leaver = 1;
struct shape {
    int width, height;
} shape = {3, 4};
#endif

struct item *list;
struct odd odd;
/* Stands for memory that is initialised in part, over what a pointer left there. */
struct {
    int unset, set;
} __attribute__((aligned(8))) leftover;
int *pages, *list_end, table[4];
int *cursor;
int total;
pid_t self;
jmp_buf escape;
int (*printer)(const char *);
__thread int *thread_cursor;
static pthread_barrier_t started;

static void *idle(void *argument)
{
    int *mine = malloc(100);
    *mine = 7;
    thread_cursor = mine;
    pthread_barrier_wait(&started);
    pause();
    return argument;
}

static void push(int weight)
{
    struct item *item = calloc(1, sizeof *item);
    item->label = strdup("an item");
    item->weight = weight;
    item->next = list;
    list = item;
    total += weight;
}

NOINLINE void ready(void)
{
    STOP();
}

int main(int argc, char **argv)
{
    long input = argc > 1 ? argv[1][0] : 0;
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, idle, NULL);
    pthread_barrier_wait(&started);
    /* Moves every later block, without changing what the program holds in the end. */
    void *spacer = getenv("SHIFT") ? malloc(5000) : NULL;
    for (int i = 0; i < 5; i++)
        push(i == 3 ? input : i);
    free(spacer);
    spacer = NULL;
    pages = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pages[1000] = input;
    cursor = &table[input % 4];
    list_end = table + 4;
    odd.target = list;
    memcpy(&leftover, &list, sizeof leftover);
    leftover.set = input;
    self = getpid();
    printer = puts;
    long *near = &input;
    KEEP(near);
    if (!setjmp(escape))
        usleep(20000); /* for the other thread to reach pause() */
    ready();           // READY
    return 0;
}
