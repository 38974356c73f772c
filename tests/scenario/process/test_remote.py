"""Firmware and remote processes, on real emulators. The link's log says what was really read."""

import pexpect
import pytest

from harness import PLUGIN, build, remote
from harness.debugger import TIMEOUT
from harness.drivers.gdb import MULTIARCH, SCRIPT

RAM = range(0x20000000, 0x20400000)
UART = 0x40004000
CONFIGURED = {
    "phase": ("1", "2"), "sensor.count": ("1", "2"), "sensor.offset": ("5", "-7"),
    "sensor.mode": ("IDLE", "SAMPLING"), "sensor.fuses.trim": ("2", "-3"),
    "sensor.scale": ("1.5", "0.25"), "sensor.name": ("off", "on"), "secret[0]": ("0", "1"),
}


def extent(dbg, symbol):
    start, size = dbg.program.symbol(symbol)
    return range(start, start + size)


def touch(reads, area):
    return [read for read in reads if read.start < area.stop and area.start < read.stop]


def device_reads(reads):
    return touch(reads, range(0x40000000, 1 << 32))


def check_configured(dbg, diff):
    latest = hex(extent(dbg, "samples").start + 4)
    assert diff.values() == {**CONFIGURED, "sensor.latest": ("0x0", latest)}


def test_cortex_m(targets):
    dbg, link = targets.board()
    dbg.run_to("BEFORE")
    assert "reader: debugger" in dbg.run("memsnap version")
    with link.reads() as reads:
        saved = dbg.save("pre")
    assert "no memory map" in saved and "12 B skipped" in saved, "the timer's section is left alone"
    assert not device_reads(reads)

    dbg.run_to("AFTER")
    with link.reads() as reads:
        diff = dbg.diff("pre")
    check_configured(dbg, diff)
    assert diff["sensor.count"]["new_hex"] == "02000000"
    assert len(extent(dbg, "samples")) < diff.totals["compared"] <= sum(map(len, reads))
    assert sum(map(len, reads)) <= 1.05 * diff.totals["compared"]

    # A named range is read exactly, and once, even if it is a device's or spans a hole.
    for start, size in (UART + 4, 4), (RAM.start + 5, 3), (RAM.start + 0x2ffd, 7):
        with link.reads() as reads:
            dbg.save(f"part {start:#x}+{size}")
        near = touch(reads, range(start - 0x200, start + 0x200))
        assert [at for read in near for at in read] == list(range(start, start + size))
    with link.reads() as reads:
        assert "unreadable" in dbg.save("hole 0x5fffe000+8K 0x20000000+4")
    assert len({read.start for read in device_reads(reads)}) == len(device_reads(reads))
    with link.reads() as reads:
        assert "wild->next" in dbg.error("memsnap save lost wild->next->value")
    assert not device_reads(reads)

    secret = extent(dbg, "secret")
    dbg.run(f"memsnap set never-read {secret.start:#x}..{secret.stop:#x}")
    with link.reads() as reads:
        dbg.save("most")
        assert "secret[0]" not in dbg.diff("pre")
        assert "never-read" in dbg.error("memsnap save all secret")
    assert reads and not touch(reads, secret)


@pytest.mark.one_version
def test_stacks_with_no_map(targets):
    dbg, link = targets.board()
    dbg.run_to("AFTER")
    dbg.save("shallow")
    dbg.run_to("DEEP")
    dbg.save("deep")
    for pair in "shallow", "shallow deep":
        assert {c["path"] for c in dbg.diff(pair).of_kind("added")} == {"channel", "reading"}
    assert "= 42" in dbg.run("memdiff shallow")

    # Frames that have returned are dead stack, whether or not their bytes were read again.
    dbg.run_to("NESTED")
    dbg.save("nested")
    dbg.run_to("SETTLED")
    dbg.save("settled")
    diff = dbg.diff("deep")
    assert diff.values() == {"samples[2]": ("0", "42")} and diff.hidden["dead-stack"]
    dbg.run("memdiff nested --exit-code")
    dbg.run("memdiff nested settled --exit-code")

    # A task's stack in .bss is a stack, but its neighbours, and a pool's other contents, are not.
    dbg.run_to("TASK_BEFORE")
    dbg.save("task")
    dbg.run_to("TASK_AFTER")
    diff = dbg.diff("task")
    assert diff.values() == {"step": ("1", "2"), "ticks": ("0", "1")} and diff.hidden["dead-stack"]
    dbg.run_to("POOL_BEFORE")
    dbg.save("pool")
    dbg.run_to("POOL_AFTER")
    assert dbg.diff("pool").values() == {"task_stacks[0][3]": ("0", "9"), "pool.blocks": ("0", "1")}

    dbg.run_to("CORRUPTED")
    with link.reads() as reads:
        assert "points outside the stack" in dbg.save("damaged")
    assert not device_reads(reads)
    if dbg.driver.family == "gdb":
        assert "provided by the target" in dbg.run("info mem")
        assert "treated as inaccessible" in dbg.run("show mem inaccessible-by-default")


