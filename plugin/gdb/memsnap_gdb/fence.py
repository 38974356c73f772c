"""Keeping GDB's own reads out of some ranges for a while, by declaring them write-only."""

from __future__ import annotations

import contextlib
import re

import gdb

from .bridge import roaming_service

_undo = contextlib.ExitStack()


def _run(command: str) -> str:
    return str(gdb.execute(command, from_tty=False, to_string=True))


def _regions() -> set[str]:
    return set(re.findall(r"^(\d+)\s", _run("info mem"), re.M))


@roaming_service
def raise_fence(*bounds: int) -> None:
    """`bounds` are starts and ends in turn. A region that the user has declared stays as it is."""
    lower_fence()
    listing = _run("info mem")
    rest: list[tuple[int, int]] = []
    if "user-defined" not in listing:
        # Regions cannot overlap, so the stub's are laid aside; what they leave out stays closed.
        rest = [(int(start, 16), int(end, 16))
                for start, end in re.findall(r"^\d+\s+y\s+(0x\w+) (0x\w+)", listing, re.M)]
        _undo.callback(_run, "mem auto")
        _run("delete mem")
    if not rest and not _regions() and gdb.parameter("mem inaccessible-by-default"):
        _undo.callback(_run, "set mem inaccessible-by-default on")
        _run("set mem inaccessible-by-default off")
    earlier = _regions()
    closed = list(zip(bounds[::2], bounds[1::2]))
    for start, end in closed:
        _declare(start, end, "wo")
    for start, end in rest:
        for low, high in closed + [(end, end)]:
            _declare(start, min(low, end), "ro")
            start = max(start, high)
    for number in _regions() - earlier:
        _undo.callback(_run, f"delete mem {number}")


def _declare(start: int, end: int, mode: str) -> None:
    with contextlib.suppress(gdb.error):
        if start < end:
            _run(f"mem {start:#x} {end:#x} {mode}")


@roaming_service
def lower_fence() -> None:
    _undo.close()
