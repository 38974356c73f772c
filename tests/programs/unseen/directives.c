/* For GCC: a loop on the host's threads and, with the argument "offload", an offloaded region. */
#include <string.h>

int main(int argc, char **argv)
{
    int offloads = argc > 1 && strcmp(argv[1], "offload") == 0;
    int v[8];
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 8; i++)
        v[i] = i;
    if (offloads) {
#pragma omp target map(v)
#pragma acc parallel copy(v)
        v[0] = 1;
    }
    return v[0] != offloads;
}
