"""Objects that a program carves from memory of its own, where malloc's bounds say nothing."""

from ..draft import Piece
from ..shapes import BYTE, LONG, Array, Fixed, Pointer

SLOT = 64


def pool(draft):
    """Slots hold two types. One is given back and reused, and a second run fills other slots."""
    rng = draft.rng
    shapes = [draft.record("item", draft.numbers(6)) for _ in range(2)]
    piece = Piece({"a": Pointer(shapes[0]), "b": Pointer(shapes[0]), "c": Pointer(shapes[1]),
                   "d": Pointer(shapes[1]), "e": Pointer(shapes[0])})
    block = draft.object(BYTE, 5 * SLOT)
    piece.objects.append(block)
    if rng.random() < 0.5:
        piece.members["memory"] = Pointer(BYTE, "TRUTH_REST", is_void=rng.random() < 0.5)
        piece.setup.append(f"h->memory = {block};")
    piece.setup.append(f"__builtin_memset({block}, 0x5a, {block.count});")
    orders = [rng.sample(range(5), 5) for _ in range(2)]

    def carve(statements, name, slot, plain=False):
        item = draft.object(piece.members[name].target, plain=plain)
        first, second = (order[slot] * SLOT for order in orders)
        place = f"{block} + (truth_is_second_run() ? {second} : {first})"
        statements += [item.adopt(place), f"h->{name} = {item};",
                       *draft.changes(item.shape, f"{item}[0]")]
        return item

    for slot, name in enumerate("ac"):
        draft.vary(piece, carve(piece.setup, name, slot, plain=True))
    gone = carve(piece.setup, "b", 2)
    piece.change += [f"truth_forget({gone.id});", "h->b = 0;"]
    carve(piece.change, "d", 2)
    carve(piece.change, "e", 3)
    return piece


def struct_hack_in_pool(draft):
    """What follows the trailing array is a neighbour, whose words look like its elements."""
    rng, count = draft.rng, draft.rng.randint(1, 3)
    target, decoy = draft.object(draft.data(0)), draft.object(draft.data(0))
    tail = Array(Pointer(target.shape), 1, "p->count")
    head = draft.object(draft.record("list", {"count": Fixed(), "items": tail}),
                        extra=f"{count - 1} * sizeof(void *)")
    neighbour = draft.object(draft.record("neighbour", {
        "total": LONG, "data": Pointer(decoy.shape, is_void=True), "extra": LONG}))
    block = draft.object(BYTE, 3 * SLOT)
    piece = Piece({"list": Pointer(head.shape)}, [block, target, decoy], [
        head.adopt(f"{block} + {rng.choice([0, SLOT])}"), neighbour.adopt(f"{block} + {2 * SLOT}"),
        f"h->list = {head};", f"h->list->count = {count};", f"{neighbour}->data = {decoy};",
        f"(({tail.element.declare('*')})opaque(h->list->items))[{count - 1}] = {target};"])
    for changed in target, decoy, neighbour:
        draft.vary(piece, changed)
    return piece


PIECES = [pool, struct_hack_in_pool]
