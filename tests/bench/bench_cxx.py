"""Large C++ arrays against the same C array, and maps of a million entries against filling them."""

import contextlib

from harness.cxx import EIGEN, build_with
from measure import ALL_CHANGED, Row, c_array_seconds, debugger, diff_seconds

LIBRARIES = {"libc++": 22, "libstdc++": "g++"}


@contextlib.contextmanager
def changed(library, what, selection=""):
    """A debugger whose snapshot `pre` is from before the change."""
    with debugger() as dbg:
        program = build_with(LIBRARIES[library], "cxx/large.cpp", flags=["-O2", *EIGEN])
        dbg.launch(program, "stop_here", args=[what])
        dbg.save(f"pre {selection}")
        dbg.run_to("stop_here")
        yield dbg


def bench_arrays():
    in_c = c_array_seconds()
    for what, title, expected in [
            ("floats", "Summary of a changed 256 MiB libc++ vector<float>", ALL_CHANGED),
            ("matrix", "The same for an Eigen::MatrixXf", ALL_CHANGED),
            ("flags", "One bit of a 256 MiB vector<bool>", "[777777]")]:
        with changed("libc++", what, what) as dbg:
            yield Row(title, diff_seconds(dbg, expected), in_c, "the same C array", at_most=1.2)


def bench_maps():
    for library in LIBRARIES:
        for what, title, path in [("sorted", "map<long, long>", "sorted[777777]"),
                                  ("hashed", "unordered_map<long, long>", "hashed[777777]"),
                                  ("names", "unordered_map<string, long>", 'names["key777777"]')]:
            with changed(library, what) as dbg:
                yield Row(f"{library} {title}, one of 1M changed", diff_seconds(dbg, path),
                          float(dbg.program_output()), "filling it, optimised", at_most=10)
