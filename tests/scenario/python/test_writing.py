"""Restoring Python's objects, blaming their writers, and checking what C code does to them."""

import json
import re

import pytest

from harness import build
from harness.python import ENVIRONMENT, interpreter
from harness.standalone import launcher_environment, memsnap

from .common import SCRIPTS, start


@pytest.mark.parametrize("python", ["stripped", "debug"])
def test_restore_keeps_the_interpreter_sound(dbg, python):
    start(dbg, "swaps.py", python, ["-S"])
    dbg.save("pre")
    dbg.save("some held holder raw")
    dbg.resume()
    for what, problem in [("growing", "changed its size"), ("lost", "has been freed"),
                          ("Box.limit", "only the interpreter"), ("numbers lost", "freed")]:
        assert problem in dbg.error(f"memsnap restore pre {what}")
    growing = dbg.resolve(None, None, None, ["growing"])["answers"][0]
    assert "counts references" in dbg.error(
        f"memsnap restore pre {growing['target']}+{growing['target_size']}")
    assert "1 object that nothing refers to" in dbg.run("memsnap restore pre numbers")
    dbg.run("memsnap restore some")
    assert not dbg.diff("some").changes
    dbg.resume()
    assert "[1, 2, 3] True idle bytearray(b'abc') [1, 2] [None] 2 True" in dbg.program_output()
    assert re.search(r"status = 0|exited normally", dbg.resume())


def test_blame_shows_objects_that_have_gone_since(dbg):
    start(dbg, "swaps.py", options=["-S"])
    dbg.run("memsnap blame numbers[1]")
    dbg.resume()
    log = dbg.run("memsnap blame --log")
    assert "2 -> 99" in log and "99 -> 7.5" in log


@pytest.mark.one_version
def test_check_of_an_extension(driver, tmp_path):
    library = build("python/extension.c", flags="-shared -fPIC")
    environment = {**launcher_environment(driver, tmp_path),
                   **{name: str(value) for name, value in ENVIRONMENT.items()}}

    def check(*allowed, status):
        return memsnap("check", "--debugger", driver.family, "--function", "swap_ends",
                       *(f"--allow={what}" for what in allowed), "--", interpreter("stripped"),
                       SCRIPTS / "caller.py", library, status=status, env=environment).stdout

    check("numbers", "samples", status=0)
    text = check("samples", status=1)
    assert re.search(r"numbers\[0\] +1 -> 3", text) and "samples[2]" not in text


@pytest.mark.parametrize("python", ["stripped", "debug"])
def test_blame_gives_the_scripts_functions_and_lines(dbg, python):
    start(dbg, "writers.py", python)
    dbg.run('memsnap blame local account.total grid[2] table[#0]')
    dbg.resume()
    dbg.run("memsnap blame --json -o blame.json")
    record = json.loads((dbg.folder / "blame.json").read_text())
    assert [[write["function"], write["line"]] for write in record["writes"]] == json.loads(
        (dbg.folder / "places.json").read_text())
    assert [place["function"] for place in record["writes"][1]["backtrace"]] == [
        "add", "work", "<module>"]
    # Other calls reuse the place of a local, and a dict that grows moves its entries.
    assert [(watched["ended"], len(watched["writers"])) for watched in record["objects"]] == [
        ("its function returned", 1), (None, 2), (None, 1), ("what held it grew or was freed", 1)]
