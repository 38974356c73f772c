"""The manual's description of nlohmann's JSON, on Debian's copy of that library."""

import re
import shlex

import pytest

from harness import ROOT
from harness.cxx import build_with


@pytest.mark.one_debugger
def test_the_manual_describes_a_document(dbg):
    rules = re.findall(r"^json\.m_value: .*\n", (ROOT / "docs/cpp.md").read_text(), re.M)
    (dbg.folder / "json.memtypes").write_text("".join(rules))
    dbg.launch(build_with("g++", "cxx/json.cpp"), "BEFORE")
    dbg.run("memsnap describe json.memtypes")
    dbg.save("pre")
    dbg.run_to("AFTER")
    depth = '(*(*doc.m_value.object)["limits"].m_value.object)["depth"].m_value.number_integer'
    tag = '*(*(*doc.m_value.object)["tags"].m_value.array)[1].m_value.string'
    assert dbg.diff("pre").values("heap") == {depth: ("-1", "-2"), tag: ("b", "c")}
    assert dbg.diff(f"pre -- {shlex.quote(depth)}").values() == {depth: ("-1", "-2")}
