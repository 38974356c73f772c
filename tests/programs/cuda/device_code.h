/*
 * Lets g++ compile the kernels of a .cu file, for the stand-in driver to run. Threads run one after
 * another, so there is no shared memory and no __syncthreads. tests/harness/cuda.py writes the
 * table of what nvcc found in the file.
 */
#pragma once

#include <cmath>
#include <cstring>
#include <cuda_runtime.h>
#include <tuple>

#include "standin_entry.h"

static uint3 threadIdx, blockIdx;
static dim3 blockDim, gridDim;
static bool has_trapped;

static inline void __trap()
{
    has_trapped = true;
}

template <class T> static T atomicAdd(T *place, T amount)
{
    T old = *place;
    *place += amount;
    return old;
}

namespace standin
{

template <class T> T take(const char *parameters, size_t &offset)
{
    offset = (offset + alignof(T) - 1) / alignof(T) * alignof(T) + sizeof(T);
    return *reinterpret_cast<const T *>(parameters + offset - sizeof(T));
}

template <class Visit> void each_index(dim3 size, uint3 &index, Visit visit)
{
    for (index.z = 0; index.z < size.z; index.z++)
        for (index.y = 0; index.y < size.y; index.y++)
            for (index.x = 0; index.x < size.x; index.x++)
                visit();
}

template <auto function, class... Parameters>
int run_grid(const void *bytes, const unsigned geometry[6])
{
    size_t offset = 0;
    std::tuple<Parameters...> arguments{take<Parameters>((const char *)bytes, offset)...};
    gridDim = dim3(geometry[0], geometry[1], geometry[2]);
    blockDim = dim3(geometry[3], geometry[4], geometry[5]);
    each_index(gridDim, blockIdx,
               [&] { each_index(blockDim, threadIdx, [&] { std::apply(function, arguments); }); });
    return !has_trapped;
}

template <auto function, class... Parameters>
standin_entry kernel(const char *name, void (*)(Parameters...))
{
    return {name,
            nullptr,
            {sizeof(Parameters)...},
            1,
            0,
            run_grid<function, Parameters...>,
            {alignof(Parameters)...}};
}

template <class T> standin_entry variable(const char *name, T &storage, bool is_managed)
{
    return {name, nullptr, {sizeof(T)}, 0, 0, nullptr, {}, (void *)&storage, is_managed};
}

} // namespace standin
