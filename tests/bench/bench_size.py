"""`memsnap size` against the tools that merely list or scan the same file."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from harness import BUILD
from measure import MIB, Row

ROW = (" .text.function_{0}\n                {1:#010x}       0x20 "
       "build/component{2}/libpart{2}.a(object{3}.c.obj)\n"
       "                {1:#010x}                function_{0}\n")


def seconds(*command, repeats=5):
    """Output goes to a pipe, since grep stops at the first match when it goes to /dev/null."""
    def once():
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.PIPE, check=True)
        return time.perf_counter() - start
    return min(once() for _ in range(repeats))


def write_map(path, size):
    """A GNU ld map of about `size` bytes, with 20 functions an object."""
    count = size // len(ROW.format(99999, 0, 99, 9999))
    with open(path, "w") as file:
        file.write(f"*default* 0x00000000 0xffffffff\n\n.text 0x00001000 {32 * count:#x}\n")
        file.writelines(ROW.format(i, 0x1000 + 32 * i, i // 2000, i // 20) for i in range(count))
        file.write("OUTPUT(a.elf elf32-littlearm)\n")


def bench_elf():
    python = shutil.which("python3.11-dbg")
    yield Row("size of python3.11-dbg", seconds(BUILD / "memsnap", "size", python),
              seconds("nm", "-S", "--size-sort", python), "nm -S --size-sort", at_most=3)


def bench_map():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.map"
        write_map(path, 20 * MIB)
        small = seconds(BUILD / "memsnap", "size", path)
        yield Row("size of a 20 MiB map", small, seconds("grep", "-c", "0x", path), "grep -c 0x",
                  at_most=10)
        write_map(path, 200 * MIB)
        yield Row("size of a 200 MiB map", seconds(BUILD / "memsnap", "size", path, repeats=3),
                  10 * small, "ten of 20 MiB", at_most=1.5)
