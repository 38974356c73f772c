"""Names and paths are bytes, in any encoding or none, and GDB's Python API decodes them strictly:
most by the host charset, and commands, their output and symbols as UTF-8. Here they are converted
to and from what os.fsdecode gives, which loses no byte and is what the rest of the adapter holds.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from typing import Callable

import gdb

_ASCII = "ANSI_X3.4-1968"


def accept_utf8() -> None:
    """With no locale, GDB would refuse to pass a command any argument that is not ASCII."""
    if gdb.parameter("host-charset") == "auto" and gdb.host_charset() == _ASCII:
        with contextlib.suppress(gdb.error):
            gdb.execute("set host-charset UTF-8", to_string=True)


def _take(get: Callable[[], object], encoding: Callable[[], str]) -> str:
    try:
        text = str(get() or "")
    except UnicodeDecodeError as problem:
        return os.fsdecode(problem.object)
    return text if text.isascii() else os.fsdecode(text.encode(encoding()))


def from_host(get: Callable[[], object]) -> str:
    """For a path, a frame's name, a type or a command's argument. None becomes empty."""
    return _take(get, gdb.host_charset)


def from_utf8(get: Callable[[], object]) -> str:
    """For a symbol's name."""
    return _take(get, lambda: "utf-8")


def is_utf8(text: str) -> bool:
    return os.fsencode(text).decode(errors="ignore").encode() == os.fsencode(text)


def to_utf8(text: str) -> str:
    """For GDB to parse. Other bytes are escaped, so that they match no name."""
    return os.fsencode(text).decode(errors="backslashreplace")


def to_host(text: str) -> str:
    """For GDB to show, as an error or a completion."""
    charset = gdb.host_charset()
    return os.fsencode(text).decode(charset, "backslashreplace")


def run(command: str) -> str:
    """The output of one of GDB's commands."""
    if command.isascii() or is_utf8(command):
        return from_utf8(lambda: gdb.execute(to_utf8(command), to_string=True))
    with tempfile.NamedTemporaryFile(prefix="memsnap-") as script:
        script.write(os.fsencode(command) + b"\n")
        script.flush()
        return from_utf8(lambda: gdb.execute(f"source {to_utf8(script.name)}", to_string=True))


def complain(problem: BaseException) -> None:
    """Shows an error that cannot be raised, since GDB and not a command has called in."""
    gdb.write(f"memsnap: {str(problem) or 'interrupted'}\n", gdb.STDERR)


def program_path() -> str:
    return from_host(lambda: gdb.current_progspace().filename)


def library_at(address: int) -> str:
    return from_host(lambda: gdb.solib_name(address))


def paths_of(file: gdb.Objfile) -> tuple[str, str]:
    """Its real path, and the one that it was loaded by."""
    return from_host(lambda: file.filename), from_host(lambda: file.username)


def name_of(symbol: gdb.Symbol) -> str:
    return from_utf8(lambda: symbol.print_name)


def source_path(file: gdb.Symtab | None) -> str | None:
    return from_host(file.fullname) if file else None
