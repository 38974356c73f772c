"""`memsnap verify` on glibc's heap: each fault that a program makes on purpose, and none else."""

import json

import pytest

from harness import build
from harness.damage import doubts, line_of, verify, writes
from harness.standalone import memsnap, trouble

HEADER, AFTER_FREE, TWICE = "heap-header-overwritten", "write-after-free", "double-free"
FAULTS = {"flood": HEADER, "null": HEADER, "top": HEADER, "cache-link": AFTER_FREE,
          "cache-key": AFTER_FREE, "fastbin-link": AFTER_FREE, "bin-forward": AFTER_FREE,
          "bin-backward": AFTER_FREE, "bin-footer": AFTER_FREE, "large-link": AFTER_FREE,
          "cache-twice": TWICE, "fastbin-twice": TWICE}


def victim(dbg):
    return dbg.program_output().split()[-1]


@pytest.mark.one_debugger
@pytest.mark.parametrize("flags", ["", "-m32"])
def test_each_fault_is_found_in_its_block(dbg, flags):
    dbg.launch(build("damage/faults.c", flags=flags), "END", args=["none"])
    sound = verify(dbg)
    assert (sound["verdict"], sound["damage"]) == ("sound", [])
    assert [allocator["used"] for allocator in sound["allocators"]] == [3]

    for fault, code in FAULTS.items():
        dbg.restart("END", args=[fault])
        found, = verify(dbg)["damage"]
        assert (found["code"], found["certain"]) == (code, True), fault
        assert found["block"] == {"address": victim(dbg), "label": "victim"}, fault
        if code == HEADER:
            assert found["neighbour"]["label"] == ("after" if fault == "top" else "before")


@pytest.mark.one_version
def test_the_advice_leads_to_the_line(dbg):
    program = build("damage/faults.c")
    dbg.load(program)
    # A plausible size misleads the walk, so there the second command is the right one.
    for fault, choice in ("flood", 0), ("cache-link", 0), ("plausible", 1):
        dbg.restart("END", args=[fault])
        advice = verify(dbg)["damage"][0]["next"][choice]
        assert f"rerun to main: {advice['command']}\n" in dbg.attempt("memsnap verify").output
        dbg.restart(advice["rerun_to"], args=[fault])
        assert "nothing is mapped there yet" in dbg.run(advice["command"])
        dbg.run_to("END")
        assert line_of(writes(dbg)[-1]) == program.mark("STORE")
        assert "The last change" in dbg.run("memsnap blame --off")
    assert "cannot be read" in dbg.error("memsnap blame 0x10+8")

    dbg.restart("END", args=["cache-head"])
    assert [found["code"] for found in verify(dbg)["damage"]] == ["bad-free"]


@pytest.mark.one_version
def test_what_was_not_checked_is_not_called_sound(dbg):
    dbg.launch(build("damage/faults.c"), "START", args=["refused"])
    assert verify(dbg)["verdict"] == "sound"
    dbg.run_to("_int_malloc")
    dbg.run_to("_int_free")
    inside = verify(dbg)
    assert inside["verdict"] == "unsure" and "a thread is or may be inside" in doubts(inside)
    dbg.save("some victim")
    assert "does not hold" in doubts(verify(dbg, "some"))
    dbg.resume()
    assert "double free detected" in dbg.program_output()
    assert "why the allocator aborts" in doubts(verify(dbg))
    assert "cannot tell" in dbg.error("memsnap verify")
    assert "nosuch" in dbg.error("memsnap verify nosuch")
    assert "one snapshot" in dbg.error("memsnap verify a b")
    assert "import that first" in dbg.error("memsnap verify --exe x")


@pytest.mark.one_version
@pytest.mark.parametrize("cc, flags, fault", [
    ("gcc", "", "refused"), ("gcc", "", "large-refused"), ("gcc", "-static", "refused"),
    ("musl-gcc", "", "refused"), ("musl-gcc", "-static", "refused")])
