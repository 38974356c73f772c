"""Looking at other threads' frames. GDB shows only the selected thread's, and forgets them at each
switch, so a visit lasts until something needs the user's selection back."""

from __future__ import annotations

import contextlib
import re
from typing import Iterator

import gdb

from . import strings

_PARSED_AS_C = "c", "c++", "asm", "minimal"


class Selection:
    def __init__(self) -> None:
        self.inferior = gdb.selected_inferior()
        self.thread = gdb.selected_thread()
        self.frame = selected_frame()

    def restore(self) -> None:
        with contextlib.suppress(gdb.error, RuntimeError):  # the process may be gone
            if self.thread:
                self.thread.switch()
            else:
                strings.run(f"inferior {self.inferior.num}")
            if self.frame:
                self.frame.select()


_user_selection: Selection | None = None
_threads: dict[int, gdb.InferiorThread] = {}
_frames: list[gdb.Frame] = []  # of the selected thread, as far as it has been unwound


def visit(number: int) -> None:
    global _user_selection
    if gdb.selected_thread().num == number:
        return
    if not _user_selection:
        _user_selection = Selection()
        _threads.update((thread.num, thread) for thread in gdb.selected_inferior().threads())
    _frames.clear()
    _threads[number].switch()


def restore_selection() -> None:
    global _user_selection
    _frames.clear()
    if _user_selection:
        _user_selection.restore()
        _user_selection = None
        _threads.clear()


def selected_frame() -> gdb.Frame | None:
    try:
        return gdb.selected_frame()
    except gdb.error:
        return None


def level_without_unwinding() -> int:
    """Making a gdb.Frame unwinds its caller, which on a damaged stack may read a device."""
    with setting("print frame-arguments", "presence"), setting("print frame-info", "location"):
        found = re.match(r"#(\d+)", strings.run("frame"))
    return int(found[1]) if found else 0


@contextlib.contextmanager
def setting(name: str, value: str | bool) -> Iterator[None]:
    """Changes one of GDB's settings for a while. Front ends hear of it only if it differs."""
    if gdb.parameter(name) == value:
        yield
    else:
        with gdb.with_parameter(name, value):
            yield


@contextlib.contextmanager
def language_c() -> Iterator[None]:
    """GDB parses in the selected frame's language. Whatever memsnap itself has spelled, an address
    included, is handed over in here."""
    is_c = False
    if hasattr(gdb, "current_language"):
        with contextlib.suppress(gdb.error):
            gdb.parse_and_eval("0")  # GDB catches up with the frame's language only when it parses
            is_c = gdb.current_language() in _PARSED_AS_C
    with contextlib.nullcontext() if is_c else setting("language", "c"):
        yield


def read_all_registers() -> None:
    """GDB resumes a local process one thread at a time, and reads each one's registers just before
    unless it has them. If the first has ended the process by then, GDB fails or even crashes."""
    threads = gdb.selected_inferior().threads()
    selected = gdb.selected_thread()
    if len(threads) < 2 or not selected:
        return
    selection = Selection()
    try:
        for thread in threads:
            with contextlib.suppress(gdb.error):
                thread.switch()
                gdb.parse_and_eval("$pc").fetch_lazy()
    finally:
        selection.restore()


def frames(thread: int, limit: int) -> list[gdb.Frame]:
    """At least `limit` frames, if there are that many, from the innermost. Borrowed."""
    visit(thread)
    with contextlib.suppress(gdb.error):  # a damaged stack ends where it can no longer be read
        if not _frames:
            _frames.append(gdb.newest_frame())
        if len(_frames) < limit:
            with setting("backtrace past-main", True):
                while len(_frames) < limit and (older := _frames[-1].older()):
                    _frames.append(older)
    return _frames
