"""Heap names in programs from Debian, with no description: true by address, and true by their
sources.

With -s, each test prints the share of changed heap bytes that got a name.
"""

import re

import pytest

from harness import ROOT, build
from harness.damage import verify
from harness.diff import differing_addresses

pytestmark = pytest.mark.one_version

SCREEN = 50


def kept(diff):
    """The changes in heap memory that the program had on both sides."""
    return [c for c in diff.of_class("heap") if c["kind"] == "modified" and not c.get("fresh")]


def is_c(dbg, change):
    root = re.match(r"[\w#:]*", change["path"])[0]
    if not root or "python" not in str(dbg.program.path):
        return True
    answer, = dbg.resolve(None, None, change.get("frame"), [root])["answers"]
    return answer.get("type") != "object"


def audit(dbg, title):
    """Checks the default view and every path, and returns the Diff."""
    diff = dbg.diff("pre")
    assert set(diff.warnings) <= {"no-block-bounds"}
    assert verify(dbg)["verdict"] == "sound"
    assert len(dbg.run("memdiff pre").splitlines()) <= SCREEN
    sizes = {"named": 0, "via": 0, "unnamed": 0}
    for change in kept(diff):
        sort = "named" if change["path"] else "via" if "via" in change else "unnamed"
        sizes[sort] += len(differing_addresses(change))
    # Of an array's elements, the first and the last will do.
    firsts, lasts = {}, {}
    for change in diff.of_class("heap"):
        # The debugger knows no Python, so those paths are checked in tests/scenario/python.
        if change["path"] and change["kind"] != "removed" and is_c(dbg, change):
            family = re.sub(r"\[\d+\]$", "", change["path"])
            firsts.setdefault(family, change)
            lasts[family] = change
    paths = {c["path"]: c for c in [*firsts.values(), *lasts.values()]}
    print(f"\nSHARE {title}: {sizes}, {len(paths)} paths checked")
    assert paths or title.startswith("CPython")
    # LLDB cannot read Debian's dwz packages.
    if dbg.driver.family == "gdb" or not title.startswith("Lua"):
        for path, change in paths.items():
            dbg.select_frame(change.get("frame", 0))
            array, _, count = path.partition("@")
            whole = f"{array}[0]" if count and not array.endswith("[0]") else array
            assert dbg.address(whole) == int(change["address"], 16), path
        dbg.select_frame(0)
    return diff


def test_lua_stores_into_a_table(dbg):
    dbg.run("memsnap describe --remove lua")
    dbg.launch(build("lua_store.c", flags="-llua5.4"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    top, slot = kept(audit(dbg, "Lua store"))
    assert top["path"] == "L->top" and int(top["new"], 16) - int(top["old"], 16) == -32
    # Only a union leads to the table, and the collector's list knows only its header.
    assert (slot["path"], slot["block_offset"], slot["old"], slot["new"]) == (None, 16, "14", "63")
    cast = dbg.diff('pre -- "((Table *)L->stack[1].val.value_.gc)->array@3"')
    assert cast.changes[0]["address"] == slot["address"]


def test_lua_at_work(dbg):
    dbg.run("memsnap describe --remove lua")
    dbg.launch(build("lua_workload.c", flags="-llua5.4"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    diff = audit(dbg, "Lua workload")
    assert "L->l_G->GCdebt" in diff and diff.document["blocks"]["allocated"]
    assert not [path for path in diff.paths if path and re.search(r"(allgc|next)\[", path)]
    # lobject.h: every collectable object has its tag after its link.
    tags = {"Table": {5}, "TString": {4, 20}, "lua_State": {8}, "UpVal": {9}}
    for change in diff.of_kind("added"):
        kind = (change["type"] or "").replace("struct ", "")
        if kind in tags:
            assert dbg.peek(int(change["address"], 16) + 8, 1)[0] in tags[kind], change


def test_cpython(dbg):
    dbg.launch("/usr/bin/python3.11-dbg", "os_getppid", env={"PYTHONHASHSEED": 0},
               args=["-S", ROOT / "tests/programs/python_statements.py"])
    dbg.run_to("os_getppid")
    for title in ("list store", "dict store", "comprehension"):
        dbg.save("pre")
        dbg.run_to("os_getppid")
        diff = audit(dbg, f"CPython {title}")
        assert not diff.warnings
        assert not [path for path in diff.paths if path and re.search(r"free_list\[.*->", path)]
        # The debug allocator fills what it frees with 0xdd: such memory must have no name.
        assert not [c for c in kept(diff) if c["path"] and "dddddddd" in c["new_hex"]]


def test_stb_decodes_a_jpeg(dbg):
    dbg.launch(build("stb_decode.c", flags="-lm"), "stbi__parse_entropy_coded_data")
    dbg.save("pre")
    dbg.finish()
    diff = audit(dbg, "stb JPEG")
    assert all(change["path"] for change in kept(diff))
    assert diff["j->marker"]["new"] == str(0xD9)  # the end of the image
    # Three planes of 64 by 64 samples.
    planes = {path.partition("@")[0]: array["changed"] for path, array in diff.arrays.items()}
    assert all(4000 < planes[f"j->img_comp[{i}].data"] <= 4096 for i in range(3))
