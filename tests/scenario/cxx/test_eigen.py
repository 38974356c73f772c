"""Eigen's matrices, against what the program reads through Eigen's own subscripts."""

import re
import shlex

import numpy as np
import pytest

from harness.cxx import EIGEN, build_with, recorded
from harness.standalone import diff_files


def own_values(diff):
    return {path: pair for path, pair in diff.values().items() if path.startswith("m.")}


@pytest.mark.one_version
@pytest.mark.parametrize("library, level", [("g++", "-O0"), (19, "-O2")])
def test_matrices(dbg, library, level):
    dbg.launch(build_with(library, "cxx/matrices.cpp", flags=[level, *EIGEN]), "VALUES")
    dbg.save("pre")
    dbg.save("part m")
    dbg.run_to("ROW")
    truth, diff = recorded(dbg), dbg.diff("pre")
    assert own_values(diff) == truth and not diff.warnings
    assert own_values(dbg.diff("part")) == truth
    assert own_values(dbg.diff(f"pre -- {shlex.join(truth)}")) == truth
    assert "has no subscript 3" in dbg.error("memdiff pre -- m.fixed(3,0)")
    dbg.save("post")
    dbg.run("memsnap export pre post -o both.msnap")
    file = dbg.folder / "both.msnap"
    assert own_values(diff_files(f"{file}:pre", f"{file}:post")) == truth

    dbg.run("memsnap export post --npz -o m.npz -- m.columns m.rows m.fixed m.padded m.bounded")
    with np.load(dbg.folder / "m.npz") as arrays:
        assert {name: (a.shape, np.argwhere(a).tolist()) for name, a in arrays.items()} == {
            "m_columns": ((30, 40), [[3, 4]]), "m_rows": ((3, 5), [[1, 4]]),
            "m_fixed": ((3, 3), [[0, 2]]), "m_padded": ((3, 2), [[2, 1]]),
            "m_bounded": ((2, 3), [[1, 2]])}

    dbg.run_to("SHAPES")
    text = dbg.run("memdiff post")
    assert "40 of 1,200 changed: (7,:)" in text and "1 new NaN at (2,3)" in text
    assert dbg.diff("post -- m.columns(:,5)").values() == {"m.columns(7,5)": ("0", "1")}

    dbg.save("pre")
    dbg.run_to("RESIZED")
    text = dbg.run("memdiff pre")
    for row in (r"\.column +shape \(6\) -> \(9\)", r"\.array +shape \(2,3\) -> \(3,2\)",
                r"\.empty +shape \(0,0\) -> \(2,2\)",
                r"\.bounded +\{\{0, 0, 0\}, \{0, 0, 10\}\} -> \{\{0, 0\}, \{0, 0\}, \{0, 10\}\}"):
        assert re.search(row, text), row

    dbg.run_to("PART")
    dbg.save("pre")
    dbg.run_to("FILLED")
    assert dbg.diff("pre").values("heap") == {"m.columns(11,22)": ("0", "8")}
    if level == "-O0":
        assert dbg.diff("pre -- part(1,:)").values() == {"part(1,2)": ("0", "8")}

    dbg.run_to("CORRUPT")
    diff = dbg.diff("pre -- m.columns")
    assert diff.values() == {"m.columns.m_storage.m_rows": ("30", "-5")}
    assert "not-followed" in diff.warnings
