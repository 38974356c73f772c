"""The logistic map with PyOpenCL. With arguments STEP and CELL, the kernel skips that cell once."""

import sys

import numpy
import pyopencl
import pyopencl.array
import pyopencl.elementwise

context = pyopencl.create_some_context(interactive=False)
queue = pyopencl.CommandQueue(context)
fault = "if (n_step != {} || i != {})".format(*sys.argv[1:]) if sys.argv[1:] else ""
advance = pyopencl.elementwise.ElementwiseKernel(
    context, "double *x, int n_step", f"{fault} x[i] = 3.5 * x[i] * (1 - x[i])", "advance")
cells = pyopencl.array.to_device(queue, numpy.linspace(0.1, 0.9, 100))
for step in range(1, 7):
    advance(cells, step)
    pyopencl.array.sum(cells).get()
