"""One seed: writes its program, runs it in a debugger, and judges the diffs."""

import random
import subprocess

from harness import Program, rust

from ..trial import run_twice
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
    """As in ../trial.py. A program has no pieces to choose from."""
    def judge_diff(diff, old, new, is_one_process):
        # In a release build, the debug info may not say where a variable is.
        answers = dbg.resolve(None, None, None, LOCALS)["answers"]
        lost = {name for name, answer in zip(LOCALS, answers) if "error" in answer}
        assert not lost or "-O" in toolchain_of(seed).flags, lost
        old, new = ({path: records for path, records in stop.items() if root_of(path) not in lost}
                    for stop in (old, new))
        verdict = judge(diff, old, new, is_one_process)
        # A position need not lead to the same entry in OLD, so those paths are not resolved.
        diff.changes = [change for change in diff.changes if "[#" not in (change["path"] or "")]
        return verdict

    program = prepare(seed, folder)
    for run in 1, 2:
        (folder / f"truth{run}").unlink(missing_ok=True)
    return run_twice(dbg, program, folder, 1, read_stops, judge_diff)
