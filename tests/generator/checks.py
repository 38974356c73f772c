"""Judges one diff by the truth of its two stops."""

import collections
import math
import struct
from dataclasses import dataclass

from harness.diff import CORRUPTION

from .pairs import meaning, pair
from .paths import FalsePath, PrivatePath, follow, root_of
from .truth import CONTAINERS, SCALARS


@dataclass(frozen=True)
class Fault:
    kind: str
    text: str


def span(change, key="address"):
    start = int(change.get(key, change["address"]), 16)
    return range(start, start + change["size"])


def extent(change, part):
    """An anonymous union goes by the path of its first member."""
    return part.parent if "members" in change and part.kind != "union" else part


def shows(part, text):
    """Whether the text is the part's value. Only scalars and strings can be told."""
    if part.kind == "float":
        shown = float(text)
        if len(part.bytes) == 4:
            shown = struct.unpack("f", struct.pack("f", shown))[0]
        return shown == float(part.value) or (math.isnan(shown) and "nan" in part.value)
    if part.kind == "pointer":
        return int(text, 16) == int(part.value)
    if part.kind == "bits":
        return {"false": "0", "true": "1"}.get(text, text) == part.value
    if part.kind in SCALARS:
        return text == part.value
    if part.parts and part.parts[0].type == "char" and text != part.bytes.hex():
        own = b"".join(element.bytes for element in part.parts).split(b"\0")[0]
        return not own.isalpha() or text.startswith(own.decode())
    return True


