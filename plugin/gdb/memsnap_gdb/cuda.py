"""cuda-gdb's device focus and address spaces. With no device, its device reads succeed with false
bytes, and an address in a device's space must never be read as the host's."""

from __future__ import annotations

import contextlib
import re

import gdb

_SPACE = re.compile(r"@(global|shared|local|generic|constant|parameter|register|managed_\w+)\b")


def _has_device() -> bool:
    with contextlib.suppress(gdb.error, RuntimeError):
        return bool(gdb.cuda.devices())
    return False


def require_host_focus() -> None:
    if hasattr(gdb, "cuda") and gdb.cuda.get_focus_physical() is not None:
        raise gdb.GdbError("cuda-gdb's focus is in a kernel; select a host thread with 'thread N'")


def require_host_memory(text: str) -> None:
    """`text` is an expression, or the name of a type."""
    if not hasattr(gdb, "cuda") or not _SPACE.search(text):
        return
    if not _has_device():
        raise gdb.GdbError("there is no CUDA device, so device memory would read as zeros")
    raise gdb.GdbError("that is device memory; give its pointer to --device, as in --device d_y@n")
