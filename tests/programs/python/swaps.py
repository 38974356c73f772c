"""Assigns between two calls of os.getppid(), and then says what it has and who refers to it."""

import gc
import os
import sys


class Box:
    limit = 1


first, second = Box(), Box()
numbers, held, growing, lost = [1, 2, 3], [first], [1], [str(os.getpid())]
holder = Box()
holder.value, raw = "idle", bytearray(b"abc")
counts = sys.getrefcount(first), sys.getrefcount(second)
os.getppid()
numbers[1] = 99
numbers[1] = 2.5 * len(numbers)
held[0] = second
holder.value = "busy"
raw[0] = 0
growing.append(2)
lost[0] = None
Box.limit = 2
os.getppid()
gc.collect()
print(numbers, held[0] is first, holder.value, raw, growing, lost, Box.limit,
      counts == (sys.getrefcount(first), sys.getrefcount(second)), flush=True)
os.getppid()
