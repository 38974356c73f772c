"""Where functions begin. A breakpoint that GDB sets by name skips the prologue, which is too late
to see the return address and the arguments where the calling convention puts them."""

from __future__ import annotations

import functools
import os
import re
import struct
from typing import NamedTuple

import gdb

from . import focus, strings
from .bridge import Reply, function_stem, service

_STRING_TABLE = 3


class Entry(NamedTuple):
    address: int
    function: str  # that holds the address
    is_inlined: bool


class Names:
    """The names in a file's symbol tables, as a quick way to rule a function out."""

    def __init__(self, file: gdb.Objfile) -> None:
        self.path = strings.paths_of(file)[0]

    @functools.cached_property
    def _tables(self) -> bytes | None:
        try:
            with open(self.path, "rb") as file:
                header = file.read(64)
                if not header.startswith(b"\177ELF\2\1"):
                    return None
                offset, count = struct.unpack_from("<40xQ12xH", header)
                file.seek(offset)
                tables = []
                for kind, start, size in struct.iter_unpack("<4xI16xQQ24x", file.read(64 * count)):
                    if kind == _STRING_TABLE:
                        file.seek(start)
                        tables.append(file.read(size))
                return b"".join(tables) or None
        except (OSError, ValueError, MemoryError, struct.error):
            return None

    def may_have(self, function: str) -> bool:
        name = function_stem(function)
        return not name.isidentifier() or self._tables is None or os.fsencode(name) in self._tables


def _functions_at(address: int) -> list[str]:
    """From the innermost inlined one to the real one."""
    names = []
    block = gdb.current_progspace().block_for_pc(address)
    while block:
        if block.function:
            names.append(strings.name_of(block.function))
        block = block.superblock
    return names


def symbol_at(address: int) -> re.Match[str] | None:
    """Its groups are the name, the offset if there is one, and the section."""
    with focus.language_c():
        symbol = strings.run(f"info symbol {address:#x}")
    return re.match(r"(.+?)( \+ \d+)? in section (\S+)", symbol)


def _entry_at(address: int, wanted: str) -> Entry | None:
    found = symbol_at(address)
    if not found or found[3].startswith(".plt"):
        return None
    *inlined, function = _functions_at(address) or [found[1]]
    if function_stem(wanted) in map(function_stem, inlined):
        return Entry(address, function, True)
    # Without these it is another inferior's address, or the part of a function that is rarely run.
    if found[2] or re.search(r"\.cold\b", found[1]):
        return None
    return Entry(address, wanted if "(" not in function + wanted else function, False)


def _places(name: str) -> tuple[gdb.Symtab_and_line, ...]:
    try:
        return tuple(gdb.decode_line(f"'{strings.to_utf8(name)}'")[1] or ())
    except gdb.error:
        return ()


def entries(name: str) -> list[Entry]:
    """In the selected inferior's modules."""
    if "'" in name:
        return []
    with focus.language_c():
        places = _places(name)
    # In Fortran, a user may type a name in any letter case.
    if not places and "currently off" in strings.run("show case-sensitive"):
        places = _places(name)
    here = gdb.current_progspace()
    addresses = {place.pc for place in places
                 if place.pc and (not place.symtab or place.symtab.objfile.progspace == here)}
    return list(filter(None, (_entry_at(address, name) for address in sorted(addresses))))


@service
def find_function(name: str) -> Reply:
    found = [entry.address for entry in entries(name)
             if not entry.is_inlined and "::" not in entry.function]
    exported = gdb.lookup_global_symbol(strings.to_utf8(name)) if len(found) > 1 else None
    if exported and exported.is_function:
        found = [int(exported.value().address)]
    return found[:1]
