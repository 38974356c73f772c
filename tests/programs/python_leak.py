"""Fills a dictionary, and then leaks strings as a C extension would. It stops at each getppid."""

import ctypes
import os
import threading

cache = {}


def fill():
    for i in range(3000):
        cache[i] = [f"kept {i}"]


def leak(count):
    for i in range(count):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(f"leaked string {i}"))


def on_thread(function, *args):
    thread = threading.Thread(target=function, args=args)
    thread.start()
    thread.join()


ctypes.pythonapi.Py_IncRef(ctypes.py_object(None))
on_thread(leak, 0)
os.getppid()
on_thread(fill)
os.getppid()
on_thread(leak, 500)
os.getppid()
