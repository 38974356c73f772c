"""Targets that are too big to copy, and what happens when memory and disk run out."""

import os
import re
from pathlib import Path

import pytest

from harness import build

pytestmark = pytest.mark.one_debugger

MIB, TIB = 1 << 20, 1 << 40


def gigabyte():
    return build("gigabyte.c", flags="-O2")


def spilled_bytes(dbg, folder):
    """The size of the files that the debugger holds open in a folder."""
    files = Path(f"/proc/{dbg.process.pid}/fd").iterdir()
    return sum(f.stat().st_size for f in files if os.readlink(f).startswith(f"{folder}/"))


def test_a_sparse_terabyte(dbg):
    dbg.launch(build("sparse.c"), "BEFORE")
    start = dbg.evaluate("sparse")
    dbg.save("whole")
    dbg.save(f"range {start:#x}+1024G")
    dbg.run_to("AFTER")
    for name in "whole", "range":
        diff = dbg.diff(f"{name} --raw -- {start:#x}+1024G")
        assert [(int(c["address"], 16) - start, c["old_hex"], c["new_hex"])
                for c in diff.changes] == [(TIB // 2, "00", "03"), (TIB - 1, "01", "02")]
        assert diff.totals["compared"] == TIB
    assert dbg.diff("whole").at(start + TIB // 2)
    page_tables = re.search(r"VmPTE:\s+(\d+)", Path(f"/proc/{dbg.pid()}/status").read_text())
    assert int(page_tables[1]) < 1024, "untouched pages were read"


def test_address_sanitizer(dbg):
    dbg.launch(build("ticker.c", flags="-fsanitize=address"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    assert diff.values("global") == {"total": ("0", "1")}
    assert diff.totals["compared"] > 10 * TIB


def test_pages_spill_to_disk(start_debugger, tmp_path):
    spill = tmp_path / "spill"
    spill.mkdir()
    dbg = start_debugger(env={"TMPDIR": spill})
    dbg.launch(gigabyte(), "FILLED", args=[32])
    data = dbg.evaluate("data")
    dbg.run("memsnap set memory-limit 4M")
    dbg.save("pre data@size")
    assert spilled_bytes(dbg, spill) >= 28 * MIB
    assert not [file for file in spill.iterdir() if file.is_file()], "secrets stay unlinked"

    dbg.run_to("SCATTERED")
    dbg.save("post data@size")
    assert spilled_bytes(dbg, spill) < 40 * MIB, "unchanged pages are shared"
    expected = [data + i * (32 * MIB // 1000) for i in range(1000)]
    for sides, threads in ("pre", 1), ("pre", 4), ("pre post", 4):
        dbg.run(f"memsnap set threads {threads}")
        assert [int(c["address"], 16) for c in dbg.diff(sides).changes] == expected

    dbg.run_to("ALTERNATED")
    totals = dbg.diff("post -c 20").totals
    assert totals["changed"] == totals["runs"] == 16 * MIB
    assert len(dbg.run("memdiff post").splitlines()) < 60, "text keeps to about a screen"


def test_a_save_that_cannot_fit_is_refused_with_its_size(dbg):
    dbg.launch(build("sparse.c"), "BEFORE", args=["huge"])
    dbg.save("pre sparse@4096")
    assert re.search(r"8(\.0+)? TiB", dbg.error(f"memsnap save pre huge_file@{8 * TIB}"))
    assert dbg.diff("pre").totals["compared"] == 4096


def test_a_full_disk_loses_no_snapshot(start_debugger):
    dbg = start_debugger(wrapper=["prlimit", f"--fsize={2 * MIB}"])
    dbg.launch(gigabyte(), "FILLED", args=[16])
    dbg.save(f"pre data@{MIB} phase")
    dbg.run("memsnap set memory-limit 2M")
    assert re.search("disk|large|room|fit", dbg.error("memsnap save pre data@size"))
    dbg.run_to("ALTERNATED")
    assert dbg.diff("pre -- phase").values() == {"phase": ("0", "2")}

    report = dbg.folder / "report"
    report.write_text("earlier")
    assert "report" in dbg.error(f"memdiff pre --json -o {report}")
    assert report.read_text() == "earlier"
    assert "space" in dbg.error("memdiff pre -o /dev/full")
    assert dbg.diff("pre -c 1").totals["compared"] == MIB + 4


@pytest.mark.only("lldb")
def test_lldbs_own_limit_on_reads_neither_applies_nor_changes(dbg):
    dbg.launch(gigabyte(), "FILLED", args=[1])
    dbg.run("settings set target.max-memory-read-size 1024")
    settings = dbg.run("settings show target")
    dbg.run("memsnap set reader debugger")
    dbg.save("pre data@size")
    last = dbg.evaluate("data") + MIB - 1
    dbg.write(last, [dbg.peek(last, 1)[0] ^ 1])
    assert dbg.diff("pre").paths == [f"data[{MIB - 1}]"]
    assert dbg.run("settings show target") == settings
