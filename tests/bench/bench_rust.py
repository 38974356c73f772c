"""A large Vec against the same C array, and maps of a million entries against filling them."""

import contextlib

from harness import rust
from measure import ALL_CHANGED, Row, c_array_seconds, debugger, diff_seconds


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


def bench_vec():
    in_c = c_array_seconds()
    with changed("floats", "large.floats") as dbg:
        yield Row("Summary of a changed 256 MiB Vec<f32>", diff_seconds(dbg, ALL_CHANGED), in_c,
                  "the same C array", at_most=1.2)


def bench_maps():
    for what, title, path in [("HashMap", "HashMap<u64, u64>", "large.hashed[777777]"),
                              ("BTreeMap", "BTreeMap<u64, u64>", "large.sorted[777777]"),
                              ("names", "HashMap<String, u64>", 'large.names["key777777"]')]:
        with changed(what) as dbg:
            yield Row(f"{title}, one of 1M entries changed", diff_seconds(dbg, path),
                      float(dbg.program_output()), "filling it, optimised", at_most=10)
