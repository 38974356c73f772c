"""A large Vec against the same C array, and maps of a million entries against filling them."""

import contextlib

from harness import build, rust
from measure import Row, best, debugger

ALL_CHANGED = "all 67,108,864 changed"


@contextlib.contextmanager
def changed(what, selection=""):
    """A debugger whose snapshot `pre` is from before the change."""
    with debugger() as dbg:
        dbg.launch(rust.CURRENT_RELEASE.build("rust/large.rs"), "stop_here", args=[what])
        dbg.select_frame(1)
        dbg.save(f"pre {selection}")
        dbg.run_to("stop_here")
        dbg.select_frame(1)
        yield dbg


def seconds(dbg, expected):
    quickest = best(dbg, "memdiff pre", 5)
    assert expected in quickest.output, quickest.output
    return quickest.seconds


def bench_vec():
    with debugger() as dbg:
        dbg.launch(build("big_arrays.c", flags="-O1"), "FILLED", args=["floats"])
        dbg.save("pre data.floats")
        dbg.run_to("CHANGED")
        in_c = seconds(dbg, ALL_CHANGED)
    with changed("floats", "large.floats") as dbg:
        yield Row("Summary of a changed 256 MiB Vec<f32>", seconds(dbg, ALL_CHANGED), in_c,
                  "the same C array", at_most=1.2)


def bench_maps():
    for what, title, path in [("HashMap", "HashMap<u64, u64>", "large.hashed[777777]"),
                              ("BTreeMap", "BTreeMap<u64, u64>", "large.sorted[777777]"),
                              ("names", "HashMap<String, u64>", 'large.names["key777777"]')]:
        with changed(what) as dbg:
            yield Row(f"{title}, one of 1M entries changed", seconds(dbg, path),
                      float(dbg.program_output()), "filling it, optimised", at_most=10)
