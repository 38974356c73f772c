"""The default view, --raw, `where`, blame and pointer targets give one thing one name."""

import json
import re

import pytest

from harness import build

pytestmark = pytest.mark.one_version

# From one_name.cpp: the name, the object that it is in, and its old and new value.
FIELDS = [("d.Base::id", "d", "0", "5"), ("h.a[2]", "h", "0", "7"), ("h.o.value()", "h", "1", "9")]


def test_every_view_of_a_diff(dbg):
    program = build("one_name.cpp")
    dbg.launch(program, "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    diff, raw = dbg.diff("pre"), dbg.diff("pre --raw")
    addresses = {"d.Base::id": dbg.address("d"), "h.a[2]": dbg.evaluate("p"),
                 "h.o.value()": dbg.evaluate("q"), "owner.u": dbg.address("owner")}
    for path, address in addresses.items():
        assert int(diff[path]["address"], 16) == address
        assert re.search(rf"field +{re.escape(path)}\n", dbg.run(f"memsnap where {address:#x}"))
        assert dbg.diff(f"pre -- {path}").paths == [path]
    for path, _, old, new in FIELDS:
        assert diff.values()[path] == (old, new)
        assert [change["path"] for change in raw.at(addresses[path])] == [path]
    # Which of a pointer's bytes differ depends on where the heap is.
    assert {path.partition("+")[0] for path in raw.paths if path and path.startswith("owner.")} \
        == {"owner.u"}

    assert diff["v"]["elements"][0] == {"kind": "modified", "path": "v[0].Base::id", "old": "0",
                                        "new": "6"}
    text = dbg.run("memdiff pre")
    assert "NULL -> &h.a[2]\n" in text and "NULL -> &h.o.value() or &h.a[4]\n" in text
    assert "[0].Base::id 0 -> 6" in text and "_M_" not in text
    assert "[0].o.value() 1 -> 46" in text

    # A variant that is filled is one change, and padding is known inside its contents.
    assert diff.values()["late"] == ("nullopt", "10")
    assert {"late.value()", "late+4"} <= set(raw.paths)
    assert diff["padded.value()+2"]["padding"]
    assert "padded.value()+2, after .c" in diff.warnings["padding-changed"]


def blamed(dbg, watched):
    """The (path, old, new) of each change that the program makes to it."""
    dbg.launch(build("one_name.cpp"), "BEFORE")
    dbg.run(f"memsnap blame {watched}")
    dbg.run_to("AFTER")
    dbg.run("memsnap blame --json -o blame.json")
    writes = json.loads((dbg.folder / "blame.json").read_text())["writes"]
    return [(change["path"], change["old"], change["new"])
            for write in writes for change in write["changes"]]


@pytest.mark.parametrize("watched", ["d", "h"])
def test_blame(dbg, watched):
    assert blamed(dbg, watched) == [(path, old, new) for path, whole, old, new in FIELDS
                                    if whole == watched]


def test_blame_of_a_variant_that_is_filled(dbg):
    changes = blamed(dbg, "late")
    assert {path for path, _, _ in changes} == {"late"}
    assert changes[-1] == ("late", "nullopt", "10")
