"""Python's objects: a changed ndarray against the same C array, and one key among a million."""

import contextlib

from harness import build
from harness.python import ENVIRONMENT, interpreter
from measure import MIB, Row, best, debugger

COUNT = 256 * MIB // 4
NDARRAY = f"""
import os, numpy
values = numpy.zeros({COUNT}, numpy.float32)
values += 1
os.getppid()
values += 1
os.getppid()
"""
C_ARRAY = f"""
#include <stdlib.h>
#include <unistd.h>
struct {{ float *items; long count; }} values = {{0, {COUNT}}};
int main(void)
{{
    values.items = malloc(values.count * sizeof(float));
    for (int round = 1; round <= 2; round++, getppid())
        for (long i = 0; i < values.count; i++)
            values.items[i] = round;
}}
"""
DICT = """
import os, time
start = time.perf_counter()
table = {{{key}: i for i in range(1_000_000)}}
print(time.perf_counter() - start, flush=True)
os.getppid()
table[(lambda i: {key})(777_777)] = -1
os.getppid()
"""


@contextlib.contextmanager
def changed(name, source):
    """A debugger at the program's second stop, with the snapshot "pre" of its first."""
    with debugger() as dbg:
        (dbg.folder / name).write_text(source)
        if name.endswith(".c"):
            dbg.launch(build(dbg.folder / name), "getppid")
        else:
            dbg.launch(interpreter("stripped"), "getppid", args=[name], env=ENVIRONMENT)
        dbg.save("pre")
        dbg.run_to("getppid")
        yield dbg


def bench_ndarray():
    costs = []
    for name, source in ("values.py", NDARRAY), ("values.c", C_ARRAY):
        with changed(name, source) as dbg:
            costs.append(best(dbg, "memdiff pre", 5))
            assert f"{COUNT:,}" in costs[-1].output, costs[-1].output
    yield Row("A changed 256 MiB ndarray", costs[0].seconds, costs[1].seconds, "the same C array",
              at_most=1.2)


def bench_dict():
    for keys, key in ("int", "i"), ("str", "f'key{i}'"):
        with changed("table.py", DICT.format(key=key)) as dbg:
            naming = best(dbg, "memdiff pre")
            assert "777777 -> -1" in naming.output, naming.output
            yield Row(f"A dict, one of 1M {keys} keys changed", naming.seconds,
                      float(dbg.program_output()), "filling it", at_most=10)
