"""cuda-gdb's device focus and address spaces. With no device, its device reads succeed with false
bytes, and an address in a device's space must never be read as the host's. It also
watches the driver's calls, and runs the device during a call into the program."""

from __future__ import annotations

import contextlib
import re

import gdb

_SPACE = re.compile(r"@(global|shared|local|generic|constant|parameter|register|managed_\w+)\b")
_EM_CUDA = b"\xbe\0"
_QUIET: dict[str, str | bool] = {"cuda api_failures": "hide", "cuda driver_logs": False}

_changed_settings: dict[str, str | bool] = {}  # with the values that they had
_stopped_in_kernel: set[int] = set()  # inferiors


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


def require_no_stopped_kernel() -> None:
    """During a call the kernel would run to its end. After a fault, the program would be killed."""
    if gdb.selected_inferior().num in _stopped_in_kernel:
        raise gdb.GdbError("the program stopped in a kernel, and a call into it would lose that "
                           "stop; read the device with 'print' here, or continue to host code")


def hide_probing(is_tracing: bool) -> None:
    """The agent learns about a kernel from calls that fail, which are no errors of the program."""
    if not hasattr(gdb, "cuda"):
        return
    for name, quiet in _QUIET.items():
        try:
            value = gdb.parameter(name)
        except RuntimeError:  # an older cuda-gdb
            continue
        if is_tracing and value != quiet and name not in _changed_settings:
            _changed_settings[name] = value
            gdb.set_parameter(name, quiet)
            if str(value).startswith("stop"):
                gdb.write(f"memsnap: '{name}' is '{quiet}' until the trace ends\n")
        elif not is_tracing and name in _changed_settings:
            earlier = _changed_settings.pop(name)
            if value == quiet:
                gdb.set_parameter(name, earlier)


def is_device_code(path: str) -> bool:
    """cuda-gdb lists cubins among the program's files."""
    if not hasattr(gdb, "cuda"):
        return False
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(20)[18:] == _EM_CUDA
    return False


def _on_stop(_: gdb.StopEvent) -> None:
    if not hasattr(gdb, "cuda"):
        return
    number = gdb.selected_inferior().num
    _stopped_in_kernel.discard(number)
    with contextlib.suppress(gdb.error, RuntimeError):
        if gdb.cuda.get_focus_physical() is not None:
            _stopped_in_kernel.add(number)


gdb.events.stop.connect(_on_stop)
gdb.events.exited.connect(lambda event: _stopped_in_kernel.discard(event.inferior.num))
