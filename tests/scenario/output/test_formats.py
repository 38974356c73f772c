"""memdiff's formats and options, and the commands that manage snapshots."""

import csv
import io
import itertools
import re
import subprocess

import pytest

from harness import Diff, build

pytestmark = pytest.mark.one_version

CONTROL = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u202e\udc80-\udcff]")


@pytest.fixture(scope="module")
def stopped(module_dbg):
    """values.c at AFTER, with `pre` and `post` around the changes."""
    dbg = module_dbg
    dbg.launch(build("values.c"), "BEFORE")
    dbg.config = dbg.address("config")
    dbg.old_config = dbg.peek(dbg.config, dbg.program.symbol("config")[1])
    dbg.save("pre")
    dbg.save("moving config")
    dbg.run_to("AFTER")
    dbg.save("post")
    return dbg


def runs_between(old, new):
    """(offset, old hex, new hex) of each maximal run."""
    stretches = itertools.groupby(range(len(old)), lambda i: old[i] != new[i])
    spans = [list(offsets) for differs, offsets in stretches if differs]
    return [(s[0], old[s[0]:s[-1] + 1].hex(), new[s[0]:s[-1] + 1].hex()) for s in spans]


def test_raw_runs_are_exact(stopped):
    old = stopped.old_config
    expected = runs_between(old, stopped.peek(stopped.config, len(old)))
    diff = stopped.diff("pre --raw -- config")
    assert [(int(c["address"], 16) - stopped.config, c["old_hex"], c["new_hex"])
            for c in diff.changes] == expected
    assert diff.totals["runs"] == len(expected)
    assert diff.paths[0] == "config.name+2"
    line = rf"{stopped.config + 2:#x} +6 +config\.name\+2 +(00 ){{6}}-> 65 78 61 6e 64 72"
    assert re.search(line, stopped.run("memdiff pre -R -- config"))


def test_raw_hides_nothing(stopped):
    raw, named = stopped.diff("pre post --raw"), stopped.diff("pre post")
    assert sum(named.hidden.values()) > 0 == sum(raw.hidden.values())
    assert len(raw.of_kind("modified")) == raw.totals["runs"] == named.totals["runs"]
    assert raw.totals["changed"] == named.totals["changed"]


def test_live_memory_equals_a_snapshot_of_it(stopped):
    between = stopped.diff("pre post")
    assert stopped.diff("pre").changes == stopped.diff("pre now").changes == between.changes
    backwards = stopped.diff("post pre").values("global")
    assert backwards == {path: pair[::-1] for path, pair in between.values("global").items()}


def test_an_empty_diff_says_what_was_compared(stopped):
    stopped.save("latest ramp")
    diff = stopped.diff()
    assert (diff.changes, diff.totals["compared"], diff.totals["changed"]) == ([], 256, 0)
    assert "256" in stopped.run("memdiff")


def test_limits_leave_totals_exact(stopped):
    everything = stopped.diff("pre post")
    assert everything.totals["omitted"] == 0
    assert stopped.diff("pre post -A").changes == everything.changes
    for limit in 0, 1, 7:
        some = stopped.diff(f"pre post -c {limit}")
        assert len(some.changes) == limit and some.totals["omitted"] > 0
        assert {**some.totals, "omitted": 0} == everything.totals
    assert len(stopped.diff("pre post --raw -c 3").changes) == 3
    short, full = stopped.run("memdiff pre post -c 2"), stopped.run("memdiff pre post -A")
    assert short.count("->") < 6 and full.count("->") > 25
    assert f"{everything.totals['changed']:,}" in short


def test_csv_agrees_with_json(stopped):
    rows = list(csv.reader(io.StringIO(stopped.run("memdiff pre post --csv"))))
    assert rows[0] == "kind,class,space,address,size,path,type,old,new".split(",")
    changes = stopped.diff("pre post").changes
    assert len(rows) == 1 + len(changes)
    for row, change in zip(rows[1:], changes):
        if change["type"] and "members" not in change:
            assert row == [str(change[column]) for column in rows[0]]


