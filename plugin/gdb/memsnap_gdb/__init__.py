"""memsnap's adapter for GDB. It translates between GDB's Python API and the C library, and
decides nothing. Each module offers services to C; bridge.py explains how."""

import importlib
import os
import pkgutil

import gdb

OLDEST_GDB = 12


def start() -> None:
    if not hasattr(gdb, "with_parameter"):
        raise ImportError(f"it needs GDB {OLDEST_GDB} or later, and this is {gdb.VERSION}")
    from . import bridge, commands, strings

    strings.accept_utf8()
    folder = os.path.dirname(__file__)
    bridge.connect(os.path.join(os.path.dirname(folder), "libmemsnap-gdb.so"))
    for module in pkgutil.iter_modules([folder]):
        importlib.import_module(f"{__name__}.{module.name}")
    commands.define_all()
