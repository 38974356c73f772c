"""GDB evaluates every path in diffs of SQLite, on both sides."""

import pytest

from oracle import sqlite


@pytest.mark.only("gdb")
@pytest.mark.parametrize("name", sqlite.CASES)
def test_no_unmarked_name_or_old_value_is_wrong(dbg, start_debugger, name):
    _, judgement = sqlite.compare(dbg, start_debugger(plugin=False), sqlite.CASES[name])
    assert judgement.faults == []
    assert judgement.changes["named"] > 0
