"""Changing registers, and calling functions in the program."""

from __future__ import annotations

import contextlib

import gdb

from . import cuda, focus, hits
from .bridge import Reply, service


def _evaluate_as_c(expression: str) -> gdb.Value:
    with focus.language_c():
        return gdb.parse_and_eval(expression)


@service
def write_register(name: str, value: int) -> None:
    gdb.newest_frame().select()
    _evaluate_as_c(f"${name} = {value:#x}")


@service
def call(is_alone: int, function: int, *arguments: int) -> Reply:
    if hits.is_deciding():
        raise gdb.GdbError("GDB cannot make one while it decides whether to stop")
    cuda.require_no_stopped_kernel()
    word = "unsigned long"
    types = ", ".join([word] * len(arguments)) or "void"
    values = ", ".join(f"{argument:#x}UL" for argument in arguments)
    locking = focus.setting("scheduler-locking", "on" if is_alone else "off")
    must_set = is_alone or gdb.parameter("scheduler-locking") == "on"
    with hits.suspended(), locking if must_set else contextlib.nullcontext():
        return [int(_evaluate_as_c(f"(({word} (*)({types})) {function:#x})({values})"))]
