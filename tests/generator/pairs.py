"""Which parts of two stops are the same thing: those that one path leads to in both."""

import collections

from .paths import whole_object
from .truth import POINTERS


def pair(old, new):
    """{part of new: the parts of old that share a path with it}"""
    partners = collections.defaultdict(list)
    outermost = {name: name if f"{name}#1" in new.variables or "#" in name else f"{name}#1"
                 for name in new.variables}
    waiting = [(old.variable(outermost[name]).top, variable.top)
               for name, variable in new.variables.items() if old.variable(outermost[name])]
    while waiting:
        before, after = waiting.pop()
        if (before.kind, before.type) != (after.kind, after.type) or before in partners[after]:
            continue
        partners[after].append(before)
        if after.kind in POINTERS:
            targets = list(zip(old.targets(before), new.targets(after)))
            waiting += [(whole_object(a), whole_object(b)) for a, b in targets]
            # A pointer that moved along an array leads to the same array.
            waiting += [(a.parent, b.parent) for a, b in targets[:1]
                        if a.parent and b.parent and a.parent.kind == "array"]
        elif after.kind == "map":
            waiting += [(a, b) for a in before.parts for b in after.parts if a.step == b.step]
        elif after.kind == "text":
            waiting += zip(before.parts[:int(before.value) + 1], after.parts[:int(after.value) + 1])
        else:
            waiting += zip(before.parts, after.parts)
    return {part: found for part, found in partners.items() if found}


def meaning(stop, part):
    """A scalar's value in a form that two runs can share."""
    if part.kind not in POINTERS:
        return part.value
    target = stop.find(int(part.value), part.target_type)
    if not target:
        return part.value == "0" or None
    # Where a pool puts an object is no part of what a pointer to it means.
    return target.address - target.object.top.address
