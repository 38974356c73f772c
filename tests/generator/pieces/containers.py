"""The C++ library's containers. They write themselves down through their public interface."""

from dataclasses import dataclass

from ..draft import Piece
from ..shapes import CHAR, INT, Shape, word

TELLING = {
    "sequence": 'for (auto &element : *p) {tell}("", &element);',
    "text": 'for (size_t i = 0; i <= p->capacity(); i++) {tell}("", p->data() + i);',
    "map": "for (auto &entry : *p) truth_keyed(entry.first, {tell}, &entry.second);",
    "optional": 'if (*p) {tell}("", &**p);',
}


@dataclass
class Container(Shape):
    kind: str
    spelling: str
    element: Shape

    @property
    def name(self):
        return self.spelling

    def telling(self, draft):
        contents = TELLING[self.kind].format(tell=draft.teller(self.element))
        length = "p->has_value()" if self.kind == "optional" else "p->size()"
        return (f'truth_open_container("{self.kind}", step, p, sizeof *p, {length});\n'
                f"    {contents}\n    truth_close();")


class Owner(Container):
    def telling(self, draft):
        return f'truth_pointer("owner", step, p, sizeof *p, p->get(), "{self.element.name}", 1);'


def sequence(draft):
    rng, element, count = draft.rng, draft.element(), draft.rng.randint(2, 6)
    template = rng.choice(["vector", "vector", "deque", "list"])
    piece = Piece({"items": Container("sequence", f"std::{template}<{element.spelling}>", element)},
                  setup=[f"for (int i = 0; i < {count}; i++) h->items.emplace_back();"])
    for statements in piece.setup, piece.change:
        statements += [element.change(rng, f"(*std::next(h->items.begin(), {i}))")
                       for i in rng.sample(range(count), 2)]
    piece.change.append(rng.choice([
        "", "h->items.pop_back();", "h->items.erase(h->items.begin());",
        f"h->items.emplace_back(); {element.change(rng, 'h->items.back()')}"]))
    return piece


def keyed(draft):
    rng, element = draft.rng, draft.element()
    template, keys = rng.choice(["map", "unordered_map"]), rng.sample(range(-5, 90), 6)
    shape = Container("map", f"std::{template}<int, {element.spelling}>", element)
    stores = [element.change(rng, f"h->entries[{key}]") for key in keys[:4]]
    return Piece({"entries": shape},
                 setup=[f"if (truth_is_second_run()) {{ {stores[3]} }}", *stores],
                 change=[element.change(rng, f"h->entries[{keys[0]}]"),
                         rng.choice(["", f"h->entries.erase({keys[1]});"]),
                         element.change(rng, f"h->entries[{rng.choice(keys[2:])}]")])


def number_set(draft):
    keys = draft.rng.sample(range(99), 5)
    return Piece({"seen": Container("sequence", "std::set<int>", INT)},
                 setup=[f"h->seen.insert({key});" for key in keys[:4]],
                 change=[f"h->seen.erase({keys[0]});", f"h->seen.insert({keys[4]});"])


def string(draft):
    texts = [[f'h->name = "{word(draft.rng, draft.rng.choice([3, 9, 30, 31]))}";'] for _ in "12"]
    return Piece({"name": Container("text", "std::string", CHAR)}, [], *texts,
                 is_plain=draft.toolchain.describes_every_type)


def strings(draft):
    rng, text = draft.rng, Container("text", "std::string", CHAR)
    words = [word(rng, rng.choice([2, 15, 16, 40])) for _ in range(5)]
    return Piece({"lines": Container("sequence", "std::vector<std::string>", text)},
                 setup=[f'h->lines.push_back("{line}");' for line in words[:3]],
                 change=[f'h->lines[{rng.randrange(3)}] = "{words[3]}";',
                         rng.choice(["", f'h->lines.push_back("{words[4]}");',
                                     "h->lines[0].swap(h->lines[1]);"])],
                 is_plain=False)


def optional(draft):
    element = draft.element()
    shape = Container("optional", f"std::optional<{element.spelling}>", element)
    piece = Piece({"maybe": shape})
    for statements in piece.setup, piece.change:
        statements += draft.rng.choice([["h->maybe.reset();"], *2 * [[
            "if (!h->maybe) h->maybe.emplace();", element.change(draft.rng, "(*h->maybe)")]]])
    return piece


def smart_pointer(draft):
    target = draft.object(draft.data(0), plain=True)
    template = draft.rng.choice(["unique", "shared"])
    shape = Owner("owner", f"std::{template}_ptr<{target.shape.spelling}>", target.shape)
    piece = Piece({"owned": shape}, [target], [f"h->owned.reset({target});"])
    draft.vary(piece, target)
    return piece


PIECES = [sequence, sequence, keyed, number_set, string, strings, optional, smart_pointer]
