"""`memsnap blame`: who wrote it, with what values, and what no watchpoint saw."""

import json

import pytest

from harness import build


def writers_program():
    return build("writers.c", flags="-fno-builtin -pthread")


def record(dbg):
    dbg.run("memsnap blame --json -o blame.json")
    return json.loads((dbg.folder / "blame.json").read_text())


def values(document, word):
    return [(change["old"], change["new"]) for write in document["writes"]
            if write["object"] == word for change in write["changes"]]


def writers(document, word):
    found, = (watched for watched in document["objects"] if watched["path"] == word)
    return {(writer["function"], writer["line"]): writer for writer in found["writers"]}


def test_writers(dbg):
    program = writers_program()
    line = {mark: program.mark(mark)[1]
            for mark in ("START", "SECOND", "TICK", "LOOPED", "RESET", "RENAME", "MODE", "TURN")}
    dbg.launch(program, "START")
    assert "memsnap blame WHAT" in dbg.error("memsnap blame")
    assert "name a field" in dbg.error("memsnap blame table")
    dbg.save("pre")
    dbg.run("memsnap blame counter label flags.mode")
    assert "no hardware watchpoint" in dbg.error("memsnap blame turns")
    assert "watched already" in dbg.error("memsnap blame label.hits")

    # A step still ends where it should: on a store, and past one in a call.
    for following in "SECOND", "CALL", "LOOP":
        dbg.next()
        assert f"writers.c:{program.mark(following)[1]})" in dbg.save("here counter")
    dbg.run_to("PLAIN")
    seen = record(dbg)
    assert values(seen, "counter") == [(str(n), str(n + 1)) for n in range(13)] + [("13", "0")]
    assert {place: writer["count"] for place, writer in writers(seen, "counter").items()} == {
        ("main", line["START"]): 1, ("main", line["SECOND"]): 1, ("tick", line["TICK"]): 11,
        ("main", line["RESET"]): 1}
    assert [(frame["function"], frame["line"]) for frame in seen["writes"][5]["backtrace"]] == [
        ("tick", line["TICK"]), ("main", line["LOOPED"])]
    assert list(writers(seen, "label")) == [("rename_to", line["RENAME"])]
    assert values(seen, "label")[-1][1] == "alice"
    assert values(seen, "flags.mode") == [("0", "5")], "its neighbour's change is not its own"
    assert list(writers(seen, "flags.mode")) == [("main", line["MODE"])]
    assert f"11  tick (writers.c:{line['TICK']}), thread 1" in dbg.run("memsnap blame")
    assert "counter 13 -> 0  main" in dbg.run("memsnap blame --log")

    offer = dbg.error("memsnap blame table")
    assert "memsnap blame table.slots[7]" in offer and "memsnap blame table.used" in offer
    dbg.run("memsnap blame --off")
    assert "nosuch" in dbg.error("memsnap blame turns nosuch")
    assert record(dbg)["writes"] == seen["writes"]

    dbg.run("memsnap blame from_kernel turns")
    stop = dbg.break_at("READ")
    assert "from_kernel 0 -> 42, and no watchpoint saw it" in dbg.resume()
    dbg.delete_breakpoint(stop)
    dbg.run_to("JOINED")
    seen = record(dbg)
    assert values(seen, "from_kernel") == [("0", "42"), ("42", "0")]
    assert [write["unseen"] for write in seen["writes"][:2]] == [True, False]
    assert values(seen, "turns") == [(str(n), str(n + 1)) for n in range(10)]
    assert sorted(writers(seen, "turns")["take_turns", line["TURN"]]["threads"]) == [2, 3]

    # A local's bytes belong to others once its function has returned.
    dbg.run("memsnap blame --off")
    dbg.run_to("SUMMING")
    dbg.run("memsnap blame sum counter")
    dbg.run_to("SUMMED")
    assert values(record(dbg), "sum") == [("0", "1"), ("1", "3"), ("3", "6")]
    # LLDB can return from `continue` too early when the exit comes straight after a hit.
    leaving = dbg.break_at("LEAVE")
    dbg.resume()
    dbg.delete_breakpoint(leaving)
    dbg.resume()
    assert values(record(dbg), "counter") == [("0", "6")]
    assert [watched["ended"] for watched in record(dbg)["objects"]] == [
        "its function returned", "the process ended"]

    dbg.restart("PLAIN")
    assert values(record(dbg), "counter") == [("0", "6")]


def test_a_breakpoint_just_after_a_store(dbg):
    program = writers_program()
    dbg.launch(program, "START")
    dbg.run("memsnap blame counter")
    dbg.break_at("CALL")
    dbg.resume()
    assert f"writers.c:{program.mark('CALL')[1]})" in dbg.save("here counter")
    assert values(record(dbg), "counter") == [("0", "1"), ("1", "2")]


@pytest.mark.one_version
def test_a_race_is_marked_and_not_guessed(dbg):
    dbg.launch(build("racers.c", flags="-pthread"), "START")
    dbg.run("memsnap blame total")
    dbg.run_to("JOINED")
    writes = record(dbg)["writes"]
    assert writes[-1]["changes"][0]["new"] == "15015"
    for write in writes:
        added = int(write["changes"][0]["new"]) - int(write["changes"][0]["old"])
        assert write["raced"] or added == {"main": 1000, "add_ones": 1}[write["function"]]


def test_firmware(targets):
    """Arm traps before the store, and a stub can do none of what tracking needs."""
    dbg, _ = targets.board()
    dbg.run_to("BEFORE")
    assert "Tracking stays off" in dbg.run("memsnap track on")
    dbg.save("pre")
    if dbg.driver.family == "lldb" and dbg.driver.version < 17:
        assert "use a newer" in dbg.error("memsnap blame phase")
        return
    dbg.run("memsnap blame phase sensor.count")
    dbg.run_to("SETTLED")
    seen = record(dbg)
    assert values(seen, "phase") == values(seen, "sensor.count") == [("1", "2")]
    source = dbg.program.sources[0].read_text().splitlines()
    for write in seen["writes"]:
        assert f"{write['object']} = 2" in source[write["line"] - 1]
    dbg.run("memsnap blame --off")
    dbg.run("memsnap restore pre sensor")
    assert dbg.diff("pre -- sensor").totals["changed"] == 0
