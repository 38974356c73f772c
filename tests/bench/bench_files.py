"""Snapshot files against zstd, and diffs of raw dumps against cmp."""

import random
import subprocess
import tempfile
import time
from pathlib import Path

from harness import build
from harness.standalone import MEMSNAP
from measure import GIB, MIB, Row, best, cost, debugger

MEMORY_BOUND = 128 * MIB


def run(*command, repeats=3):
    """The least seconds of a command whose output is dropped, and its peak memory."""
    seconds, peak = [], 0
    for _ in range(repeats):
        start = time.perf_counter()
        # cmp takes a short cut when it sees that its output is /dev/null.
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as drain:
            done = subprocess.run(["/usr/bin/time", "-qf", "%M", *map(str, command)],
                                  stdout=drain.stdin, stderr=subprocess.PIPE, text=True)
        seconds.append(time.perf_counter() - start)
        assert done.returncode in (0, 1), done.stderr
        peak = max(peak, 1024 * int(done.stderr.split()[-1]))
    return min(seconds), peak


def bench_export():
    with debugger() as dbg:
        dbg.launch(build("records.c", flags="-O2"), "FILLED")
        dbg.save("pre")
        dbg.save("symbols count")
        dbg.run_to("SCATTERED")
        dbg.save("post")
        first = cost(dbg, "memsnap export pre -o pre.msnap")
        again = best(dbg, "memsnap export pre -o pre.msnap", repeats=2)
        for words in ("pre --raw -o pre.bin", "symbols -o symbols.msnap", "post -o post.msnap",
                      "pre post -o both.msnap"):
            dbg.run(f"memsnap export {words}")
        dbg.kill()

        raw, packed = dbg.folder / "pre.bin", dbg.folder / "pre.zst"
        zstd, _ = run("zstd", "-1", "-qf", raw, "-o", packed, repeats=2)
        yield Row("First export of 1 GiB", first.seconds, zstd, "zstd -1", at_most=1.5)
        yield Row("Export of 1 GiB again", again.seconds, zstd, "zstd -1", at_most=1.5)
        size = {file.stem: file.stat().st_size for file in dbg.folder.glob("*.msnap")}
        yield Row("Its size, less the symbols", size["pre"] - size["symbols"],
                  packed.stat().st_size, "zstd -1", at_most=1.05, unit="B")
        yield Row("Two snapshots in one file", size["both"], size["pre"], "one", unit="B")

        seconds, peak = run(MEMSNAP, "diff", dbg.folder / "pre.msnap", dbg.folder / "post.msnap",
                            repeats=1)
        unpack, _ = run("zstd", "-qt", packed, repeats=1)
        yield Row("Diff of two 1 GiB files, with heap names", seconds, 2 * unpack, "zstd -t, twice")
        yield Row("Its memory", peak, MEMORY_BOUND, "the bound", at_most=1, unit="B")


def bench_dumps():
    block = random.Random(1).randbytes(MIB)
    one_byte = bytes([block[0] ^ 1]) + block[1:]
    alternate = bytes(byte ^ i % 2 for i, byte in enumerate(block))
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder) / "old", Path(folder) / "new"
        old.write_bytes(block * (GIB // MIB))
        new.write_bytes(one_byte * (GIB // MIB))
        seconds, peak = run(MEMSNAP, "diff", old, new, "--raw", "-A")
        yield Row("Diff of 1 GiB dumps, 1,024 changes", seconds, run("cmp", "-l", old, new)[0],
                  "cmp -l", at_most=1)

        new.write_bytes(alternate * (GIB // MIB))
        seconds, dense_peak = run(MEMSNAP, "diff", old, new, "-c", "0")
        # Its time is in proportion to its lines, and all of them would take a minute.
        cmp = 16 * run("cmp", "-l", "-n", GIB // 16, old, new, repeats=1)[0]
        yield Row("Totals when every other byte differs", seconds, cmp, "cmp -l, 1/16 x 16",
                  at_most=1 / 20)
        yield Row("Their memory", max(peak, dense_peak), MEMORY_BOUND, "the bound", at_most=1,
                  unit="B")
