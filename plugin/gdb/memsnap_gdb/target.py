"""The selected inferior's state and memory."""

from __future__ import annotations

import collections
import ctypes

import gdb

from . import cores, cuda, focus, strings
from .bridge import Reply, any_thread_service, service

_exits: collections.Counter[int] = collections.Counter()  # by inferior
_process_ids: dict[tuple[int, ...], int] = {}
_last_process_id: dict[int, int] = {}
_left: list[focus.Selection] = []


def _on_exit(event: gdb.ExitedEvent) -> None:
    _exits[event.inferior.num] += 1


gdb.events.exited.connect(_on_exit)


def process_id() -> int:
    """A number for each process that GDB has had. A stub may give all of its own the same pid."""
    inferior = gdb.selected_inferior()
    if inferior.pid:
        process = inferior.num, inferior.connection_num, inferior.pid, _exits[inferior.num]
        _last_process_id[inferior.num] = _process_ids.setdefault(process, len(_process_ids) + 1)
    return _last_process_id.get(inferior.num, 0)


def connection() -> str:
    """Such as "native", "core" and "remote"."""
    link = gdb.selected_inferior().connection
    # cuda-gdb has "native + cuda" and the like.
    kind = str(link.type) if link else "native"
    return next((known for known in ("native", "core", "remote") if known in kind), kind)


def _state(inferior: gdb.Inferior) -> str:
    if not inferior.pid or not gdb.selected_thread():
        return "exited" if _exits[inferior.num] else "none"
    return "running" if any(thread.is_running() for thread in inferior.threads()) else "stopped"


def _level() -> int:
    if connection() == "remote":
        return focus.level_without_unwinding()
    frame = focus.selected_frame()
    return int(frame.level()) if frame else 0


@service
def describe_target(in_callback: int) -> Reply:
    inferior = gdb.selected_inferior()
    # During a callback the process is stopped, though GDB has not yet said so in public.
    state = "stopped" if in_callback else _state(inferior)
    architecture = inferior.architecture()
    has_program = state != "none" or strings.program_path()
    return (inferior.num if has_program else 0, process_id(), inferior.pid, state, connection(),
            cores.of(process_id()).path if connection() == "core" else None,
            gdb.selected_thread().num if state == "stopped" else 0,
            _level() if state == "stopped" and not in_callback else 0,
            architecture.name(), architecture.integer_type(8).pointer().sizeof,
            "big endian" in strings.run("show endian"))


@service
def inferiors() -> Reply:
    return sorted(inferior.num for inferior in gdb.inferiors())


@service
def select_inferior(number: int) -> None:
    restore_inferior()
    if number != gdb.selected_inferior().num:
        _left.append(focus.Selection())
        strings.run(f"inferior {number}")


@service
def restore_inferior() -> None:
    if _left:
        _left.pop().restore()


@any_thread_service
def read_memory(address: int, pointer: int, size: int) -> Reply:
    cuda.require_host_focus()
    if connection() == "core":
        size = cores.of(process_id()).present(address, size)
    try:
        if size:
            into = memoryview((ctypes.c_char * size).from_address(pointer)).cast("B")
            into[:] = memoryview(gdb.selected_inferior().read_memory(address, size)).cast("B")
    except gdb.MemoryError:
        return [0]
    return [size]


@service
def write_memory(address: int, pointer: int, size: int) -> None:
    cuda.require_host_focus()
    gdb.selected_inferior().write_memory(address, ctypes.string_at(pointer, size))
