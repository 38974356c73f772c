"""A C or C++ program while its pieces are being written."""

import itertools
from dataclasses import dataclass, field

from .shapes import CHAR, NUMBERS, SCALARS, Array, Bits, Record, Scalar, identifier


@dataclass
class Piece:
    """A struct, and statements that reach it as `h`. layout.py decides where it lives."""

    members: dict = field(default_factory=dict)
    objects: list = field(default_factory=list)  # allocated before `setup`
    setup: list = field(default_factory=list)  # before the first stop
    change: list = field(default_factory=list)  # between the stops
    last: list = field(default_factory=list)  # after that, when nothing more is allocated
    is_plain: bool = True  # False where memsnap cannot know the types


@dataclass
class Object:
    """On the heap or in a pool. As text it is a pointer to its first element."""

    id: int
    shape: object
    count: object
    initializer: str

    def __str__(self):
        return f"(({self.shape.declare('*')})truth_at({self.id}))"

    def allocate(self):
        return f"{{ truth_object it = {self.initializer}; truth_allocate(&it, 1); }}"

    def adopt(self, address):
        return f"{{ truth_object it = {self.initializer}; truth_adopt(it, {address}); }}"

    def free(self):
        return f"truth_free({self.id});"


class Draft:
    def __init__(self, rng, toolchain):
        self.rng = rng
        self.toolchain = toolchain
        self.types = {}  # definitions by name, each after those that it needs
        self.tellers = {}
        self._numbers = itertools.count(1)
        self._ids = itertools.count(1)

    def name(self, stem):
        return f"{stem}{next(self._numbers)}"

    def define(self, record):
        self.types.setdefault(record.name, record.definition())
        return record

    def teller(self, shape):
        """The function that writes down a value of this shape."""
        name = f"tell_{identifier(shape.name)}{identifier(getattr(shape, 'count', ''))}"
        if name not in self.tellers:
            body = shape.telling(self)
            self.tellers[name] = (f"TELLER {name}(const char *step, const void *address)\n{{\n"
                                  f"    typedef {shape.declare('type')};\n"
                                  f"    type *p = (type *)address;\n    {body}\n}}")
        return name

    def object(self, shape, count=None, plain=False, extra="0"):
        """One `shape` and `extra` bytes, or an array. It is plain if it must get a name."""
        number, stride = next(self._ids), f"sizeof({shape.declare('')})"
        size = f"{stride} + {extra}" if count is None else f"{stride} * {count}"
        return Object(number, shape, count,
                      f"{{{number}, {size}, {'TRUTH_SINGLE' if count is None else count}, "
                      f"{stride}, {self.teller(shape)}, {int(plain)}}}")

    def changes(self, shape, place, most=3):
        return [shape.change(self.rng, place) for _ in range(self.rng.randint(1, most))]

    def vary(self, piece, target):
        """Gives an Object values before the first stop, and others after it."""
        for statements in piece.setup, piece.change:
            for _ in range(self.rng.randint(2, 4)):
                place = f"{target}[{self.rng.randrange(target.count or 1)}]"
                statements.append(target.shape.change(self.rng, place))

    # Random shapes, which hold no pointers

    def record(self, stem, members, **options):
        return self.define(Record(self.name(stem), members, **options))

    def enum(self):
        name = self.name("mode")
        values = [f"{name}_{n}" for n in range(4)]
        self.types[name] = f"enum {name} {{ {', '.join(values)} }};"
        return Scalar(f"enum {name}", "enum", values)

    def numbers(self, most):
        return {self.name("m"): self.rng.choice(NUMBERS) for _ in range(self.rng.randint(2, most))}

    def members(self, depth):
        rng, members = self.rng, {self.name("m"): self.rng.choice(NUMBERS)}
        for _ in range(rng.randint(1, 4)):
            name, roll = self.name("m"), rng.randrange(12 if depth else 8)
            if roll < 4:
                members[name] = rng.choice(SCALARS) if rng.random() < 0.9 else self.enum()
            elif roll == 4:
                members[name] = Array(CHAR, rng.randint(2, 13))
            elif roll == 5:
                row = Array(rng.choice(NUMBERS), rng.randint(2, 4))
                members[name] = Array(row, 2) if rng.random() < 0.3 else row
            elif roll == 6:
                for _ in range(rng.randint(1, 4)):
                    members[self.name("b")] = Bits(rng.randint(2, 19), rng.random() < 0.4)
            elif roll == 7:
                members[name] = self.record("either", self.numbers(3), keyword="union")
            elif roll == 8:
                members[f"?{name}"] = self.record("unnamed", self.numbers(3),
                                                  keyword=rng.choice(["struct", "union"]))
            else:
                inner = self.data(depth - 1)
                members[name] = Array(inner, rng.randint(2, 3)) if roll == 9 else inner
        return members

    def data(self, depth=1):
        return self.record("data", self.members(depth), is_packed=self.rng.random() < 0.15)

    def element(self):
        return self.rng.choice(NUMBERS) if self.rng.random() < 0.5 else self.data(0)
