// A graph that makes a NaN, and a launch on another buffer between its making and its use.
#include <cstdio>

__global__ void divide(float *y, int at, float by)
{
    y[at] = (y[at] - y[at]) / by;
}

int main()
{
    const size_t size = 1024 * sizeof(float);
    float *d_a, *d_b, *d_c;
    cudaMalloc(&d_a, size);
    cudaMalloc(&d_b, size);
    cudaMalloc(&d_c, size);
    cudaMemset(d_a, 0, size);
    cudaMemset(d_b, 0, size);
    cudaMemset(d_c, 0, size);
    cudaDeviceSynchronize();

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    divide<<<1, 1, 0, stream>>>(d_a, 3, 0);
    cudaMemsetAsync(d_c, 1, 1, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&ready, graph, 0); // CAPTURED

    divide<<<1, 1, 0, stream>>>(d_b, 3, 1); // INSTANTIATED
    cudaGraphLaunch(ready, stream);
    cudaStreamSynchronize(stream);
    puts(cudaGetErrorName(cudaGetLastError())); // LAUNCHED
}
