"""Generated programs of the C++ library's types. tests/generator/run.py runs more."""

import random

import pytest

from generator import pieces
from generator.trial import run_seed, toolchain_of

pytestmark = pytest.mark.one_debugger

SEEDS = [100000, 100006, 100051, 100056]  # libc++ 14, 19 and 22, and libstdc++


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
    assert {piece.__name__ for piece in pieces.LIBRARY} <= used
