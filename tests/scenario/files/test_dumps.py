"""`memsnap diff` on raw dumps, and `memsnap apply`."""

import os
import random
import struct
import subprocess

import pytest

from harness.standalone import MEMSNAP, diff_files, memsnap, trouble


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(**files):
    for name, contents in files.items():
        with open(name, "wb") as file:
            file.write(contents)


def read(name):
    with open(name, "rb") as file:
        return file.read()


def test_exit_status_is_that_of_diff():
    write(a=b"abcdef", same=b"abcdef", b=b"abXYef", longer=b"abcdefg", empty=b"")
    assert memsnap("diff", "a", "same", status=0).stderr == ""
    assert memsnap("diff", "a", "b", status=1).stderr == ""
    memsnap("diff", "a", "b", "-c", "0", status=1)
    assert "no memory" in trouble("diff", "empty", "empty")
    assert "6 bytes" in trouble("diff", "a", "longer")
    assert "nosuch" in trouble("diff", "a", "nosuch")
    assert "folder" in trouble("diff", "a", ".")
    assert "usage" in trouble("diff", "a")
    assert "not one" in trouble("diff", "a", "b", "--exe", MEMSNAP)


def test_raw_runs_are_the_bytes_that_cmp_lists():
    chance = random.Random(5)
    old = chance.randbytes(3 << 20)
    new = bytearray(old)
    for start in [0, len(old) - 3, (1 << 18) - 2, *chance.sample(range(len(old) - 9), 200)]:
        new[start:start + 3] = chance.randbytes(3)
    write(old=old, new=new)
    listing = subprocess.run(["cmp", "-l", "old", "new"], capture_output=True, text=True).stdout
    expected = [0x1000 + int(line.split()[0]) - 1 for line in listing.splitlines()]
    changes = diff_files("old", "new", "--raw", "--base", "0x1000").changes
    assert [int(c["address"], 16) + i for c in changes for i in range(c["size"])] == expected

    memsnap("diff", "old", "new", "--replay", "-o", "lines", "--base", "0x1000", status=1)
    memsnap("apply", "old", "lines", "-o", "rebuilt", status=0)
    assert read("rebuilt") == new


def test_types_tolerances_and_byte_order():
    write(old=struct.pack("<4f", 1, 2, 3, 4), near=struct.pack("<4f", 1, 2.0001, 3, 4),
          big1=struct.pack(">2I", 1, 1), big2=struct.pack(">2I", 1, 2))
    assert diff_files("old", "near", "-t", "float").values() == {"dump[1]": ("2", "2.0001")}
    assert diff_files("old", "near", "-t", "float", "--atol", "0.001", status=0).hidden["tolerance"]
    swapped = diff_files("big1", "big2", "-t", "u32", "--big-endian")
    assert swapped.values() == {"dump[1]": ("1", "2")}
    memsnap("diff", "big1", "big2", "--", "0x0+4", status=0)


def test_what_changed_between_two_other_files_is_ignored(tmp_path):
    write(a=b"00000000", noisy=b"10000000", b=b"20000002")
    pair = f"../{tmp_path.name}/a..../{tmp_path.name}/noisy"
    assert memsnap("diff", "a", "b", "--ignore-changed", pair, "--replay").stdout == "7 1 50\n"


def test_pipes_and_sparse_files():
    write(old=b"12345678")
    assert memsnap("diff", "old", "-", "--replay", input="1234x678", status=1).stdout == "4 1 120\n"
    for name in "ab":
        with open(name, "wb") as file:
            file.seek(1 << 36)
            file.write(name.encode())
    assert memsnap("diff", "a", "b", "--replay", status=1).stdout == f"{1 << 36} 1 98\n"


@pytest.mark.parametrize("lines", [
    b"1 2 65 66\n6 1 0\n",
    b"1 2 65 66\r\n\r\n  \r\n6 1 0 \t\r\n",
    b"\xef\xbb\xbf# buffer\n6\t1\t0\r 1  2 65 066",
    "\ufeff1 2 65 66\r\n6 1 0\r\n".encode("utf-16-le"),
])
def test_apply_accepts_lines_as_editors_save_them(lines):
    write(base=b"abcdefg", lines=lines)
    memsnap("apply", "base", "lines", "-o", "out", status=0)
    assert read("out") == b"aABdef\0"
    assert os.stat("out").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("lines, complaint", [
    (b"0 1 5\n1 2 65\n", "lines:2: the length is 2"),
    (b"1 1 65 66\n", "are 2"),
    (b"\r\n\r\n1 1 256\r\n", "lines:3: a byte is more than 255"),
    (b"6 2 1 1\n", "beyond the 7"),
    (b"-1 1 1\n", "offset is not a number"),
    (b"0x1 1 1\n", "decimal"),
    (b"18446744073709551617 1 1\n", "offset is more than"),
    (b"1\n", "length is missing"),
    (b"# x\n0 1 1\n# y\n0 1 2\n", "--buffer"),
    (b"0 1 1\n# incomplete: cut short\n", "cut short"),
])
def test_apply_refuses_bad_lines_and_keeps_the_old_output(lines, complaint):
    write(base=b"abcdefg", lines=lines, out=b"kept")
    assert complaint in trouble("apply", "base", "lines", "-o", "out")
    assert read("out") == b"kept" and sorted(os.listdir()) == ["base", "lines", "out"]


def test_apply_picks_a_buffer_and_works_in_place_and_in_a_pipe():
    write(base=b"abc", lines=b"# x\n900 1 1\n# y\n1 1 66\n# z\n")
    assert memsnap("apply", "base", "lines", "--buffer", "z", "-o", "/dev/stdout").stdout == "abc"
    assert "'x', 'y', 'z'" in trouble("apply", "base", "lines", "--buffer", "w", "-o", "out")
    memsnap("apply", "base", "-", "--buffer", "y", "-o", "base", status=0,
            input=read("lines").decode())
    assert read("base") == b"aBc"
