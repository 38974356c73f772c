/*
 * Changes its state for each line of input, and dumps core when that ends. The line "hide" keeps
 * its vault out of cores.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "fixture.h"

enum {
    PAGE = 4096,
    VAULT_SIZE = 16 * PAGE,
};

struct account {
    long balance;
} * account;
int steps;
__thread int per_thread = 1;
char *vault;

static void *idle(void *argument)
{
    for (;;)
        pause();
    return argument;
}

static inline __attribute__((always_inline)) void serve(void)
{
    int served = 100;
    char line[16] = "";
    KEEP(served);
    do {
        puts("ready");
        fflush(stdout);
        if (!fgets(line, sizeof line, stdin))
            abort();
        if (strcmp(line, "hide\n") == 0) {
            madvise(vault, VAULT_SIZE, MADV_DONTDUMP);
            continue;
        }
        steps++;
        served++;
        per_thread++;
        account->balance -= 5;
        KEEP(served);
    } while (1);
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    account = malloc(sizeof *account);
    account->balance = 50;
    char *guarded =
        mmap(NULL, VAULT_SIZE + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    vault = guarded + PAGE;
    mprotect(vault, VAULT_SIZE, PROT_READ | PROT_WRITE);
    memset(vault, 7, VAULT_SIZE);
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    serve();
}
