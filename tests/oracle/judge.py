"""Has GDB evaluate every path of a diff, in a core of each side."""

import collections
import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness.diff import CORRUPTION, differing_addresses

VERDICTS = ("named", "guessed", "fresh", "unnamed", "wrong")


@dataclass
class Facts:
    """What a program's source says, and its debug info does not. Expressions are GDB's."""

    lengths: dict = field(default_factory=dict)  # {"TAG.MEMBER": its count, for the struct $it}
    free_lists: list = field(default_factory=list)  # (first slot, link member, size of a slot)
    free_types: list = field(default_factory=list)  # the tags of what may lie in a free slot


@dataclass
class Judgement:
    changes: collections.Counter = field(default_factory=collections.Counter)  # by verdict
    bytes: collections.Counter = field(default_factory=collections.Counter)
    faults: list = field(default_factory=list)
    trusted: set = field(default_factory=set)  # the paths that are unmarked and right

    def __str__(self):
        return "".join(f"{self.changes[v]:>8,} {self.bytes[v]:>7,} B" for v in VERDICTS)


def ask(gdb, program, core, facts, changes, address_of):
    """GDB's answer for each change. Both sides must have stopped in the same functions."""
    gdb.load(program, core=core)
    questions, answers = gdb.folder / "questions.json", gdb.folder / "answers.json"
    questions.write_text(json.dumps({"facts": asdict(facts), "paths": [
        {"path": c["path"], "frame": c.get("frame", 0), "address": address_of(c), "size": c["size"]}
        for c in changes]}))
    gdb.run(f"source {Path(__file__).with_name('in_gdb.py')}")
    gdb.run(f"python answer_all({str(questions)!r}, {str(answers)!r})")
    return json.loads(answers.read_text())


def new_address(change):
    return int(change["address"], 16)


def old_address(change):
    return int(change.get("old_address", change["address"]), 16)


def disagreement(change, side, address, answer):
    """How GDB contradicts one side of a change, or None."""
    if "error" in answer:
        return f"leads nowhere: {answer['error']}"
    # These are listed by the bytes that changed, and not by the whole of what the path names.
    is_part = "bit_size" in change or change.get("padding") or not change["type"]
    offset = address - answer["address"]
    if offset and not (is_part and 0 < offset < max(answer["size"] or 0, 8)):
        return f"leads to {answer['address']:#x}, not {address:#x}"
    if answer["hex"] != change[f"{side}_hex"]:
        return f"holds {answer['hex'][:40]}, not {change[f'{side}_hex'][:40]}"
    shown = change[side]
    if answer["value"] and change["type"] and re.fullmatch(r"-?\d+|0x[0-9a-f]+", shown):
        if int(shown, 0) != int(answer["value"]):
            return f"is {answer['value']}, not {shown}"
    return None if change.get("guess") else answer["objection"]


def judge(gdb, program, diff, old_core, new_core, facts):
    """A guess may be no object of the program, but it too must lead where it says."""
    result = Judgement()

    def count(verdict, change):
        result.changes[verdict] += 1
        result.bytes[verdict] += len(differing_addresses(change))

    named = [change for change in diff.of_kind("modified") if change["path"]]
    olds = ask(gdb, program, old_core, facts, named, old_address)
    news = ask(gdb, program, new_core, facts, named, new_address)
    for change, old, new in zip(named, olds, news, strict=True):
        side, fault = "NEW", disagreement(change, "new", new_address(change), new)
        if not fault and not change.get("fresh"):
            side, fault = "OLD", disagreement(change, "old", old_address(change), old)
        if fault:
            result.faults.append(f"{change['path']}: in {side}, {fault}")
        verdict = ("wrong" if fault else "guessed" if change.get("guess")
                   else "fresh" if change.get("fresh") else "named")
        count(verdict, change)
        if verdict == "named":
            result.trusted.add(change["path"])
    for change in diff.of_kind("modified"):
        if not change["path"]:
            count("unnamed", change)
    result.faults += [f"{c['path']}: two types, with {c['also']}"
                      for c in diff.changes if "also" in c]
    result.faults += [f"{code}: {text}" for code, text in diff.warnings.items()
                      if code in CORRUPTION]
    return result
