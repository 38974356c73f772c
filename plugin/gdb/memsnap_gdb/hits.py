"""What happens when the program reaches one of memsnap's breakpoints.

GDB asks Breakpoint.stop() whether to stop. That is quick, and leaves a `next` or `finish` in
progress alone. But a call into the program hangs there, and on a local process the other threads
are still running. In those two cases the program stops for real, silently: the handler runs at the
stop event, and the breakpoint's commands resume.
"""

from __future__ import annotations

import contextlib
import re
from typing import Iterator, NamedTuple

import gdb

from . import inspector, target

_STAY, _CONTINUE, _NEXT = range(3)
_COMMANDS = f"""silent
if $_memsnap_resume == {_CONTINUE}
continue
else
if $_memsnap_resume == {_NEXT}
next
end
end"""

_GOAL = re.compile(r"^-?\d+\s+(step resume|finish|until|call dummy)\s.*?(0x\w+).*\n"
                   r"(?:\s+stop only in stack frame at (0x\w+)\n)?"
                   r"(?:\s+stop only in thread (?:\d+\.)?(\d+))?", re.M)
_STEPPING = re.compile(r"^-?\d+\s+(longjmp|exception)\s+keep", re.M)


class Goal(NamedTuple):
    """Where a command of the user's is taking a thread. `kind` is "step" with no such place."""
    kind: str
    address: int = 0
    frame: int = 0
    thread: int = 0


class _State:
    deciding = False  # inside Breakpoint.stop()
    suspended = False
    wants_stop = False
    waiting: list[Trap] = []  # for the real stop
    goal: Goal | None = None  # that the real stop cancels
    waypoint: Waypoint | None = None
    discarded: list[Trap] = []
    hit_counts: dict[int, int] = {}  # of the user's breakpoints, when the program was resumed


def is_deciding() -> bool:
    return _State.deciding


def is_internal_stop() -> bool:
    """For stop events: the program is about to be resumed, and the user has seen no stop."""
    return bool(_State.waiting or gdb.convenience_variable("_memsnap_resume"))


@contextlib.contextmanager
def suspended() -> Iterator[None]:
    """No breakpoint stops the program meanwhile."""
    others = [other for other in gdb.breakpoints() if other.visible and other.enabled]
    _State.suspended = True
    try:
        for other in others:
            other.enabled = False
        yield
    finally:
        _State.suspended = False
        for other in others:
            if other.is_valid():
                other.enabled = True


def _find_goal() -> Goal | None:
    listing = gdb.execute("maint info breakpoints", to_string=True)
    goals = [Goal(kind, int(address, 16), int(frame or "0", 16), int(thread or 0))
             for kind, address, frame, thread in _GOAL.findall(listing)]
    if goals:
        return min(goals, key=lambda goal: goal.kind != "call dummy")
    return Goal("step") if _STEPPING.search(listing) else None


def _others_are_running() -> bool:
    return target.connection() == "native" and len(gdb.selected_inferior().threads()) > 1


class Trap(gdb.Breakpoint):
    def __init__(self, address: int, makes_calls: bool) -> None:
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

    def run_handler(self, may_call: bool) -> None:
        try:
            _State.wants_stop |= self.applies() and self.handle(may_call)
        except (gdb.GdbError, KeyboardInterrupt) as problem:
            gdb.write(f"memsnap: {str(problem) or 'interrupted'}\n", gdb.STDERR)
            _State.wants_stop = True

    def stop(self) -> bool:
        if _State.suspended or not self.applies():
            return False
        _State.deciding = True
        try:
            return self._decide()
        finally:
            _State.deciding = False

    def _decide(self) -> bool:
        if self.makes_calls or _others_are_running():
            goal = _find_goal()
            if self.makes_calls and goal and goal.kind == "call dummy":
                return False  # a stop would abandon the user's expression
            if self.makes_calls or not goal:
                _State.waiting.append(self)
                _State.goal = goal
                return True
        self.run_handler(False)
        return _State.wants_stop


class Waypoint(Trap):
    """Takes over the goal of a `next`, `finish` or `until` that a real stop has cancelled."""

    def __init__(self, goal: Goal) -> None:
        super().__init__(goal.address, True)
        self.goal = goal

    def applies(self) -> bool:
        return _has_reached(self.goal)

    def handle(self, may_call: bool) -> bool:
        return False


def _has_reached(goal: Goal) -> bool:
    frame = gdb.newest_frame()
    return (frame.pc() == goal.address and goal.thread in (0, gdb.selected_thread().num)
            and goal.frame in (0, inspector.frame_address(frame)))


def _user_stopped_it(event: gdb.StopEvent) -> bool:
    """The event also lists breakpoints whose condition was false."""
    return any(not other.is_valid() or
               (other.visible and other.hit_count != _State.hit_counts.get(other.number, 0))
               for other in getattr(event, "breakpoints", ()) if not isinstance(other, Trap))


def _way_on(goal: Goal | None) -> int:
    if goal and goal.kind == "step":
        return _STAY
    if goal and _has_reached(goal):
        in_mid_line = gdb.newest_frame().find_sal().pc != goal.address or \
            gdb.find_pc_line(goal.address - 1).line == gdb.find_pc_line(goal.address).line
        return _NEXT if goal.kind == "step resume" and in_mid_line else _STAY
    if goal and not _State.waypoint:
        _State.waypoint = Waypoint(goal)
    return _CONTINUE


def _on_stop(event: gdb.StopEvent) -> None:
    if _State.suspended:
        return
    waiting, _State.waiting = _State.waiting, []
    is_ours = (waiting or _State.wants_stop) and not _user_stopped_it(event)
    for trap in waiting:
        trap.run_handler(True)
    way = _STAY
    if is_ours and not _State.wants_stop:
        way = _way_on(_State.waypoint.goal if _State.waypoint else _State.goal)
    _State.wants_stop = False
    gdb.set_convenience_variable("_memsnap_resume", way)
    if way != _CONTINUE:
        _end_waypoint()
    while _State.discarded:
        _State.discarded.pop().discard()
    if is_ours and way == _STAY:
        gdb.execute("frame")


def _end_waypoint() -> None:
    if _State.waypoint:
        _State.waypoint.discard()
    _State.waypoint = None


def _on_resume(event: gdb.ContinueEvent) -> None:
    _State.hit_counts = {other.number: other.hit_count
                         for other in gdb.breakpoints() if other.visible}


gdb.set_convenience_variable("_memsnap_resume", _STAY)
gdb.events.stop.connect(_on_stop)
gdb.events.cont.connect(_on_resume)
gdb.events.exited.connect(lambda _: _end_waypoint())
