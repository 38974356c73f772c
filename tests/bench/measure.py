"""What a bench_*.py module measures with, and the rows that it yields."""

import contextlib
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, build, drivers
from harness.clock import cpu_seconds

MIB, GIB = 1 << 20, 1 << 30
ALL_CHANGED = "all 67,108,864 changed"  # of 256 MiB of floats


@dataclass
class Row:
    """`value` against `baseline`, which `against` names. A target bounds their ratio."""

    work: str
    value: float
    baseline: float
    against: str
    at_most: float = None
    at_least: float = None
    unit: str = "s"  # "s", "B", or a word of your own

    @property
    def ratio(self):
        return self.value / self.baseline

    @property
    def met(self):
        return ((self.at_most is None or self.ratio <= self.at_most)
                and (self.at_least is None or self.ratio >= self.at_least))


@dataclass
class Cost:
    """What a debugger spent on a command. Memory is in bytes, above what it held before."""

    seconds: float
    cpu_seconds: float
    peak_memory: int
    kept_memory: int
    output: str


@contextlib.contextmanager
def debugger(name=drivers.DEFAULT, **options):
    """A quiet debugger in a temporary folder, given Driver.start's options."""
    with tempfile.TemporaryDirectory() as folder:
        with drivers.known()[name].start(Path(folder), echo=False, **options) as dbg:
            yield dbg


def memory(pid, field="VmRSS"):
    """Resident bytes, or with "VmHWM" their peak."""
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def cost(dbg, command):
    """The Cost of a command, or of a function that drives the debugger."""
    pid = dbg.process.pid
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
    resident, cpu, start = memory(pid), cpu_seconds(pid), time.perf_counter()
    output = command() if callable(command) else dbg.run(command)
    return Cost(time.perf_counter() - start, cpu_seconds(pid) - cpu,
                memory(pid, "VmHWM") - resident, memory(pid) - resident, output)


def best(dbg, command, repeats=3):
    """The quickest of several Costs."""
    return min((cost(dbg, command) for _ in range(repeats)), key=lambda c: c.seconds)


def bare_read(pid, address, size, fresh=False, repeats=3):
    """The least seconds that one thread takes to read these bytes with process_vm_readv."""
    reader = build(ROOT / "tests/bench/bare_read.c", flags="-O2")
    command = [reader, str(pid), hex(address), str(size), "fresh" if fresh else "reused"]
    return min(float(subprocess.check_output(command)) for _ in range(repeats))


def diff_seconds(dbg, expected):
    """The least that `memdiff pre` takes. It must print what is expected."""
    quickest = best(dbg, "memdiff pre", 5)
    assert expected in quickest.output, quickest.output
    return quickest.seconds


def c_array_seconds():
    """That for 256 MiB of floats in C, which other languages' arrays are measured against."""
    with debugger() as dbg:
        dbg.launch(build("big_arrays.c", flags="-O1"), "FILLED", args=["floats"])
        dbg.save("pre data.floats")
        dbg.run_to("CHANGED")
        return diff_seconds(dbg, ALL_CHANGED)
