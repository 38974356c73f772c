"""usage: frameworks.py torch|triton|cupy

Doubles an array of 256 floats, of which [3] is 0, and then divides it by itself.
"""

import sys

VALUES = [float(i != 3) for i in range(256)]

if sys.argv[1] == "triton":
    import triton
    import triton.language as tl

    @triton.jit
    def double_all(x, SIZE: tl.constexpr):
        places = x + tl.arange(0, SIZE)
        tl.store(places, tl.load(places) * 2)

    @triton.jit
    def divide_all(x, y, SIZE: tl.constexpr):
        offsets = tl.arange(0, SIZE)
        tl.store(x + offsets, tl.load(x + offsets) / tl.load(y + offsets))

CUPY_KERNELS = """
__device__ int doubled;
extern "C" __global__ void double_all(float *x)
{
    x[threadIdx.x] *= 2;
    atomicAdd(&doubled, 1);
}
"""


def with_torch():
    import torch
    x = torch.tensor(VALUES, device="cuda")
    x.mul_(2)
    x.div_(x)
    return x.cpu().tolist()


def with_triton():
    import torch
    x = torch.tensor(VALUES, device="cuda")
    double_all[(1,)](x, 256)
    divide_all[(1,)](x, x, 256)
    return x.cpu().tolist()


def with_cupy():
    import cupy
    x = cupy.asarray(VALUES, dtype="float32")
    cupy.RawKernel(CUPY_KERNELS, "double_all")((1,), (256,), (x,))
    x /= x
    return x.get().tolist()


print("result", *globals()[f"with_{sys.argv[1]}"]()[2:5], flush=True)
