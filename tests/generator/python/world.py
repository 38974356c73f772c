"""usage: world.py SEED TRUTH STOPS

Makes random objects, changes them, and before each call of os.getppid() adds a line to TRUTH: for
each path, what Python says is there. With STOPS 1 it leaves out the first stop.
"""

import collections
import json
import os
import random
import struct
import sys

SEED = int(sys.argv[1])
np = __import__("numpy") if SEED % 4 >= 2 else None
DTYPES = ["f4", "f8", "i1", "u2", "i8", ">i4"]
NAMES = ["a", "b", "size", "items", "x1", "größe"]


class Plain:
    pass


class Slotted:
    __slots__ = ("a", "b", "size")


class Both(Slotted):
    pass


class Row(list):
    pass


def scalar(chance):
    return chance.choice([
        lambda: chance.randrange(-9, 300), lambda: chance.randrange(-2 ** 70, 2 ** 70),
        lambda: chance.randrange(10 ** 6), lambda: round(chance.uniform(-99, 99), 2),
        lambda: struct.unpack("d", chance.randbytes(8))[0], lambda: 10.0 ** chance.randint(-6, 17),
        lambda: complex(chance.randint(-2, 2), chance.random()),
        lambda: "".join(chance.choices("abc'\"\\\n é\x00€😀", k=chance.randrange(9))),
        lambda: f"word{chance.randrange(999)}", lambda: chance.randbytes(chance.randrange(6)),
        lambda: chance.choice([None, True, False])])()


def key(chance):
    return chance.choice([chance.randrange(2, 40), -chance.randrange(2, 10 ** 12),
                          f"k{chance.randrange(40)}", str(chance.randrange(2, 40)),
                          (chance.randrange(3), chance.randrange(3)), None,
                          f"é{chance.randrange(9)}"])


def array(chance):
    shape = [chance.randint(2, 5) for _ in range(chance.randint(1, 3))]
    made = np.zeros(shape, chance.choice(DTYPES), chance.choice("CF"))
    return chance.choice([made, made, made.T, made[::2], made[::-1], made[..., 1:]])


def make(chance, depth):
    kind = chance.randrange(11) if depth and chance.random() < 0.8 else None
    items = [] if kind is None else [make(chance, depth - 1) for _ in range(chance.randrange(6))]
    if kind is None or (kind == 10 and not np):
        return scalar(chance)
    if kind <= 3:
        return (list, tuple, Row, collections.deque)[kind](items)
    if kind <= 5:
        return (dict, collections.OrderedDict)[kind - 4]((key(chance), item) for item in items)
    if kind == 6:
        return {key(chance) for _ in items}
    if kind == 10:
        return array(chance)
    made = (Plain, Slotted, Both)[kind - 7]()
    for item in items:
        setattr(made, chance.choice(Slotted.__slots__ if kind == 8 else NAMES), item)
    if kind != 8 and chance.random() < 0.3:
        vars(made)
    return made


def is_array(value):
    return np and isinstance(value, np.ndarray)


def attributes(value):
    """Without vars(), which would give an instance a dict."""
    return [name for name in NAMES if isinstance(value, (Plain, Slotted)) and hasattr(value, name)]


def children(value):
    if isinstance(value, (list, tuple, collections.deque)):
        return [(f"[{i}]", item) for i, item in enumerate(value)]
    if isinstance(value, dict):
        return [(f'["{k}"]' if isinstance(k, str) else f"[{k!r}]".replace(" ", ""), item)
                for k, item in value.items()]
    return [(f".{name}", getattr(value, name)) for name in attributes(value)]


def change(chance, value):
    new = make(chance, chance.randrange(3))
    is_removal = chance.random() < 0.2
    if is_array(value):
        value[tuple(chance.randrange(n) for n in value.shape)] = chance.randint(1, 99)
    elif isinstance(value, (list, collections.deque)):
        if value and is_removal:
            value.pop()
        elif value and chance.random() < 0.7:
            value[chance.randrange(len(value))] = new
        else:
            value.extend([new, *range(chance.choice([0, 0, 20]))])
    elif isinstance(value, dict):
        old = chance.choice([*value, key(chance)])
        if is_removal:
            value.pop(old, None)
        else:
            value[old] = new
        value.update((key(chance), 0) for _ in range(chance.choice([0, 0, 0, 9])))
    elif isinstance(value, set):
        value ^= {key(chance) for _ in range(chance.choice([1, 1, 9]))}
    elif isinstance(value, (Plain, Slotted)):
        name = chance.choice(Slotted.__slots__ if type(value) is Slotted else NAMES)
        if is_removal and hasattr(value, name):
            delattr(value, name)
        else:
            setattr(value, name, new)


def walk(path, value):
    yield path, value
    for step, child in children(value):
        yield from walk(path + step, child)


def describe(roots):
    """{path: its repr if it has no parts; else its class, and its size or its members}"""
    truth = {}
    for path, value in (found for root in roots.items() for found in walk(*root)):
        if is_array(value):
            truth[path] = {"class": "ndarray", "shape": value.shape, "dtype": str(value.dtype)}
            truth.update((f"{path}[{', '.join(map(str, index))}]", str(int(value[index])))
                         for index in np.ndindex(value.shape))
        elif isinstance(value, set):
            truth[path] = {"class": "set", "size": len(value), "members": sorted(map(repr, value))}
        elif isinstance(value, (list, tuple, dict, collections.deque, Plain, Slotted)):
            truth[path] = {"class": type(value).__name__, "size": len(children(value))}
        else:
            truth[path] = repr(value)
    return truth


def stop(**own):
    roots = {name: value for name, value in globals().items() if name.startswith("top_")}
    with open(sys.argv[2], "a") as file:
        print(json.dumps(describe({**roots, **own})), file=file)


def main(chance):
    globals().update((f"top_{i}", make(chance, 3)) for i in range(8))
    own_a, own_b = make(chance, 3), make(chance, 1)
    if sys.argv[3] == "2":
        stop(own_a=own_a, own_b=own_b)
        os.getppid()
    for _ in range(chance.randint(1, 25)):
        roots = [own_a, *(globals()[f"top_{i}"] for i in range(8))]
        change(chance, chance.choice([value for root in roots for _, value in walk("", root)
                                      if children(value) or is_array(value)
                                      or isinstance(value, (set, list, dict))] or [[]]))
    del roots
    globals()[f"top_{chance.randrange(12)}"] = make(chance, 1)
    own_b = make(chance, 1)
    stop(own_a=own_a, own_b=own_b)
    os.getppid()


main(random.Random(SEED))
