"""Structs: nested, behind a pointer, with a trailing array, or with a tagged union."""

from ..draft import Piece
from ..shapes import CHAR, LONG, Array, Fixed, Pointer


def nested(draft):
    shape = draft.data(2)
    return Piece({"first": shape, "second": shape},
                 setup=[*draft.changes(shape, "h->first", 5), *draft.changes(shape, "h->second")],
                 change=["h->second = h->first;" if draft.rng.random() < 0.3 else "",
                         *draft.changes(shape, "h->first", 6)])


def chain(draft):
    leaf = draft.object(draft.data(), plain=True)
    middle = draft.object(draft.record("link", {**draft.members(0), "leaf": Pointer(leaf.shape)}),
                          plain=True)
    piece = Piece({"middle": Pointer(middle.shape)}, [leaf, middle],
                  [f"h->middle = {middle};", f"{middle}->leaf = {leaf};"])
    draft.vary(piece, leaf)
    draft.vary(piece, middle)
    return piece


def trailing(draft, declared):
    rng, element = draft.rng, draft.rng.choice([CHAR, draft.element(), draft.element()])
    count, has_length = rng.randint(2, 9), rng.random() < 0.6
    length = {"count": Fixed()} if has_length else {}
    tail = Array(element, declared, "p->count" if has_length else str(count))
    shape = draft.record("packet", {**draft.numbers(3), **length, "items": tail})
    # Some have room to spare, which the program uses for something else.
    spare = rng.choice([0, 0, 4])
    room = f"{count} * sizeof({element.spelling})"
    packet = draft.object(shape, plain=True, extra=f"{room} + {8 * spare + 8 * bool(spare)}")
    piece = Piece({"packet": Pointer(shape)}, [packet], [f"h->packet = {packet};"])
    piece.setup += [f"h->packet->count = {count};"] * has_length
    if spare:
        notes = draft.object(LONG, spare)
        piece.setup.append(
            notes.adopt(f"(void *)(((uintptr_t){packet} + sizeof({shape.spelling}) + {room} + 7)"
                        " & ~(uintptr_t)7)"))
        draft.vary(piece, notes)
    draft.vary(piece, packet)
    for statements in piece.setup, piece.change:
        statements += [element.change(rng, f"(({element.spelling} *)opaque(h->packet->items))[{i}]")
                       for i in rng.sample(range(count), 2)]
    return piece


def flexible(draft):
    return trailing(draft, "")


def struct_hack(draft):
    return trailing(draft, 1)


def tagged_union(draft):
    """Its pointers share their bytes, so all but one of them mislead."""
    targets = [draft.object(draft.data(0)) for _ in range(2)]
    members = {f"as{i}": Pointer(t.shape, f"p->as{i} == truth_at({t.id})")
               for i, t in enumerate(targets)}
    value = draft.record("value", members, keyword="union")
    piece = Piece({"kind": Fixed(), "value": value}, targets,
                  ["h->kind = 1;", f"h->value.as1 = {targets[1]};"])
    if draft.rng.random() < 0.5:
        piece.change += ["h->kind = 0;", f"h->value.as0 = {targets[0]};"]
    for target in targets:
        draft.vary(piece, target)
    return piece


PIECES = [nested, chain, flexible, struct_hack, tagged_union]
