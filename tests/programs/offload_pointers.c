/* A mapped struct with padding and pointers. A region aims one at the element that is asked for. */
#include <stdlib.h>
#include <string.h>

struct list {
    int count;
    double *cells, *chosen;
    void *on_host;
};

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    /* The first argument moves all that follows, and fills the padding. */
    struct list list;
    int shift = (int)strtol(argv[1], NULL, 10), choice = (int)strtol(argv[2], NULL, 10);
    memset(&list, shift, sizeof list);
    list.on_host = malloc(1000 * (size_t)shift);
    list.on_host = malloc(1000);
    list.count = 8;
    list.cells = calloc(8, sizeof *list.cells);
    list.chosen = NULL;
#pragma omp target data map(to : list, list.cells [0:8])
    {
#pragma omp target
        list.cells[1] = list.count;
#pragma omp target
        list.chosen = list.cells + choice;
    }
    return 0;
}
