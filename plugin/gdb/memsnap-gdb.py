# Loads memsnap into GDB: (gdb) source memsnap-gdb.py
#
# A GDB without Python reads this file as its own commands. The backslash hides the opening quotes
# from it, so it runs the string's lines and stops at the last. \
r"""
echo memsnap needs a GDB with Python, such as gdb-multiarch. In this one, run\n
echo 'dump binary memory FILE START END' twice, then 'memsnap diff OLD NEW' in a shell.\n
python pass
"""


def load_memsnap() -> None:
    import importlib.util
    import os
    import sys

    # A second load, even of a copy at another path, must not replace commands that hold snapshots.
    if "memsnap_gdb" in sys.modules:
        return
    script = sys._getframe().f_code.co_filename  # __file__ is that of any script that sources this
    package = os.path.join(os.path.dirname(os.path.realpath(script)), "memsnap_gdb", "__init__.py")
    spec = importlib.util.spec_from_file_location("memsnap_gdb", package)
    try:
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.start()
    except (ImportError, OSError) as problem:
        for name in [name for name in sys.modules if name.split(".")[0] == "memsnap_gdb"]:
            del sys.modules[name]
        sys.stderr.write(f"memsnap cannot be loaded: {problem}\n")


load_memsnap()
del load_memsnap
