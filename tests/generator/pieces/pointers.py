"""Pointers that stand for more, less or something other than one object of their type."""

from ..draft import Piece
from ..shapes import BYTE, CHAR, INT, LONG, NUMBERS, Fixed, Pointer, word


def counted_array(draft):
    items = draft.object(draft.element(), draft.rng.randint(3, 12), plain=True)
    length = draft.rng.choice(["count", "n_items", "length"])
    piece = Piece({"items": Pointer(items.shape, f"p->{length}"),
                   length: Fixed(draft.rng.choice([INT, LONG]))}, [items],
                  [f"h->items = {items};", f"h->{length} = {items.count};"])
    draft.vary(piece, items)
    return piece


def bare_array(draft):
    """No length is at hand, and the program uses the rest of the block for something else."""
    shape, count = draft.element(), draft.rng.randint(2, 12)
    room = f"({count} * sizeof({shape.spelling}) + 7) / 8"
    block = draft.object(LONG, f"({room} + {draft.rng.choice([0, 3])})")
    items = draft.object(shape, count)
    piece = Piece({"items": Pointer(shape, str(count))}, [block],
                  [items.adopt(block), f"h->items = {items};"],
                  [f"{block}[{block.count} - 1] ^= {block.count} > {room};"])
    draft.vary(piece, items)
    return piece


def inner_scalar(draft):
    """A pointer to one member of a struct, which may be all that leads to the block."""
    members = draft.numbers(6)
    member = draft.rng.choice([next(iter(members)), *members])
    has_owner = draft.rng.random() < 0.4
    whole = draft.object(draft.record("stats", members), plain=has_owner)
    piece = Piece({"counter": Pointer(members[member])}, [whole],
                  [f"h->counter = &{whole}->{member};"])
    if has_owner:
        piece.members["whole"] = Pointer(whole.shape)
        piece.setup.append(f"h->whole = {whole};")
    draft.vary(piece, whole)
    return piece


def slices(draft):
    rng = draft.rng
    buffer = draft.object(rng.choice([CHAR, BYTE, *NUMBERS[:3]]), rng.randint(24, 48))
    shape = draft.record("slice", {"start": Pointer(buffer.shape, "p->length"), "length": Fixed()})
    piece = Piece({"head": shape, "middle": shape}, [buffer], [
        f"for (int i = 0; i < {buffer.count}; i++) {buffer}[i] = 'a' + i % 26;",
        f"h->head.start = {buffer};", f"h->head.length = {rng.randint(0, 6)};",
        f"h->middle.start = {buffer} + 9;", f"h->middle.length = {rng.randint(0, 8)};"])
    if rng.random() < 0.4:
        piece.members["all"] = Pointer(buffer.shape, "TRUTH_REST")
        piece.setup.append(f"h->all = {buffer};")
    piece.change += [f"h->middle.start += {rng.randint(0, 3)};"]
    draft.vary(piece, buffer)
    draft.vary(piece, buffer)
    return piece


def text(draft):
    buffer = draft.object(CHAR, draft.rng.randint(8, 40))
    words = [word(draft.rng, draft.rng.randrange(buffer.count)) for _ in range(2)]
    copies = [[f'__builtin_strcpy(h->title, "{text}");'] for text in words]
    return Piece({"title": Pointer(CHAR, "TRUTH_REST")}, [buffer],
                 [f"h->title = {buffer};", *copies[0]], copies[1])


def void_pointers(draft):
    shape = draft.data(0)
    targets = [draft.object(shape) for _ in range(2)]
    piece = Piece({f"context{i}": Pointer(shape, is_void=True) for i in range(2)}, targets,
                  [f"h->context{i} = {target};" for i, target in enumerate(targets)])
    for target in targets:
        draft.vary(piece, target)
    return piece


def moving(draft):
    """Two pointers are swapped, one is aimed elsewhere, and one was null."""
    shape = draft.data(0)
    targets = [draft.object(shape) for _ in range(5)]
    names = ["front", "back", "current", "later"]
    piece = Piece({name: Pointer(shape) for name in names}, targets,
                  [f"h->{name} = {target};" for name, target in zip(names[:3], targets)],
                  [f"h->{name} = {targets[i]};" for name, i in zip(names, [1, 0, 3, 4])])
    for target in targets:
        draft.vary(piece, target)
    return piece


def cursor(draft):
    """It moves along an array, and a second pointer marks the end."""
    items = draft.object(draft.element(), draft.rng.randint(4, 9))
    piece = Piece({"first": Pointer(items.shape, "TRUTH_REST"),
                   "at": Pointer(items.shape, "TRUTH_REST"), "end": Pointer(items.shape, "0")},
                  [items, draft.object(LONG, 3)],
                  [f"h->first = {items};", "h->at = h->first + 1;",
                   f"h->end = h->first + {items.count};"],
                  [f"h->at += {draft.rng.randint(0, 2)};"])
    draft.vary(piece, items)
    return piece


def header(draft):
    """A pointer to the first member of a larger struct, as C spells a base class."""
    base = draft.record("header", draft.numbers(3))
    whole = draft.object(draft.record("derived", {"base": base, **draft.members(0)}))
    piece = Piece({"object": Pointer(base)}, [whole], [f"h->object = &{whole}->base;"])
    draft.vary(piece, whole)
    return piece


def matrix(draft):
    """Each of two lengths is of one level of pointers."""
    element, width = draft.rng.choice(NUMBERS), draft.rng.randint(2, 7)
    rows = [draft.object(element, width) for _ in range(draft.rng.randint(2, 5))]
    cells = draft.object(Pointer(element, "TRUTH_REST"), len(rows))
    piece = Piece({"cells": Pointer(cells.shape, "p->rows"), "rows": Fixed(), "columns": Fixed()},
                  [cells, *rows],
                  [f"h->cells = {cells};", f"h->columns = {width};",
                   *(f"h->cells[h->rows++] = {row};" for row in rows)])
    for row in rows:
        draft.vary(piece, row)
    return piece


PIECES = [counted_array, bare_array, inner_scalar, slices, text, void_pointers, moving, cursor,
          header, matrix]