class Judge:
    def __init__(self, diff, old, new, variables, is_one_process):
        self.diff, self.stops, self.variables = diff, {"old": old, "new": new}, variables
        self.is_one_process = is_one_process
        self.partners = pair(old, new)
        self.faults = []
        self.shares = collections.Counter()  # changes to the program's own objects
        self.trusted = set()  # keys of the parts of NEW that got an unmarked name and an old value
        self.listed = set()  # addresses in NEW

    def fail(self, kind, text):
        self.faults.append(Fault(kind, text))

    def follow(self, path, side, kind):
        """The part, or None after a fault."""
        try:
            return follow(self.stops[side], path)
        except FalsePath as problem:
            reason, _, detail = str(problem).partition(": ")
            return self.fail(f"{kind}: {reason}", f"{path} in {side.upper()}: {detail}")

    def is_ours(self, path, addresses, side):
        root = root_of(path or "?")
        return (root in self.variables or (path and root is None and "0x" in path)
                or any(address in self.stops[side].memory for address in addresses))

    # What is listed must be true

    def check_bytes(self, change, side, addresses):
        memory = self.stops[side].memory
        for address, byte in zip(addresses, bytes.fromhex(change[f"{side}_hex"])):
            if memory.get(address, byte) != byte:
                return self.fail("false bytes", f"{change['path']} at {address:#x} in {side}")

    def check_place(self, change, part, addresses, kind):
        is_inside = part.address <= addresses.start and addresses.stop <= part.end
        if change.get("padding"):
            used = [p for p in self.stops["new"].parts if p.kind in SCALARS - {"bits"}
                    and p.object is part.object and p.address < addresses.stop
                    and addresses.start < p.end]
            is_right = not (used and addresses == span(change))
        elif part.kind == "text" and not is_inside:
            # A string's name stands for its characters too.
            is_right = part.parts[0].address <= addresses.start < part.parts[-1].end
        elif part.kind == "bits" or not change["type"]:
            # Plain bytes may go by the element at which they start.
            is_right = is_inside or (part.address == addresses.start
                                     and addresses.stop <= part.row()[-1].end)
        else:
            whole = extent(change, part)
            is_right = (whole.address, whole.end) == (addresses.start, addresses.stop)
        if not is_right:
            self.fail(f"{kind}: another place",
                      f"{change['path']} is at {part.address:#x}+{len(part.bytes)}, "
                      f"not {addresses.start:#x}+{len(addresses)}")
        return is_right

    def check_value(self, entry, part, side):
        if side in entry and entry.get("type", "?") and not entry.get("padding"):
            if not shows(part, entry[side]):
                self.fail(f"false {side} value",
                          f"{entry['path']} is {part.value or part.bytes}, not {entry[side]}")

    def check_side(self, change, side, path):
        """The part that the change names on one side, if that is right."""
        kind = "false name" if side == "new" else "false old value"
        addresses = span(change, "address" if side == "new" else "old_address")
        part = self.follow(path, side, kind)
        if not part or not self.check_place(change, part, addresses, kind):
            return None
        for entry in change.get("members", [change]):
            member = part if entry is change else self.follow(entry["path"], side, kind)
            if member and path == change["path"]:
                self.check_value(entry, member, side)
        size = change.get(f"{side}_size")
        if size is not None and str(size) != part.value:
            self.fail(f"false {side} value", f"{path} has {part.value} elements, not {size}")
        return part

    def check_old_side(self, change, part):
        if self.is_one_process or root_of(change["path"]):
            return self.check_side(change, "old", change["path"])
        # An address means nothing in another run, so any path that the two sides share will do.
        start = span(change, "old_address").start
        first = part.parts[0] if not part.object else part
        olds = [p for old in self.partners.get(first, []) for p in [old, *old.parts]]
        if any(old.address <= start < old.end for old in olds):
            return part
        return self.fail("false old value: another object", change.get("label", change["path"]))

    def check_elements(self, change):
        for element in change.get("elements", []):
            for side in {"old", "new"} & set(element):
                if side == "old" and not (self.is_one_process or root_of(element["path"])):
                    continue
                part = self.follow(element["path"], side, "false element")
                if part:
                    self.check_value(element, part, side)
                if part and side == "new":
                    self.listed.update(range(part.address, part.end))

    def check_target(self, change, side):
        target = change.get(f"{side}_target", "")
        if target.startswith("&") and root_of(target) in self.variables:
            try:
                part = follow(self.stops[side], target[1:])
            except FalsePath as problem:
                # A pointer may stand one past the end of its array.
                if "past the real length" not in str(problem):
                    self.fail("false target", f"{change['path']} -> {target}: {problem}")
            else:
                if not part.address <= int(change[side], 16) <= part.end:
                    self.fail("false target", f"{change['path']} is not {target} in {side}")

    def check_modified(self, change):
        self.check_bytes(change, "new", span(change))
        self.check_bytes(change, "old", span(change, "old_address"))
        marks = [mark for mark in ("guess", "fresh") if change.get(mark)]
        self.shares[marks[0] if marks and change["path"] else
                    "named" if change["path"] else "unnamed"] += 1
        if "guess" in marks:
            return
        if not marks:
            self.check_elements(change)
        part = change["path"] and self.check_side(change, "new", change["path"])
        if part:
            self.check_target(change, "new")
        if part and not marks and self.check_old_side(change, part):
            self.trusted.add(extent(change, part).key)
            self.trusted.update(element.key for element in part.parts if not part.object)
            self.check_target(change, "old")

    def check_block(self, change, side):
        part = self.follow(change["path"], side, "false name of a block")
        if part and not (part.address < span(change).stop and span(change).start <= part.end):
            self.fail("false name of a block: another place", change["path"])
        elif part and change["size"] == len(part.bytes):
            # Such as a pointer that has the same bytes in two runs, and another target.
            self.trusted.add(part.key)

    def check_listed(self):
        for change in self.diff.changes:
            side = "old" if change["kind"] == "removed" else "new"
            # Mappings come and go too, but to list a whole one says nothing of what is in it.
            if side == "new" and change["size"] < 4096:
                self.listed.update(span(change))
            if "also" in change:
                self.fail("false warning: two types", f"{change['path']} | {change['also']}")
            if not self.is_ours(change["path"], span(change)[:4096], side):
                continue
            try:
                if change["kind"] == "modified":
                    self.check_modified(change)
                elif change["path"] and not change.get("guess"):
                    self.check_block(change, side)
            except PrivatePath as path:
                self.trusted.add(path.container and path.container.key)
        # Two runs may differ in the loader's own allocations, whose bounds are indeed unknown.
        doubts = {"not-covered", "no-block-bounds"} if self.is_one_process else {"not-covered"}
        for code in (CORRUPTION | doubts) & set(self.diff.warnings):
            self.fail(f"false warning: {code}", self.diff.warnings[code])

    # What changed must be listed

    def changed_scalars(self):
        """Those of NEW that differ from all that their paths led to in OLD."""
        old, new = self.stops.values()
        for part, partners in self.partners.items():
            # A pool's bytes are compared as the objects that were carved from them.
            if new.is_lent(part) or any(map(old.is_lent, partners)):
                continue
            if part.kind in SCALARS and self.is_one_process:
                if all(p.address == part.address and p.value != part.value for p in partners):
                    yield part
            elif part.kind in SCALARS:
                meanings = [meaning(old, partner) for partner in partners]
                if meaning(new, part) not in [*meanings, None] and None not in meanings:
                    yield part

    def unlisted(self):
        """(address, what lies there) for each change that the diff does not list."""
        old, new = self.stops.values()
        for part in self.changed_scalars():
            if self.listed.isdisjoint(range(part.address, part.end)):
                yield part.address, str(part)
        if not self.is_one_process:
            return
        for part in new.parts:
            if not part.parts and all(a in old.memory for a in range(part.address, part.end)):
                for address, byte in enumerate(part.bytes, part.address):
                    if old.memory[address] != byte and address not in self.listed:
                        yield address, str(part)
        for kind, stop, other in ("added", new, old), ("removed", old, new):
            blocks = [span(change) for change in self.diff.of_kind(kind)]
            for top in (o.top for o in stop.objects if o.storage == "block"):
                if top.address not in other.memory and not any(top.address in b for b in blocks):
                    yield top.address, f"the {kind} block {top}"

    def check_unlisted(self, with_hidden):
        missing = {what: address for address, what in self.unlisted()}
        everything = missing and with_hidden()
        for what, address in missing.items():
            hidden = [change["class"] for change in everything.at(address)]
            self.fail(f"wrong hiding: {hidden[0]}" if hidden else "missed change", what)

    def check_plain(self):
        """Marking or leaving out every name would pass the other checks."""
        for part in self.changed_scalars():
            lineage, partners = part.lineage(), self.partners[part]
            # A variable's bare name has no old value if it meant an inner variable in OLD.
            was_hidden = "#" not in part.object.name and "#" in partners[0].object.name
            if (part.object.is_plain and all(p.object.is_plain for p in partners) and not was_hidden
                    and not any(p.kind == "tail" or (p.kind in CONTAINERS and self.has_moved(p))
                                for p in lineage)
                    and self.trusted.isdisjoint(p.key for p in lineage)):
                found = [(c["path"], *({"guess", "fresh"} & set(c)))
                         for c in self.diff.at(part.address)]
                self.fail("plain change without a name", f"{part}, listed as {found}")

    def has_moved(self, container):
        before = self.partners[container][0] if container in self.partners else None
        return (not before or before.value != container.value
                or [p.step for p in before.parts] != [p.step for p in container.parts])


def judge(diff, old, new, variables, is_one_process, with_hidden):
    """(Faults, shares). `with_hidden()` gives the same diff with its hidden changes listed."""
    it = Judge(diff, old, new, variables, is_one_process)
    it.check_listed()
    it.check_unlisted(with_hidden)
    it.check_plain()
    return list(dict.fromkeys(it.faults)), it.shares
