"""`memsnap find` and the raw words of `where`, against the debugger's own addresses."""

import json
import re

import pytest
from harness import build
from harness.standalone import memsnap, trouble

pytestmark = pytest.mark.one_version

PLANTED = 0x5eed1234


def find(dbg, words):
    dbg.run(f"memsnap find {words} --json -o found.json")
    return json.loads((dbg.folder / "found.json").read_text())


def named(found):
    return {m["path"]: int(m["address"], 16) for m in found["matches"] if m["path"]}


def at(found, address):
    return next(m for m in found["matches"] if int(m["address"], 16) == address)


def test_numbers_pointers_and_text(dbg):
    dbg.launch(build("haystack.c"), "READY")
    maps = dbg.maps()
    dbg.save("pre")
    for words in ("&config", "accounts->next", "no_such_word", "getpid()", "12 -t short"):
        find(dbg, words)
    assert dbg.maps() == maps and dbg.diff("pre").totals["changed"] == 0

    found = find(dbg, hex(PLANTED))
    for path in ("config.port", "accounts->next->id", "local"):
        assert named(found)[path] == dbg.address(path)
    assert dbg.peek(named(found)["per_thread"], 4) == PLANTED.to_bytes(4, "little")
    untyped = at(found, dbg.evaluate("untyped") + 20)
    assert (untyped["path"], untyped["via"], untyped["state"]) == (None, "untyped", "live")
    assert at(found, dbg.evaluate("freed_at"))["state"] == "free"
    states = [m["state"] for m in found["matches"]]
    assert "dead-stack" in states
    assert states == sorted(states, key=["live", "free", "dead-stack"].index)
    assert found["total"] == len(states)
    assert not any(m.get("only_bytes") for m in found["matches"])
    assert find(dbg, f"{PLANTED} --in pre")["matches"] == found["matches"]
    assert find(dbg, "config.port")["matches"] == found["matches"]

    for words, paths in {
        "1234.567": {"config.ratio", "config.scale"}, "1234.567 -t float": {"config.ratio"},
        "12345 -t short": {"config.small"}, "-123456789": {"config.negative"},
        "1000.5 -t f16": {"config.half"}, "nan -t float": {"config.bad"},
        "0x1122334455667788": {"header.magic"}, "0x770066 --unaligned": {"header.length"},
        '"victoria"': {"accounts->next->name"}, """'"victoria"'""": {"accounts->next->name"},
        "accounts->next": {"accounts->next", "either"}, "&accounts->next->name": {"disguised"},
    }.items():
        places = named(find(dbg, words))
        assert {path: places.get(path) for path in paths} == {p: dbg.address(p) for p in paths}
    assert "config.scale" not in named(find(dbg, "1234.567 -t float"))
    assert at(find(dbg, "-1"), dbg.address("config.negative") + 4)["only_bytes"]
    assert "unaligned" in " ".join(find(dbg, "0x770066")["not_searched"])
    across = find(dbg, r"'across\nboundary'")["matches"]
    assert [int(m["address"], 16) for m in across] == [dbg.evaluate("straddling")]
    assert find(dbg, "accounts -t text")["sought"] == 'the text "accounts"'

    paths = named(find(dbg, "0x0badf00d"))
    assert all(f"many[{i}]" in paths for i in range(5000))
    assert re.search(r"many\[0\] .*and 4,999 more", dbg.run("memsnap find 0x0badf00d"))
    assert len(find(dbg, "0x0badf00d -c 3")["matches"]) == 3
    screen = dbg.run("memsnap find 0").splitlines()
    assert len(screen) <= 22 and "read-only" in screen[-1] and "Not listed" in screen[-2]
    screen = dbg.run(f"memsnap find {PLANTED}")
    assert screen.index("config.port") < screen.index("free block") < screen.index("dead stack")

    for words, cause in {
        "&nosuch": "nosuch", "70000 -t short": "not fit", "1.5 -t int": "whole", "": "usage",
        "1 -t 'struct account'": "up to 8 bytes", "*accounts": "put &", "1e99 -t float": "range",
        "1 --in nosuch": "nosuch", "99999999999999999999": "64 bits",
    }.items():
        assert cause in dbg.error(f"memsnap find {words}")

    words = dbg.run("memsnap where *accounts->next").split("  pointers ")[1]
    assert words.startswith("accounts->next\n") and words.count("accounts->next") == 1
    assert f"{dbg.address('either'):#x}" in words and "disguised" in words
    assert f"via untyped, at {dbg.evaluate('untyped') + 64:#x}" in words

    dbg.save("part config")
    assert "all but what was saved (config)" in dbg.run("memsnap find 7 --in part")
    dbg.run("memsnap export pre -o pre.msnap")
    file = dbg.folder / "pre.msnap"
    assert json.loads(memsnap("find", hex(PLANTED), "--in", file, "--json").stdout) == found
    assert "no match" in memsnap("find", "absent words", file, status=1).stdout
    assert "--in FILE" in trouble("find", 1)


def test_a_value_that_only_a_register_holds(dbg):
    dbg.launch(build("held_in_register.c", flags="-O2 -pthread"), "READY")
    block = ~dbg.evaluate("hidden") & (1 << 64) - 1
    found = find(dbg, hex(block))
    assert {"thread": 2, "name": "r15"} in found["registers"]
    assert "thread 2 register r15" in dbg.run(f"memsnap where {block:#x}")
