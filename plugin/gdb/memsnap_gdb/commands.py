"""memsnap's commands as GDB's, with their help and Tab completion."""

from __future__ import annotations

import contextlib

import gdb

from . import hits, strings
from .bridge import enter, service

_offers: list[tuple[str, bool]] = []


@service
def offer(ending: str, continues: int) -> None:
    _offers.append((ending, bool(continues)))


def _endings(line: str) -> list[tuple[str, bool]]:
    _offers.clear()
    with contextlib.suppress(gdb.GdbError):
        enter("complete", line)
    return list(_offers)


def _run(line: str) -> None:
    try:
        enter("run", line)
    finally:
        hits.end_command()


class Command(gdb.Command):
    def __init__(self, name: str, stands_alone: bool, repeats: bool, manual: str) -> None:
        self.__doc__ = manual.rstrip()
        self.name = name
        self.repeats = repeats
        super().__init__(name if stands_alone else f"memsnap {name}", gdb.COMMAND_DATA)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not self.repeats:
            self.dont_repeat()
        _run(strings.from_host(lambda: f"{self.name} {argument}"))

    def complete(self, text: str, word: str | None) -> list[str]:
        # GDB asks first only to learn where words break. Its `word` is the end of ours.
        if word is None:
            return []
        line = strings.from_host(lambda: f"{self.name} {text}")
        found = _endings(line)
        endings = [ending for ending, _ in found]
        # GDB puts a space after a lone match, so one that goes on comes with what may follow.
        if len(found) == 1 and found[0][1]:
            stem = endings[0]
            further = _endings(line + stem)
            endings += [stem + ending for ending, _ in further if ending]
        return [word + strings.to_host(ending) for ending in endings]


class Group(gdb.Command):
    """Take snapshots of memory, for memdiff to compare.
Start with 'memsnap save pre', run on, and type 'memdiff pre'."""

    def __init__(self) -> None:
        super().__init__("memsnap", gdb.COMMAND_DATA, gdb.COMPLETE_NONE, True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        _run(strings.from_host(argument.strip) or "help")


@service
def define_command(name: str, stands_alone: int, repeats: int, manual: str) -> None:
    Command(name, bool(stands_alone), bool(repeats), manual)


def define_all() -> None:
    Group()
    enter("define_commands")
