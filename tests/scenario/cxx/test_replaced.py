"""Containers within elements that have moved are compared by what they hold."""

import pytest

from harness.cxx import build_with
from harness.standalone import launcher_environment, memsnap

pytestmark = [pytest.mark.one_version, pytest.mark.parametrize("library", ["g++", 19])]


def test_a_swap_is_told_and_a_copy_is_not(dbg, library):
    dbg.launch(build_with(library, "cxx/replaced.cpp"), "BEFORE")
    dbg.save("whole")
    dbg.save("part copied swapped")
    dbg.run_to("AFTER")
    for diff in dbg.diff("whole"), dbg.diff("part"):
        assert not diff["copied"].get("elements")
        assert [(e["path"].removeprefix("swapped[0]."), e.get("old"), e.get("new"))
                for e in diff["swapped"]["elements"] if e["kind"] == "modified"] == [
            ("v[1]", "2", "3"), ("bits[1]", "false", "true"), ("d[1]", "2", "3"),
            ("l[1]", "2", "3"), ("m[1]", "2", "3")]
        assert {e["path"].split("[")[1] for e in diff["swapped"]["elements"]
                if e["kind"] == "added"} == {"0].s", "0].mm"}


def test_check_allows_a_vector_to_grow(driver, tmp_path, library):
    memsnap("check", "--debugger", driver.family, "--function", "grow", "--allow", "grown", "--",
            build_with(library, "cxx/replaced.cpp"), status=0, cwd=tmp_path,
            env=launcher_environment(driver, tmp_path))
