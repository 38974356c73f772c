"""The ways in which linker maps mislead a parser, each in a small map with a known answer."""

import random
import subprocess

import pytest

from harness import BUILD, ROOT
from harness.footprint import refusal, size, table

PUBLIC = ROOT.parent / "shared" / "maps"

HEAD = """
Discarded input sections

 .text.unused   0x00000000       0x80 main.o

Memory Configuration

Name             Origin             Length             Attributes
FLASH            0x00000000         0x00040000         xr
RAM              0x20000000         0x00010000         xrw
*default*        0x00000000         0xffffffff

Linker script and memory map
"""
TAIL = """
OUTPUT(firmware.elf elf32-littlearm)

.ARM.attributes
                0x00000000       0x2c
 .ARM.attributes
                0x00000000       0x2c main.o
.comment        0x00000000       0x26
 .comment       0x00000000       0x26 main.o
.unheard_of     0x00000000       0x10
 .unheard_of    0x00000000       0x10 main.o
"""


def text_of(*files):
    """A .text section with 16 bytes from each file."""
    rows = [f" .text          {16 * i:#010x}       0x10 {file}" for i, file in enumerate(files)]
    return "\n".join([f".text           0x00000000 {16 * len(files):#10x}", *rows])


CASES = {
    "wrapped names": ("""
.a_long_name_for_text
                0x00000000       0x30
 .text.a_long_function_name
                0x00000000       0x20 main.o
                0x00000000                a_long_function_name
 .text.b        0x00000020       0x10 other.o
""", {"main.o": (32, 0, 0), "other.o": (16, 0, 0)}),

    "empty section without an address": ("""
.empty_and_long_enough_to_wrap
                0x00000000                start = .
.empty
.text           0x00000000       0x10
 *(.text)
 .text          0x00000000       0x10 main.o
""", {"main.o": (16, 0, 0)}),

    "windows paths and spaces": (text_of(
        r"C:\My Work\app (v2)\src\main.o", "C:/My Work/app (v2)/lib/x y.o",
        r"c:\Program Files (x86)\Arm\bin\..\lib/thumb\libc.a(lib_a-puts.o)"),
        {"src/main.o": (16, 0, 0), "lib/x y.o": (16, 0, 0), "[lib]/c.a/lib_a-puts.o": (16, 0, 0)}),

    "shared base names": (
        text_of("a/x.o", "b/x.o", "net/libutil.a(x.o)", "fs/libutil.a(x.o)"),
        dict.fromkeys(["a/x.o", "b/x.o", "[lib]/util.a (net)/x.o", "[lib]/util.a (fs)/x.o"],
                      (16, 0, 0))),

    "random names": (
        text_of("/tmp/ccA1b2C3.ltrans0.ltrans.o", r"C:\Temp\ccZ9y8X7.ltrans12.ltrans.o",
                "/tmp/ccQq1Ww2.o", "/usr/lib/gcc/12/crti.o", "build/main.o"),
        {"[lto]": (32, 0, 0), "[temporary objects]": (16, 0, 0), "[lib]/crt/crti.o": (16, 0, 0),
         "main.o": (16, 0, 0)}),

    "a pool of strings given to the first object": ("""
.rodata         0x00000000      0x408
 .rodata.str1.4
                0x00000000      0x400 main.o
                                 0x22 (size before relaxing)
 .rodata.str1.4
                0x00000400       0x67 other.o
 .rodata.table  0x00000400        0x8 other.o
""", {"[merged strings]": (1024, 0, 0), "other.o": (8, 0, 0)}),

    "stale sizes, and rows outside their section": ("""
.text           0x00000000       0x20
 .text          0x00000000       0x10 main.o
 .text.gone     0x00000000       0x40 stale.o
 .text          0x00000010       0x10 other.o
.rodata         0x00000020       0x10
 .rodata.gone   0x00000000       0x40 stale.o
 .rodata.str1.1
                0x00000020        0xa main.o
                                 0x20 (size before relaxing)
 .rodata.str1.1
                0x0000002a       0x22 stale.o
 *fill*         0x0000002a        0x2
 .rodata        0x0000002c       0x44 other.o
""", {"main.o": (26, 0, 0), "other.o": (20, 0, 0), "[fill]": (2, 0, 0)}),

    "exception tables, stubs and data statements": ("""
.text           0x00000000        0xc
 .text.__stub   0x00000000        0x8 linker stubs
 *(.table)
                0x00000008        0x4 LONG 0x20000000 ADDR (.data)
.ARM.exidx      0x0000000c        0x8
 .ARM.exidx     0x0000000c        0x8 main.o
""", {"[misc]": (12, 0, 0), "main.o": (8, 0, 0)}),

    "NOLOAD, known by what is stored after it": ("""
.text           0x00000000       0x10
 .text          0x00000000       0x10 main.o
.retained       0x20000000       0x40 load address 0x00000010
 .data.retained
                0x20000000       0x40 main.o
.data           0x20000040        0x4 load address 0x00000010
 .data          0x20000040        0x4 main.o
""", {"main.o": (16, 4, 64)}),
}


