"""What a program wrote down at its stops: every live object, part by part.

The file has one record a line, with tabs between the fields. Addresses and bytes are in hex.

    object STORAGE THREAD NAME IS_PLAIN
    part DEPTH KIND STEP ADDRESS TYPE BYTES [VALUE [TARGET_TYPE COUNT]]
    stop

STORAGE is `variable`, `block` (from malloc) or `carved`. The parts of an object follow it, each
after its parent. STEP is a member's name or a map's key, `::` for a base, and otherwise empty. A
pointer's VALUE is its target, and its COUNT the elements that are its own, or -1 for all that
follow. A container's VALUE is its length, and the parts of a `text` fill its whole capacity. Fields
may be added at the end of a line.
"""

import collections
from dataclasses import dataclass, field

ARRAYS = {"array", "tail", "sequence", "text"}
POINTERS = {"pointer", "owner"}
CONTAINERS = {"sequence", "text", "map", "optional", "owner"}
SCALARS = {"signed", "unsigned", "float", "bool", "enum", "bits", "pointer"}


@dataclass(eq=False)
class Object:
    storage: str
    thread: int
    name: str
    is_plain: bool
    top: object = None


@dataclass(eq=False)
class Part:
    kind: str
    step: str
    address: int
    type: str
    bytes: bytes
    value: str = None
    target_type: str = None
    count: int = 0
    object: Object = None
    parent: object = None
    position: int = 0  # among its parent's parts
    parts: list = field(default_factory=list)

    @property
    def end(self):
        return self.address + len(self.bytes)

    @property
    def key(self):
        """The same for a virtual base's part, whichever class it was reached through."""
        return self.address, self.end, self.kind, self.step

    def lineage(self):
        """Itself, and each part that holds it."""
        return [self, *self.parent.lineage()] if self.parent else [self]

    def row(self):
        """Itself, and the elements that follow it in memory."""
        is_element = self.parent and self.parent.kind in ("array", "tail", "text")
        return self.parent.parts[self.position:] if is_element else [self]

    def __str__(self):
        steps = "".join(f".{part.step}" if part.step else f"[{part.position}]"
                        for part in reversed(self.lineage()[:-1]))
        top = self.object.top
        return f"{self.object.name or f'({top.type or top.kind} at {top.address:#x})'}{steps}"


class Stop:
    def __init__(self):
        self.objects, self.parts = [], []
        self.variables = {}  # by name
        self.memory = {}  # each byte of each object, by address
        self._carved = set()
        self._by_type = collections.defaultdict(list)

    def add(self, part):
        self.parts.append(part)
        self._by_type[part.address, part.type].append(part)
        if not part.parent and part.object.storage == "carved":
            self._carved.update(range(part.address, part.end))
        if not part.parent or not part.parent.address <= part.address < part.end <= part.parent.end:
            self.memory.update(enumerate(part.bytes, part.address))

    def variable(self, name):
        """Or None. NAME#1 is the outermost of that name, whether or not another hides it."""
        return self.variables.get(name) or self.variables.get(name.removesuffix("#1"))

    def is_lent(self, part):
        """Whether it is a pool's memory, from which another object has been carved."""
        return part.object.storage != "carved" and part.address in self._carved

    def find(self, address, type_name):
        """The live object of that type, or None. Of several, the one with the most after it."""
        return max(self._by_type.get((address, type_name), []), key=lambda part: len(part.row()),
                   default=None)

    def targets(self, pointer):
        """The elements that are a pointer's own."""
        first = self.find(int(pointer.value), pointer.target_type)
        return first.row()[:pointer.count if pointer.count >= 0 else None] if first else []


def read_stops(text):
    stops, stop, open_parts = [], Stop(), []
    for line in text.splitlines():
        record, *fields = line.split("\t")
        if record == "stop":
            stops.append(stop)
            stop = Stop()
        elif record == "object":
            current = Object(fields[0], int(fields[1]), fields[2], fields[3] == "1")
            stop.objects.append(current)
            if current.name:
                stop.variables[current.name] = current
        else:
            depth, kind, step, address, type_name, data, *rest = fields
            part = Part(kind, step, int(address, 16), type_name, bytes.fromhex(data), *rest[:2],
                        *map(int, rest[2:3]), object=current)
            open_parts[int(depth):] = [part]
            if len(open_parts) > 1:
                part.parent = open_parts[-2]
                part.position = len(part.parent.parts)
                part.parent.parts.append(part)
            else:
                current.top = part
            stop.add(part)
    return stops
