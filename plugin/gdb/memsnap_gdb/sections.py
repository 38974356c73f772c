"""Sections of the files that GDB has open, for which it has a command and no API."""

from __future__ import annotations

import re
from typing import NamedTuple

from . import strings

_FILE = re.compile(r"(\w+) file:\s+`(.*)',\s+file type ")
_SECTION = re.compile(r"\s*\[\d+\]\s+(0x\w+)->(0x\w+) at 0x\w+: (\S+) (.*)")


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
