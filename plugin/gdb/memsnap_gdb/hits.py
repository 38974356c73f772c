"""What happens when the program reaches one of memsnap's breakpoints.

GDB asks Breakpoint.stop() whether to stop. That is quick, and leaves a `next` or `finish` in
progress alone. But a call into the program hangs there, and on a local process the other threads
are still running. In those two cases the program stops for real, silently, and the
breakpoint's commands run the handler and resume. The stop event is no place for that: there, any
gdb.execute runs the pending commands of every breakpoint.
"""

from __future__ import annotations

import contextlib
import re
from typing import Iterator

import gdb

from . import focus, strings, target

_COMMANDS = f"""silent
python __import__("{__name__}").hits.take_over()
if $_memsnap_resume
continue
end"""

# The breakpoints that GDB sets for itself during `next`, `step`, `finish`, `until` or a call.
_STEPPING = re.compile(r"^-?\d+\s+(step resume|finish|until|call dummy|longjmp|exception)\s+"
                       r"(keep|del|dstp)", re.M)
_TRAP_TRACE = 2


class _Stop:
    """What memsnap has to do with one stop of the program."""

    def __init__(self) -> None:
        self.waiting: list[Trap] = []  # whose handlers are still to run
        self.is_wanted = False  # the user is to see it
        self.is_ours = False  # nothing of the user's had a part in it

    def was_asked_for(self) -> bool:
        return bool(self.waiting or self.is_wanted)


class _State:
    deciding = False  # inside Breakpoint.stop()
    suspended = False
    has_called = False  # the program has run since its registers were last read
    ignored = 0  # hits of counted breakpoints while suspended
    shown_level = 0  # of the frame to select when the user next sees a stop of ours
    coming, present = _Stop(), _Stop()
    discarded: list[Trap] = []
    hit_counts: dict[int, int] = {}  # of the user's breakpoints, when the program was resumed


def is_deciding() -> bool:
    return _State.deciding


def show_frame(level: int) -> None:
    _State.shown_level = level


def take_ignored() -> int:
    count, _State.ignored = _State.ignored, 0
    return count


def is_internal_stop() -> bool:
    """For stop events: the program is about to be resumed, and the user has seen no stop."""
    return _State.present.is_ours and not _State.present.is_wanted


@contextlib.contextmanager
def suspended() -> Iterator[None]:
    """No breakpoint stops the program meanwhile."""
    others = [other for other in gdb.breakpoints() if other.visible and other.enabled]
    _State.suspended = _State.has_called = True
    try:
        for other in others:
            other.enabled = False
        yield
    finally:
        _State.suspended = False
        for other in others:
            if other.is_valid():
                other.enabled = True


def _is_stepping() -> bool:
    return bool(_STEPPING.search(strings.run("maint info breakpoints")))


def _others_are_running() -> bool:
    return target.connection() == "native" and len(gdb.selected_inferior().threads()) > 1


def user_breaks_at(address: int) -> bool:
    return any(location.enabled and location.address == address
               for other in gdb.breakpoints()
               if other.visible and other.enabled and other.type == gdb.BP_BREAKPOINT
               for location in getattr(other, "locations", ()))


class Trap(gdb.Breakpoint):
    is_counted = is_by_name = False

    def __init__(self, address: int, makes_calls: bool) -> None:
        with focus.language_c():
            super().__init__(f"*{address:#x}", internal=True)
        self.address = address
        self.makes_calls = makes_calls
        self.commands = _COMMANDS

    def applies(self) -> bool:
        raise NotImplementedError

    def handle(self, may_call: bool) -> bool:
        """Returns whether to stop."""
        raise NotImplementedError

    def discard(self) -> None:
        # GDB is still using the breakpoints that it asks about.
        if _State.deciding:
            self.enabled = False
            _State.discarded.append(self)
        elif self.is_valid():
            self.delete()

    def run_handler(self, may_call: bool) -> bool:
        try:
            return self.applies() and self.handle(may_call)
        except (gdb.GdbError, KeyboardInterrupt) as problem:
            strings.complain(problem)
            return True

    def stop(self) -> bool:
        if not self.applies():
            return False
        if _State.suspended:
            _State.ignored += self.is_counted
            return False
        _State.deciding = True
        try:
            return self._decide()
        finally:
            _State.deciding = False

    def _has_left_a_step(self) -> bool:
        """GDB aborts if it goes on with a line's steps after the handler has moved the thread."""
        if self.is_by_name or gdb.newest_frame().pc() == self.address:
            return False
        kinds = {kind for kind, _ in _STEPPING.findall(strings.run("maint info breakpoints"))}
        return (bool(kinds) and kinds <= {"longjmp", "exception"} and
                gdb.parse_and_eval("$_siginfo")["si_code"] == _TRAP_TRACE)

    def _decide(self) -> bool:
        # A breakpoint of the user's may have commands that resume before ours are run.
        if self.makes_calls or (_others_are_running() and not user_breaks_at(self.address)):
            is_stepping = _is_stepping()
            if self.makes_calls or not is_stepping:
                _State.coming.waiting.append(self)
                _State.coming.is_wanted |= is_stepping  # a step cannot be taken up again
                return True
        wants_stop = self.run_handler(False) or self._has_left_a_step()
        _State.coming.is_wanted |= wants_stop
        return wants_stop


def _user_stopped_it(event: gdb.StopEvent) -> bool:
    """The event also lists breakpoints whose condition was false."""
    return any(not other.is_valid() or
               (other.visible and other.hit_count != _State.hit_counts.get(other.number, 0))
               for other in getattr(event, "breakpoints", ()) if not isinstance(other, Trap))


def _prepare_to_resume() -> None:
    _State.has_called = False
    if _others_are_running() and not gdb.parameter("non-stop"):
        focus.read_all_registers()


def end_command() -> None:
    """A call into the program makes GDB forget the registers that were read at the stop."""
    if _State.has_called:
        _prepare_to_resume()


def _on_stop(event: gdb.StopEvent) -> None:
    if _State.suspended:
        return
    stop = _State.present = _State.coming
    _State.coming = _Stop()
    stop.is_ours = stop.was_asked_for() and not _user_stopped_it(event)
    while _State.discarded:
        _State.discarded.pop().discard()
    if not stop.is_ours:
        _prepare_to_resume()


def take_over() -> None:
    """The first command of each breakpoint. It tells the others whether to resume."""
    stop, _State.present = _State.present, _Stop()
    for trap in stop.waiting:
        stop.is_wanted |= trap.run_handler(True)
    if stop.is_ours:
        _prepare_to_resume()
    gdb.set_convenience_variable("_memsnap_resume", int(stop.is_ours and not stop.is_wanted))
    level, _State.shown_level = _State.shown_level, 0
    if stop.is_ours and stop.is_wanted:
        gdb.execute(f"frame {level}" if level else "frame")


def _on_resume(event: gdb.ContinueEvent) -> None:
    # It also comes for each new thread, even while GDB is stopping the others.
    if not _State.coming.was_asked_for():
        _State.hit_counts = {other.number: other.hit_count
                             for other in gdb.breakpoints() if other.visible}


gdb.events.stop.connect(_on_stop)
gdb.events.cont.connect(_on_resume)
