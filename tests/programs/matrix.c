/* Five things that numerical code does to a matrix, rightly and wrongly. */
#include <stdlib.h>

enum {
    N = 1024,
};

float grid[N][N];
float *field; /* N by N too, but the debugger cannot know that */

static void fill(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            field[i * N + j] = grid[i][j] = 1 + (float)((i * 37 + j * 101) % 1999) / 2003;
}

static void relax(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            grid[i][j] = grid[i][j] * 0.9F + 0.05F;
}

static void raise_tile(float *matrix)
{
    for (int i = 256; i < 320; i++)
        for (int j = 512; j < 576; j++)
            matrix[i * N + j] += 1;
}

static void set_column(void)
{
    for (int i = 0; i < N; i++)
        grid[i][7] = -1;
}

/* Rounding noise, with three real faults in it. */
static void rescale(void)
{
    volatile float zero = 0;
    for (int i = 0; i < N * N; i++)
        field[i] = field[i] * 3.1F / 3.1F;
    field[70000] = zero / zero;
    field[70001] = 1 / zero;
    field[900000] += 0.5F;
}

/* The bounds are off by one. */
static void add_two(void)
{
    for (int i = 0; i < N - 1; i++)
        for (int j = 0; j < N - 1; j++)
            grid[i][j] += 2;
}

int main(void)
{
    field = malloc(sizeof grid);
    fill();
    relax();              // FILLED
    raise_tile(*grid);    // RELAXED
    set_column();         // TILE
    rescale();            // COLUMN
    add_two();            // RESCALED
    raise_tile(field);    // ADDED
    return field == NULL; // DONE
}
