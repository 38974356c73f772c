/* Launches one OpenMP offload kernel twice. It changes y[4] and y[5]. */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    int n = 64;
    float *x = malloc(n * sizeof *x), *y = malloc(n * sizeof *y);
    for (int i = 0; i < n; i++) {
        x[i] = (float)i;
        y[i] = 1;
    }
    for (int launch = 0; launch < 2; launch++) {
#pragma omp target map(to : x [0:n]) map(tofrom : y [0:n])
        for (int i = 4; i < 6; i++)
            y[i] += 2 * x[i];
    }
    printf("y[4] = %g\n", y[4]);
    return 0;
}
