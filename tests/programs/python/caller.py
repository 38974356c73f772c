"""Calls swap_ends of the library that it is given."""

import ctypes
import sys

import numpy as np

numbers, samples = [1, 2, 3], np.zeros(4)
swap_ends = ctypes.PyDLL(sys.argv[1]).swap_ends
swap_ends(ctypes.py_object(numbers), ctypes.c_void_p(samples.ctypes.data))
