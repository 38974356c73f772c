/* A target region that reaches a buffer only through a struct that it takes by value. */
#include <omp.h>

struct view {
    int *cells;
    long length;
};

int main(void)
{
    int zeros[8] = {0};
    struct view view = {omp_target_alloc(sizeof zeros, 0), 8};
    omp_target_memcpy(view.cells, zeros, sizeof zeros, 0, 0, 0, omp_get_initial_device());
#pragma omp target firstprivate(view)
    view.cells[3] = 42;
    return 0;
}
