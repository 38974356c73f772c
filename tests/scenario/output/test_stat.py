"""`memdiff --stat`: each row has a known count, and the rows add up to the diff's totals."""

import csv
import io
import json
import re
import subprocess

import pytest

from harness import BUILD, build


def stat(dbg, words):
    dbg.run(f"memdiff --stat --json -o stat.json {words}")
    document = json.loads((dbg.folder / "stat.json").read_text())
    rows, subtotals, totals = document["stat"], document["subtotals"], document["totals"]
    for key in ["size", "growth", "changed"]:
        assert sum(row[key] for row in rows) == subtotals[key], key
    assert all(sum(row["sections"].values()) == row["changed"] for row in rows)
    assert all(row["changed"] <= row["size"] for row in rows if "[hidden]" not in row["module"])
    assert subtotals["changed"] == totals["changed"]
    assert subtotals["size"] == totals["compared"] + totals["added"]
    assert subtotals["growth"] == totals["added"] - totals["removed"]
    return {row["module"]: row for row in rows}


@pytest.mark.one_version
def test_rows_add_up_at_every_depth(dbg):
    dbg.launch(build("pictures.c"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("GROWN")
    in_greeting = sum(a != b for a, b in zip(b"hello".ljust(13, b"\0"), b"</script><!--"))

    modules = stat(dbg, "pre")
    assert modules["pictures"]["sections"][".data"] == in_greeting + 2
    assert (modules["[heap]"]["changed"], modules["[heap]"]["growth"]) == (100, 1 << 20)
    assert modules["[tls]"]["changed"] == 1 and "libc.so.6" in modules
    assert sum(row["changed"] for row in modules.values()) == dbg.diff("pre -c 0").totals["changed"]

    assert "pictures/programs" in stat(dbg, "pre --depth 2")
    assert "pictures/programs/pictures.c" in stat(dbg, "pre --depth 3")
    symbols = stat(dbg, "pre --depth 4")
    edge = symbols["pictures/programs/pictures.c:edge"]
    assert (edge["size"], edge["sections"][".bss"]) == (4 * 1000 * 1000, 2 * 1000 * 999)
    assert symbols["[stack]/thread 1/main:local"]["size"] == 4

    assert stat(dbg, "pre --depth 2 --ignore edge")["[hidden]/ignored"]["changed"] == 2 * 999000
    assert stat(dbg, "pre --atol 1.5")["[hidden]"]["changed"] >= 2 * 999000
    assert "[hidden]" not in stat(dbg, "pre --show all")
    stat(dbg, "pre --raw --depth 4")
    assert len(stat(dbg, "pre --depth 4 -c 3")) < 8
    assert stat(dbg, "pre -- counter")["pictures"]["size"] == 4

    text = dbg.run("memdiff pre --stat")
    assert re.search(r"\| \[heap\] +\| +\d+\(\+1048576\) \| +0 \| +0 \| +100 \| +100 \|", text)
    total = re.search(r"([\d,]+) bytes changed", text)[1].replace(",", "")
    assert re.search(rf"\| Subtotals .* {total} \|", text)
    rows = csv.DictReader(io.StringIO(dbg.run("memdiff pre --stat --csv")))
    assert {row["module"]: int(row["changed"]) for row in rows} == {
        name: row["changed"] for name, row in modules.items()}

    dbg.save("post")
    for name in ["pre", "post"]:
        dbg.run(f"memsnap export {name} -o {name}.msnap")
    offline = subprocess.run([BUILD / "memsnap", "diff", "pre.msnap", "post.msnap", "--stat",
                              "--depth", "4"], cwd=dbg.folder, capture_output=True, text=True)
    assert offline.returncode == 1
    assert re.search(r":edge +\| +4000000\(\+0\) \| +0 \| +1998000 \|", offline.stdout)

    assert "--stat" in dbg.error("memdiff pre --stat --replay")
    assert "--depth" in dbg.error("memdiff pre --stat --depth 0")
