"""Statements for python3.11-dbg, between calls that a debugger can stop at."""

import os

table: dict[str, object] = {"a": 1}
numbers = [1, 2, 3]
os.getppid()
os.getppid()
numbers[1] = 99
os.getppid()
table["b"] = [1.5, "hello"]
os.getppid()
words = {f"w{i % 13}": i for i in range(40)}
line = " ".join(sorted(words)).upper()
os.getppid()
