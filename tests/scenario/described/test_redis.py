"""The shipped description of Redis, against the server's own answers."""

import random
import re

import pytest

from harness.described import assert_step, claims
from harness.redis import Redis

pytestmark = pytest.mark.one_version

# A key, perhaps one of its fields, and perhaps the characters of either.
VALUE = re.compile(r'server\.db\[0\]\.dict\["([^"]+)"\]'
                   r'(?:->ptr(?:->dict|->zsl)?\["([^"]+)"\](?:\.score)?|->ptr)?(?:\[0\]@\d+)?')


def test_each_command_shows_its_key_and_values(dbg):
    with Redis(dbg) as redis:
        assert re.search(r"redis.memtypes .* in use\n(?! )", dbg.run("memsnap describe"))
        redis.ask_each(("SET", "user:1", "alice"), ("SET", "counter", 10), ("SET", "big", 100000),
                       ("HSET", "h", "name", "bob", "age", 41), ("ZADD", "z", 1, "a", 2.5, "b"),
                       *[("ZADD", "long", i, f"m{i}") for i in range(140)], ("RPUSH", "l", "x"),
                       ("SADD", "numbers", 1, 2), ("SET", 'u["1"]', "old"))
        for command, *words in [
                ("SET user:1 carol", '["user:1"]', '"alice" -> "carol"'),
                ("SET user:2 dave", '+ ["user:2"] = "dave"'),
                ("INCR counter", '["counter"]', "10 -> 11"),
                ("INCR big", '["big"]', "100000 -> 100001"),
                ("HSET h name robert", '["h"]', '["name"] "bob" -> "robert"'),
                ("ZADD z 7 a", '["z"]', '["a"] 1 -> 7'),
                ("ZADD long 500 m101", '["long"]', '["m101"] 101 -> 500'),
                ("RPUSH l y", '["l"]', '+ [1] = "y"'),
                ("SADD numbers 100000", '["numbers"]', "+ [100000]"),
                ('SET u["1"] new', '["u%5B%221%22%5D"]', '"old" -> "new"'),
                ("DEL user:1", '- ["user:1"] = "carol"')]:
            dbg.save("pre")
            redis.ask(*command.split())
            diff = assert_step(dbg, command, *words)
            # A shipped description only folds its noise.
            assert diff["server.stat_numcommands"]["noise"] and "noise" not in diff.hidden
        assert "stat_numcommands" not in dbg.run("memdiff pre")
        assert "stat_numcommands" in dbg.run("memdiff pre --show noise -A")


def random_value(rng):
    return rng.choice([
        str(rng.choice([-1, 1]) * rng.getrandbits(rng.choice([3, 12, 15, 22, 31, 60]))),
        "".join(rng.choices("abcdef", k=rng.choice([1, 9, 31, 40, 60, 70, 300])))])


def random_command(rng, strings):
    string, number = f"key:{rng.randrange(strings + 20)}", rng.randrange(3)
    field = f"f{rng.randrange(8)}"
    return rng.choice([
        ("SET", string, random_value(rng)), ("SET", string, random_value(rng)), ("DEL", string),
        ("APPEND", string, random_value(rng)), ("INCRBY", f"n{number}", rng.randrange(1, 9000)),
        ("HSET", f"h{number}", field, random_value(rng)), ("HDEL", f"h{number}", field),
        ("ZADD", f"z{number}", rng.randrange(1000), field)])


def ask_values(redis, commands):
    """{(key, field or None): value or None} of all that the commands name."""
    asks = {(c[1], None if c[0][0] not in "HZ" else c[3] if c[0] == "ZADD" else c[2])
            for c in commands}
    questions = {(key, field): ("GET", key) if not field else
                 ("HGET" if key[0] == "h" else "ZSCORE", key, field) for key, field in asks}
    return dict(zip(questions, redis.ask_each(*questions.values())))


# With 4,090 strings, the table is rehashed while the commands run.
@pytest.mark.parametrize("seed, strings", [(1, 30), (2, 4090)])
def test_random_commands_change_what_the_server_says(dbg, seed, strings):
    rng = random.Random(seed)
    with Redis(dbg) as redis:
        redis.ask_each(("DEBUG", "POPULATE", strings),
                       *[("HSET", f"h{n}", "kept", "k" * 50 * n) for n in range(3)],
                       *[("ZADD", f"z{n}", 0, "k" * (1 + 50 * n)) for n in range(3)])
        for _ in range(12):
            commands = [random_command(rng, strings) for _ in range(10)]
            commands.append(("SET", f"key:{strings + rng.randrange(20)}", "new"))
            before = ask_values(redis, commands)
            dbg.save("pre")
            redis.ask_each(*commands)
            diff = dbg.diff("pre")
            after = ask_values(redis, commands)
            assert not diff.warnings
            seen = set()
            for path, old, new in claims(diff):
                found = VALUE.fullmatch(path)
                if not found or (found[1][0] in "hz" and not found[2]):
                    continue
                place = found[1], found[2]
                seen.add(place)
                if place not in before:
                    # It has only moved, as when a hash outgrows its listpack.
                    assert found[2] and old in (None, new), (path, old, new)
                    continue
                assert old in (None, before[place]) and new == after[place], (path, old, new)
            told = "\n".join(path for path, _, _ in claims(diff))
            for key, field in before:
                if before[key, field] != after[key, field]:
                    assert (key, field) in seen or (field and f'["{key}"]->ptr\n' in told), key
        dbg.run("memsnap verify")


def test_two_servers_are_paired_by_key(dbg):
    for name in "one", "two":
        with Redis(dbg) as redis:
            redis.ask_each(("SET", f"only {name}", "x"), ("DEBUG", "POPULATE", 300),
                           *[("HSET", "moves the next", "a", "b")] * (name == "two"),
                           ("SET", "key:7", name),
                           ("HSET", "h", "same", 1, "other", name))
            dbg.save(name)
            dbg.run(f"memsnap export {name} -o {name}.msnap")
    for name in "one", "two":
        dbg.run(f"memsnap import {name}.msnap --as {name}_again")
    found = {(VALUE.fullmatch(path).groups(), old, new)
             for path, old, new in claims(dbg.diff("one_again two_again")) if VALUE.fullmatch(path)}
    assert {claim for claim in found if "moves" not in claim[0][0]} == {
        (("key:7", None), "one", "two"), (("h", "other"), "one", "two"),
        (("only one", None), "x", None), (("only two", None), None, "x")}
