"""C++ classes with several, virtual and empty bases."""

from dataclasses import dataclass, field

from ..draft import Piece
from ..shapes import INT, Pointer, Record


@dataclass(eq=False)
class Class(Record):
    bases: list = field(default_factory=list)
    virtual: tuple = ()  # those of the bases that are
    has_vtable: bool = False

    def definition(self):
        bases = ", ".join("virtual " * (base in self.virtual) + base.name for base in self.bases)
        return (f"struct {self.name}{' : ' * bool(bases)}{bases} {{ {self.body()} "
                f"{'virtual void act() {} ' * self.has_vtable}}};")

    def tell_members(self, draft):
        for base in self.bases:
            yield f'{draft.teller(base)}("::", static_cast<{base.name} *>(p));'
        yield from super().tell_members(draft)

    def telling(self, draft):
        kind = "polymorphic" if self.has_vtable else "struct"
        return super().telling(draft).replace('"struct"', f'"{kind}"', 1)

    def change(self, rng, place):
        owner = rng.choice([self, *(base for base in self.bases if base.members)])
        if owner is self:
            return super().change(rng, place)
        return owner.change(rng, f"static_cast<{owner.name} &>({place})")


def new_class(draft, stem, *bases, members=None, **options):
    members = draft.numbers(3) if members is None else members
    return draft.define(Class(draft.name(stem), members, bases=list(bases), **options))


def piece_of(draft, shape, seen_as, plain):
    """One by value, and one on the heap behind a pointer to `seen_as`."""
    made = draft.object(shape, plain=plain)
    piece = Piece({"held": shape, "pointer": Pointer(seen_as)}, [made],
                  [f"h->pointer = new ({made}) {shape.name}();", *draft.changes(shape, "h->held")],
                  draft.changes(shape, "h->held", 5))
    draft.vary(piece, made)
    return piece


def several_bases(draft):
    """Both bases have an `id`, which a path must tell apart."""
    has_vtable = draft.rng.random() < 0.6
    bases = [new_class(draft, "Base", members={"id": INT, **draft.numbers(3)},
                       has_vtable=has_vtable) for _ in range(2)]
    shape = new_class(draft, "Both", *bases, has_vtable=has_vtable)
    seen_as = draft.rng.choice([shape, *bases])
    return piece_of(draft, shape, seen_as, plain=has_vtable or seen_as is shape)


def diamond(draft):
    top = new_class(draft, "Top", has_vtable=True)
    sides = [new_class(draft, "Side", top, virtual=(top,), has_vtable=True) for _ in range(2)]
    shape = new_class(draft, "Bottom", *sides, has_vtable=True)
    return piece_of(draft, shape, draft.rng.choice([shape, top, *sides]), plain=True)


def empty_base(draft):
    """An empty base and an empty member share their address with a pointer."""
    target = draft.object(draft.data(0), plain=True)
    policy, tag = (new_class(draft, "Empty", members={}) for _ in range(2))
    box = Class(draft.name("Box"), {"tag": tag, "target": Pointer(target.shape), "uses": INT},
                bases=[policy])
    draft.types[box.name] = box.definition().replace("{ ", "{ [[no_unique_address]] ", 1)
    piece = Piece({"box": box}, [target], [f"h->box.target = {target};"], ["h->box.uses++;"])
    draft.vary(piece, target)
    return piece


PIECES = [several_bases, diamond, empty_base]
