"""The Python half of bridge.h: `enter` calls into C, and C calls back for a `service`.

A service takes ints and strs, and returns a flat sequence of ints, strs and None, or nothing.
It may run inside Breakpoint.stop(), where a gdb.execute that fails gives the user the prompt back
with the program still running: so a service checks first, rather than try and catch.
"""

from __future__ import annotations

import ctypes
import os
import sys
from typing import Any, Callable, Iterable, Optional, TypeVar, Union

import gdb

from . import focus, strings

Reply = Iterable[Union[int, str, None]]
Service = TypeVar("Service", bound=Callable[..., Optional[Reply]])

INTERRUPTED, ANSWERED, FAILED = range(3)


class Value(ctypes.Structure):
    _fields_ = [("text", ctypes.c_char_p), ("number", ctypes.c_uint64)]


class Answer(ctypes.Structure):
    _fields_ = [("items", ctypes.POINTER(Value)), ("count", ctypes.c_size_t),
                ("outcome", ctypes.c_int)]


class StringView(ctypes.Structure):
    _fields_ = [("start", ctypes.c_void_p), ("length", ctypes.c_size_t)]


_library: ctypes.PyDLL
_services: dict[str, Callable[..., Reply | None]] = {}
_any_thread: set[str] = set()
_last_reply: Any = None  # keeps alive what C has borrowed
_failures: list[str] = []


def service(function: Service) -> Service:
    """Offers a function to C, under its name. It runs with the user's thread and frame selected."""
    _services[function.__name__] = function
    return function


def any_thread_service(function: Service) -> Service:
    """A service that does not mind which thread is selected, and does not move the program."""
    _any_thread.add(function.__name__)
    return service(function)


def _pack(reply: Reply, answer: Any) -> None:
    global _last_reply
    values = [Value(os.fsencode(item), 0) if isinstance(item, str) else Value(None, item or 0)
              for item in reply]
    if values:
        _last_reply = answer.items = (Value * len(values))(*values)
    answer.count = len(values)


def _describe(problem: BaseException) -> str:
    if isinstance(problem, (gdb.error, gdb.GdbError)):
        message = str(problem).rstrip(".")
    else:
        message = f"GDB's Python raised {type(problem).__name__}: {problem}"
    return os.fsdecode(message.encode(errors="surrogateescape"))


def _serve(request: Any, count: int, out: Any) -> None:
    # ctypes prints and swallows whatever a callback lets escape.
    answer = out.contents
    try:
        name, *arguments = [value.number if value.text is None else os.fsdecode(value.text)
                            for value in request[:count]]
        if name not in _any_thread:
            focus.restore_selection()
        _pack(_services[name](*arguments) or (), answer)
        answer.outcome = ANSWERED
    except KeyboardInterrupt:
        answer.outcome = INTERRUPTED
    except BaseException as problem:
        _pack([_describe(problem)], answer)
        answer.outcome = FAILED


_server = ctypes.PYFUNCTYPE(None, ctypes.POINTER(Value), ctypes.c_size_t,
                            ctypes.POINTER(Answer))(_serve)


def connect(path: str) -> None:
    global _library
    _library = ctypes.PyDLL(path)
    _library.ms_gdb_connect(_server)
    _library.ms_gdb_function_stem.restype = StringView


def function_stem(name: str) -> str:
    """See ms_function_stem."""
    encoded = os.fsencode(name)
    stem = _library.ms_gdb_function_stem(encoded)
    return os.fsdecode(ctypes.string_at(stem.start, stem.length))


@service
def fail(message: str) -> None:
    _failures.append(message)


def enter(entry: str, *arguments: int | str | None) -> int:
    """Calls ms_gdb_ENTRY, and raises its error as a GdbError, which GDB shows with no traceback."""
    converted = [os.fsencode(argument) if isinstance(argument, str)
                 else ctypes.c_uint64(argument or 0) for argument in arguments]
    earlier_hook = sys.unraisablehook

    # Ctrl-C can strike at the very start of _serve. C copes, so there is nothing to print.
    def hook(event: Any) -> None:
        if event.exc_type is not KeyboardInterrupt:
            earlier_hook(event)

    sys.unraisablehook = hook
    try:
        result: int = getattr(_library, f"ms_gdb_{entry}")(*converted)
    finally:
        sys.unraisablehook = earlier_hook
        failure = _failures.pop() if _failures else None
        focus.restore_selection()
    if failure is not None:
        raise gdb.GdbError(strings.to_host(failure))
    return result
