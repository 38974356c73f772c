/* Regions whose arguments, teams and allocations are known. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    N = 16,
};

struct view {
    float *cells;
    int count;
};

#pragma omp declare target
int counter;
#pragma omp end declare target

static void fill(float *cells, float value, short stride, double scale, char *nothing)
{
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(1)
    for (int i = 0; i < N; i++)
        cells[i] = value * scale + stride + (nothing != NULL);
}

int main(int argc, char **argv)
{
    /* With an argument, everything lies elsewhere. */
    void *shift = malloc(argc > 1 ? strtoul(argv[1], NULL, 10) : 1);
    float *sent = calloc(N, sizeof *sent), *empty = calloc(N, sizeof *empty);
    float *late = calloc(N, sizeof *late), result[N];
#pragma omp target enter data map(to : sent [0:N])
#pragma omp target enter data map(alloc : empty [0:N])
    float *raw = omp_target_alloc(N * sizeof *raw, 0);
#pragma omp target enter data map(alloc : late [0:N])

    fill(sent, 0, 0, 0, NULL);
    fill(empty, 1.5F, -2, 0.25, NULL);
    struct view v = {raw, N};
#pragma omp target firstprivate(v)
    v.cells[0] = (float)v.count;
#pragma omp target map(from : result) map(tofrom : counter)
    result[0] = late[0] = (float)++counter;

#pragma omp target update to(empty [0:N])
    omp_target_memcpy(raw, sent, N * sizeof *raw, 0, 0, 0, omp_get_initial_device());
#pragma omp target map(always, to : late [0:N]) is_device_ptr(raw)
    late[1] = raw[1] = empty[1] = 7;

    /* The same memory, for one region and then as a new allocation. */
#pragma omp target exit data map(delete : sent [0:N])
#pragma omp target map(tofrom : sent [0:N])
    sent[2] = 8;
#pragma omp target data map(tofrom : sent [0:N])
#pragma omp target
    sent[3] = 9;
    printf("%g %g\n", sent[2], sent[3]);
    free(shift);
    return 0;
}
