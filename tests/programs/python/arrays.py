"""NumPy's arrays, changed between calls of os.getppid(). It saves what they then hold."""

import os

import numpy as np

image = np.zeros((200, 300), np.float32)
column = image[::2, 35]
table = np.arange(6).reshape(2, 3)
turned = np.zeros((3, 4), np.int16, order="F")
backward = np.zeros(8, np.uint8)[::-2]
waves = np.zeros(3, np.complex128)
people = np.zeros(2, [("age", "u1"), ("name", "S4"), ("height", "f8")])
things = np.array([None, 1], object)
state = {"weights": np.ones(1000), "loss": np.float32(2.5), "rate": 0.1 * len(table)}
replaced = np.zeros(4)

os.getppid()
image[10:20, 30:40] = 1.5
table[1, 1] = 7
turned[2, 1] = -3
backward[1] = 9
waves[1] = 2j
people[1] = 30, b"Ada", 0
things[0] = "set"
state["weights"] += 1e-9
state["weights"][7] = 3
state["loss"] = np.float32(1.25)
state["rate"] += 1e-9
replaced = np.zeros((2, 5), np.int32)
np.savez("truth.npz", image=image, turned=turned, backward=backward)
os.getppid()
# Each is one call of a C function, for a trace.
exec('state["rate"] = 0.5')
exec('state["weights"][5] = np.nan')
exec('state["rate"] = float("nan")')
exec('state["loss"] = np.full(3, np.nan)')