def test_a_refused_free_leads_to_the_first(dbg, cc, flags, fault):
    program = build("damage/faults.c", cc=cc, flags=flags)
    dbg.launch(program, "FIRST_FREE", args=[fault])
    block = dbg.evaluate("victim")
    assert "crash" not in verify(dbg)
    dbg.resume()
    checked = verify(dbg)
    assert (checked["verdict"], checked["damage"]) == ("unsure", [])
    assert int(checked["crash"]["block"]["address"], 16) == block
    command = checked["crash"]["next"][0]["command"]
    assert f"freed it first, rerun to main: {command}\n" in dbg.attempt("memsnap verify").output
    dbg.restart("FIRST_FREE", args=[fault])
    dbg.run(command)
    dbg.resume()
    assert writes(dbg)
    if cc == "gcc":  # musl has no unwind tables
        caller = "make_mistake ({}:{})".format(*program.mark("FIRST_FREE"))
        assert f"from {caller}" in dbg.run("memsnap blame --log")


@pytest.mark.one_debugger
@pytest.mark.parametrize("cc", ["gcc", "clang-19"])
def test_a_sanitizer_that_aborts(dbg, cc):
    dbg.load(build("damage/faults.c", cc=cc, flags="-fsanitize=address"))
    for fault in "refused", "overflow", "cache-key":
        dbg.restart("launder", args=[fault],
                    env={"ASAN_OPTIONS": "abort_on_error=1:detect_leaks=0:symbolize=0"})
        assert verify(dbg)["verdict"] == "sound"
        dbg.resume()
        checked = verify(dbg)
        assert checked["verdict"] == "unsure" and "AddressSanitizer is reporting" in doubts(checked)


@pytest.mark.only("gdb")
def test_files_and_cores(dbg):
    program = build("damage/faults.c")
    dbg.randomize()
    dbg.launch(program, "START", args=["flood"])
    dbg.run_to("store")
    dbg.save("sound")
    dbg.run_to("END")
    dbg.save("damaged")
    dbg.save("part victim")
    file, core = dbg.folder / "three.msnap", dbg.folder / "core"
    dbg.run(f"memsnap export sound damaged part -o {file}")
    dbg.run(f"gcore {core}")
    assert verify(dbg, "sound")["verdict"] == "sound"

    assert "no damage found" in memsnap("verify", f"{file}:sound", status=0).stdout
    assert "cannot tell" in trouble("verify", f"{file}:part")
    assert "choose one" in trouble("verify", file)
    assert "name a snapshot file" in trouble("verify")
    for words in [f"{file}:damaged"], [core, "--exe", program]:
        found, = json.loads(memsnap("verify", "--json", *words, status=1).stdout)["damage"]
        assert found["block"] == {"address": victim(dbg), "label": "victim"}
    shell = memsnap(file, input="verify damaged\n")
    assert "it follows the 24-byte block" in shell.stdout


@pytest.mark.one_debugger
def test_objects_that_overlap_in_a_pool(dbg):
    program = build("damage/pool_server.c")
    dbg.launch(program, "RESET")
    assert verify(dbg)["damage"] == []
    dbg.run_to("END")
    assert verify(dbg)["damage"] == []

    dbg.restart("SECOND_USER", args=["short"])
    once = verify(dbg)
    assert once["verdict"] == "sound" and [found["certain"] for found in once["damage"]] == [False]
    dbg.run_to("RESET")
    twice = verify(dbg)
    assert twice["verdict"] == "damaged"
    assert [(found["neighbour"]["label"], found["block"]["label"], int(found["address"], 16))
            for found in twice["damage"]] == [
        ("*sessions", "*pending[1]", dbg.address("sessions->last_seen")),
        ("*sessions->next", "*pending[2]", dbg.address("sessions->next->last_seen"))]


@pytest.mark.one_debugger
def test_what_a_description_vouches_for(dbg):
    (dbg.folder / "table.memtypes").write_text(
        "table.rows: count used\ntable.jobs: list jobs, next it->next\n")
    dbg.launch(build("damage/described.c"), "SOUND")
    dbg.run(f"memsnap describe {dbg.folder / 'table.memtypes'}")
    assert verify(dbg)["verdict"] == "sound"
    for mark, verdict, code in [("TOO_LONG", "damaged", "past-block-end"),
                                ("FREEING", "unsure", "dangling-pointer"),
                                ("FREED", "damaged", "dangling-pointer"),
                                ("JOB_FREED", "damaged", "dangling-pointer"),
                                ("CYCLE", "unsure", "broken-container")]:
        dbg.run_to(mark)
        checked = verify(dbg)
        assert (checked["verdict"], [found["code"] for found in checked["damage"]]) == (
            verdict, [code]), mark
        assert "table.memtypes:" in checked["damage"][0]["text"]
