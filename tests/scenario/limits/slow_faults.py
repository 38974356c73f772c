"""These take minutes, so pytest runs them only when it is given this file by name."""

import os
import re
from pathlib import Path

import pytest

from harness import build
from harness.crowd import crowd

MIB = 1 << 20


@pytest.mark.one_version
def test_ten_thousand_rounds_leak_nothing(dbg):
    def use():
        status = Path(f"/proc/{dbg.process.pid}/status").read_text()
        return (int(re.search(r"RssAnon:\s+(\d+)", status)[1]) * 1024,
                len(os.listdir(f"/proc/{dbg.process.pid}/fd")))

    dbg.echo = False
    dbg.launch(build("assorted.cpp", flags="-static-libstdc++"), "checkpoint")
    dbg.save("first")
    dbg.run_to("checkpoint")
    rounds = "\n".join(100 * ["memsnap save a", "memdiff first a", "memdiff a -- *config.list@1",
                              "memsnap delete a"])
    for _ in range(5):
        dbg.run(rounds)
    memory, files = use()
    for _ in range(100):
        dbg.run(rounds)
    print(f"10,000 rounds: {use()[0] - memory} bytes")
    assert use()[0] - memory < 2 * MIB
    assert use()[1] == files


@pytest.mark.one_debugger
def test_a_stack_past_the_limit_on_frames(dbg):
    with crowd(dbg, frames=101_000):
        assert "only its innermost 100,000 frames" in dbg.save("pre")
        dbg.run_to("AFTER")
        changes = dbg.diff("pre").changes
    assert len([c for c in changes if (c["old_hex"][:2], c["new_hex"][:2]) == ("00", "01")
                and c["class"] == "local"]) >= 101_000
