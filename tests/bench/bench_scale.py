"""Cost against the number of threads, libraries, mappings and frames: ten times as many."""

import tempfile
from pathlib import Path

from harness import build
from harness.crowd import crowd
from measure import Row, cost, debugger

LINEAR = 15  # ten, and room for caches and sorting


def costs(name, **counts):
    """The CPU seconds of each command in one debugger."""
    with debugger(name) as dbg:
        with crowd(dbg, **counts):
            spent = {"save": cost(dbg, "memsnap save pre").cpu_seconds}
            dbg.run_to("AFTER")
            for work, command in {
                    "diff": "memdiff pre", "JSON": "memdiff pre --json -o out",
                    "--stat": "memdiff pre --stat", "export": "memsnap export pre -o out.msnap",
            }.items():
                spent[work] = cost(dbg, command).cpu_seconds
        with crowd(dbg, **counts):
            spent["import"] = cost(dbg, "memsnap import out.msnap").cpu_seconds
            spent["two runs"] = cost(dbg, "memdiff pre").cpu_seconds
    return spent


def compare(kind, count):
    for name in "lldb-19", "gdb":
        few, many = costs(name, **{kind: count // 10}), costs(name, **{kind: count})
        for work in few:
            yield Row(f"{name}, {count:,} {kind}: {work}", many[work], few[work],
                      "a tenth as many", at_most=LINEAR)


def bench_threads():
    yield from compare("threads", 200)


def bench_libraries():
    yield from compare("libraries", 500)


def bench_mappings():
    yield from compare("mappings", 50_000)


def bench_frames():
    yield from compare("frames", 10_000)


def cost_of_naming(count):
    with tempfile.TemporaryDirectory() as folder, debugger() as dbg:
        source = Path(folder, "globals.c")
        source.write_text(
            "".join(f"int global_{n};\n" for n in range(count))
            + "int main(void) {\n    int local = 0; // BEFORE\n"
            + "".join(f"    global_{n} = 1;\n" for n in range(count))
            + "    return local; // AFTER\n}\n")
        dbg.launch(build(source), "BEFORE")
        dbg.save("pre")
        dbg.run_to("AFTER")
        return cost(dbg, "memdiff pre --json -o out").cpu_seconds


def bench_globals():
    yield Row("20,000 changed globals: JSON", cost_of_naming(20_000), cost_of_naming(2_000),
              "a tenth as many", at_most=LINEAR)
