"""The default view starts with the program's own named changes, and folds or defers the rest."""

import re

import pytest

from harness import build
from harness.terminal import Terminal

ANSWERS = (".after_rows 0 -> 7", ".state 0 -> 2", "account->balance 0 -> 99")


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def position(lines, words):
    found = [i for i, line in enumerate(lines) if words in line]
    assert found, f"no {words!r} in {lines}"
    return found[0]


@pytest.mark.one_version
def test_order_and_folds(dbg):
    dbg.launch(build("truth/crowded.c"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("SLOTS_FILLED")
    dbg.save("filled")
    alone = dbg.run("memdiff pre filled")
    assert alone.count("(no variable in scope)") > 10, "slots fold only behind a better change"

    dbg.run_to("AFTER")
    lines = lines_of(dbg.run("memdiff pre"))
    last_answer = max(position(lines, answer) for answer in ANSWERS)
    frames, slots = position(lines, "frames entered since"), position(lines, "unnamed stack slots")
    assert last_answer < 23
    assert last_answer < frames < slots < position(lines, "libc.so")
    assert "-A" in lines[frames] and "-A" in lines[slots]
    assert lines[frames + 1].startswith("#0 descend ") and "scratch = {-1, -2" in lines[frames + 1]
    assert lines[position(lines, "Also changed")].startswith("Also changed: *nodes[")
    assert not any("no variable in scope" in line for line in lines)

    everything = dbg.run("memdiff pre -A")
    assert everything.count("(no variable in scope)") >= 40 and "unnamed stack" not in everything
    assert everything.count("entered since") == 7 and ".rows[499].hits" in everything
    assert lines_of(everything).count("+0x00 32 scratch = {-1, -2, -3, -4} (new)") == 7
    assert everything.count("the old values are leftovers") == 1
    diff = dbg.diff("pre")
    assert diff.totals["omitted"] == 0
    assert all(c["fresh"] for c in diff.changes if c.get("function") == "descend")
    assert diff.paths.index("bank->account->balance") < diff.paths.index("scratch[0]")

    dbg.run_to("INTACT")
    dbg.save("intact")
    dbg.run_to("SMASHED")
    assert "(return address)" in dbg.run("memdiff intact"), "damage is never folded"


@pytest.mark.one_version
def test_the_report_fits_a_small_terminal(driver, tmp_path):
    with Terminal(driver, tmp_path, build("truth/crowded.c"), size=(24, 80)) as terminal:
        terminal.launch("BEFORE")
        terminal.run("memsnap save pre")
        terminal.run_to("AFTER")
        text = re.sub(r"\033\[[0-9;?]*[A-Za-z]", "", terminal.run("memdiff pre"))
    report = re.search(r"pre \(crowded.*\nNot (listed|shown): [^\r\n]*", text, re.DOTALL).group()
    assert sum(max(1, -(-len(line) // 80)) for line in report.splitlines()) < 24
    for answer in ANSWERS:
        position(lines_of(report), answer)
