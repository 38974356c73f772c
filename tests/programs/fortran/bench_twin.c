/* The large array of bench.f90, in C. */
#include <stdio.h>

enum {
    SIDE = 8192,
};

static float field[SIDE * SIDE];

static void add_one(void)
{
    for (int i = 0; i < SIDE * SIDE; i++)
        field[i] += 1;
}

int main(void)
{
    add_one();
    add_one();    // FIELD
    puts("done"); // END
    return 0;
}
