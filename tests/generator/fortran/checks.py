"""Judges a diff of a generated Fortran program by what the program wrote down."""

import collections
import itertools
import re

from ..checks import Fault

Value = collections.namedtuple("Value", "address bytes")
OWN_NAME = re.compile(r"(?:[\w:]*::|shared_%)?(v\d+\b.*)")
# Rows for these are about the descriptor or the pointer, and not about an element.
HOLDER = re.compile(r"allocatable|pointer|len=:|\*")


def read_stops(text):
    """A {path: Value} for each stop."""
    stops = []
    for line in text.replace(" ", "").splitlines():
        if line == "stop":
            stops.append({})
        else:
            path, address, data = line.split("|")
            stops[-1][path] = Value(int(address), bytes.fromhex(data))
    return stops


def own_path(change):
    """The path of a change to one of the program's values, as the program writes it."""
    found = OWN_NAME.fullmatch(change["path"] or "")
    is_value = (found and change["kind"] == "modified" and change["type"]
                and not HOLDER.search(change["type"]) and not found[1].endswith("_length"))
    return found[1] if is_value else None


def judge_change(change, path, old, new):
    if path not in new or new[path].address != int(change["address"], 16):
        yield Fault("false name", f"{change['path']} at {change['address']}")
    elif new[path].bytes != bytes.fromhex(change["new_hex"]):
        yield Fault("false bytes", f"{path} is {new[path].bytes.hex()}")
    elif not change.get("fresh") and old.get(path) != (
            int(change.get("old_address", change["address"]), 16),
            bytes.fromhex(change["old_hex"])):
        yield Fault("false old value", f"{path} was {old.get(path)}")


def judge(diff, old, new, is_one_run):
    faults, shares, named = [], collections.Counter(), set()
    for change in diff.changes:
        path = own_path(change)
        if not path:
            continue
        shares["guess" if change.get("guess") else "fresh" if change.get("fresh") else "named"] += 1
        if not change.get("guess"):
            faults += judge_change(change, path, old, new)
        if not change.get("guess") and not change.get("fresh"):
            named.add(int(change["address"], 16))
    rows = [change["path"].split("::")[-1] for change in diff.changes if "new_size" in change]
    for path, now in new.items():
        then = old.get(path)
        if not then or then.bytes == now.bytes or now.address in named:
            continue
        listed = [c for offset in range(len(now.bytes)) for c in diff.at(now.address + offset)]
        # Across runs, a row that tells of another shape stands for all the elements.
        has_row = any(path.startswith(f"{row}(") for row in rows)
        if not listed and (then.address == now.address if is_one_run else not has_row):
            faults.append(Fault("missed change", path))
        elif then.address == now.address and is_one_run and not any(map(own_path, listed)):
            faults.append(Fault("plain change without a name", path))
    return faults, shares


def judge_section(diff, array, subscripts, old, new):
    """A diff of just that section lists its changed elements, under its name, and nothing else."""
    ranges = []
    for text in subscripts.strip("()").split(","):
        first, last, step = map(int, text.split(":") if ":" in text else [text, text, 1])
        ranges.append(range(first, last + (1 if step > 0 else -1), step))
    paths = [f"{array}({','.join(map(str, at))})" for at in itertools.product(*ranges)]
    expected = {path for path in paths if old[path].bytes != new[path].bytes}
    if set(diff.paths) != expected or diff.warnings:
        yield Fault("wrong section", f"{array}{subscripts}: {diff.paths}, not {sorted(expected)}")
    if diff.totals["compared"] != sum(len(new[path].bytes) for path in paths):
        yield Fault("wrong section", f"{array}{subscripts}: {diff.totals['compared']} bytes")
    for change in diff.changes:
        yield from judge_change(change, change["path"], old, new)
