"""Moving the program, reporting its stops, and watchpoints that do not stop it."""

from __future__ import annotations

import contextlib
import itertools

import gdb

from . import focus, functions, hits, strings
from .bridge import Reply, enter, service

_numbers = itertools.count(1)
_stop_commands: dict[int, str] = {}  # by inferior
_watchpoints: dict[int, Watchpoint] = {}
_retired: list[Watchpoint] = []


class _State:
    stops = 0
    is_unreported = False
    deciding = False  # inside Watchpoint.stop()


@service
def move(command: str) -> None:
    gdb.execute(command, from_tty=True)


@service
def run_at_stops(command: str) -> None:
    _stop_commands[gdb.selected_inferior().num] = command


@service
def count_stops() -> Reply:
    return [_State.stops]


class Watchpoint(gdb.Breakpoint):
    def __init__(self, address: int, size: int, handler: tuple[int, int]) -> None:
        with focus.language_c():
            # A plain `char` would be Rust's, of four bytes, in a program that has one.
            super().__init__(f"*(unsigned char (*)[{size}]) {address:#x}", gdb.BP_WATCHPOINT,
                             gdb.WP_WRITE, internal=True)
        self.key = next(_numbers)
        self.handler = handler
        self.owner = gdb.selected_inferior()

    def stop(self) -> bool:
        if self.key not in _watchpoints or self.owner != gdb.selected_inferior():
            return False
        _State.deciding = True
        try:
            _refresh(but=self)
            return bool(enter("watch_hit", *self.handler, self.key))
        except (gdb.GdbError, KeyboardInterrupt) as problem:
            strings.complain(problem)
            return True
        finally:
            _State.deciding = False


def _refresh(but: Watchpoint | None = None) -> None:
    """GDB skips a write of the value that it saw last, which is stale after a change that it was
    not told of. Enabling a watchpoint reads the value afresh, and parses its expression again."""
    for watch in _watchpoints.values():
        if watch is not but and watch.is_valid() and watch.owner == gdb.selected_inferior():
            with focus.language_c():
                watch.enabled = True


def _count_registers_in_use() -> int:
    kinds = gdb.BP_HARDWARE_WATCHPOINT, gdb.BP_READ_WATCHPOINT, gdb.BP_ACCESS_WATCHPOINT, \
        gdb.BP_HARDWARE_BREAKPOINT
    return len(_watchpoints) + sum(bool(other.visible and other.enabled and other.type in kinds)
                                   for other in gdb.breakpoints())


@service
def add_watchpoint(address: int, size: int, limit: int, handler: int, context: int) -> Reply:
    """`limit` is the number of debug registers, if known. GDB checks it only when it resumes."""
    _sweep()
    if limit and _count_registers_in_use() >= limit:
        raise gdb.GdbError("GDB has no hardware watchpoint left for it")
    added = Watchpoint(address, size, (handler, context))
    if added.type != gdb.BP_HARDWARE_WATCHPOINT:
        added.delete()
        raise gdb.GdbError("GDB has no hardware watchpoint for it")
    _watchpoints[added.key] = added
    return [added.key]


@service
def remove_watchpoint(key: int) -> None:
    if key in _watchpoints:
        _retired.append(_watchpoints.pop(key))
        _retired[-1].enabled = False
    _sweep()


def _sweep() -> None:
    # GDB is still using the watchpoint that it asks about.
    while _retired and not _State.deciding:
        with contextlib.suppress(RuntimeError):
            _retired.pop().delete()


def _symbol_at(address: int) -> str | None:
    found = functions.symbol_at(address)
    return found[1] if found else None


@service
def describe_code(address: int) -> Reply:
    module = strings.library_at(address) or strings.program_path() or None
    source = gdb.find_pc_line(address)
    file, line = strings.source_path(source.symtab), source.line
    places: list[int | str | None] = []
    block = None
    with contextlib.suppress(RuntimeError):
        block = gdb.block_for_pc(address)
    while block:
        if function := block.function:
            places += strings.name_of(function), file, module, line
            # For an inlined function, these are where it was called.
            file, line = strings.source_path(function.symtab), function.line
        block = block.superblock
    # rustc puts a method in "{impl#3}", and only its symbol says of which type.
    if places and "{impl#" in str(places[-4]):
        places[-4] = _symbol_at(address) or places[-4]
    return places or (_symbol_at(address), file, module, line)


def _on_stop(event: gdb.StopEvent) -> None:
    _sweep()
    if hits.is_internal_stop():
        return
    _State.stops += 1
    _refresh()
    # Looking now would run a breakpoint's commands early, and they may resume the program.
    _State.is_unreported = True
    if not any(other.is_valid() and other.visible and strings.from_host(lambda: other.commands)
               for other in getattr(event, "breakpoints", ())):
        _report()


def _report() -> None:
    if not _State.is_unreported:
        return
    _State.is_unreported = False
    if command := _stop_commands.get(gdb.selected_inferior().num):
        try:
            enter("run", command)
        except (gdb.GdbError, KeyboardInterrupt) as problem:
            strings.complain(problem)


def _on_exit(event: gdb.ExitedEvent) -> None:
    """GDB would keep them for the next process, where the addresses may mean something else."""
    for key in [key for key, watch in _watchpoints.items() if watch.owner == event.inferior]:
        remove_watchpoint(key)


gdb.events.stop.connect(_on_stop)
gdb.events.before_prompt.connect(_report)
gdb.events.exited.connect(_on_exit)
