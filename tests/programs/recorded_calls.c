/* Calls to record. usage: recorded_calls [FAULT], which is planted at the third of five. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    double *levels;
    int count, steps;
} tank;

static tank *reservoir;
static const char *fault = "";
static int leak; /* differs between the runs, but is outside any WHAT */
int own_pid;     /* differs in every run, and no call writes it */

void drain(tank *t, double share)
{
    for (int i = 0; i < t->count; i++)
        t->levels[i] -= t->levels[i] * share;
    if (t->steps++ == 2)
        t->levels[5] -= leak;
}

int main(int argc, char **argv)
{
    fault = argc > 1 ? argv[1] : "";
    leak = strcmp(fault, "leak") == 0;
    own_pid = getpid();
    reservoir = calloc(1, sizeof *reservoir);
    reservoir->count = 8;
    reservoir->levels = calloc(8, sizeof(double));
    for (int i = 0; i < 8; i++)
        reservoir->levels[i] = 64;
    for (int call = 1; call <= 5; call++) {
        if (call == 3 && strcmp(fault, "refill") == 0)
            reservoir->levels[2] = 32;
        drain(reservoir, call == 3 && strcmp(fault, "share") == 0 ? 0.25 : 0.5); // CALL
    }
    printf("%g\n", reservoir->levels[5]);
    return 0;
}
