"""Exported functions, found through each file's own hash table. GDB takes tens of milliseconds to
look a name up in a large program, and a trace of kernels hooks about two hundred."""

from __future__ import annotations

import functools
import mmap
import os
import struct
from typing import Iterator, NamedTuple

import gdb

from . import sections, strings
from .functions import Entry

_DYNSYM, _GNU_HASH = 11, 0x6ffffff6
_FUNCTION = 2
_SYMBOL = struct.Struct("<IBxHQ8x")


class _Section(NamedTuple):
    kind: int
    address: int
    offset: int
    size: int
    link: int


@functools.lru_cache(maxsize=None)
def _hash(name: str) -> int:
    return functools.reduce(lambda sum, byte: (sum * 33 + byte) & 0xffffffff, name.encode(), 5381)


def _chain(file: mmap.mmap, table: _Section, name: str) -> Iterator[int]:
    """The numbers of the symbols with this name's hash."""
    bucket_count, first, filter_words = struct.unpack_from("<III", file, table.offset)
    buckets = table.offset + 16 + 8 * filter_words
    number, = struct.unpack_from("<I", file, buckets + 4 * (_hash(name) % bucket_count))
    while number >= max(first, 1):
        link, = struct.unpack_from("<I", file, buckets + 4 * (bucket_count + number - first))
        if link | 1 == _hash(name) | 1:
            yield number
        number = 0 if link & 1 else number + 1


def _search(file: mmap.mmap, names: tuple[str, ...]) -> set[tuple[str, int]]:
    offset, count = struct.unpack_from("<40xQ12xH", file)
    headers = [_Section(*fields) for fields
               in struct.iter_unpack("<4xI8xQQQI20x", file[offset:offset + 64 * count])]
    by_kind = {header.kind: header for header in headers}
    if headers and _DYNSYM not in by_kind:
        return set()
    symbols, table = by_kind[_DYNSYM], by_kind.get(_GNU_HASH)
    text = headers[symbols.link].offset
    found = set()
    for name in names:
        wanted = name.encode() + b"\0"
        if table:
            numbers = list(_chain(file, table, name))
        else:
            is_there = file.find(wanted, text, text + headers[symbols.link].size) >= 0
            numbers = list(range(symbols.size // _SYMBOL.size if is_there else 0))
        for number in numbers:
            at, info, section, value = _SYMBOL.unpack_from(
                file, symbols.offset + number * _SYMBOL.size)
            is_function = section and info & 15 == _FUNCTION
            if is_function and file[text + at:text + at + len(wanted)] == wanted:
                found.add((name, value - symbols.address))
    return found


@functools.lru_cache(maxsize=4096)
def _read(path: str, version: object, names: tuple[str, ...]) -> set[tuple[str, int]] | None:
    with open(path, "rb") as opened, mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as file:
        return _search(file, names) if file[:6] == b"\177ELF\2\1" else None


def in_file(path: str, names: list[str]) -> set[tuple[str, int]] | None:
    """Each name that it exports, with its distance from `.dynsym`. None if that cannot be told."""
    try:
        status = os.stat(path)
        return _read(path, (status.st_ino, status.st_mtime_ns), tuple(names))
    except (OSError, ValueError, LookupError, ZeroDivisionError, struct.error):
        return None


def entries(names: list[str]) -> dict[str, list[Entry]] | None:
    """In the selected inferior's modules. None if one of those cannot be searched this way."""
    found: dict[str, list[Entry]] = {name: [] for name in names}
    listed = None
    for objfile in gdb.current_progspace().objfiles():
        if objfile.owner or not getattr(objfile, "is_file", True):
            continue
        path, given_path = strings.paths_of(objfile)
        exported = in_file(path, names)
        if exported is None:
            return None
        if not exported:
            continue
        listed = listed or {file.path: file.sections for file in sections.of_all_files()}
        starts = [section.start for section in listed.get(path) or listed.get(given_path) or []
                  if section.name == ".dynsym"]
        if not starts:
            return None
        for name, distance in sorted(exported):
            found[name].append(Entry(starts[0] + distance, name, False))
    return found
