"""A fixed sample of generated programs. `tests/generator/run.py --language rust` runs more."""

import copy
import json

import pytest

from generator.rust.checks import judge, read_stops
from generator.rust.trial import run_seed
from harness import Diff

pytestmark = pytest.mark.one_debugger


# One for each way to compile. In 13, some units have a map of maps without its members.
@pytest.mark.parametrize("seed", [0, 13, 2, 3])
def test_a_generated_program(module_dbg, tmp_path, seed):
    outcome = run_seed(module_dbg, seed, tmp_path)
    assert outcome.faults == [] and outcome.shares["named"] > 0

    document = json.loads((tmp_path / "one-run.json").read_text())
    stops = read_stops((tmp_path / "truth1").read_text())

    def kinds(spoil):
        diff = Diff(copy.deepcopy(document))
        for change in [c for c in diff.of_kind("modified") if c["path"]]:
            spoil(diff, change)
        return {fault.kind for fault in judge(diff, *stops, True)[0]}

    assert "missed change" in kinds(lambda diff, change: diff.changes.remove(change))
    assert "false name" in kinds(lambda diff, change: change.update(address="0x10"))
    assert "false new value" in kinds(lambda diff, change: change.update(new=change["old"]))
