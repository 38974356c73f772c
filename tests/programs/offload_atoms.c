/* One NaN among many ordinary changes, in an array of structs that lives for one region. */
#include <math.h>
#include <stdlib.h>

typedef struct {
    float x, y;
    int id;
} atom;

int main(int argc, char **argv)
{
    (void)argv;
    int n = 64;
    float below = (float)-argc;
    atom *a = calloc(64, sizeof *a);
    a[50].y = 7;
#pragma omp target teams distribute parallel for map(tofrom : a [0:n]) // REGION
    for (int i = 0; i < n; i++) {
        a[i].x = (float)i;
        a[i].y = i == 50 ? sqrtf(below) : 1;
    }
    return !isnan(a[50].y);
}
