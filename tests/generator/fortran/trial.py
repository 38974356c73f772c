"""One seed: writes its program, runs it in a debugger, and judges the diffs."""

import json
import random
import subprocess
from pathlib import Path

from harness import Program
from harness.damage import verify
from harness.resolving import path_faults

from ..checks import Fault
from ..trial import Outcome
from .checks import judge, judge_section, read_stops
from .source import write_source

TOOLCHAINS = ["gfortran -g", "gfortran -g -O2", "gfortran -gdwarf-4"]


def toolchain_of(seed):
    return TOOLCHAINS[seed % len(TOOLCHAINS)]


def prepare(seed, folder, text):
    folder.mkdir(parents=True, exist_ok=True)
    source = folder / f"seed{seed}.f90"
    source.write_text(text)
    done = subprocess.run([*toolchain_of(seed).split(), "-ffree-line-length-none",
                           Path(__file__).with_name("truth.f90"), source, "-o", source.stem],
                          cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, f"{source} does not compile:\n{done.stderr[:3000]}"
    return Program(source.with_suffix(""))


def run_seed(dbg, seed, folder, only=""):
    """Leaves the source, the truth and the diffs in `folder`, and `dbg` ready for the next seed."""
    outcome, generated = Outcome(), write_source(random.Random(seed))
    is_optimised = "-O2" in toolchain_of(seed)

    def stops(run):
        dbg.select_frame(1)
        return read_stops((folder / f"truth{run}").read_text())

    def compare(title, words, old, new, sides):
        diff = dbg.diff(words, resolve=False)
        (folder / f"{title.replace(' ', '-')}.json").write_text(json.dumps(diff.document, indent=1))
        faults, shares = judge(diff, old, new, title == "one run")
        faults += [Fault("no valid WHAT", text) for text in path_faults(diff, dbg.resolve, *sides)]
        # The optimiser may leave a local without a place in the debug info.
        outcome.faults += [Fault(f"{title}, {fault.kind}", fault.text) for fault in faults
                           if not is_optimised or "without a name" not in fault.kind]
        outcome.shares += shares

    dbg.load(prepare(seed, folder, generated.source))
    for run in 1, 2:
        (folder / f"truth{run}").unlink(missing_ok=True)
    breakpoint = dbg.break_at("stop_here")
    dbg.restart(None, args=[folder / "truth1"])
    dbg.select_frame(1)
    dbg.save("old")
    dbg.resume()
    first, second = stops(1)
    dbg.save("new")
    compare("one run", "old", first, second, ("old", None))
    for array, subscripts in [] if is_optimised else generated.sections:
        outcome.faults += judge_section(dbg.diff(f"old -- {array}{subscripts}"), array, subscripts,
                                        first, second)
    outcome.faults += [Fault("false damage", found["text"]) for found in verify(dbg)["damage"]]
    dbg.kill()
    dbg.restart(None, args=[folder / "truth2", "unchanged"])
    compare("two runs", "new", second, *stops(2), ("new", None))
    dbg.kill()
    dbg.run("memsnap delete --all")
    dbg.delete_breakpoint(breakpoint)
    return outcome
