// usage: pipeline right|wrong|filled
// A small computation over plain, pooled and managed memory. `wrong` changes an argument of its
// fourth launch, and `filled` what a buffer is cleared to.
#include <cstdio>

const int n = 256;

struct view {
    int first;
    int count;
    float *data;
};

__global__ void fill(float *y, int count, float value)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] = value;
}

template <class T> __global__ void scale(const T *x, T *y, int at)
{
    y[at] = x[at] * x[0];
}

__global__ void add(view to, const float *from)
{
    int i = to.first + threadIdx.y * blockDim.x + threadIdx.x;
    if (i < to.first + to.count)
        to.data[i] += from[i];
}

__global__ void stretch(float *y, int at, float factor)
{
    y[at] *= factor;
}

int main(int, char **argv)
{
    static float twos[n];
    for (float &two : twos)
        two = 2;
    cudaStream_t work, copies;
    cudaStreamCreateWithFlags(&work, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&copies, cudaStreamNonBlocking);
    float *d_x, *d_half, *d_pooled, *shared;
    cudaMalloc(&d_x, sizeof twos);
    cudaMalloc(&d_half, sizeof twos);
    cudaMallocAsync(&d_pooled, sizeof twos, work);
    cudaMallocManaged(&shared, sizeof twos);
    for (int i = 0; i < n; i++)
        shared[i] = 1;
    cudaMemcpy(d_x, twos, sizeof twos, cudaMemcpyHostToDevice);
    cudaMemsetAsync(d_pooled, *argv[1] == 'f', sizeof twos, work);
    cudaDeviceSynchronize();

    // Only half of this buffer ever gets a value.
    fill<<<2, 64, 0, work>>>(d_half, n / 2, 3); // READY
    scale<<<1, 1, 0, work>>>(d_x, d_pooled, 5);
    add<<<1, dim3(2, 2), 0, work>>>(view{4, 3, shared}, d_pooled);
    stretch<<<1, 1, 0, work>>>(d_half, 7, *argv[1] == 'w' ? 2.5f : 2); // STRETCH

    // The copy is to a part of the buffer that the kernel leaves alone.
    cudaMemsetAsync(d_x + 200, 0, 8 * sizeof(float), copies);
    cudaLaunchConfig_t config = {dim3(1), dim3(1), 0, work};
    cudaLaunchKernelEx(&config, stretch, d_x, 9, 4.0f);
    cudaMemsetAsync(d_x + 210, 0, sizeof(float), copies);
    cudaStreamSynchronize(copies);
    cudaStreamDestroy(copies);
    add<<<1, 1, 0, work>>>(view{7, 1, shared}, d_half);

    cudaDeviceSynchronize();
    printf("%g %g %s\n", shared[5], shared[7], cudaGetErrorName(cudaGetLastError())); // DONE
}
