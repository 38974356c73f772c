"""PyOpenCL makes one NaN in each of three arrays, and prints where NumPy finds them."""

import numpy
import pyopencl
import pyopencl.array
import pyopencl.clmath
import pyopencl.elementwise
import pyopencl.tools

context = pyopencl.create_some_context(interactive=False)
queue = pyopencl.CommandQueue(context)
numbers = numpy.arange(1, 65, dtype=numpy.float32)
numbers[41] = -1
pyopencl.clmath.sqrt(pyopencl.array.to_device(queue, numbers)).get()

waves = numpy.ones(64, dtype=numpy.complex64)
waves[13] = complex(numpy.inf, 0)
on_device = pyopencl.array.to_device(queue, waves)
pyopencl.elementwise.ElementwiseKernel(
    context, "cfloat_t *z", "z[i].imag *= z[i].real", "turn",
    preamble="#include <pyopencl-complex.h>")(on_device)

particle, declaration = pyopencl.tools.match_dtype_to_c_struct(
    context.devices[0], "particle",
    numpy.dtype([("id", numpy.int8), ("mass", numpy.float64), ("charge", numpy.float32)]))
particles = numpy.zeros(64, pyopencl.tools.get_or_register_dtype("particle", particle))
particles["mass"] = 1
particles["mass"][29] = 0
pyopencl.elementwise.ElementwiseKernel(
    context, "particle *p", "p[i].id = -1; p[i].charge /= p[i].mass", "weigh",
    preamble=declaration)(pyopencl.array.to_device(queue, particles)).wait()

with numpy.errstate(invalid="ignore"):
    for result in (numpy.sqrt(numbers), waves.imag * waves.real,
                   particles["charge"] / particles["mass"]):
        print(*numpy.flatnonzero(numpy.isnan(result)))
