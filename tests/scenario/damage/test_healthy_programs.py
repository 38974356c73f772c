"""Programs that do nothing wrong get no warning of corruption, and `verify` finds no damage."""

import random

import pytest

from harness import build
from harness.damage import doubts, verify
from harness.diff import CORRUPTION
from harness.redis import Redis
from oracle import sqlite

pytestmark = pytest.mark.one_debugger


def assert_healthy(dbg):
    assert not (CORRUPTION | {"may-overlap"}) & set(dbg.diff("pre -c 1", resolve=False).warnings)
    checked = verify(dbg)
    assert checked["damage"] == []
    return checked


def random_command(dice):
    key = str(dice.randrange(30))
    size = dice.choice([1, 4, 5, 12, 13, 28, 29, 44, 45, 60, 61, 100])
    text = dice.choice(["x" * size, "".join(dice.choices("abc", k=size))])
    return dice.choice([
        ("SET", "s" + key, text), ("APPEND", "s" + key, text), ("SETRANGE", "s" + key, size, text),
        ("RENAME", "s" + key, f"s{size}"), ("DEL", dice.choice("shlz") + key), ("INCR", "n" + key),
        ("HSET", "h" + key, text, text), ("RPUSH", "l" + key, text), ("LPOP", "l" + key),
        ("ZADD", "z" + key, size, text), ("ZPOPMIN", "z" + key), ("EXPIRE", "s" + key, 1000)])


def test_redis(dbg):
    dice = random.Random(1)
    with Redis(dbg) as redis:
        for _ in range(6):
            dbg.save("pre")
            redis.ask_each(*(random_command(dice) for _ in range(60)))
            assert "jemalloc" in [own["name"] for own in assert_healthy(dbg)["allocators"]]


@pytest.mark.parametrize("env", [{}, {"LD_PRELOAD": "libmimalloc.so.2"}], ids=["glibc", "mimalloc"])
def test_sqlite_with_its_pools_and_short_structs(dbg, env):
    schema = ("create view v as select 1 + 2 * 3, 'x' || 'y' where 4 > 3 and 5 < 6;"
              "create table t(a default (1 + 2), b check(b > 1 and b < 9 + a))")
    dbg.launch(sqlite.program(), "run", env=env, args=[schema, "select * from v", ""])
    for _ in range(12):
        dbg.save("pre")
        dbg.run_to("sqlite3RunParser")
        assert assert_healthy(dbg)["verdict"] == "sound"


def test_lua_in_the_middle_of_a_sweep(dbg):
    dbg.launch(build("damage/lua_sweep.c", flags="-llua5.4"), "HALF_SWEPT")
    assert verify(dbg)["verdict"] == "sound"
    for _ in range(12):
        dbg.run_to("luaH_free")
    assert verify(dbg)["verdict"] != "damaged"


def test_a_thread_inside_malloc(dbg):
    dbg.launch(build("damage/faults.c"), "free_past_cache", args=["bin-forward"])
    for _ in range(8):
        dbg.run_to("_int_free")
    for _ in range(60):
        dbg.run("stepi")
        checked = verify(dbg)
        assert checked["verdict"] == "unsure" and "may be inside" in doubts(checked)
