"""Across runs, locals pair by frame. So a frame that the debugger did not find is not compared."""

import pytest

from harness import build


@pytest.mark.one_version
def test_frames_that_were_not_found_are_not_covered(dbg):
    dbg.launch(build("truth/lost_frames.c"), "leaf", args=[1])
    dbg.save("found")
    dbg.restart("leaf", args=[2])
    diff = dbg.diff("found")
    assert diff.values()["number"] == ("1", "2") and "not-covered" not in diff.warnings

    dbg.restart("leaf", args=[1, "lost"])
    dbg.save("lost")
    dbg.restart("leaf", args=[2, "lost"])
    assert "outer frames" in dbg.diff("lost").warnings["not-covered"]
    assert "not-covered" not in dbg.diff("lost --region globals").warnings
