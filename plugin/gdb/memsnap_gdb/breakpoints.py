"""memsnap's breakpoints. Each is a set of GDB's internal ones, at addresses, which the user's
`info breakpoints` and `delete` do not see. hits.py takes over when one is reached."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
from typing import Callable

import gdb

from . import cuda, exports, functions, hits, strings
from .bridge import Reply, enter, service

_ET_EXEC = b"\2\0", b"\0\2"

_numbers = itertools.count(1)
_all: dict[int, Breakpoint] = {}
_watchers: dict[int, Callable[[], None]] = {}


def _is_fixed(address: int) -> bool:
    """Whether it is in a program that is always loaded at the same place, as firmware is."""
    try:
        with open(strings.program_path(), "rb") as program:
            return program.read(18)[16:] in _ET_EXEC and not strings.library_at(address)
    except OSError:
        return False


def _is_mapped(address: int) -> bool:
    try:
        gdb.selected_inferior().read_memory(address, 1)
    except gdb.MemoryError:
        return False
    return True


class Breakpoint:
    def __init__(self, place: int | str, makes_calls: bool, are_exported: bool, counted: int,
                 handler: int, context: int) -> None:
        """`place` is an address, or names of functions, one a line."""
        self.names = place.split("\n")[:-1] if isinstance(place, str) else []
        self.makes_calls = makes_calls
        self.are_exported = are_exported
        self.counted = counted
        self.handler = handler, context
        self.inferior = gdb.selected_inferior()
        self.enabled = True
        self.counts = [0] * len(self.names) or [1]
        self.settled: set[int] = set()  # names with a site for each of their functions
        self.sites: dict[int, Site] = {}
        if isinstance(place, int):
            self.inferior.read_memory(place, 1)  # GDB would find out only when it resumes
            self.sites[place] = Site(self, 0, functions.Entry(place, "", False))
        self.locate()

    def locate(self, new_file: functions.Names | None = None) -> None:
        """Looking a name up is slow, so a new file is worth it only if it may have that name."""
        if self.inferior != gdb.selected_inferior():
            return
        if self.are_exported and self._locate_exports(new_file):
            return
        for index, name in enumerate(self.names):
            if index not in self.settled or not new_file or new_file.may_have(name):
                self._locate_name(index, functions.entries(name))

    def _locate_exports(self, new_file: functions.Names | None) -> bool:
        is_settled = len(self.settled) == len(self.names)
        if is_settled and new_file and exports.in_file(new_file.path, self.names) == set():
            return True
        found = exports.entries(self.names)
        if found is None:
            return False
        for index, name in enumerate(self.names):
            self._locate_name(index, found[name])
        return True

    def _locate_name(self, index: int, entries: list[functions.Entry]) -> None:
        self.counts[index] = len(entries)
        # GDB inserts breakpoints before it has moved a new program to its place, and then fails.
        is_usable = _is_mapped if self.inferior.pid else _is_fixed
        usable = {entry.address: entry for entry in entries if is_usable(entry.address)}
        self.drop_sites([address for address, site in self.sites.items()
                         if site.name_index == index and address not in usable])
        for address in usable.keys() - self.sites.keys():
            self.sites[address] = Site(self, index, usable[address])
        self.settled.discard(index)
        if self.inferior.pid and len(usable) == len(entries):
            self.settled.add(index)

    def drop_sites(self, addresses: list[int]) -> None:
        for address in addresses:
            self.sites.pop(address).discard()

    def enable(self, enabled: bool) -> None:
        self.enabled = enabled
        for site in self.sites.values():
            site.enabled = enabled


class Site(hits.Trap):
    def __init__(self, owner: Breakpoint, name_index: int, entry: functions.Entry) -> None:
        self.owner = owner
        super().__init__(entry.address, owner.makes_calls)
        self.name_index = name_index
        self.entry = entry
        self.is_counted = name_index < owner.counted
        self.is_by_name = bool(owner.names)
        self.library = strings.library_at(entry.address)
        if not owner.enabled:
            self.enabled = False

    def applies(self) -> bool:
        owner = self.owner
        return (owner.enabled and owner.sites.get(self.address) is self
                and owner.inferior == gdb.selected_inferior())

    def handle(self, may_call: bool) -> bool:
        by_name = self.is_by_name
        is_shared = by_name and hits.user_breaks_at(self.address)
        return bool(enter("hit", *self.owner.handler, self.address,
                          self.entry.function if by_name else None, self.name_index,
                          self.entry.is_inlined, is_shared, may_call))


def _tell_cuda() -> None:
    cuda.hide_probing(any("cuLaunchKernel" in each.names for each in _all.values()))


@service
def add_breakpoint(place: int | str, makes_calls: int, are_exported: int, counted: int,
                   handler: int, context: int) -> Reply:
    number = next(_numbers)
    _all[number] = Breakpoint(place, bool(makes_calls), bool(are_exported), counted, handler,
                              context)
    _tell_cuda()
    return [number]


@service
def enable_breakpoint(number: int) -> None:
    _all[number].enable(True)


@service
def disable_breakpoint(number: int) -> None:
    _all[number].enable(False)


@service
def remove_breakpoint(number: int) -> None:
    removed = _all.pop(number)
    removed.enabled = False
    removed.drop_sites(list(removed.sites))
    _tell_cuda()


@service
def count_locations(number: int) -> Reply:
    return [sum(_all[number].counts)]


@service
def take_ignored_hits() -> Reply:
    return [hits.take_ignored()]


@service
def show_frame(level: int) -> None:
    hits.show_frame(level)


@service
def watch_breakpoints(notify: int) -> None:
    _watchers[notify] = ctypes.CFUNCTYPE(None)(notify)


def _on_set(breakpoint: gdb.Breakpoint) -> None:
    if breakpoint.visible:
        for notify in _watchers.values():
            notify()


def _on_new_file(event: gdb.NewObjFileEvent) -> None:
    names = functions.Names(event.new_objfile)
    for breakpoint in _all.values():
        with contextlib.suppress(gdb.error):
            breakpoint.locate(names)


def _on_file_gone(event: gdb.FreeObjFileEvent) -> None:
    """After dlclose or exec, other code may come to lie at these addresses."""
    file = event.objfile
    if file.owner or not file.is_file:
        return
    paths = strings.paths_of(file)
    is_program = paths[0] == strings.from_host(lambda: file.progspace.filename)
    for breakpoint in _all.values():
        if breakpoint.inferior.is_valid() and breakpoint.inferior.progspace == file.progspace:
            breakpoint.settled.clear()
            breakpoint.drop_sites([address for address, site in breakpoint.sites.items()
                                   if is_program or site.library in paths])


def _on_exit(event: gdb.ExitedEvent) -> None:
    for breakpoint in _all.values():
        if breakpoint.inferior == event.inferior:
            breakpoint.settled.clear()
            breakpoint.drop_sites([address for address in breakpoint.sites
                                   if not breakpoint.names or not _is_fixed(address)])


def _on_modified(site: gdb.Breakpoint) -> None:
    """GDB copies a breakpoint at an address into every inferior, whatever it has there."""
    if isinstance(site, Site) and len(gdb.inferiors()) > 1 and site.owner.inferior.is_valid():
        for location in getattr(site, "locations", ()):
            if location.enabled and site.owner.inferior.num not in location.thread_groups:
                location.enabled = False


gdb.events.breakpoint_modified.connect(_on_modified)
gdb.events.breakpoint_created.connect(_on_set)
gdb.events.breakpoint_modified.connect(_on_set)
gdb.events.new_objfile.connect(_on_new_file)
gdb.events.exited.connect(_on_exit)
if hasattr(gdb.events, "free_objfile"):
    gdb.events.free_objfile.connect(_on_file_gone)
