/* The host's copies are stale: a "target update from" is missing. */
#include <stdlib.h>

int main(void)
{
    int n = 64;
    double *v = calloc(n, sizeof *v);
    int *w = calloc(n, sizeof *w);
#pragma omp target enter data map(to : v [0:n], w [0:n])
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
        v[i] = 1;
        w[i] = i == 9;
    }
    return 0; // STALE
}
