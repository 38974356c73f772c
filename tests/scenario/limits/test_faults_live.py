"""
One allocation or system call fails in a command that needs a live process. The command may fail or
say less, but nothing that it says is false, and the next one works.
"""

import json
import mmap
import os
import re
import struct

import pytest

from harness import build
from harness.cuda import standin_driver
from harness.traces import Trace, warned

pytestmark = pytest.mark.one_version

STRIDE = 1 if os.environ.get("MEMSNAP_TEST_LONG") else 29


class Stage:
    def __init__(self, dbg, countdown):
        self.dbg, self.countdown = dbg, countdown
        dbg.launch(build("cuda/rounds.c", flags=[standin_driver()]), "ROUND")
        self.rounds_at = dbg.address("rounds")
        dbg.break_at("ROUND")

    def rounds(self):
        return struct.unpack("q", self.dbg.peek(self.rounds_at, 8))[0]

    def sweep(self, action):
        """Runs `action` with each call failing in turn, then with none. Yields its results."""
        for call in range(1, 100_000, STRIDE):
            self.countdown[:] = struct.pack("q", call)
            result = action()
            [left], self.countdown[:] = struct.unpack("q", self.countdown), bytes(8)
            yield result
            if left > 0:
                assert call > 1, "nothing was made to fail"
                return
        raise AssertionError("there is no end to its calls")

    def attempts(self, command):
        """The results of a command that must succeed when nothing fails, as in the last one."""
        for result in self.sweep(lambda: self.dbg.attempt(command)):
            assert result.ok or result.error.strip()
            yield result
        assert result.ok, result.error


@pytest.fixture
def stage(start_debugger, tmp_path):
    file = tmp_path / "countdown"
    file.write_bytes(bytes(8))
    with open(file, "r+b") as opened, mmap.mmap(opened.fileno(), 8) as countdown:
        yield Stage(start_debugger(env={
            "FAILING": file, "LD_PRELOAD": build("failing.c", flags="-shared -fPIC")}), countdown)


def expected(before, after):
    """What `bump` has done to the globals and the heap in between."""
    values = {"rounds": (str(before), str(after)), "tally->count": (str(before), str(after))}
    for n in range(before + 1, after + 1):
        values[f"pages[{n % 256}][0]"] = (str(n - 256 if n > 256 else -1), str(n))
    return values


def own(diff):
    return {path: pair for path, pair in diff.values().items()
            if re.match("rounds|tally|pages", path)}


@pytest.mark.parametrize("tracked", [False, True])
def test_saves_lose_no_write(stage, tracked):
    dbg = stage.dbg
    for _ in stage.attempts("memsnap track on") if tracked else ():
        dbg.run("memsnap track off")
    if tracked:
        dbg.run("memsnap track on")
    dbg.save("pre")
    dbg.resume()
    for result in stage.attempts("memsnap save post"):
        values = expected(stage.rounds() - 1, stage.rounds())
        assert not result.ok or own(dbg.diff("pre post")) == values
        assert own(dbg.diff("pre --update")) == values
        dbg.resume()


def test_steps(stage):
    dbg = stage.dbg
    dbg.run("memsnap next")
    dbg.resume()
    before = stage.rounds()
    for result in stage.attempts("memsnap next"):
        assert not result.ok or re.search(rf"rounds +{before} -> {before + 1}\b", result.output)
        dbg.resume()
        before = stage.rounds()


@pytest.mark.parametrize("words", ["bump", "--kernels -t int"])
def test_traces(stage, words):
    dbg = stage.dbg
    for _ in stage.attempts(f"memsnap trace {words}"):
        dbg.attempt("memsnap trace --off")
    trace = Trace(dbg, words)

    def one_round():
        before = stage.rounds()
        result = dbg.attempt("continue")
        return before, result.output + result.error

    def right(before):
        return (expected(before, before + 1) if words == "bump"
                else {"arg0[0]": (str(before), str(before + 1))})

    for before, output in stage.sweep(one_round):
        for diff in trace.take():
            values = own(diff) if words == "bump" else diff.values()
            assert values == right(before) or warned(diff) or not diff.document["complete"]
        if "no longer traced" in output:
            dbg.resume()
            trace = Trace(dbg, words)
    before, _ = one_round()
    [diff] = trace.take()
    assert diff.values().items() >= right(before).items()


def test_devices(stage):
    dbg = stage.dbg
    dbg.save("pre --device d_count -t int")
    dbg.resume()
    for result in stage.sweep(lambda: dbg.attempt("memdiff pre --exit-code")):
        assert not result.ok and result.error.strip()
    assert "0 -> 1" in result.output
    for result in stage.attempts("memsnap restore pre"):
        assert not result.ok or not dbg.diff("pre").changes
        dbg.resume()
    dbg.run("memsnap restore pre")
    dbg.resume()
    assert dbg.diff("pre").values() == {"d_count[0]": ("0", "1")}


def test_blame(stage):
    dbg = stage.dbg
    for _ in stage.attempts("memsnap blame rounds"):
        dbg.attempt("memsnap blame --off")
    dbg.run("memsnap blame rounds")
    for _ in stage.sweep(dbg.resume):
        pass
    dbg.run("memsnap blame --json -o blame.json")
    writes = json.loads((dbg.folder / "blame.json").read_text())["writes"]
    assert writes[-1]["changes"][0]["new"] == str(stage.rounds())
    assert all(int(change["old"]) < int(change["new"])
               for write in writes for change in write["changes"])
