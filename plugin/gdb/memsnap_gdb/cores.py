"""What a core file holds. For the rest, GDB makes do with zeros or the program's initial data."""

from __future__ import annotations

import bisect
import contextlib
import functools
import re

import gdb

from . import sections, strings


class Core:
    def __init__(self) -> None:
        core = next(file for file in sections.files() if file.kind == "Core")
        self.path = core.path
        self.segments = sorted(core.sections, key=lambda segment: segment.start)
        self._starts = [segment.start for segment in self.segments]
        self.names: dict[int, str] = {}
        with contextlib.suppress(gdb.error):
            listing = strings.run("info proc mappings")
            rows = re.findall(r"^\s*(0x\w+)(?:\s+0x\w+){3}\s+(/.*?) *$", listing, re.M)
            self.names = {int(start, 16): name for start, name in rows}
        self._constant = [section for file in sections.of_all_files()
                          for section in file.sections if "READONLY" in section.flags]

    def present(self, address: int, size: int) -> int:
        """How many leading bytes GDB reads truly: from the core, or as a file's constants."""
        at = address
        while at < address + size and (end := self._end_of_part(at)):
            at = end
        return min(size, at - address)

    def _end_of_part(self, address: int) -> int:
        index = bisect.bisect_right(self._starts, address)
        for part in self.segments[max(index - 1, 0):index] + self._constant:
            if part.start <= address < part.end and "HAS_CONTENTS" in part.flags:
                return part.end
        return 0


@functools.lru_cache(maxsize=1)
def of(process_id: int) -> Core:
    """The selected inferior's core."""
    return Core()
