/* Waits at the same place in every run. With an argument, it has changed three things by then. */
#include <stdio.h>
#include <stdlib.h>

struct account {
    long id;
    int balance;
} * account;
int steps = 1;
char tail[64 << 10]; /* runs on past the last page of the file */

int main(int argc, char **argv)
{
    (void)argv;
    account = calloc(1, sizeof *account);
    account->balance = argc > 1 ? 45 : 50;
    steps = argc > 1 ? 2 : 1;
    tail[sizeof tail / 2] = argc > 1 ? 0x5a : 0x11;
    puts("ready"); // READY
    fflush(stdout);
    return getchar();
}
