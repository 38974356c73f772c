"""`--growth`, against the programs' own numbers, Valgrind's memcheck and LeakSanitizer."""

import csv
import json
import re
import subprocess

import pytest
from harness import build
from harness.paths import ROOT
from harness.redis import Redis
from harness.standalone import memsnap
from oracle import sqlite

# (type, owner): (net blocks, newly unreachable), from tests/programs/leaks.cpp.
TYPED = {
    ("Snap", "head"): (500, 0),
    ("Item", "cache.items[]"): (100, 0),
    ("char[]", "cache.items[]->name"): (100, 0),
    ("Tree", "root"): (100, 0),
    ("Circle", "shapes"): (20, 0),
    ("Box", "shapes"): (10, 0),
    ("Cursor", "by_id[]"): (30, 0),
    ("node of Cursor *", "by_id[]"): (30, 0),
    ("long[]", "numbers"): (0, 0),
    ("Reply", "replies[]"): (6, 0),
    ("Request", "requests[]"): (-6, 0),
    ("Job", "jobs[]"): (-15, 0),
    ("Iter", None): (50, 50),
    ("Cursor", "(unowned Iter).cursor"): (50, 50),
    ("Session", "sessions[]"): (0, 3),
}
UNTYPED = {"opaque": (1, 0), "opaque...": (6, 0), "disguised": (1, 0), "interior": (1, 0),
           None: (10, 10)}


def growth(dbg, words):
    dbg.run(f"memdiff {words} --growth --json -o growth.json")
    return json.loads((dbg.folder / "growth.json").read_text())


def check_leaks(document):
    typed, untyped = {}, {}
    for row in document["growth"]:
        if row["type"].endswith("-byte block"):
            before = untyped.get(row["owner"], (0, 0))
            untyped[row["owner"]] = before[0] + row["blocks"], before[1] + row["unreachable"]
        else:
            typed[row["type"], row["owner"]] = row["blocks"], row["unreachable"]
    assert (typed, untyped) == (TYPED, UNTYPED)
    sizes = [row["bytes"] for row in document["growth"]]
    assert sizes == sorted(sizes, reverse=True)
    assert document["growth_totals"]["possibly_unreachable"] == 0
    assert sum(sizes) == document["growth_totals"]["bytes"]


def valgrind(program, *args):
    """The blocks that are in use at its exit, and those of them that nothing points into."""
    report = subprocess.run(["valgrind", "--leak-check=summary", "--run-libc-freeres=no",
                             "--run-cxx-freeres=no", "--undef-value-errors=no", program, *args],
                            capture_output=True, text=True, check=True).stderr.replace(",", "")
    counts = {kind: int(n) for kind, n in re.findall(r"(\w+ \w+): \d+ bytes in (\d+) b", report)}
    return counts["at exit"], counts["definitely lost"] + counts["indirectly lost"]


def valgrind_growth(program):
    """With an argument, the programs skip their work."""
    return tuple(a - b for a, b in zip(valgrind(program), valgrind(program, "idle")))


def totals(document):
    return document["growth_totals"]["blocks"], document["growth_totals"]["unreachable"]


def run_leaks(dbg, flags="", env=None):
    program = build("leaks.cpp", flags=f"-pthread {flags}")
    dbg.launch(program, "BEFORE", env=env)
    dbg.save("pre")
    dbg.run_to("AFTER")
    return program


@pytest.mark.one_version
def test_types_owners_and_leaks(dbg):
    run_leaks(dbg)
    document = growth(dbg, "pre")
    check_leaks(document)
    assert document["growth_totals"]["bytes"] == document["blocks"]["net_bytes"]

    screen = dbg.run("memdiff pre --growth")
    assert len(screen.splitlines()) <= 24 and "113 newly unreachable" in screen
    lost, grew, shrank = re.split(r"^(?:grew|shrank).*$", screen, flags=re.M)
    assert re.search(r"\+50 .* Iter ", lost) and '"lost text"' in lost and "was sessions[]" in lost
    assert re.search(r"\+500 .* Snap +head$", grew, re.M) and "more rows" in grew
    assert re.search(r"-15 .* Job +jobs\[\]", shrank)
    assert "more row" not in dbg.run("memdiff pre --growth -A")
    dbg.run("memdiff pre --growth --csv -o growth.csv")
    with open(dbg.folder / "growth.csv") as file:
        assert [(row["type"], int(row["bytes"])) for row in csv.DictReader(file)] == [
            (row["type"], row["bytes"]) for row in document["growth"]]

    dbg.save("post")
    dbg.run("memsnap export pre post -o both.msnap")
    check_leaks(json.loads(memsnap("diff", dbg.folder / "both.msnap", "--growth", "--json").stdout))
    assert "no net growth; none newly unreachable" in dbg.run("memdiff post --growth")
    assert totals(growth(dbg, "post pre")) == (-totals(document)[0], 0)

    dbg.save("heap --region heap --region globals")
    partial = growth(dbg, "pre heap")
    assert {row["unreachable"] for row in partial["growth"]} == {None}
    screen = dbg.run("memdiff pre heap --growth")
    assert "is not known" in screen and "newly unreachable" not in screen
    dbg.save("one head")
    assert "needs the heap" in dbg.error("memdiff one --growth")
    for option in ("--stat", "--raw", "--html", "--replay"):
        assert option in dbg.error(f"memdiff pre --growth {option}")


