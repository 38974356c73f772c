"""Judges a diff by what world.py wrote down."""

import collections
import re

from ..checks import Fault

OURS = re.compile(r"(?:__main__\.|main::)?((?:top_\d+|own_[ab])\b.*)")
BOOKKEEPING = re.compile(r"\.(ob_\w+|_gc_\w+)$")
STEP = re.compile(r"(\[[^\[]*\]|\.\w+)$")


def own_path(path):
    found = OURS.fullmatch(path or "")
    return found and found[1]


def holders(path):
    """The path, and each that it goes through."""
    while True:
        yield path
        if not (step := STEP.search(path)):
            return
        path = path[:step.start()]


def is_in_set(path, truth):
    return any(isinstance(truth.get(p), dict) and "members" in truth[p]
               for p in list(holders(path))[1:])


def agrees(shown, true):
    if true is None:
        return shown == "<unbound>"
    if isinstance(true, str):
        return shown == true
    starts = {"list": "[", "Row": "[", "tuple": "(", "dict": "{", "OrderedDict": "{",
              "set": ("{", "set(")}
    return shown.startswith(starts.get(true["class"], true["class"]))


def check_values(row, path, old, new):
    sides = [("new", new)] if row["kind"] != "removed" else []
    sides += [("old", old)] if row["kind"] != "added" and not row.get("fresh") else []
    for side, truth in sides:
        true = truth.get(path)
        if f"{side}_size" in row:
            is_true = isinstance(true, dict) and (true["class"] in ("Both", "ndarray")
                                                  or true["size"] == row[f"{side}_size"])
        else:
            is_true = "new_size" in row or side not in row or agrees(row[side], true)
        if not is_true:
            yield Fault(f"false {side} value", f"{path} is {true}, not as in {row}"[:600])


def judge(diff, old, new):
    """([Fault], the shares of the changes that have names)"""
    faults, shares, told = [], collections.Counter(), set()
    for change in diff.changes:
        path = own_path(change["path"] or change.get("via"))
        if change["kind"] != "modified":
            # Across runs, an object that has no partner is told as a block.
            told |= {path} if change.get("detail") not in ("allocated", "freed") else set()
            continue
        if change.get("noise") or not (path or "elements" in change):
            continue
        shares["fresh" if change.get("fresh") else "named" if change["path"] or "elements" in change
               else "unnamed"] += 1
        for element in change.get("elements", ()):
            inner = own_path(element["path"])
            told.add(inner)
            if inner and not is_in_set(inner, new):
                faults += check_values(element, inner, old, new)
        if "elements" in change and is_in_set(f"{path}[#0]", new):
            told.add(path)
        if not own_path(change["path"]) or BOOKKEEPING.search(path) or is_in_set(path, new):
            continue
        if path.endswith(".__dict__"):
            told |= {path.removesuffix(".__dict__")} if change.get("fresh") else set()
            continue
        if path not in new and change["new"] != "<unbound>":
            faults.append(Fault("false name", str(change)[:600]))
            continue
        # What is only partly paired across runs is given as bytes.
        faults += check_values(change, path, old, new) if change["type"] else []
        if "elements" not in change or change.get("fresh"):
            told.add(path)
    for path in old.keys() | new.keys():
        before, after = old.get(path), new.get(path)
        is_same_kind = (isinstance(before, dict) and isinstance(after, dict)
                        and before["class"] == after["class"] != "set")
        if before != after and not is_same_kind and not told.intersection(holders(path)):
            faults.append(Fault("missed", f"{path}: {before} -> {after}"))
    return faults, shares
