"""usage: python_blocks.py LIBRARY [nested]. Runs python_blocks.c's functions, and some Python."""

import ctypes
import gc
import queue
import sys
import threading


def serve(questions, answers):
    while True:
        answers.put(depth(questions.get()))


def depth(calls):
    return calls and 1 + depth(calls - 1)


library = ctypes.PyDLL(sys.argv[1])
if "nested" in sys.argv:
    library.take_arenas_from_malloc()
library.work()

gc.disable()
sys.setswitchinterval(1000)  # so the other thread runs only while this one waits
questions, answers = queue.SimpleQueue(), queue.SimpleQueue()
threading.Thread(target=serve, args=(questions, answers), daemon=True).start()
words = {}
for count in 1, 3000, 1000:
    questions.put(count // 10)
    answers.get()
    words = {f"word {i}": (i, i / 3) for i in range(count)}
    library.count_blocks(sys.getallocatedblocks())

library.strays(hasattr(sys, "gettotalrefcount"))
