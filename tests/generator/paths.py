"""Follows a path through the truth of one stop. Only live objects and real lengths count."""

import re

from .truth import ARRAYS, CONTAINERS, POINTERS, Part

NAME = r"(?:::)?[A-Za-z_][\w:]*(?:#\d+)?"
CAST = r"\((?:struct |union |enum )?([\w :<>,]+?) ?(\*+)\)"


class FalsePath(Exception):
    """The path names no object of the program."""


class PrivatePath(Exception):
    """The path goes into a container's own fields, of which the program knows nothing."""

    def __init__(self, container):
        self.container = container


def root_of(path):
    """The variable that a path starts at, or None for an address."""
    found = re.match(rf"(?:{CAST}|[*&(])*+({NAME})", path)
    return found and found[3].split("::")[-1].split("#")[0]


def members_named(record, name):
    """As C++ looks them up: a class's own member hides those of its bases."""
    if "::" in name:
        base, name = name.split("::", 1)
        return [m for b in bases_named(record, base) for m in members_named(b, name)]
    own = [part for part in record.parts if part.step == name]
    inner = [part for part in record.parts if part.step in ("", "::")]
    return own or [member for part in inner for member in members_named(part, name)]


def bases_named(record, name):
    if record.type == name:
        return [record]
    bases = [part for part in record.parts if part.step == "::"]
    return [found for base in bases for found in bases_named(base, name)]


def whole_object(part):
    """With a vtable, a base stands for the object that it is a part of."""
    return whole_object(part.parent) if part.kind == "polymorphic" and part.step == "::" else part


class Walk:
    def __init__(self, stop, path):
        self.stop, self.rest = stop, path

    def take(self, pattern):
        found = re.match(pattern, self.rest)
        self.rest = self.rest[found.end():] if found else self.rest
        return found

    def whole(self):
        is_starred = self.rest.startswith("*")
        part = self.unary()
        if found := self.take(r"@(\d+)"):
            is_followed = part.kind in POINTERS | ARRAYS and not is_starred
            row = self.elements(part) if is_followed else part.row()
            if part.parent and part.parent.kind == "sequence" and not is_followed:
                row = [e for i, e in enumerate(part.parent.parts[part.position:])
                       if e.address == part.address + i * len(part.bytes)]
            row = row[:int(found[1])]
            if len(row) < int(found[1]):
                raise FalsePath(f"past the real length: there are {len(row)} elements")
            part = Part("array", "", row[0].address, "", b"".join(e.bytes for e in row), parts=row)
        if self.take(r"\+\d+"):
            part = whole_object(part)
        if self.rest:
            raise FalsePath(f"no path: cannot read {self.rest!r}")
        return part

    def unary(self):
        if self.take(r"\*"):
            return self.index(self.unary(), "0")
        if self.take("&"):
            part = self.unary()
            return Part("pointer", "", 0, "", b"", str(part.address), part.type, 1)
        if found := self.take(CAST):
            return self.cast(found[1] + found[2][1:])
        part = self.primary()
        while True:
            if self.take(r"\.value\(\)"):
                part = self.index(part, "0")
            elif found := self.take(r"\.get<(\d+)>\(\)"):
                part = self.index(part, found[1])
            elif found := self.take(r"(\.|->)([\w:]+)(?:\{(\d+)\})?"):
                for _ in range(int(found[3] or 1)):
                    part = self.member(part, found[2], is_arrow=found[1] == "->")
            elif found := self.take(r"\[([^]]+)\]"):
                part = self.index(part, found[1])
            else:
                return part

    def cast(self, type_name):
        if type_name.startswith("std::"):
            raise PrivatePath(None)
        if found := self.take(r"0x[0-9a-f]+"):
            return Part("pointer", "", 0, "", b"", str(int(found[0], 16)), type_name, -1)
        pointer = self.unary()
        if pointer.kind not in POINTERS:
            raise FalsePath(f"no path: {pointer} is no pointer")
        for base in self.stop.targets(pointer)[:1]:
            for derived in bases_named(whole_object(base), type_name)[:1]:
                return Part("pointer", "", 0, "", b"", str(derived.address), type_name, 1)
        return Part("pointer", "", 0, "", b"", pointer.value, type_name, pointer.count)

    def primary(self):
        if self.take(r"\("):
            part = self.unary()
            self.take(r"\)")
            return part
        found = self.take(NAME)
        name = found[0].split("::")[-1] if found else self.rest
        if not self.stop.variable(name):
            raise FalsePath(f"no such variable: {name} is not alive")
        return self.stop.variable(name).top

    def elements(self, part):
        if part.kind not in POINTERS:
            return part.parts
        if part.count and not self.stop.find(int(part.value), part.target_type):
            raise FalsePath(f"no such object: no {part.target_type} is alive at "
                            f"{int(part.value):#x}")
        return self.stop.targets(part)

    def index(self, part, key):
        if part.kind not in POINTERS | ARRAYS | CONTAINERS:
            raise FalsePath(f"no path: {part} has no elements")
        if part.kind == "map" and not key.startswith("#"):
            found = [entry for entry in part.parts if entry.step == key]
        else:
            number = int(key.lstrip("#"))
            found = self.elements(part)[number:number + 1] if number >= 0 else []
        if not found:
            raise FalsePath(f"past the real length: no [{key}] of {len(self.elements(part))}")
        return found[0]

    def member(self, part, name, is_arrow):
        if part.kind in CONTAINERS and name.startswith(("_", "use_count")):
            raise PrivatePath(part)
        record = self.index(part, "0") if is_arrow else part
        found = members_named(record, name) or members_named(whole_object(record), name)
        if len({member.address for member in found}) != 1:
            raise FalsePath(f"no such member: {record.type} has {len(found)} called {name}")
        return found[0]


def follow(stop, path):
    """The Part that a path names. Raises FalsePath or PrivatePath."""
    return Walk(stop, path).whole()
