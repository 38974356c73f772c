"""The types of a C or C++ program. Each can declare itself, change itself and write itself down."""

import re
from dataclasses import dataclass, field


class Shape:
    """One that can be pointed at has a `name` in the truth, and most have a `spelling` in C."""

    def declare(self, name):
        return f"{self.spelling} {name}"

    def tell(self, draft, step, place):
        """A statement that writes down the value at `place`. `p` points at the record around it."""
        return f"{draft.teller(self)}({step}, &{place});"

    def telling(self, draft):
        """The body of its teller, in which `p` points at it."""
        return self.tell(draft, "step", "(*p)")

    def change(self, rng, place):
        """A statement that stores into some part of `place`, but into no pointer or length."""
        return ""


@dataclass
class Scalar(Shape):
    spelling: str
    kind: str
    values: object  # a range or a list

    @property
    def name(self):
        return self.spelling.removeprefix("enum ")

    def telling(self, draft):
        return f'truth_scalar("{self.kind}", step, p, sizeof *p, "{self.name}");'

    def change(self, rng, place):
        return f"{place} = {rng.choice(self.values)};"


CHAR = Scalar("char", "signed", range(97, 123))
BYTE = Scalar("unsigned char", "unsigned", range(1, 256))
INT = Scalar("int", "signed", range(-99999, 99999))
# Never so large as to look like an address, whose meaning across runs nobody could know.
LONG = Scalar("long", "signed", range(-2**34, 2**21))
DOUBLE = Scalar("double", "float", [n / 7 for n in range(-500, 500)])
NUMBERS = [INT, LONG, DOUBLE, Scalar("short", "signed", range(-30000, 30000)),
           Scalar("unsigned int", "unsigned", range(2**21)),
           Scalar("float", "float", [n / 8 for n in range(-500, 500)])]
SCALARS = [*NUMBERS, BYTE, Scalar("bool", "bool", ["true", "false"])]


@dataclass
class Fixed(Shape):
    """A length or a tag, which only its piece may change."""

    scalar: Scalar = field(default_factory=lambda: INT)

    def declare(self, name):
        return self.scalar.declare(name)

    def tell(self, draft, step, place):
        return self.scalar.tell(draft, step, place)


@dataclass
class Bits(Shape):
    width: int
    is_signed: bool

    def declare(self, name):
        return f"{'int' if self.is_signed else 'unsigned'} {name} : {self.width}"

    def tell(self, draft, step, place):
        return f"truth_bits({step}, p, sizeof *p, {place});"

    def change(self, rng, place):
        return f"{place} = {rng.randrange(2**self.width) - self.is_signed * 2**(self.width - 1)};"


@dataclass
class Array(Shape):
    element: Shape
    declared: object  # a number, or "" for a flexible member
    length: str = ""  # of a trailing array, which has more elements than it declares

    @property
    def name(self):
        return f"{self.element.name}[{self.declared}]"

    def declare(self, name):
        return self.element.declare(f"{name}[{self.declared}]")

    def tell(self, draft, step, place):
        return (f'truth_array("{"tail" if self.length else "array"}", {step}, &{place}, '
                f"{self.length or self.declared}, sizeof {place}[0], "
                f"{draft.teller(self.element)});")

    def change(self, rng, place):
        if self.length:
            return ""
        if self.element is CHAR:
            return f'__builtin_strcpy({place}, "{word(rng, rng.randrange(self.declared))}");'
        return self.element.change(rng, f"{place}[{rng.randrange(self.declared)}]")


@dataclass
class Pointer(Shape):
    target: Shape
    count: str = "1"  # how many elements are its own
    is_void: bool = False

    @property
    def name(self):
        return f"{self.target.name}*"

    def declare(self, name):
        return f"void *{name}" if self.is_void else self.target.declare(f"*{name}")

    def tell(self, draft, step, place):
        return (f'truth_pointer("pointer", {step}, &{place}, sizeof {place}, {place}, '
                f'"{self.target.name}", {self.count});')


@dataclass(eq=False)
class Record(Shape):
    name: str
    members: dict = field(default_factory=dict)  # a name that starts with "?" is anonymous
    keyword: str = "struct"
    is_packed: bool = False

    @property
    def spelling(self):
        return f"{self.keyword} {self.name}"

    def body(self):
        return " ".join(f"{shape.keyword} {{ {shape.body()} }};" if name[0] == "?"
                        else f"{shape.declare(name)};" for name, shape in self.members.items())

    def definition(self):
        return f"{self.spelling} {{ {self.body()} }}{' __attribute__((packed))' * self.is_packed};"

    def tell_members(self, draft):
        for name, shape in self.members.items():
            if name[0] != "?":
                yield shape.tell(draft, f'"{name}"', f"p->{name}")
            else:
                first = f"p->{next(iter(shape.members))}"
                yield (f'truth_open("{shape.keyword}", "", &{first}, '
                       f'sizeof({draft.define(shape).spelling}), "");')
                yield from shape.tell_members(draft)
                yield "truth_close();"

    def telling(self, draft):
        return "\n    ".join([f'truth_open("{self.keyword}", step, p, sizeof *p, "{self.name}");',
                              *self.tell_members(draft), "truth_close();"])

    def change(self, rng, place):
        for name, shape in rng.sample(list(self.members.items()), len(self.members)):
            statement = shape.change(rng, place if name[0] == "?" else f"{place}.{name}")
            if statement:
                return statement
        return ""


def word(rng, length):
    return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=length))


def identifier(text):
    return re.sub(r"\W+", "_", text.replace("*", "_to_"))
