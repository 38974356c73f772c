"""Across runs, a value is not shown whole where only a part of it was compared or is listed."""

import pytest

from harness import build


@pytest.mark.one_version
def test_values_that_are_partly_hidden_or_longer_in_the_old_run(dbg):
    dbg.launch(build("truth/leftovers.cpp"), "READY", args=["a" * 40, 100])
    dbg.save("first")
    dbg.restart("READY", args=["b" * 20, 900])
    diff = dbg.diff("first")  # which checks that no byte is both listed and hidden
    for name, offset in ("buffer", 0), ("buffer", 20), ("either", 0):
        [change] = diff.at(dbg.address(name) + offset)
        assert (change["old_hex"][:2], change["new_hex"][:2]) == ("61", "62")
    assert not diff.at(dbg.address("buffer") + 8) and diff.hidden["relocated"] > 0
    assert diff.values()["*line"] == ("a" * 40, "b" * 20)
    assert diff["(*line)[0]@21"]["new"] == "b" * 20
