"""One seed: runs world.py in a debugger, and judges the diffs."""

import json
from pathlib import Path

from harness.damage import verify
from harness.python import ENVIRONMENT, interpreter
from harness.resolving import path_faults

from ..checks import Fault
from ..trial import Outcome
from .checks import judge

WORLD = Path(__file__).with_name("world.py")


def toolchain_of(seed):
    return ("stripped", "debug")[seed % 2]


def run_seed(dbg, seed, folder, only=""):
    """Leaves the truth and the diffs in `folder`, and `dbg` ready for the next seed."""
    outcome = Outcome()
    folder.mkdir(parents=True, exist_ok=True)

    def start(stops):
        truth = folder / f"truth{stops}"
        truth.unlink(missing_ok=True)
        dbg.restart(None, args=[WORLD, seed, truth, stops],
                    env={**ENVIRONMENT, "PYTHONHASHSEED": seed + (seed % 8 == 0) * stops})
        return lambda: [json.loads(line) for line in truth.read_text().splitlines()]

    def compare(title, words, old, new):
        diff = dbg.diff(words, resolve=False)
        (folder / f"{title.replace(' ', '-')}.json").write_text(json.dumps(diff.document, indent=1))
        faults, shares = judge(diff, old, new)
        diff.changes = [c for c in diff.changes
                        if not c.get("noise") and "[#" not in (c["path"] or "")]
        faults += [Fault("no valid WHAT", text)
                   for text in path_faults(diff, dbg.resolve, "old", None)]
        outcome.faults += [Fault(f"{title}, {fault.kind}", fault.text) for fault in faults]
        outcome.shares += shares

    def only_of(truth, names):
        return {path: value for path, value in truth.items() if path.startswith(names)}

    dbg.load(interpreter(toolchain_of(seed)))
    breakpoint = dbg.break_at("getppid")
    read = start(2)
    dbg.save("old")
    whats = "top_2", "top_3", "own_a", "own_b"
    dbg.save(f"part {' '.join(whats)}")
    dbg.resume()
    first, second = read()
    compare("one run", "old", first, second)
    compare("some WHATs", "part", only_of(first, whats), only_of(second, whats))
    outcome.faults += [Fault("false damage", found["text"]) for found in verify(dbg)["damage"]]
    dbg.kill()
    compare("two runs", "old", first, *start(1)())
    dbg.kill()
    dbg.run("memsnap delete --all")
    dbg.delete_breakpoint(breakpoint)
    return outcome
