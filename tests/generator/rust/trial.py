"""One seed: writes its program, runs it in a debugger, and judges the diffs."""

import json
import random
import subprocess

from harness import Program, rust
from harness.damage import verify
from harness.resolving import path_faults

from ..checks import Fault
from ..trial import Outcome
from .checks import judge, read_stops, root_of
from .source import LOCALS, write_source


def toolchain_of(seed):
    return rust.ALL[seed % len(rust.ALL)]


def prepare(seed, folder):
    folder.mkdir(parents=True, exist_ok=True)
    source, rustc = folder / f"seed{seed}.rs", toolchain_of(seed)
    source.write_text(write_source(random.Random(seed)))
    done = subprocess.run([rustc.compiler, *rustc.options, source], cwd=folder,
                          capture_output=True, text=True)
    assert done.returncode == 0, f"{source} does not compile:\n{done.stderr[:3000]}"
    return Program(source.with_suffix(""))


def run_seed(dbg, seed, folder, only=""):
    """Leaves the source, the truth and the diffs in `folder`, and `dbg` ready for the next seed."""
    outcome = Outcome()

    def stops(run):
        dbg.select_frame(1)
        return read_stops((folder / f"truth{run}").read_text())

    def compare(title, old, new):
        diff = dbg.diff("old", resolve=False)
        (folder / f"{title.replace(' ', '-')}.json").write_text(json.dumps(diff.document, indent=1))
        # In a release build, the debug info may not say where a variable is.
        answers = dbg.resolve(None, None, None, LOCALS)["answers"]
        lost = {name for name, answer in zip(LOCALS, answers) if "error" in answer}
        assert not lost or "-O" in toolchain_of(seed).flags, lost
        old, new = ({path: records for path, records in stop.items() if root_of(path) not in lost}
                    for stop in (old, new))
        faults, shares = judge(diff, old, new, title == "one run")
        diff.changes = [c for c in diff.changes if "[#" not in (c["path"] or "")]
        faults += [Fault("no valid WHAT", text)
                   for text in path_faults(diff, dbg.resolve, "old", None)]
        outcome.faults += [Fault(f"{title}, {fault.kind}", fault.text) for fault in faults]
        outcome.shares += shares

    dbg.load(prepare(seed, folder))
    for run in 1, 2:
        (folder / f"truth{run}").unlink(missing_ok=True)
    breakpoint = dbg.break_at("stop_here")
    dbg.restart(None, args=[folder / "truth1", 1])
    dbg.select_frame(1)
    dbg.save("old")
    dbg.resume()
    first, second = stops(1)
    compare("one run", first, second)
    outcome.faults += [Fault("false damage", found["text"]) for found in verify(dbg)["damage"]]
    dbg.kill()
    dbg.restart(None, args=[folder / "truth2", 2])
    compare("two runs", first, *stops(2))
    dbg.kill()
    dbg.run("memsnap delete --all")
    dbg.delete_breakpoint(breakpoint)
    return outcome
