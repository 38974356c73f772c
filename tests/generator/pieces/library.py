"""The rest of the C++ library's types. They write themselves down through their interface."""

from dataclasses import dataclass

from ..draft import Piece
from ..shapes import CHAR, INT, NUMBERS, Scalar, Shape, word
from .containers import Container

WIDE = {"L": ("wstring", Scalar("wchar_t", "signed", [])),
        "u": ("u16string", Scalar("char16_t", "unsigned", []))}


@dataclass
class Told(Shape):
    """A container whose `contents` are statements, with {0} and so on for its parts' tellers."""

    kind: str
    spelling: str
    length: str
    contents: str
    parts: tuple = ()

    @property
    def name(self):
        return self.spelling

    def telling(self, draft):
        contents = self.contents.format(*map(draft.teller, self.parts))
        return (f'truth_open_container("{self.kind}", step, p, sizeof *p, {self.length});\n'
                f"    {contents}\n    truth_close();")


class Atomic(Scalar):
    @property
    def name(self):
        return f"atomic {self.spelling}"

    def declare(self, name):
        return f"std::atomic<{self.spelling}> {name}"


def pack(template, parts, condition):
    """A tuple or a variant: a map from each index for which the condition holds."""
    spelling = f"std::{template}<{', '.join(part.spelling for part in parts)}>"
    contents = " ".join(f"if ({condition.format(i)}) truth_keyed({i}, {{{i}}}, &std::get<{i}>(*p));"
                        for i in range(len(parts)))
    return Told("map", spelling, "1", contents, tuple(parts))


def vector_of(element):
    return Container("sequence", f"std::vector<{element.spelling}>", element)


def variant(draft):
    rng, parts = draft.rng, [draft.element(), draft.element(), vector_of(INT)]
    piece = Piece({"either": pack("variant", parts, "p->index() == {}")})
    index = rng.randrange(3)
    for statements in piece.setup, piece.change:
        place = f"std::get<{index}>(h->either)"
        statements.append(f"if (h->either.index() != {index}) h->either.emplace<{index}>();")
        statements.append(f"{place}.resize(3); {INT.change(rng, place + '[1]')}" if index == 2
                          else parts[index].change(rng, place))
        index = rng.choice([index, rng.randrange(3)])
    return piece


def tuple_of(draft):
    rng = draft.rng
    parts = [draft.element() for _ in range(rng.randint(1, 4))]
    piece = Piece({"all": pack("tuple", [*parts, vector_of(INT)], "true")},
                  setup=[f"std::get<{len(parts)}>(h->all).resize(2);"])
    for statements in piece.setup, piece.change:
        index = rng.randrange(len(parts))
        statements += [parts[index].change(rng, f"std::get<{index}>(h->all)"),
                       INT.change(rng, f"std::get<{len(parts)}>(h->all)[1]")]
    return piece


def atomic(draft):
    number = draft.rng.choice(NUMBERS)
    shape = Atomic(number.spelling, number.kind, number.values)
    return Piece({"shared": shape}, [], *([shape.change(draft.rng, "h->shared")] for _ in "12"))


def forward_list(draft):
    rng, element = draft.rng, draft.element()
    shape = Told("sequence", f"std::forward_list<{element.spelling}>",
                 "std::distance(p->begin(), p->end())", 'for (auto &e : *p) {0}("", &e);',
                 (element,))
    piece = Piece({"links": shape}, setup=["h->links.resize(4);"])
    for statements in piece.setup, piece.change:
        place = f"(*std::next(h->links.begin(), {rng.randrange(4)}))"
        statements.append(element.change(rng, place))
    piece.change.append(rng.choice(["", "h->links.pop_front();", "h->links.emplace_front();",
                                    "h->links.emplace_after(h->links.begin());"]))
    return piece


def valarray(draft):
    rng, number = draft.rng, draft.rng.choice(NUMBERS)
    piece = Piece({"values": Container("sequence", f"std::valarray<{number.spelling}>", number)},
                  setup=["h->values.resize(9);"],
                  change=[rng.choice(["", "", "h->values.resize(20);"])])
    for statements in piece.setup, piece.change:
        statements.append(number.change(rng, f"h->values[{rng.randrange(9)}]"))
    return piece


def span(draft):
    """It sees only a part of its block, whose other elements have no name."""
    rng, element = draft.rng, draft.element()
    block, first = draft.object(element, 8), rng.randrange(3)
    piece = Piece({"window": Container("sequence", f"std::span<{element.spelling}>", element)},
                  [block], [f"h->window = {{{block} + {first}, 4}};"],
                  [rng.choice(["", "", "h->window = h->window.subspan(1);"])], is_plain=False)
    draft.vary(piece, block)
    return piece


def string_view(draft):
    rng, block = draft.rng, draft.object(CHAR, 24)
    shape = Told("text", "std::string_view", "p->size()", 'for (auto &c : *p) {0}("", &c);',
                 (CHAR,))
    return Piece({"view": shape}, [block],
                 [f'__builtin_memcpy({block}, "{word(rng, 23)}", 23);',
                  f"h->view = {{{block} + 3, 9}};"],
                 [CHAR.change(rng, f"{block}[{rng.randrange(23)}]"),
                  rng.choice(["", "h->view.remove_suffix(2);"])], is_plain=False)


def wide_string(draft):
    rng, prefix = draft.rng, draft.rng.choice(list(WIDE))
    name, character = WIDE[prefix]
    texts = [[f'h->name = {prefix}"{word(rng, rng.choice([2, 3, 30, 31]))}";'] for _ in "12"]
    return Piece({"name": Container("text", f"std::{name}", character)}, [], *texts, is_plain=False)


def bits(draft):
    """Both libraries start a vector of bits with the pointer to them."""
    rng, count = draft.rng, draft.rng.choice([3, 8, 61, 64, 70])
    is_vector = rng.random() < 0.7
    first = "*(char **)p" if is_vector else "(char *)p"
    shape = Told("sequence", "std::vector<bool>" if is_vector else f"std::bitset<{count}>",
                 "p->size()", "for (size_t i = 0; i < p->size(); i++) "
                 f'truth_bits("", {first} + i / 8, 1, (*p)[i]);')
    piece = Piece({"marks": shape}, setup=[f"h->marks.resize({count});"] * is_vector)
    for statements in piece.setup, piece.change:
        statements += [f"h->marks[{i}].flip();" for i in (rng.randrange(count), count - 1)]
    if is_vector:
        piece.change.append(rng.choice(["", "h->marks.push_back(true);", "h->marks.pop_back();",
                                        "h->marks.resize(200, true);"]))
    return piece


PIECES = [variant, tuple_of, atomic, forward_list, valarray, span, string_view, wide_string, bits]