def test_output_replaces_a_longer_file(stopped):
    file = stopped.folder / "out file.txt"
    file.write_text("stale\n" * 10000)
    assert "alexandr" not in stopped.run(f'memdiff pre post -o "{file}" -- config')
    assert "alexandr" in file.read_text() and "stale" not in file.read_text()
    assert Diff.parse(stopped.run("memdiff --json pre post")).changes


def test_ignored_objects_are_counted(stopped):
    diff = stopped.diff("pre post --ignore ramp --ignore config.name")
    assert diff.hidden["ignored"] == 10 + 6
    assert "config.state" in diff and "config.name" not in diff and "ramp[10]" not in diff
    shown = stopped.diff("pre post --ignore ramp --show ignored")
    assert len(shown.of_class("ignored")) == 10
    assert stopped.diff("pre post --ignore config.middle -- config.middle config.sign").paths == [
        "config.sign"]


def test_exit_code(stopped):
    stopped.error("memdiff pre --exit-code")
    stopped.error("memdiff pre --exit-code -c 0")
    stopped.run("memdiff post --exit-code")
    stopped.run("memdiff pre --exit-code -- pool")
    stopped.run("memdiff pre --exit-code --ignore ramp -- ramp")


def test_update(stopped):
    assert "config.name" in stopped.diff("moving --update")
    assert stopped.diff("moving").changes == []


def test_managing_snapshots(dbg):
    assert re.search(r"memsnap \d+\.\d+", dbg.run("memsnap version"))
    dbg.launch(build("ticker.c"), "BEFORE")
    for name in "first", "second-2", "third_3":
        dbg.save(f"{name} total")
    assert re.search(r"(?s)first.*second-2.*third_3", dbg.run("memsnap list"))
    shown = dbg.run("memsnap show first")
    assert "total" in shown and "ticker.c" in shown

    dbg.run_to("AFTER")
    dbg.save("first total")
    assert dbg.run("memsnap list").count("first") == 1
    assert dbg.diff("first").changes == []
    dbg.run("memsnap delete first third_3")
    assert dbg.diff().values() == {"total": ("0", "1")}
    dbg.run("memsnap delete --all")
    assert "second-2" not in dbg.run("memsnap list")
    assert "memsnap save" in dbg.error("memdiff")

    dbg.run("memsnap set threads 3")
    dbg.run("memsnap set memory-limit 64M")
    settings = dbg.run("memsnap set")
    for pattern in r"reader +auto", r"threads +3", r"memory-limit +64", "never-read":
        assert re.search(pattern, settings)


def test_hostile_names_and_bytes_stay_text(dbg, tmp_path):
    name = '=evil\033[31m",\r`quit`'
    built = build("hostile.c")
    dbg.launch(built, "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    text = '\033[2J"a",b\\\r\n`quit`%s%n\x9b\u202e'
    assert dbg.diff("pre")["text"]["new"] == text
    assert dbg.diff("pre")["invalid"]["new_hex"].startswith("ffc09b")
    check_outputs(dbg)

    renamed = tmp_path / "\033[31mprogram"
    subprocess.run(["objcopy", "--strip-debug", "--redefine-sym", f"renamed={name}", built,
                    renamed], check=True)
    dbg.kill()
    dbg.launch(renamed, "main")
    dbg.save("pre")
    dbg.run_to("unlink")
    assert f"{name}+0" in dbg.diff("pre")
    check_outputs(dbg)


def check_outputs(dbg):
    for command in ("memdiff pre -A --show all", "memdiff pre --raw -A", "memdiff pre --json",
                    "memdiff pre --csv", "memsnap show pre", "memsnap list"):
        output = dbg.run(command)
        assert not CONTROL.search(output.replace("\r\n", "\n")), command
    rows = list(csv.reader(io.StringIO(dbg.run("memdiff pre --csv"))))
    assert {len(row) for row in rows} == {9}
    assert len(rows) == 1 + len(dbg.diff("pre").changes)
    assert not [row for row in rows if row[5].startswith("=")], "a spreadsheet would run it"
