/* A loop to put scripted breakpoints in. Its argument is the size of each step. */
#include <stdlib.h>

#include "fixture.h"

int total;

static int twice(int value)
{
    return 2 * value;
}

static void add(int amount)
{
    total += amount;
}

int main(int argc, char **argv)
{
    int step = argc > 1 ? atoi(argv[1]) : 1;
    for (int i = 0; i < 3; i++) {
        STOP(); // BEFORE
        add(twice(step) / 2);
        STOP(); // AFTER
    }
    return 0; // END
}
