// Kernels on two streams and in a graph. One makes a NaN, and the last one faults.
#include <cstdio>

__device__ int hits[4];

__global__ void saxpy(int first, int count, float a, const float *x, float *y)
{
    int i = first + threadIdx.x;
    if (threadIdx.x < count)
        y[i] += a * x[i];
    if (threadIdx.x == 0)
        hits[1]++;
}

__global__ void divide(float *y, int at, float by)
{
    y[at] = (y[at] - y[at]) / by;
}

__global__ void fault(float *y)
{
    __trap();
}

int main()
{
    const int n = 1024;
    static float ones[n];
    for (float &one : ones)
        one = 1;
    float *d_x, *d_y;
    if (cudaMalloc(&d_x, sizeof ones) != cudaSuccess ||
        cudaMalloc(&d_y, sizeof ones) != cudaSuccess) {
        puts(cudaGetErrorName(cudaGetLastError()));
        return 1;
    }
    cudaMemcpy(d_x, ones, sizeof ones, cudaMemcpyHostToDevice);
    cudaMemcpy(d_y, ones, sizeof ones, cudaMemcpyHostToDevice);

    saxpy<<<1, 32>>>(17, 2, 2, d_x, d_y); // FILLED
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking); // QUEUED
    cudaDeviceSynchronize();

    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    saxpy<<<1, 32, 0, stream>>>(40, 1, 4, d_x, d_y);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&ready, graph, 0);
    cudaGraphLaunch(ready, stream);

    divide<<<1, 1, 0, stream>>>(d_y, 100, 0); // DIVIDE
    cudaStreamSynchronize(stream);
    cudaMemcpy(ones, d_y, sizeof ones, cudaMemcpyDeviceToHost);
    printf("%g %g %s\n", ones[17], ones[40], cudaGetErrorName(cudaGetLastError()));
    fflush(stdout);

    fault<<<1, 1, 0, stream>>>(d_y); // FAULT
    return cudaStreamSynchronize(stream) == cudaSuccess;
}
