"""Output, progress and Ctrl-C."""

from __future__ import annotations

import codecs
import ctypes
import os
import time

import gdb

from . import strings
from .bridge import Reply, any_thread_service

PIPED_WIDTH = 80
LOGGED_PROGRESS_SECONDS = 2

_decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
_progress_logged_at = 0.0


def _is_terminal(descriptor: int) -> bool:
    return os.isatty(descriptor) and os.environ.get("TERM", "dumb") != "dumb"


@any_thread_service
def describe_console() -> Reply:
    color = _is_terminal(1) and gdb.parameter("style enabled")
    width = gdb.parameter("width") or (0 if os.isatty(1) else PIPED_WIDTH)
    return f"{'cuda-gdb, ' if hasattr(gdb, 'cuda') else ''}GNU gdb {gdb.VERSION}", color, width


@any_thread_service
def write(pointer: int, size: int) -> None:
    gdb.write(_decoder.decode(ctypes.string_at(pointer, size)).replace("\0", "\\0"))
    gdb.flush()


@any_thread_service
def poll() -> None:
    """Python raises KeyboardInterrupt as soon as it runs at all."""


@any_thread_service
def show_progress(line: str) -> None:
    """An empty line takes the display down."""
    global _progress_logged_at
    if _is_terminal(2):
        os.write(2, f"\r{line}\033[K".encode(errors="surrogateescape"))
    elif line and time.monotonic() - _progress_logged_at >= LOGGED_PROGRESS_SECONDS:
        _progress_logged_at = time.monotonic()
        gdb.write(strings.to_utf8(line) + "\n", gdb.STDLOG)
        gdb.flush(gdb.STDLOG)
