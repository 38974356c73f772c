"""From the symptom of a bug in SQLite or Redis to its line, by the commands that memsnap prints."""

import re

import pytest

from harness import planted
from harness.damage import line_of, verify, warning, writes
from harness.redis import Redis, encode


@pytest.mark.one_version
def test_sqlite_allocates_a_byte_too_few(dbg):
    bug = planted.sqlite_hex()
    dbg.launch(bug.program, None)
    assert "free(): invalid pointer" in dbg.program_output()
    advice = verify(dbg)["damage"][0]["next"][0]
    dbg.restart(advice["rerun_to"])
    dbg.run(advice["command"])
    dbg.resume()
    assert line_of(writes(dbg)[-1]) == bug.line("*z = 0;")

    # The other way: of the five statements, the third calls hex().
    dbg.restart("main")
    dbg.run("memsnap trace run -q --stop-on corruption")
    output = dbg.resume()
    assert "Stopped after function #3 run" in output and advice["command"] in output


def neighbours(dbg, redis, keys):
    """Two keys whose texts lie side by side, by Redis's own word."""
    texts = {}
    for key, reply in zip(keys, redis.ask_each(*(("DEBUG", "OBJECT", key) for key in keys))):
        value = int(re.search(r"at:(\w+)", reply)[1], 16)
        texts[int.from_bytes(dbg.peek(value + 8, 8), "little")] = key
    return next((key, texts[text + 56]) for text, key in texts.items() if text + 56 in texts)


@pytest.mark.one_debugger
def test_redis_grows_a_string_too_little(dbg):
    bug = planted.redis_setrange()
    keys = [f"user:{number}" for number in range(40)]
    with Redis(dbg, bug.program) as redis:
        redis.ask_each(*(("APPEND", key, f"name of {key}".ljust(50, ".")) for key in keys))
        culprit, victim = neighbours(dbg, redis, keys)
        dbg.save("pre")
        redis.ask("SETRANGE", culprit, 50, "the-quick-brown-fox-jumps-over-it")
        assert victim not in redis.ask("GET", victim)

        found = warning(dbg.diff("pre"), "block-overflow")
        assert re.findall(r'dict\["(.*?)"\]', found["text"]) == [culprit, victim]
        advice = found["next"][0]
        assert "-quick-brown" in "".join(dbg.run("memdiff pre").splitlines()[:4])
        # Redis's timers may allocate in another order next time, so the request is repeated.
        dbg.run(advice["command"])
        redis.ask("SETRANGE", culprit, 50, "THE-QUICK-BROWN-FOX-JUMPS-OVER-IT")
        assert bug.line("memcpy(") in map(line_of, writes(dbg)[-1]["backtrace"])


@pytest.mark.one_version
def test_redis_renames_without_a_reference(dbg):
    bug = planted.redis_rename()
    with Redis(dbg, bug.program) as redis:
        redis.ask_each(("SET", "draft", "d" * 30), ("SET", "other", "o" * 30))
        dbg.run("memsnap trace call -q --stop-on corruption")
        redis.socket.sendall(b"".join(encode(*words) for words in [
            ("GET", "draft"), ("RENAME", "draft", "final"),
            # Redis's timers may allocate in another order in a second run. In this one, these two
            # give the entry of "final" back, and make the same mistake in it again.
            ("RENAME", "final", "moved"), ("RENAME", "other", "again")]))
        output = dbg.resume()
        assert "Stopped after function #2 call: it damaged the heap" in output
        assert 'damage: server.db[0].dict["final"] leads into the free block' in output
        assert verify(dbg, "_prev")["damage"] == []

        dbg.run("memsnap trace --off")
        dbg.run(re.search(r"to see who stored it, rerun to main: (.*)", output)[1])
        dbg.run_to("epoll_wait")
        assert any(bug.line("dbAdd(") in map(line_of, write["backtrace"]) for write in writes(dbg))
