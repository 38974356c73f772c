"""The processor time of another process."""

import ctypes
import time


def cpu_seconds(pid):
    """Of all its threads."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)
