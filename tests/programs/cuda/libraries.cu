// Thrust and libcu++ give every file dozens of variables, which no kernel can change.
#include <cassert>
#include <cstdio>
#ifdef __CUDACC__
#include <thrust/execution_policy.h>
#endif

namespace
{
__device__ int thrust_force;
}

__global__ void push(int by)
{
    assert(by > 0);
    thrust_force += by;
}

int main()
{
    for (int i = 0; i < 10; i++)
        push<<<1, 1>>>(2);
    return cudaDeviceSynchronize();
}
