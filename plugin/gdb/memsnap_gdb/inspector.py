"""Threads, frames, registers and expressions."""

from __future__ import annotations

import os
import re
import struct

import gdb

from . import cuda, focus, strings, target
from .bridge import Reply, any_thread_service, service

_INTEGERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_BOOL,
             gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_FLAGS)


@service
def threads() -> Reply:
    cuda.require_host_focus()
    for thread in sorted(gdb.selected_inferior().threads(), key=lambda thread: int(thread.num)):
        pid, lwp, tid = thread.ptid
        yield from (thread.num, lwp or tid or pid)


def _bits(value: gdb.Value) -> int:
    """The low 64 bits of a register."""
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_FLT:
        packed = struct.pack("<f" if kind.sizeof == 4 else "<d", float(value))
        return int.from_bytes(packed, "little")
    if kind.code == gdb.TYPE_CODE_UNION:  # a vector register, in each of its views
        return _bits(value[next(name for name in ("v2_int64", "u64", "u") if name in kind.keys())])
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return _bits(value[0])
    return int(value) & ((1 << 8 * min(int(kind.sizeof), 8)) - 1)


def _frame_address(frame: gdb.Frame) -> int:
    """The canonical frame address, which GDB shows only as a part of the frame's identity."""
    found = re.search(r"stack=(0x\w+)", str(frame))
    return int(found[1], 16) if found else 0


@any_thread_service
def frames(thread: int, first: int, limit: int) -> Reply:
    stack = focus.frames(thread, limit)
    for level, frame in enumerate(stack[first:limit], first):
        try:
            kind = frame.type()
            # The outermost frame goes by the identity of the one before it.
            is_last = level > 0 and str(frame) == str(stack[level - 1])
            is_cut_off = is_last and bool(strings.from_host(frame.name)) and \
                frame.unwind_stop_reason() == gdb.FRAME_UNWIND_MEMORY_ERROR
            yield from (frame.pc(), _bits(frame.read_register("sp")),
                        0 if is_last else _frame_address(frame), kind == gdb.INLINE_FRAME,
                        kind == gdb.TAILCALL_FRAME, is_cut_off)
        except gdb.error:
            return


@any_thread_service
def read_register(thread: int, level: int, name: str) -> Reply:
    if level == 0 and target.connection() == "remote":
        focus.visit(thread)
        if focus.level_without_unwinding() == 0:
            return [_bits(gdb.parse_and_eval(f"${name}"))]
    return [_bits(focus.frames(thread, level + 1)[level].read_register(name))]


@service
def source_line() -> Reply:
    place = gdb.selected_frame().find_sal()
    file = strings.from_host(lambda: place.symtab and place.symtab.filename)
    return [f"{os.path.basename(file)}:{place.line}"] if file else []


@service
def evaluate(expression: str) -> Reply:
    """The expression is the user's, so it is in the frame's language, as for `print`."""
    cuda.require_host_memory(expression)
    value = gdb.parse_and_eval(strings.to_utf8(expression))
    if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    type_name = strings.from_host(lambda: str(value.type))
    cuda.require_host_memory(type_name)
    kind = value.type.strip_typedefs()
    is_pointer = kind.code == gdb.TYPE_CODE_PTR
    in_memory = value.address is not None
    # A value in memory has not been read yet, and may be a device's register.
    wanted = is_pointer or (kind.code in _INTEGERS and not in_memory)
    return (type_name, kind.sizeof, in_memory, _bits(value.address) if in_memory else 0,
            _bits(value) if wanted else 0, is_pointer)
