/* Target regions, of which the argument chooses those that stay on the host. It prints those. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

static int on_host[3];

__attribute__((noinline)) void with_teams(int offload)
{
#pragma omp target teams distribute parallel for map(on_host) if (target : offload)
    for (int i = 0; i < 1; i++)
        on_host[0] = omp_is_initial_device();
}

__attribute__((noinline)) void with_threads(int offload)
{
#pragma omp target parallel map(on_host) num_threads(1) if (target : offload)
    on_host[1] = omp_is_initial_device();
}

__attribute__((noinline)) void serial(int offload)
{
#pragma omp target map(on_host) if (target : offload)
    on_host[2] = omp_is_initial_device();
}

int main(int argc, char **argv)
{
    const char *chosen = argc > 1 ? argv[1] : "";
    for (int round = 0; round < 3; round++) { // ROUNDS
        with_teams(!strstr(chosen, "with_teams"));
        with_threads(!strstr(chosen, "with_threads"));
        serial(!strstr(chosen, "serial"));
    }
    const char *const names[] = {"with_teams", "with_threads", "serial"};
    for (int i = 0; i < 3; i++)
        if (on_host[i])
            printf("%s\n", names[i]);
    return 0;
}
