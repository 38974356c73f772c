"""What differs between two good runs of an OpenMP program, and must not count."""

import pytest

from harness import build
from scenario.gpu.test_openmp import FLAGS, inputs

pytestmark = pytest.mark.one_debugger


def traced(dbg, options, args, env=None):
    dbg.run(f"memsnap trace --kernels -q {options}")
    dbg.restart("main", args, env)
    result = dbg.attempt("continue")
    return result.output + result.error


def test_addresses_and_memory_that_was_never_initialised(dbg):
    dbg.load(inputs())
    traced(dbg, "--record good.msnap", [1], {"MALLOC_PERTURB_": "1"})
    assert "the same results" in traced(dbg, "--against good.msnap", [5000],
                                        {"MALLOC_PERTURB_": "90"})


def test_a_map_clause_in_another_order(dbg):
    dbg.load(build("offload_order.c", cc="clang-19", flags=FLAGS))
    traced(dbg, "--record good.msnap", [])
    assert "the same results" in traced(dbg, "--against good.msnap", ["reordered"])


def test_pointers_and_padding_in_a_buffer(dbg):
    dbg.load(build("offload_pointers.c", cc="clang-19", flags=FLAGS))
    traced(dbg, "--record good.msnap", [1, 3])
    assert "the same results" in traced(dbg, "--against good.msnap", [7, 3])
    report = traced(dbg, "--against good.msnap", [7, 4])
    assert "Stopped after kernel #2" in report and ".chosen" in report
    assert not any(word in report for word in [".cells", ".on_host", "padding"])
