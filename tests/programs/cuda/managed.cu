// Kernels that change variables of every kind, and managed memory.
#include <cstdio>

__device__ __managed__ int counter;
__device__ __managed__ double total;
__device__ int hits[4];
__constant__ float step = 0.5;

namespace tally
{
static __device__ float sums[3];
}

__global__ void bump()
{
    counter++;
    total += 2;
    hits[1]++;
    tally::sums[2] += step;
}

__global__ void store(float *y, int at, float value)
{
    y[at] = value; // STORING
}

int main()
{
    float *shared;
    cudaMallocManaged(&shared, 1024 * sizeof(float));
    shared[3] = 1;
    bump<<<1, 1>>>();
    cudaDeviceSynchronize();

    bump<<<1, 1>>>(); // WARM
    store<<<1, 1>>>(shared, 3, 7);
    cudaDeviceSynchronize();
    printf("%d %g %g\n", counter, total, shared[3]); // STORED
}
