"""Objects that C code lays out, changed between two calls of os.getppid()."""

import array
import collections
import datetime as dt
import itertools
import json
import os
import re
import threading
import weakref

import numpy as np

Pair = collections.namedtuple("Pair", "x y")
samples, view, counter = array.array("d", [1, 2]), memoryview(bytearray(8)), itertools.count()
quiet = [threading.Lock(), itertools.count(), dt.datetime(2020, 1, 2), collections.OrderedDict(a=1),
         re.compile("(?P<a>b)"), {}.get, weakref.ref(samples)]
order = collections.OrderedDict(a=1, b=2)
problem = ValueError([])
shown = [None] * 9
turned, ratios, weights = None, [0.5, 1.5], np.ones(50)
field, copied = np.zeros((3, 4), order="F"), np.arange(5)

os.getppid()
samples[1] = view[2] = 3
next(counter)
order.move_to_end("a")
problem.args[0].append(1)
hash(quiet[2])
shown[:] = (dt.date(2024, 2, 29), dt.datetime(1999, 12, 31), dt.datetime(2001, 2, 3, 4, 5, 6),
            dt.datetime(2001, 2, 3, 4, 5, 0, 999999, fold=1), dt.timedelta(),
            dt.timedelta(-1, 0, 5), Pair(1, "b"), KeyError("k"), OSError(2, "gone"))
turned = np.asfortranarray(np.arange(4, dtype=np.int8).reshape(2, 2))
ratios[1] = weights[7] = np.inf * len(samples) * 0
field, copied = field.copy("F"), copied.copy()
field[1, 2], field[2, 0] = np.nan, 4
with open("shown.json", "w") as file:
    json.dump([repr(value).replace("datetime.", "") for value in shown], file)
os.getppid()
