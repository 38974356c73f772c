"""Sections of the files that GDB has open, for which it has a command and no API."""

from __future__ import annotations

import re
from typing import NamedTuple

import gdb

from . import strings

_FILE = re.compile(r"(\w+) file:\s+`(.*)',\s+file type ")
_SECTION = re.compile(r"\s*\[\d+\]\s+(0x\w+)->(0x\w+) at 0x\w+: (\S+) (.*)")
_TARGET_FILE = re.compile(r"From '(.*)', file type ")
_PLACE = re.compile(r"\s*Start: (0x\w+), End: (0x\w+)")


class Section(NamedTuple):
    name: str
    start: int
    end: int
    flags: str  # such as "ALLOC LOAD READONLY CODE HAS_CONTENTS"


class File(NamedTuple):
    kind: str  # "Exec", "Object" or "Core"
    path: str
    sections: list[Section]  # those in memory


def files(options: str = "") -> list[File]:
    found: list[File] = []
    for line in strings.run(f"maint info sections {options} ALLOC").split("\n"):
        if section := _SECTION.match(line):
            start, end, name, flags = section.groups()
            found[-1].sections.append(Section(name, int(start, 16), int(end, 16), flags))
        elif file := _FILE.match(line):
            found.append(File(file[1], file[2], []))
    return found


def _of_target() -> list[File]:
    """Those that GDB reads memory from, which leaves out a file given to `symbol-file` alone."""
    found: list[File] = []
    for line in strings.run("maint info target-sections").split("\n"):
        if section := _SECTION.match(line):
            name, flags = section.group(3, 4)
        elif place := _PLACE.match(line):
            found[-1].sections.append(Section(name, int(place[1], 16), int(place[2], 16), flags))
        elif file := _TARGET_FILE.match(line):
            found.append(File("Object", file[1], []))
    return found


def of_all_files() -> list[File]:
    """`-all-objects` crashes GDB on symbols that have no object file, which it names "<<...>>":
    those of a JIT reader, and cuda-gdb's for threadIdx on a machine with a GPU."""
    if any(strings.paths_of(each)[0].startswith("<<") for each in gdb.objfiles()):
        return _of_target()
    return files("-all-objects")
