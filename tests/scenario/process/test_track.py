"""Page tracking never misses a change, saves reading, and leaves nothing in the program."""

import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from harness import build

ARENA, SLOT, SLOTS, PAGE = 0x200000000000, 4 << 20, 6, 4096
SEEDS = os.environ.get("MEMSNAP_TRACK_SEEDS", "1").split(",")
ROUNDS = 12
WHAT = f"{ARENA:#x}+{SLOTS * SLOT}"


def track(dbg):
    answer = dbg.run("memsnap track on")
    assert answer.startswith("Tracking is on"), answer


def churned_memory(dbg):
    """Each page of the arena, read without memsnap."""
    pages = {}
    for start, end in re.findall(r"^(\w+)-(\w+) rw", dbg.maps(), re.M):
        start, end = int(start, 16), int(end, 16)
        if ARENA <= start < ARENA + SLOTS * SLOT:
            data = dbg.peek(start, end - start)
            pages.update((start + at, data[at:at + PAGE]) for at in range(0, len(data), PAGE))
    return pages


def count_differences(old, new):
    differing = (int.from_bytes(old[page], "little") ^ int.from_bytes(new[page], "little")
                 for page in old.keys() & new.keys() if old[page] != new[page])
    return sum(PAGE - bits.to_bytes(PAGE, "little").count(0) for bits in differing)


@pytest.mark.one_version
@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs(dbg, seed):
    """Against snapshots of all ages, with scans of the whole and of parts in between."""
    choose = random.Random(seed)
    dbg.launch(build("page_churn.c"), "ROUND", args=[seed, ROUNDS])
    dbg.break_at("ROUND")
    track(dbg)
    saved = {}
    for _ in range(ROUNDS - 1):
        # Reading fills absent pages in, so some rounds go unobserved.
        if choose.random() < 0.3:
            dbg.resume()
            continue
        start = ARENA + choose.randrange(SLOTS * SLOT // 2)
        dbg.attempt(f"memsnap save part {start:#x}+{choose.randrange(1, SLOT)}")
        answers = {name: dbg.diff(f"{name} --raw -c 0 -- {WHAT}").totals for name in saved}
        fresh = choose.choice("abc")
        dbg.save(fresh)
        now = churned_memory(dbg)
        for name, totals in answers.items():
            assert totals["changed"] == count_differences(saved[name], now), name
        saved[fresh] = now
        dbg.resume()
    assert re.search(r"covers [\d.]+ MiB", dbg.run("memsnap track"))

    dbg.save("last")
    tracked = {name: dbg.diff(f"{name} --raw -c 0").totals for name in [*saved, "last"]}
    dbg.run("memsnap track off")
    assert tracked == {name: dbg.diff(f"{name} --raw -c 0").totals for name in tracked}


@pytest.mark.one_version
def test_pinned_memory_and_exec(dbg):
    dbg.launch(build("page_churn.c"), "CHURNED", args=[1, 0])
    track(dbg)
    dbg.save("before")
    dbg.run_to("PINNED")
    has_ring = any("io_uring" in os.readlink(fd) for fd in Path(f"/proc/{dbg.pid()}/fd").iterdir())
    assert ("tracking is paused" in dbg.save("pinned")) == has_ring
    dbg.run_to("TRANSFERRED")
    buffer = ARENA + 2 * SLOT
    assert dbg.peek(buffer, 64) == b"x" * 64
    assert dbg.diff(f"pinned --raw -- {buffer:#x}+1M").totals["changed"] >= 63

    if dbg.driver.family == "lldb":
        dbg.run("settings set target.process.stop-on-exec false")
    dbg.run_to("ROUND")
    assert "tracking ended" in dbg.save("after")
    assert dbg.run("memsnap track") == "Tracking is off.\n"
    track(dbg)


def bytes_read(dbg):
    return int(re.search(r"rchar: (\d+)", Path(f"/proc/{dbg.process.pid}/io").read_text())[1])


def is_watched(pid):
    return bool(re.search(r"^VmFlags:.* uw", Path(f"/proc/{pid}/smaps").read_text(), re.M))


def test_it_leaves_nothing_behind(dbg):
    assert "no process" in dbg.error("memsnap track on")
    dbg.launch(build("gigabyte.c", flags="-O2"), "FILLED", args=[8])
    pid = dbg.pid()
    descriptors = os.listdir(f"/proc/{pid}/fd")
    dbg.save("untracked data@size")
    track(dbg)
    assert os.listdir(f"/proc/{pid}/fd") == descriptors
    dbg.save("pre")
    assert is_watched(pid)
    dbg.run_to("SCATTERED")
    for name in "pre", "untracked", "pre":
        assert dbg.diff(f"{name} --raw -c 0 -- data@size").totals["changed"] == 1000
    assert "maybe" in dbg.error("memsnap track maybe")
    assert dbg.run("memsnap track off") == "Tracking is off.\n"
    assert not is_watched(pid)


@pytest.mark.one_debugger
def test_the_hint_and_what_is_read(dbg):
    dbg.launch(build("gigabyte.c", flags="-O2"), "FILLED", args=[256])
    assert "memsnap track on" in dbg.save("pre")
    assert "memsnap track on" not in dbg.save("pre")
    track(dbg)
    dbg.save("pre data@size")
    dbg.run_to("SCATTERED")
    # Reads through the debugger can be counted, and direct ones cannot.
    dbg.run("memsnap set reader debugger")
    before = bytes_read(dbg)
    assert dbg.diff("pre --raw -c 0").totals["changed"] == 1000
    assert bytes_read(dbg) - before < 32 << 20


@pytest.mark.one_version
def test_a_32_bit_program(dbg):
    """Its system calls have other numbers, and take their arguments in words on the stack."""
    dbg.launch(build("gigabyte.c", flags="-O2 -m32"), "FILLED", args=[8])
    track(dbg)
    dbg.save("pre data@size")
    assert is_watched(dbg.pid())
    dbg.run_to("SCATTERED")
    assert dbg.diff("pre --raw -c 0").totals["changed"] == 1000


@pytest.mark.one_version
def test_a_filtered_program_is_left_alone(dbg):
    dbg.launch(build("sandboxed.c"), "FILTERED")
    assert "seccomp" in dbg.run("memsnap track on")
    dbg.save("pre")
    dbg.run_to("AFTER")
    assert dbg.diff("pre").values("global") == {"progress": ("0", "1")}


@pytest.mark.one_version
def test_detaching(dbg):
    """What the program writes on its own is not missed after the next attach."""
    program = build("gigabyte.c", flags="-O2")
    dbg.launch(program, "FILLED", args=[8])
    pid, data = dbg.pid(), dbg.evaluate("data")
    track(dbg)
    dbg.save("pre data@size")
    dbg.run("detach")
    try:
        while "State:\tS" not in Path(f"/proc/{pid}/status").read_text():
            time.sleep(0.01)
        dbg.run(f"attach {pid}")
        assert dbg.diff(f"pre --raw -c 0 -- {data:#x}+8M").totals["changed"] > 4_000_000
        assert not is_watched(pid)
    finally:
        os.kill(pid, signal.SIGKILL)
