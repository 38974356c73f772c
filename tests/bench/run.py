#!/usr/bin/python3
"""Runs the benchmarks and prints their ratios against the targets. Exits 1 if one is missed."""

import argparse
import importlib
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
COLUMNS = "{:<52} {:>11} {:>11}  {:<26} {:>9}  {}"


def amount(value, unit):
    if unit == "s" and value < 0.001:
        return f"{value * 1e6:,.0f} us"
    if unit == "s":
        return f"{value * 1000:,.1f} ms" if value < 10 else f"{value:,.1f} s"
    if unit == "B":
        return f"{value / 2**20:,.1f} MiB"
    return f"{value:,.4g} {unit}"


def line(row):
    bounds = [f"{sign} {bound:g}x" for sign, bound in (("<=", row.at_most), (">=", row.at_least))
              if bound is not None]
    target = ", ".join(bounds + ["met" if row.met else "MISSED"]) if bounds else ""
    ratio = f"{row.ratio:,.0f}x" if row.ratio >= 100 else f"{row.ratio:.3g}x"
    return COLUMNS.format(row.work, amount(row.value, row.unit), amount(row.baseline, row.unit),
                          row.against, ratio, target).rstrip()


def benchmarks(name):
    """The generators of Rows that TOPIC or TOPIC.FUNCTION names."""
    topic, _, only = name.partition(".")
    module = importlib.import_module(f"bench_{topic}")
    return [function for key, function in vars(module).items()
            if key.startswith("bench_") and only in ("", key.removeprefix("bench_"))]


def main():
    topics = sorted(file.stem.removeprefix("bench_") for file in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=topics, metavar="TOPIC[.FUNCTION]",
                        help=f"the topics are {', '.join(topics)}; all by default")
    sys.path.insert(1, str(HERE.parent))
    chosen = []
    for name in parser.parse_args().names:
        found = name.partition(".")[0] in topics and benchmarks(name)
        chosen += found or parser.error(f"no benchmark is called {name}")

    print(COLUMNS.format("Work", "Measured", "Baseline", "", "Ratio", "Target"), flush=True)
    missed = 0
    for benchmark in chosen:
        for row in benchmark():
            print(line(row), flush=True)
            missed += not row.met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