@pytest.mark.one_debugger
def test_valgrind_and_leak_sanitizer_agree(dbg):
    program = run_leaks(dbg)
    blocks, unreachable = totals(growth(dbg, "pre"))
    assert (blocks, unreachable) == valgrind_growth(program)

    # It traces its own threads, so it runs outside the debugger.
    checked = build("leaks.cpp", flags="-pthread -fsanitize=leak")
    leaked = [int(re.search(r"leaked in (\d+) allocation", subprocess.run(
        [checked, *args], capture_output=True, text=True).stderr)[1]) for args in ([], ["idle"])]
    assert unreachable == leaked[0] - leaked[1]

    # Another run, which skips the work, shares no block with this one.
    dbg.save("worked")
    dbg.restart("AFTER", args=["idle"])
    dbg.save("idled")
    assert totals(growth(dbg, "idled worked")) == (blocks, unreachable)


@pytest.mark.one_debugger
@pytest.mark.parametrize("flags, preload", [("", "libjemalloc.so.2"), ("", "libmimalloc.so.2"),
                                            ("-fsanitize=address", None)])
def test_other_allocators(dbg, flags, preload):
    run_leaks(dbg, flags, {"LD_PRELOAD": preload} if preload else None)
    check_leaks(growth(dbg, "pre"))


