/* A device array that is nearly the host's. */
#include "driver_api.h"

int main(void)
{
    int n = 16;
    float h_y[16] = {[3] = 7};
    CUdeviceptr d_y;
    if (cuMemAlloc_v2(&d_y, sizeof h_y))
        return 1;
    for (int i = 0; i < n; i++)
        *(float *)standin_memory(d_y + i * sizeof(float)) = i == 5 ? 2 : h_y[i];
    return 0; // STALE
}
