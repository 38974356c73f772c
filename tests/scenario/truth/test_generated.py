"""A fixed sample of generated programs. tests/generator/run.py runs more."""

import copy
import random

import pytest

from generator import pieces
from generator.checks import judge
from generator.toolchains import TOOLCHAINS
from generator.trial import prepare, run_seed, toolchain_of
from generator.truth import read_stops
from harness import Diff

pytestmark = pytest.mark.one_version

# The last four are on libc++ 14, 19 and 22, and on libstdc++.
SEEDS = [*range(3 * len(TOOLCHAINS)), 100000, 100006, 100051, 100056]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_program(module_dbg, tmp_path, seed):
    outcome = run_seed(module_dbg, seed, tmp_path)
    assert outcome.faults == [], \
        f"again: tests/generator/run.py {seed} --debuggers {module_dbg.driver.name} --verbose"
    assert outcome.shares["named"] > 0


def test_the_sample_has_every_piece():
    sources = [toolchain_of(seed).write_source(random.Random(seed), toolchain_of(seed))
               for seed in SEEDS]
    used = {name.rstrip("0123456789") for source in sources for name in source.variables}
    assert {piece.__name__ for piece in pieces.C + pieces.CPP + pieces.LIBRARY} <= used


@pytest.mark.one_debugger
def test_a_spoiled_diff_does_not_pass(dbg, tmp_path):
    seed = next(seed for seed in SEEDS if "setup_chain" in toolchain_of(seed).write_source(
        random.Random(seed), toolchain_of(seed)).text)
    program, source = prepare(seed, tmp_path, only="chain")
    dbg.launch(program, "stop_here", args=[tmp_path / "truth", 1])
    dbg.save("old")
    dbg.run_to("stop_here")
    stops, document = read_stops((tmp_path / "truth").read_text()), dbg.diff("old").document

    def kinds(spoil):
        diff = Diff(copy.deepcopy(document))
        for change in [c for c in diff.changes if (c["path"] or "").startswith("chain")]:
            spoil(diff, change)
        faults, _ = judge(diff, *stops, source.variables, True, lambda: diff)
        return {fault.kind.split(":")[0] for fault in faults}

    assert kinds(lambda diff, change: None) == set()
    assert kinds(lambda diff, change: diff.changes.remove(change)) >= {"missed change"}
    for spoiled in {"guess": True}, {"fresh": True}, {"path": None}:
        assert kinds(lambda diff, change: change.update(spoiled)) == {"plain change without a name"}
    assert "false name" in kinds(
        lambda diff, change: change.update(path=change["path"].replace("middle->", "middle[1].")))
    assert "false old value" in kinds(lambda diff, change: change.update(old=change["new"]))
    assert "false new value" in kinds(lambda diff, change: change.update(new=change["old"]))
    warning = {"write-after-free": ""}
    assert kinds(lambda diff, _: diff.warnings.update(warning)) == {"false warning"}
