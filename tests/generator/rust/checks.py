"""Judges one diff by the records that truth.rs wrote at its two stops."""

import collections
import re
import struct
from dataclasses import dataclass

from harness.diff import CORRUPTION

from ..checks import Fault
from .source import VARIABLES

SLICE = re.compile(r"(?:\[(\d+)\])?@\d+$")
SIZED = {"sequence", "map", "set"}
# What a holder keeps beside its contents, of which the program records nothing.
STATE = re.compile(r"\.\w+\(\)")


@dataclass(frozen=True)
class Record:
    kind: str
    address: int
    size: int
    value: str


def read_stops(text):
    """For each stop, {path: [Record]}, the outermost first."""
    stops = []
    for block in text.removesuffix("\n\n").split("\n\n"):
        stops.append(collections.defaultdict(list))
        for line in block.split("\n"):
            path, kind, address, size, value = line.split("\t")
            stops[-1][path].append(Record(kind, int(address), int(size), value))
    return [dict(stop) for stop in stops]


def plain(path):
    """As the records have it: without dereferences, the crate's name, or a slice of characters."""
    path = SLICE.sub("", path)
    path = re.sub(r"\[[^]]*\]|\w\(\)|([*()])", lambda found: "" if found[1] else found[0], path)
    return re.sub(r"^seed\d+::", "", path)


def root_of(path):
    return re.match(r"\w*", path)[0]


def ancestors(path):
    return [path[:found.start()] for found in re.finditer(r"[.[]", path)] + [path]


def shows(record, text):
    if record.kind == "float":
        code = "f" if record.size == 4 else "d"
        return bool(re.fullmatch(r"[-+\d.e]+", text)) and \
            struct.pack(code, float(text)) == struct.pack(code, float(record.value))
    if record.kind == "enum":
        return re.match(r"\w*", text)[0] == record.value
    if record.kind in SIZED:
        return text == f"size {record.value}"
    return record.kind in ("pointer", "cell") or text == record.value


class Judge:
    def __init__(self, diff, old, new, is_one_process):
        self.diff, self.stops, self.is_one_process = diff, {"old": old, "new": new}, is_one_process
        self.faults, self.shares = [], collections.Counter()
        self.told = set()  # paths that a row or an element names
        self.replaced = set()  # those of them that stand for all that is under them
        self.owned = [r for records in new.values() for r in records if r.kind != "characters"]

    def fail(self, kind, text):
        self.faults.append(Fault(kind, text))

    def check_value(self, path, entry, side, records):
        # A position is one in NEW, and the entry may have had another.
        if side not in entry or (side == "old" and "[#" in path):
            return
        is_compound = not records and any(path in ancestors(p) for p in self.stops[side])
        if not is_compound and not any(shows(record, entry[side]) for record in records):
            self.fail(f"false {side} value", f"{path} is {records}, not {entry[side]}")

    def check_elements(self, change):
        for element in change.get("elements", []):
            path = plain(element["path"])
            if STATE.search(path):
                continue
            self.replaced.add(path)
            for side in "old", "new":
                # What is popped from the front of a ring shifts the indexes of what is kept.
                is_shifted = element["kind"] == "modified" and "Deque" in (change["type"] or "")
                if side == "new" or not is_shifted:
                    self.check_value(path, element, side, self.stops[side].get(path, []))

    def check_named(self, change, path):
        is_slice = SLICE.search(change["path"])
        address = int(change["address"], 16) - int(is_slice and is_slice[1] or 0)
        records = [r for r in self.stops["new"].get(path, []) if r.address == address
                   or (r.kind == "characters" and not r.size) or r.kind == "pointer"]
        if not records:
            return self.fail("false name", f"{change['path']} is not at {address:#x}")
        if is_slice and self.stops["new"][path][-1].kind == "characters":
            return None  # its storage, which goes on past its length
        self.check_value(path, change, "new", records)
        if not change.get("fresh"):
            self.check_value(path, change, "old", self.stops["old"].get(path, []))
        is_whole = change["type"] and (records[0].kind in ("enum", "pointer"))
        (self.replaced if is_whole and "new_target" not in change else self.told).add(path)

    def check_change(self, change):
        path = plain(change["path"] or change.get("via") or "")
        if root_of(path) not in VARIABLES:
            address = int(change["address"], 16)
            # A moved-from variable still has its own bytes, whose pointers differ between runs.
            is_own = change["class"] == "local" and change["new"].startswith("0x")
            if change["path"] and root_of(path).startswith("part") and not (
                    is_own or change.get("guess")):
                self.fail("false name: moved from", change["path"])
            if any(r.kind in ("scalar", "float") and 0 <= address - r.address < r.size
                   for r in self.owned):
                self.fail("change without its name", f"{change['path']} at {address:#x}")
            return
        marks = [mark for mark in ("guess", "fresh") if change.get(mark)]
        self.shares["unnamed" if not change["path"] else marks[0] if marks else "named"] += 1
        if "elements" in change:
            self.told.add(path)
            if not marks:
                self.check_elements(change)
        if change["path"] and "guess" not in marks and not STATE.search(path):
            if change["type"]:
                self.check_named(change, path)
            elif not marks:
                self.fail("plain bytes", change["path"])

    def check_unlisted(self):
        old, new = self.stops.values()
        shifted = {path for path in new if new[path][-1].kind == "set"} | {
            plain(c["path"] or c["via"]) for c in self.diff.changes
            if "elements" in c and "Deque" in (c["type"] or "")}
        for path in sorted(old.keys() & new.keys()):
            before, after = ([(r.kind, r.value) for r in stop[path] if r.kind not in
                              ("pointer", "cell")] for stop in (old, new))
            above = ancestors(path)
            if (before != after and "[#" not in path and path not in self.told
                    and self.replaced.isdisjoint(above) and shifted.isdisjoint(above[:-1])):
                self.fail("missed change", f"{path}: {before} -> {after}")

    def check_members(self):
        """The entries that a map has on one side only must be told."""
        old, new = self.stops.values()
        entries = [{above for path in stop for above in ancestors(path) if above.endswith("]")}
                   for stop in (old, new)]
        for entry in sorted(entries[0] ^ entries[1]):
            owner = entry[:entry.rindex("[")]
            is_map = all(stop.get(owner) and stop[owner][-1].kind == "map" for stop in (old, new))
            if (is_map and "[#" not in entry and self.replaced.isdisjoint(ancestors(entry))
                    and owner not in self.told and not any(
                        "Deque" in (c["type"] or "") for c in self.diff.changes)):
                self.fail("missed entry", entry)


def judge(diff, old, new, is_one_process):
    """(Faults, shares)"""
    it = Judge(diff, old, new, is_one_process)
    for change in diff.of_kind("modified"):
        it.check_change(change)
    it.check_unlisted()
    it.check_members()
    for code in (CORRUPTION | {"not-covered"}) & set(diff.warnings):
        it.fail(f"false warning: {code}", diff.warnings[code])
    return list(dict.fromkeys(it.faults)), it.shares
