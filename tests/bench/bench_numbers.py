"""Summaries of large changed arrays, the scan included."""

import contextlib

from harness import build
from measure import GIB, MIB, Row, bare_read, best, cost, debugger


@contextlib.contextmanager
def changed(what, element, size):
    """A debugger whose snapshot `pre` is from before the change, and a bare read's seconds."""
    with debugger() as dbg:
        dbg.launch(build("big_arrays.c", flags="-O1"), "FILLED", args=[what])
        address = dbg.address("data")
        dbg.save(f"pre {address:#x}+{size} -t {element}")
        dbg.run_to("CHANGED")
        yield dbg, bare_read(dbg.pid(), address, size)


def seconds(dbg, options, expected):
    quickest = best(dbg, f"memdiff pre {options}")
    assert expected in quickest.output, quickest.output
    return quickest.seconds


def bench_floats():
    with changed("floats", "float", 256 * MIB) as (dbg, bare):
        yield Row("Summary of 256 MiB of changed floats",
                  seconds(dbg, "", "all 67,108,864 changed"), bare, "bare read", at_most=4)
        yield Row("The same with --atol, listing the one beyond it",
                  seconds(dbg, "--atol 1000.5", "1 beyond"), bare, "bare read")


def bench_scattered_floats():
    with changed("noise", "float", 256 * MIB) as (dbg, bare):
        yield Row("Summary of 256 MiB of floats, half at random",
                  seconds(dbg, "", "scattered"), bare, "bare read", at_most=4)


def bench_halves():
    with changed("halves", "f16", 256 * MIB) as (dbg, bare):
        yield Row("Summary of 256 MiB of changed f16",
                  seconds(dbg, "", "all 134,217,728 changed"), bare, "bare read", at_most=4)


def bench_bytes():
    with changed("bytes", "u8", GIB) as (dbg, bare):
        yield Row("Extra memory for 1 GiB of u8, every other changed",
                  cost(dbg, "memdiff pre -c 20").peak_memory, 64 * MIB, "limit", at_most=1,
                  unit="B")
        yield Row("Summary of 1 GiB of u8, every other one changed",
                  seconds(dbg, "-c 20", "[0..1073741822 step 2]"), bare, "bare read", at_most=2.5)