@pytest.mark.one_debugger
@pytest.mark.parametrize("cc, flags", [("musl-gcc", "-static"), ("gcc", "-m32")])
def test_other_c_libraries(dbg, cc, flags):
    dbg.launch(build("lost_chains.c", cc=cc, flags=f"-pthread {flags}"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    assert {row["owner"]: (row["blocks"], row["unreachable"])
            for row in growth(dbg, "pre")["growth"]} == {
        "kept": (200, 0), "untyped": (1, 0), "untyped...": (39, 0), "dropped": (0, 30),
        None: (7, 7)}


@pytest.mark.one_version
def test_leftovers_cycles_and_lists_held_at_both_ends(dbg):
    dbg.launch(build("leftovers.c", flags="-pthread"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    rows = {(row["type"], row["owner"]): (row["blocks"], row["unreachable"],
                                          row["possibly_unreachable"], "owner_guess" in row)
            for row in growth(dbg, "pre")["growth"]}
    assert rows == {
        ("72-byte block", "inside"): (1, 0, 0, False),
        ("120-byte block", "inside..."): (5, 0, 5, True),
        ("72-byte block", "headed"): (1, 0, 0, False),
        ("200-byte block", "headed..."): (1, 0, 0, True),
        ("char[]", "text"): (1, 0, 0, False),
        ("136-byte block", "text[]"): (1, 0, 1, True),
        ("136-byte block", "text[]..."): (2, 0, 2, True),
        ("2008-byte block", "dangling..."): (1, 0, 1, True),
        ("152-byte block", "sound"): (1, 0, 0, False),
        ("152-byte block", "sound..."): (8, 0, 0, True),
        ("184-byte block", None): (1, 1, 0, False),
        ("168-byte block", "(unowned 184-byte block)"): (1, 1, 0, False),
        ("struct entry", "list.first"): (20, 0, 0, False),
        ("struct entry", "list.spare_first"): (7, 0, 0, False),
        ("struct entry", min("head", "tail", key=lambda name: dbg.evaluate(f"&{name}"))):
            (11, 0, 0, False)}
    screen = dbg.run("memdiff pre --growth")
    assert "; 9 possibly unreachable" in screen and "? marks an owner" in screen
    assert re.search(r"^\? +\+5 .* leftover in inside\.\.\.", screen, re.M)
    dbg.save("post")
    assert "no net growth; none newly unreachable" in dbg.run("memdiff post --growth")


@pytest.mark.only("gdb")
def test_python_with_references_that_are_never_dropped(dbg):
    dbg.launch("/usr/bin/python3.11-dbg", "os_getppid_impl",
               args=[ROOT / "tests/programs/python_leak.py"])
    dbg.save("pre")
    dbg.run_to("os_getppid_impl")
    kept = growth(dbg, "pre")["growth_totals"]
    assert kept["blocks"] > 3 * 2900 and kept["unreachable"] == 0
    assert kept["possibly_unreachable"] == 0
    dbg.run_to("os_getppid_impl")
    # The interpreter's free lists may still hold the last few.
    assert 450 <= totals(growth(dbg, "pre"))[1] <= 500
    screen = dbg.run("memdiff pre --growth")
    assert '"leaked string' in screen and "other sizes" in screen


@pytest.mark.only("gdb")
def test_cores(dbg):
    dbg.launch(build("leaks.cpp", flags="-pthread"), "BEFORE")
    dbg.run("gcore old.core")
    dbg.run_to("AFTER")
    dbg.run("gcore new.core")
    cores = dbg.folder / "old.core", dbg.folder / "new.core"
    check_leaks(json.loads(memsnap("diff", *cores, "--growth", "--json").stdout))
    found = json.loads(memsnap("find", "lost text", "--in", cores[1], "--json", status=0).stdout)
    assert len([m for m in found["matches"] if m.get("block_offset") == 0]) == 7


@pytest.mark.one_version
def test_another_threads_register_keeps_a_block(dbg):
    dbg.launch(build("held_in_register.c", flags="-O2 -pthread"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("READY")
    rows = {int(row["example"], 16): row for row in growth(dbg, "pre")["growth"]}
    held, lost = (~dbg.evaluate(name) & (1 << 64) - 1 for name in ("hidden", "lost"))
    assert (rows[held]["unreachable"], rows[lost]["unreachable"]) == (0, 1)


@pytest.mark.one_version
def test_steps_and_traces(dbg):
    dbg.launch(build("leaks.cpp", flags="-pthread"), "BEFORE")
    dbg.run("memsnap next")
    assert "113 newly unreachable" in dbg.run("memsnap next --growth")
    dbg.restart("BEFORE")
    dbg.run("memsnap trace on_thread --growth --json -o calls.json")
    dbg.run_to("AFTER")
    dbg.run("memsnap trace --off")
    check_leaks(json.loads((dbg.folder / "calls.json").read_text()))


@pytest.mark.one_debugger
def test_a_file_without_registers_proves_no_leak(dbg):
    screen = memsnap("diff", ROOT / "tests/data/version1.msnap", "--growth").stdout
    assert "is not known" in screen and "newly unreachable" not in screen


@pytest.mark.one_debugger
def test_sqlite_with_a_forgetful_client(dbg):
    program = sqlite.program("sqlite_leak.c")
    dbg.launch(program, "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    document = growth(dbg, "pre")
    assert totals(document) == valgrind_growth(program) and totals(document)[1] == 10
    statements = [row for row in document["growth"] if row["type"] == "struct Vdbe"]
    assert [(row["owner"], row["blocks"]) for row in statements] == [("db->statements[]", 25)]

    # Most of a statement now lies in the connection's pools, within one block of malloc's.
    dbg.launch(program, "BEFORE", env={"WITH_POOLS": "1"})
    dbg.save("pre")
    dbg.run_to("AFTER")
    pooled = growth(dbg, "pre")
    assert totals(pooled) == totals(document)
    assert [row["blocks"] for row in pooled["growth"] if row["type"] == "struct Vdbe"] == [25]


@pytest.mark.one_debugger
def test_redis_with_a_count_of_references_too_high(dbg):
    with Redis(dbg) as redis:
        keys = [f"key:{i}" for i in range(6)]
        redis.ask_each(*[("SET", key, key * 40) for key in keys])
        objects = [int(re.search(r"at:(0x\w+)", reply)[1], 16)
                   for reply in redis.ask_each(*[("DEBUG", "OBJECT", key) for key in keys])]
        dbg.save("pre")
        for address in objects[:3]:
            assert dbg.peek(address + 4, 4) == (1).to_bytes(4, "little")
            dbg.write(address + 4, (2).to_bytes(4, "little"))
        redis.ask_each(*[("DEL", key) for key in keys])
        lost = [row for row in growth(dbg, "pre")["growth"] if row["unreachable"]]
        assert {(row["type"], row["owner"], row["unreachable"]) for row in lost} == {
            ("struct redisObject", "server.db[].dict[]", 3),
            ("char[]", "server.db[].dict[]->ptr", 3)}
        assert {int(row["example"], 16) for row in lost} & set(objects[:3])
