"""The shipped descriptions of SQLite and Lua, against each program's own answers."""

import collections
import re

import pytest

from harness import build
from harness.described import assert_step, claims
from harness.diff import differing_addresses
from oracle import sqlite

pytestmark = pytest.mark.one_version

PAGE_SIZE = 4096
GLOBALS = "L->l_G->l_registry[2]"


def run_statement(dbg, statement, *words, share=0.9):
    """The diff, and SQLite's own columns afterwards. Every byte of a page has been checked."""
    dbg.launch(sqlite.program("sqlite_work.c"), "BEFORE", args=["test.db", statement])
    assert re.search(r"sqlite.memtypes .* in use\n(?! )", dbg.run("memsnap describe"))
    dbg.save("pre")
    dbg.run_to("AFTER")
    diff = assert_step(dbg, statement, *words, share=share)
    dbg.run("memsnap verify")
    dbg.run_to("ANSWERED")
    output = dbg.program_output()
    old, new = map(bytes.fromhex, re.findall(r"^image (\w+)", output, re.M))
    told = set()
    for change in diff.of_kind("modified"):
        found = re.search(r"pCache\[(\d+)\]\.page\.pBuf\[(\d+)\]$", change["path"] or "")
        if found:
            at = (int(found[1]) - 1) * PAGE_SIZE + int(found[2])
            assert int(change["new"]) == new[at]
            assert change.get("fresh") or int(change["old"]) == old[at]
            told.add(at)
    assert told >= {at for at in range(len(old)) if old[at] != new[at]}
    columns = re.findall(r"^column (\w+) (\d+) (\w+)", output.rsplit("image", 1)[1], re.M)
    return diff, {(table, int(number)): name for table, number, name in columns}


def test_an_update_shows_the_page(dbg):
    run_statement(dbg, "update account set balance = balance + 1 where id = 7",
                  "pCache[4].page.pBuf[", "188 -> 189")


@pytest.mark.parametrize("statement, words, share", [
    ("create table branch(id integer primary key, city text unique)",
     '+ ["branch"] = {"id", "city"}', 0.9),
    ("alter table account add column note varchar(9) default 'none'", '["account"]', 0.8)],
    ids=["create", "alter"])
def test_a_new_table_shows_its_columns(dbg, statement, words, share):
    diff, columns = run_statement(dbg, statement, words, share=share)
    names = [(re.search(r'tblHash\["(\w+)"\]->aCol\[(\d+)\]\.zCnName\[0\]@\d+$', path), new)
             for path, _, new in claims(diff)]
    names = {(found[1], int(found[2])): new for found, new in names
             if found and not found[1].endswith("_master")}
    assert names and names.items() <= columns.items()


def run_lua(dbg, source):
    dbg.launch(build(source, flags="-llua5.4"), "BEFORE")
    assert re.search(r"lua.memtypes .* in use\n(?! )", dbg.run("memsnap describe"))
    dbg.save("pre")
    dbg.run_to("AFTER")


def test_a_store_into_a_lua_table(dbg):
    run_lua(dbg, "lua_store.c")
    diff = assert_step(dbg, "a store", '["t"][2]', "20 -> 99")
    assert [claim for claim in claims(diff) if claim[0].startswith(GLOBALS)] == [
        (GLOBALS + '["t"][2]', "20", "99")]
    assert len(differing_addresses(diff[GLOBALS + '["t"][2]'])) == 1


def test_lua_counts_sorts_and_joins(dbg):
    run_lua(dbg, "lua_workload.c")
    diff = assert_step(dbg, "count, sort and join", GLOBALS + '["', '"][', " -> ")
    dbg.run("memsnap verify")
    words = [f"w{i % 13}" for i in range(1, 41)]
    expected = {f'["counts"]["{word}"]': ("0", str(count))
                for word, count in collections.Counter(words).items()}
    expected |= {f'["words"][{i}]': pair for i, pair in enumerate(zip(words, sorted(words)), 1)
                 if pair[0] != pair[1]}
    expected['["line"]'] = None, " ".join(sorted(words)).upper()
    # To make room for `line`, Lua may move another global to a new slot.
    own = tuple(f'{GLOBALS}["{name}"]' for name in ("counts", "words", "line"))
    assert {path.removeprefix(GLOBALS): (old, new) for path, old, new in claims(diff)
            if path.startswith(own) and path.endswith("]")
            and path not in own[:2]} == expected


def test_lua_keys_of_every_kind(dbg):
    run_lua(dbg, "lua_keys.c")
    diff = dbg.diff("pre")
    table = GLOBALS + '["t"]'
    assert {path.removeprefix(table): (old, new) for path, old, new in claims(diff)
            if path.startswith(table) and path.endswith("]")} == {
        '["%31"]': ("100", "101"), "[1.5]": ("1", "2"), "[(true)]": ("3", "4"),
        '["true"]': ("5", "6"), '["x"]': ("10", "10")}
    assert "was value_.i, is value_.n" in dbg.run("memdiff pre")
    for what in table + '["%31"]', f"'{table}[\"1\"]'":
        assert "100 -> 101" in dbg.run(f"memdiff pre -- {what}")
    assert "no change" in dbg.run(f"memdiff pre -- {table}[1]")
