"""Writes from several lines and threads. Each writer says where it is."""

import json
import os
import sys
import threading

import numpy as np

places = []


def here(value):
    frame = sys._getframe(1)
    places.append([frame.f_code.co_name, frame.f_lineno])
    return value


class Account:
    def add(self, amounts):
        for amount in amounts:
            if amount > 1:
                self.total = here(self.total + amount)
            else:
                self.total = here(-amount)


def scale():
    np.multiply(grid, here(2), out=grid)


def other(a=5, b=6):
    a = b = a + b


def work():
    local = 1
    os.getppid()
    local = here(local + 1)
    account.add([2, 1, 3])
    thread = threading.Thread(target=scale)
    thread.start()
    thread.join()
    table["key"] = here(1)
    table.update(dict.fromkeys(range(100)))
    table["key"] = 2


account, grid, table = Account(), np.ones(4), {"key": 0}
account.total = 0
work()
other()
with open("places.json", "w") as file:
    json.dump(places, file)
os.getppid()
