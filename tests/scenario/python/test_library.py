"""The standard library's objects that C code lays out, and arrays that take another's place."""

import json
import re

import pytest

from .common import SCRIPTS, start


@pytest.mark.one_version
def test_objects_that_c_lays_out(dbg):
    start(dbg, "library.py")
    dbg.save("pre")
    dbg.resume()
    for name in "samples", "view":
        assert "not-followed" in dbg.diff(f"pre -- {name}").warnings, name
    for name in "counter", "order", "problem":
        diff = dbg.diff(f"pre -- {name}", resolve=False)
        assert [c for c in diff.changes if not c.get("noise")] and not diff.warnings, name
    quiet = dbg.diff("pre -- quiet", resolve=False)
    assert not quiet.warnings and all(c.get("noise") for c in quiet.changes)

    shown = {c["path"]: c["new"] for c in dbg.diff("pre -- shown").changes if "new" in c}
    for i, true in enumerate(json.loads((dbg.folder / "shown.json").read_text())):
        assert shown[f"shown[{i}]"] == true

    text = dbg.run("memdiff pre -A -- turned field copied")
    stops = [number for number, line in enumerate((SCRIPTS / "library.py").open(), 1)
             if line == "os.getppid()\n"]
    assert text.startswith("pre (library.py:{}) -> now (library.py:{})".format(*stops))
    assert "{{0, 1}, {2, 3}}" in text
    assert re.search(r"2 of 12 changed.*max abs 4 at \[2, 0\]; 1 new NaN at \[1, 2\]", text)
    assert re.search(r"copied .*with equal elements", text)

    first = dbg.run("memsnap find nan -t double").splitlines()[1:4]
    assert {re.split(" {2,}", row.strip())[1] for row in first} == {
        "ratios[1]", "weights[7]", "field[1, 2]"}
