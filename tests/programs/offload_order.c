/* With an argument, the same arrays are mapped in another order. */
static double in[16] = {1, 2}, out[16], spare[16];

static void square(void)
{
#pragma omp target
    for (int i = 0; i < 16; i++)
        spare[i] = out[i] = in[i] * in[i];
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
#pragma omp target enter data map(alloc : spare, out) map(to : in)
    } else {
#pragma omp target enter data map(to : in) map(alloc : out, spare)
    }
    square();
    return 0;
}