@pytest.mark.one_debugger
def test_the_linkers_names_for_the_stack(targets):
    dbg, _ = targets.board("-Wl,--defsym=__StackLimit=0x203fff00,--defsym=__StackTop=0x20400000")
    dbg.run_to("NESTED")
    dbg.save("pre 0x203ffe00..0x20400000")
    dbg.run_to("QUIET")
    dbg.write(0x203ffefe, b"\1")
    diff = dbg.diff("pre")
    assert [(c["address"], c["class"]) for c in diff.changes] == [("0x203ffefe", "other")]
    assert diff.hidden["dead-stack"] >= 16


@pytest.mark.one_version
def test_tracing_firmware(targets):
    dbg, _ = targets.board("-O1 -fno-inline")
    dbg.run_to("main")
    dbg.run("memsnap trace configure")
    dbg.run_to("sample")
    assert "IDLE -> SAMPLING" in dbg.run("memsnap log 1")


def memory_map(*regions):
    rows = "".join(f'<memory type="ram" start="{start:#x}" length="{size:#x}"/>'
                   for start, size in regions)
    return {"features": b";qXfer:memory-map:read+",
            "answers": {rb"qXfer:memory-map:read": f"l<memory-map>{rows}</memory-map>".encode()}}


@pytest.mark.one_version
@pytest.mark.parametrize("options", [
    memory_map((0, 0x400000), (RAM.start, len(RAM))),
    memory_map((0, 0xffffffff)),
    {"answers": {rb"qMemoryRegionInfo": b"start:0;size:100000000;permissions:rwx;"}},
], ids=["flash-and-ram", "one-region", "one-lldb-region"])
def test_a_stubs_map_is_not_a_process(targets, options):
    dbg, link = targets.board(**options)
    dbg.run_to("BEFORE")
    with link.reads() as reads:
        dbg.save("pre")
    assert sum(map(len, reads)) < 2 * len(extent(dbg, "samples")) and not device_reads(reads)
    dbg.run_to("AFTER")
    check_configured(dbg, dbg.diff("pre"))


@pytest.mark.one_version
def test_progress_and_ctrl_c_on_a_slow_link(driver, tmp_path):
    firmware = remote.cortex_m_firmware()
    with remote.cortex_m(firmware, tmp_path / "stub") as stub:
        link = remote.Link(stub)
        if driver.family == "gdb":
            command = [MULTIARCH.program, "-nx", "-ix", SCRIPT, "-ex", f"target remote {link}"]
        else:
            command = [driver.tool(), "-o", f"plugin load {PLUGIN}", "-o", f"gdb-remote {link}"]
        command += ["-ex" if driver.family == "gdb" else "-o", "memsnap save pre sensor", firmware]
        with pexpect.spawn(str(command[0]), list(map(str, command[1:])), timeout=TIMEOUT,
                           env=driver.environment(tmp_path, {"TERM": "xterm"})) as terminal:
            terminal.expect("Saved pre")
            link.delay = 0.02
            terminal.sendline("memsnap save pre 0x20000000+4M")
            terminal.expect(r"reading memory: [\d.]+ KiB of 4 MiB")
            terminal.sendintr()
            terminal.expect("(?i)interrupted")
            terminal.sendline("memdiff pre")
            terminal.expect(f"no change in the {firmware.symbol('sensor')[1]} B")


@pytest.mark.only("gdb")
def test_big_endian_powerpc(targets, tmp_path):
    program = remote.powerpc_program()
    dbg, _ = targets.attach(remote.powerpc(program, tmp_path / "stub"), program)
    dbg.run_to("BEFORE")
    assert "no memory map" in dbg.save("pre"), "the map of this machine's process of that pid"
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    check_configured(dbg, diff)
    assert diff["sensor.count"]["new_hex"] == "00000002"
    [run] = dbg.diff("pre --raw -- sensor.count").changes
    assert (int(run["address"], 16), run["size"]) == (extent(dbg, "sensor").start + 3, 1)


@pytest.mark.only("gdb")
def test_gdbserver(targets):
    program = build("leaf.c", flags="-Wl,--build-id=none")  # so it has to be fetched
    dbg, link = targets.attach(remote.gdbserver(program), None)
    dbg.program = program
    dbg.run_to("BEFORE")
    assert "the target is remote" in dbg.run("memsnap version")
    with link.reads() as reads:
        saved = dbg.save("pre")
    assert "no memory map" not in saved and "no names" not in saved
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    assert diff.values() == {"sum": ("1", "5")}
    assert diff.totals["compared"] <= sum(map(len, reads)) <= 1.05 * diff.totals["compared"]
