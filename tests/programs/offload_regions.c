/* OpenMP target regions of many kinds. It prints a sum that depends on every one of them. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

struct particle {
    float x, y;
    int id;
};

struct series {
    int length;
    double *values;
};

#pragma omp declare target
int counter[4];
#pragma omp end declare target

static void shift(float *v)
{
#pragma omp target
    v[3] += 100;
}

int main(void)
{
    int n = 64;
    struct particle p[4] = {0};
    double storage[8] = {0};
    struct series s = {8, storage};
    float grid[4][8] = {0};
    float *x = malloc(n * sizeof *x), *y = malloc(n * sizeof *y);
    for (int i = 0; i < n; i++) {
        x[i] = (float)i;
        y[i] = 1;
    }

#pragma omp target map(to : x [0:n]) map(tofrom : y [0:n], p)
    {
        y[4] += 2 * x[4];
        x[0] = 99; /* never reaches the host */
        p[2].id = 7;
        counter[1]++;
    }

#pragma omp target data map(tofrom : x [0:n], y [0:n]) map(tofrom : s, s.values [0:8])
    {
        y[10] = -5; // INSIDE_DATA
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(2)
        for (int i = 10; i < 12; i++)
            y[i] += 1;
        shift(x); // AFTER_LOOP
#pragma omp target
        s.values[2] = 0.5;
    }

#pragma omp target map(tofrom : y [16:8]) nowait // AFTER_DATA
    y[17] = 5;
#pragma omp taskwait

#pragma omp target map(always, tofrom : grid [1:2] [0:8], s.length)
    {
        grid[2][5] = 3;
        s.length = 9;
    }

    int device = omp_get_default_device();
    int *raw = omp_target_alloc(4 * sizeof *raw, device);
    omp_target_memcpy(raw, (int[4]){0}, 4 * sizeof *raw, 0, 0, device, omp_get_initial_device());
#pragma omp target is_device_ptr(raw) map(tofrom : y [0:n])
    {
        raw[2] = 6;
        y[20] = (y[0] - 1) / (y[1] - 1);
    }
    omp_target_free(raw, device); // AFTER_NAN

    double sum = p[2].id + storage[2] + grid[2][5] + s.length + counter[1];
    for (int i = 0; i < 20; i++)
        sum += (i + 1) * (x[i] + 3 * y[i]);
    printf("sum %g\n", sum);
    free(x);
    free(y);
    return 0;
}
