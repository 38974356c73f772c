"""Keeping GDB's own reads out of some ranges for a while, by declaring them write-only."""

from __future__ import annotations

import contextlib
import re
from typing import Iterator, List, Tuple

import gdb

from . import focus, strings
from .bridge import any_thread_service

Ranges = List[Tuple[int, int]]

_undo = contextlib.ExitStack()


def _run(command: str) -> str:
    with focus.language_c():
        return strings.run(command)


def _regions() -> dict[str, tuple[int, int]]:
    rows = re.findall(r"^(\d+)\s+[yn]\s+(0x\w+) (0x\w+)", _run("info mem"), re.M)
    return {number: (int(start, 16), int(end, 16)) for number, start, end in rows}


def _without(ranges: Ranges, holes: Ranges) -> Iterator[tuple[int, int]]:
    for start, end in ranges:
        for low, high in sorted(holes) + [(end, end)]:
            if start < min(low, end):
                yield start, min(low, end)
            start = max(start, high)


@any_thread_service
def raise_fence(*bounds: int) -> None:
    """`bounds` are starts and ends in turn. A region that the user has declared stays as it is."""
    closed = list(zip(bounds[::2], bounds[1::2]))
    kept = _regions()
    opened: Ranges = []
    if not kept and gdb.parameter("mem inaccessible-by-default"):
        _undo.callback(_run, "set mem inaccessible-by-default on")
        _run("set mem inaccessible-by-default off")
    if "user-defined" not in _run("info mem"):
        # Regions cannot overlap, so the stub's own are laid aside and declared again.
        opened, kept = list(_without(list(kept.values()), closed)), {}
        _undo.callback(_run, "mem auto")
        _run("delete mem")
    for mode, ranges in ("wo", list(_without(closed, list(kept.values())))), ("ro", opened):
        for start, end in ranges:
            _run(f"mem {start:#x} {min(end, (1 << 64) - 1):#x} {mode}")
    for number in _regions().keys() - kept.keys():
        _undo.callback(_run, f"delete mem {number}")


@any_thread_service
def lower_fence() -> None:
    _undo.close()
