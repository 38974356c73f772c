// usage: many LAUNCHES BYTES [copy]
// Prints the microseconds that a launch takes. With `copy`, each is waited for, and its buffer is
// read back before and after, which is the least that a trace must do.
#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void count(int *counter)
{
    ++*counter;
}

int main(int argc, char **argv)
{
    int launches = atoi(argv[1]);
    size_t size = strtoull(argv[2], nullptr, 10);
    void *copy = argc > 3 ? malloc(size) : nullptr;
    int *d_counter;
    cudaMalloc(&d_counter, size);
    cudaMemset(d_counter, 0, sizeof(int));

    // The first half warms up.
    auto start = std::chrono::steady_clock::now();
    for (int i = -launches; i < launches; i++) {
        if (i == 0)
            start = std::chrono::steady_clock::now();
        if (copy)
            cudaMemcpy(copy, d_counter, size, cudaMemcpyDeviceToHost);
        count<<<1, 1>>>(d_counter);
        if (copy)
            cudaMemcpy(copy, d_counter, size, cudaMemcpyDeviceToHost);
    }
    cudaDeviceSynchronize();
    std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    int total;
    cudaMemcpy(&total, d_counter, sizeof total, cudaMemcpyDeviceToHost);
    printf("%d %.2f\n", total, taken.count() / launches);
}
