"""Heap blocks that point at each other, and that come, go and move."""

from ..draft import Piece
from ..shapes import Fixed, Pointer, Record

LINKS = ["next", "left", "right"]


def graph(draft, steps=None):
    """Random edges, with cycles. Edges into a node are cleared before it is freed."""
    rng, shape = draft.rng, Record(draft.name("node"))
    members = [*draft.members(0).items(), *((link, Pointer(shape)) for link in LINKS)]
    shape.members = dict(rng.sample(members, len(members)))
    draft.define(shape)
    steps = rng.randint(1, 6) if steps is None else steps
    nodes = [draft.object(shape, plain=not steps) for _ in range(rng.randint(3, 8))]
    piece, edges = Piece({"root": Pointer(shape), "other": Pointer(shape)}, list(nodes)), {}

    def link(statements, place, target):
        edges[place] = target
        statements.append(f"{place} = {target or 0};")

    def any_place():
        return rng.choice(["h->other", *(f"{n}->{link}" for n in nodes for link in LINKS[1:])])

    for place, node in zip(["h->root", *(f"{node}->next" for node in nodes)], nodes):
        link(piece.setup, place, node)
    for _ in nodes:
        link(piece.setup, any_place(), rng.choice(nodes))
    for node in nodes:
        draft.vary(piece, node)
    for _ in range(steps):
        step = rng.choice(["link", "free", "allocate"])
        if step == "free" and len(nodes) > 2:
            gone = nodes.pop(rng.randrange(len(nodes)))
            edges = {place: to for place, to in edges.items() if not place.startswith(str(gone))}
            for place in [place for place, to in edges.items() if to is gone]:
                link(piece.change, place, rng.choice([None, *nodes]))
            piece.change.append(gone.free())
        elif step == "allocate":
            node, place = draft.object(shape), any_place()
            piece.change += [node.allocate(), *draft.changes(shape, f"{node}[0]")]
            link(piece.change, f"{node}->next", edges.get(place))
            link(piece.change, place, node)
            nodes.append(node)
        else:
            link(piece.change, any_place(), rng.choice(nodes))
    return piece


def steady_graph(draft):
    return graph(draft, steps=0)


def reused_block(draft):
    """malloc hands a freed block out again, for another type of the same size."""
    members = list(draft.numbers(5).values())
    first, second = (draft.object(draft.record("job", {draft.name("m"): m for m in members}))
                     for _ in range(2))
    return Piece({"before": Pointer(first.shape), "after": Pointer(second.shape)}, [first],
                 [f"h->before = {first};", *draft.changes(first.shape, "h->before[0]")],
                 [first.free(), "h->before = 0;", second.allocate(), f"h->after = {second};",
                  *draft.changes(second.shape, "h->after[0]")])


def dangling(draft):
    """The pointer stays after the block is freed, and is not used again."""
    gone = draft.object(draft.data(0))
    piece = Piece({"stale": Pointer(gone.shape)}, [gone], [f"h->stale = {gone};"],
                  last=[gone.free()])
    draft.vary(piece, gone)
    return piece


def resized(draft):
    rng = draft.rng
    items, count = draft.object(draft.element(), rng.randint(3, 10)), rng.randint(1, 30)
    piece = Piece({"items": Pointer(items.shape, "p->count"), "count": Fixed()}, [items],
                  [f"h->items = {items};", f"h->count = {items.count};"])
    draft.vary(piece, items)
    piece.change += [f"truth_reallocate({items.id}, h->count = {count});", f"h->items = {items};",
                     items.shape.change(rng, f"h->items[{count - 1}]")]
    return piece


def table(draft):
    """An array of pointers, in which an entry is removed and the later ones move up."""
    shape, count = draft.data(0), draft.rng.randint(3, 6)
    rows = [draft.object(shape) for _ in range(count)]
    slots = draft.object(Pointer(shape), count)
    piece = Piece({"rows": Pointer(slots.shape, "p->count"), "count": Fixed()}, [slots, *rows],
                  [f"h->rows = {slots};", f"h->count = {count};",
                   *(f"h->rows[{i}] = {row};" for i, row in enumerate(rows))])
    for row in rows:
        draft.vary(piece, row)
    gone = draft.rng.randrange(count)
    piece.change += [*(f"h->rows[{i}] = h->rows[{i + 1}];" for i in range(gone, count - 1)),
                     "h->count--;"]
    piece.last.append(rows[gone].free())
    return piece


def spare_room(draft):
    """The slot after the last one in use still points at a block, which now has another type."""
    members, count = list(draft.numbers(5).values()), draft.rng.randint(2, 5)
    shape, other = (draft.record("entry", {draft.name("m"): m for m in members}) for _ in range(2))
    entries, reuser = [draft.object(shape) for _ in range(count)], draft.object(other)
    slots = draft.object(Pointer(shape), count + draft.rng.randint(0, 4))
    piece = Piece({"entries": Pointer(slots.shape, "p->capacity"), "count": Fixed(),
                   "capacity": Fixed(), "cookie": Pointer(other, is_void=True)}, [slots, *entries],
                  [f"h->entries = {slots};", f"h->capacity = {slots.count};",
                   *(f"h->entries[h->count++] = {entry};" for entry in entries), "h->count--;",
                   entries.pop().free(), reuser.allocate(), f"h->cookie = {reuser};"])
    for target in *entries, reuser:
        draft.vary(piece, target)
    return piece


def intrusive_list(draft):
    """The links lie inside the items, and one item moves to the front."""
    link = Record(draft.name("hook"))
    link.members = {"next": Pointer(link), "previous": Pointer(link)}
    members = [*draft.numbers(5).items(), ("hook", draft.define(link))]
    shape = draft.record("task", dict(draft.rng.sample(members, len(members))))
    items = [draft.object(shape) for _ in range(draft.rng.randint(2, 5))]
    piece = Piece({"head": link}, items)
    for statements, order in (piece.setup, items), (piece.change, [items[-1], *items[:-1]]):
        ring = ["h->head", *(f"{item}->hook" for item in order)]
        statements += [f"{a}.next = &{b}; {b}.previous = &{a};"
                       for a, b in zip(ring, [*ring[1:], ring[0]])]
    for item in items:
        draft.vary(piece, item)
    return piece


PIECES = [graph, steady_graph, reused_block, dangling, resized, table, spare_room, intrusive_list]
