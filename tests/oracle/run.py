#!/usr/bin/python3
"""Counts the named, guessed, fresh, unnamed and wrong changes in diffs of SQLite."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])

from harness import drivers  # noqa: E402
from oracle import judge, sqlite  # noqa: E402


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(sqlite.CASES))
    parser.add_argument("--faults", type=int, default=5, metavar="N", help="list N for each case")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="keep each case's JSON and cores there")
    options = parser.parse_args()
    for name in set(options.cases) - set(sqlite.CASES):
        parser.error(f"no case is called {name}; there are {', '.join(sqlite.CASES)}")

    gdb, faults = drivers.known()["gdb"], 0
    print(f"{'':12}" + "".join(f"{verdict:>18}" for verdict in judge.VERDICTS))
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.cases or sqlite.CASES:
            folder = (options.keep or Path(temporary)).resolve() / name
            with gdb.start(folder, echo=False) as dbg, \
                    gdb.start(folder / "witness", plugin=False, echo=False) as witness:
                diff, judgement = sqlite.compare(dbg, witness, sqlite.CASES[name])
            (folder / "diff.json").write_text(json.dumps(diff.document, indent=1))
            print(f"{name:12}{judgement}", flush=True)
            for fault in judgement.faults[:options.faults]:
                print(f"    {fault}")
            if len(judgement.faults) > options.faults:
                print(f"    ... {len(judgement.faults):,} faults in all")
            faults += len(judgement.faults)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
