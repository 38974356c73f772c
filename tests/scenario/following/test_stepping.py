"""A diff at each step: `memsnap next`, `step`, `finish` and `auto`; and the hunt for a counter."""

import re

import pytest

from harness import Diff, build


def writers_program():
    return build("writers.c", flags="-fno-builtin -pthread")


def counter_changes(output):
    return re.findall(r"counter +(\d+) -> (\d+)", output)


def test_moves(dbg):
    program = writers_program()
    assert "no process" in dbg.error("memsnap next")
    dbg.launch(program, "START")
    dbg.save("mine counter")
    start = program.mark("START")[1]
    assert "nosuch" in dbg.error("memsnap next nosuch")
    output = dbg.run("memsnap next")
    assert f"step #1 writers.c:{start} -> {start + 1}" in output
    assert counter_changes(output) == [("0", "1")]
    assert dbg.diff("_prev").values("global") == {"counter": ("0", "1")}
    assert dbg.run("memdiff").startswith("mine")

    dbg.write(dbg.address("counter"), [7])
    assert counter_changes(dbg.run("memsnap next counter")) == [("7", "2")]
    assert counter_changes(dbg.run("memsnap step")) == []
    assert counter_changes(dbg.run("memsnap finish")) == [("2", "3")]
    assert counter_changes(dbg.next()) == [], "a plain step shows no diff"

    dbg.run("memsnap auto on counter")
    assert "counter" in dbg.run("memsnap auto")
    stop = dbg.break_at("RESET")
    dbg.break_at("TICK", commands=["memsnap list"], keep_going=True)
    assert counter_changes(dbg.resume()) == [("3", "13")]
    dbg.delete_breakpoint(stop)
    assert counter_changes(dbg.run("memsnap next")) == [("13", "0")]

    dbg.run("memsnap auto on --json -o steps.jsonl")
    dbg.next()
    dbg.next()
    dbg.run("memsnap auto off")
    dbg.next()
    steps = Diff.parse_lines((dbg.folder / "steps.jsonl").read_text())
    assert [step.values("global") for step in steps] == [
        {"label.name": ("", "alice")}, {"flags.level": ("0", "9")}]

    dbg.run("memsnap auto on counter")
    dbg.kill()
    dbg.restart("SECOND")
    assert counter_changes(dbg.next()) == [("1", "2")]
    dbg.run_to("LEAVE")
    assert "has ended" in dbg.run("memsnap next")
    assert "exited" in dbg.error("memsnap next")


@pytest.mark.one_version
def test_the_hunt_for_a_counter(dbg):
    dbg.launch(build("game.c"), "IDLE")
    dbg.save("a")
    dbg.run_to("STILL_IDLE")
    dbg.save("b")
    dbg.run_to("HIT")
    assert set(dbg.diff("b --only increased").values("global")) == {
        "frames", "player.score", "player.debt", "player.speed", "player.level", "history[1]"}
    assert set(dbg.diff("b --only decreased").values("global")) == {
        "fuel", "player.lives", "player.balance", "history[0]"}
    found = dbg.diff("b --only decreased --ignore-changed a..b")
    assert set(found.values("global")) == {"player.lives", "player.balance", "history[0]"}

    # Without a type, 0x100 to 0xff and 0xff to 0x100 are still a fall and a rise.
    hidden = dbg.evaluate("hidden")
    fell, rose = (dbg.diff(f"b --only {way} -- {hidden:#x}+64").changes
                  for way in ("decreased", "increased"))
    assert [int(change["address"], 16) - hidden for change in fell] == [8]
    assert [int(change["address"], 16) - hidden for change in rose] == [16]
    assert "increased" in dbg.error("memdiff b --only sideways")


def test_callers_are_not_remembered_from_an_earlier_call(dbg):
    dbg.launch(build("callers.c", flags="-O1"), "WORK")
    for _ in range(2):
        assert re.search(r"main::job->done +0 -> 7", dbg.run("memsnap next"))
        dbg.run_to("WORK")
