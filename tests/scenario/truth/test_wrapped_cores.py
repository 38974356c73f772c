"""Compressed cores and minidumps are never taken for raw dumps."""

import bz2
import gzip
import lzma
import subprocess

import pytest

from harness import build
from harness.standalone import diff_files, memsnap, trouble

NAMED = {"config.load": ("0", "1.5"), "local[2]": ("0", "7")}


def test_compressed_cores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = ["break before", "break after", "run", "gcore a", "continue", "gcore b"]
    subprocess.run(["gdb", "-nx", "-batch", "-readnever", build("truth/shipped.c"),
                    *(word for command in commands for word in ("-ex", command))],
                   check=True, capture_output=True)
    (tmp_path / "plain").write_bytes(bytes(range(256)))
    subprocess.run(["zstd", "-q", "a", "b", "plain"], check=True)
    assert diff_files("a.zst", "b.zst").changes == diff_files("a", "b").changes
    assert NAMED.items() <= diff_files("a.zst", "b").values().items()
    assert "from the core a.zst" in memsnap(input="import a.zst\n", status=0).stdout

    packed = (tmp_path / "a.zst").read_bytes()
    (tmp_path / "short.zst").write_bytes(packed[:-100])
    assert "is truncated" in memsnap(input="import short.zst\n", status=0).stdout
    (tmp_path / "spoilt.zst").write_bytes(packed[:-4] + bytes(byte ^ 1 for byte in packed[-4:]))
    assert "cannot unpack 'spoilt.zst'" in trouble("diff", "spoilt.zst", "b")

    assert "'zstd -dc" in trouble("diff", "plain.zst", "plain.zst")
    for program, library in ("gzip", gzip), ("xz", lzma), ("bzip2", bz2):
        (tmp_path / "packed").write_bytes(library.compress((tmp_path / "a").read_bytes()[:4096]))
        assert f"'{program} -dc" in trouble("diff", "packed", "packed")
    memsnap("diff", "packed", "packed", "--dump", status=0)


@pytest.mark.only("lldb")
@pytest.mark.min_lldb(19)
def test_minidumps(dbg):
    program = build("truth/shipped.c")
    dbg.launch(program, "before")
    dbg.run("process save-core --plugin-name=minidump --style=full a.dmp")
    dbg.run_to("after")
    dbg.run("process save-core --plugin-name=minidump --style=full b.dmp")
    dbg.kill()
    assert "is a minidump" in trouble("diff", dbg.folder / "a.dmp", dbg.folder / "b.dmp")

    for name in "ab":
        dbg.load(program, core=f"{name}.dmp")
        dbg.save(name)
        dbg.run(f"memsnap export {name} -o {name}.msnap")
    diff = diff_files(dbg.folder / "a.msnap", dbg.folder / "b.msnap")
    assert NAMED.items() <= diff.values().items()