@pytest.fixture
def write_map(tmp_path):
    def write(body, name="firmware.map", encode=str.encode):
        (tmp_path / name).write_bytes(encode(HEAD + body + TAIL))
        return tmp_path / name
    return write


@pytest.mark.parametrize("case", CASES)
def test_case(write_map, case):
    body, expected = CASES[case]
    for encode in [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
                   lambda text: text.replace("\n", " \r\n").encode("utf-16")]:
        assert table(write_map(body, encode=encode), "--depth", "all").rows == expected


def test_a_guess_is_admitted(write_map):
    found = table(write_map(CASES["NOLOAD, known by what is stored after it"][0] + """
.dma            0x20008000      0x100
 .dma           0x20008000      0x100 main.o
"""))
    assert found.totals == (16, 4, 64 + 256)
    assert "guessed .dma as bss" in found.summary["notes"][0]


def test_both_builds_lose_the_same_directory(write_map):
    old = write_map(text_of("out/src/a.o", "out/src/b.o"), "old.map")
    new = write_map(text_of("out/src/a.o", "out/src/b.o", "out/vendor/c.o"), "new.map")
    assert table(old, new).changed == {"vendor/c.o": (16, 0, 0)}
    assert table(new, old).changed == {"vendor/c.o": (-16, 0, 0)}


def test_names_stay_text(write_map, tmp_path):
    hostile = write_map(text_of("=HYPERLINK(1).o", "caf\xe9.o", "\x1b[2Jx.o", 'a,"b".o'),
                        encode=lambda text: text.encode("latin-1"))
    assert set(table(hostile).rows) == {"=HYPERLINK(1).o", r"caf\xe9.o", r"\x1b[2Jx.o", 'a,"b".o'}
    assert "\x1b" not in size(hostile).stdout
    assert "\n'=HYPERLINK(1).o,16," in size(hostile, "--csv").stdout
    for _ in range(2):
        found = table(hostile, "--previous", tmp_path / "record")
    assert found.summary["compared"] and not found.changed


@pytest.mark.parametrize("contents, words", [
    ("####\n# IAR ELF Linker V9.30.1.335/W64 for ARM\n", "IAR, which memsnap does not read; pass"),
    ("Component: ARM Compiler 6.16 Tool: armlink [5dfeaa00]\n", "pass the ELF file (.axf)"),
    ("FLASH 0x0 0x100\n .text 0x0 0x10 main.o\n", "neither an ELF file nor a map"),
    ("!<arch>\n", "archive"),
    ("", "empty"),
    (HEAD + TAIL, "no section that takes memory"),
    (HEAD + text_of("main.o"), "cut short"),
    ("VMA LMA Size Align Out In Symbol\n 100 100 10 4 .text\n", "cut short"),
    (HEAD + ".text 0x0 0xfffffffffffffff0\n .text 0x0 0x10 main.o\n" + TAIL, "must be damaged"),
], ids=range(9))
def test_no_table_of_zeros(tmp_path, contents, words):
    (tmp_path / "input").write_text(contents)
    assert words in refusal(tmp_path / "input")


def test_damaged_maps_end_in_a_table_or_an_error(tmp_path):
    chance = random.Random(1)
    words = (HEAD + "\n".join(body for body, _ in CASES.values()) + TAIL).split(" ")
    odd = ["0xffffffffffffffff", "0x", "\n", "(", ")", "*default*", "**", "\0", "..", "/"]
    for _ in range(40):
        damaged = [chance.choice(odd + words) if chance.random() < 0.03 else w for w in words]
        (tmp_path / "input").write_text(" ".join(damaged))
        done = subprocess.run([BUILD / "memsnap", "size", "--symbols", tmp_path / "input"],
                              capture_output=True, timeout=60)
        assert done.returncode == (0 if b"Subtotals" in done.stdout else 2), done.stderr


@pytest.mark.skipif(not PUBLIC.is_dir(), reason=f"no public linker maps in {PUBLIC}")
def test_public_maps():
    blink = table(PUBLIC / "gnu_arm_blink.map")
    assert blink.rows == {"led.o": (164, 0, 0), "blink.o": (152, 0, 0)}
    m68k = table(PUBLIC / "gnu_m68k_winpaths.map")
    assert sum(m68k.totals) == 1238578
    assert m68k.totals[2] == 28800 + 4096 + 1048580 + 6, "with .bootvar, which is a guess"
    assert "[lib]/stdc++.a" in m68k.rows

    pair = table(PUBLIC / "gnu_esp32h4_bootloader.map", PUBLIC / "gnu_esp32h21_bootloader.map")
    assert pair.totals == (11540 + 5460, 4 + 80, 272)
    assert sum(map(sum, pair.deltas.values())) == 17356 - 16728
    assert pair.rows["[merged strings]"][0] - pair.deltas["[merged strings]"][0] == 5174
