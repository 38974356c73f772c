"""`memsnap where`, against the debugger's own addresses, nm and the program's source."""

import re

import pytest
from harness import build

pytestmark = pytest.mark.one_version


def fields(dbg, word):
    return dict(re.findall(r"^  (\w+) +(.*)$", dbg.run(f"memsnap where {word}"), re.M))


def test_addresses_and_names(dbg):
    dbg.launch(build("twice.c", flags="-pthread"), "READY", ["a"])
    table, item = dbg.address("table"), dbg.evaluate("list->next")

    found = fields(dbg, hex(table + 9))
    assert found["space"] == "host"
    assert found["section"].startswith(".bss+")
    assert found["object"].startswith(f"table  int[4], 16 B at {table:#x}")
    assert found["field"] == "table[2]+1"

    found = fields(dbg, hex(item + 16))
    assert "[heap]" in found["mapping"]
    assert found["block"].startswith(f"{item:#x}+16") and "in use" in found["block"]
    assert found["field"] == "list->next->weight"
    assert "weight = 97" in found["object"]

    found = fields(dbg, "&input")
    assert found["frame"] == "#0 main" and found["object"].endswith("= 97")
    assert "dead stack" in fields(dbg, hex(dbg.address("input") - 4096))["thread"]
    assert "not mapped" in fields(dbg, "0x10")["mapping"]

    assert re.search(r"defined by +twice.*int = 104", dbg.run("memsnap where total"))
    users = re.findall(r"(only used by|defined by) +(\S+?):?\s", dbg.run("memsnap where strdup"))
    assert users[:2] == [("only used by", "twice"), ("defined by", "libc.so.6")]
    assert "not defined by any" in dbg.run("memsnap where nosuch")
    assert "nosuch" in dbg.error("memsnap where *nosuch")

    dbg.save("pre")
    dbg.kill()
    assert fields(dbg, f"{item + 16:#x} --in pre")["field"] == "list->next->weight"


@pytest.mark.only("lldb")
def test_a_name_is_looked_up_in_every_target(dbg):
    dbg.launch(build("twice.c", flags="-pthread"), "READY", ["a"])
    dbg.launch(build("leaf.c"), "main")
    first, second = dbg.run("memsnap where total").split("target 1, ")
    assert "int = 104" in first
    assert "not defined by any" in second
