/* Functions that keep or break their promises. The first argument picks what the program does. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.h"

int calls;
static jmp_buf escape;
static volatile sig_atomic_t signalled;

static void on_signal(int number)
{
    signalled = number;
}

NOINLINE long sum(const int *values, int n)
{
    long total = 0;
    for (int i = 0; i < n; i++)
        total += values[i];
    return total;
}

/* With `extra`, it runs past the end. */
NOINLINE void scale(int *values, int n, int extra)
{
    for (int i = 0; i < n + extra; i++)
        values[i] *= 2;
    calls++;
}

NOINLINE void misbehave(const char *how)
{
    if (strcmp(how, "crash") == 0)
        raise(SIGSEGV);
    if (strcmp(how, "exit") == 0)
        _exit(0);
    if (strcmp(how, "jump") == 0)
        longjmp(escape, 1);
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    for (int i = 2; i < argc; i++)
        printf("<%s>\n", argv[i]);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    /* The file is empty, so nobody can read these pages. */
    if (strcmp(how, "unreadable") == 0)
        KEEP(*(char *)mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(tmpfile()), 0));

    int values[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    for (int round = 0; round < 3; round++)
        scale(values, 4, round == 1 && strcmp(how, "overrun") == 0);
    printf("%ld %c\n", sum(values, 8), signalled ? getchar() : '?');
    if (!setjmp(escape))
        misbehave(how);
    return strcmp(how, "fail") == 0 ? 3 : 0;
}
