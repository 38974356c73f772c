"""One of each kind of object, changed between two calls of os.getppid()."""

import collections
import os
import threading


class Point:
    made = 0

    def __init__(self, x, y):
        self.x, self.y = x, y


class Slotted:
    __slots__ = ("left", "right")


def counter():
    turn = 0
    while True:
        turn += 1
        yield


def idle(ready, done):
    jobs = ["waiting"]
    shelf.append(jobs.append)
    ready.set()
    done.wait()


def descend(depth):
    level = [depth]
    if depth:
        return descend(depth - 1)
    work(level)


def work(level):
    global name, big, ratio, added, doomed
    total, shared = 1000, [0]

    def closure():
        return shared

    os.getppid()
    total += 1
    shared = "rebound"
    level[0] = "deepest"
    numbers[1] = 99
    growing.extend([2.5, "s", None])
    conf["mode"] = "busy"
    conf[5], conf["5"], conf[1, 2], conf["é"], conf[None] = 2.5, 7, b"z", -1e22, True
    del conf["gone"]
    point.x, point.z = Point(7, 8), 5
    with_dict.y = (1, [2])
    slotted.left, slotted.right = 2, "new"
    pair[0][0] = 5
    tags.symmetric_difference_update({1, 9})
    queue.append(4)
    raw[1] = 0
    Point.made += 1
    next(turns)
    shelf[0]("running")
    name += "d"
    big += 1
    ratio += 1
    ratio += 1
    added = {1: 2}
    del doomed
    os.getppid()


numbers, growing, pair, tags, shelf = [1, 2, 3], [1], ([1], 2), {1, 2}, []
conf = {"mode": "idle", 5: 1.5, "5": 6, (1, 2): "t", "é": 1, None: 0, "gone": 3}
point, with_dict, slotted = Point(1, 2.5), Point(3, 4), Slotted()
vars(with_dict)
slotted.left = 1
queue, raw, turns = collections.deque([1, 2, 3]), bytearray(b"abc"), counter()
next(turns)
name, big, ratio, doomed = "-".join("abc"), 2 ** 70, len(pair) * 1.25, 7
untouched = Point(0, [])
ready, done = threading.Event(), threading.Event()
threading.Thread(target=idle, args=(ready, done), daemon=True).start()
ready.wait()
descend(2)
