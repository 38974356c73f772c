"""Ninja, built on libc++, as it finds out what is out of date. Its own output is the truth."""

import os
import re
import shlex

import pytest

from harness import Program, cxx
from harness.damage import verify
from harness.sources import debian_source

VERSION = 19
SCREEN = 50
# In two units, which is quick. Only deps_log.cc has names that clash with another file's.
BUILD = ("for f in $(ls src/*.cc | grep -Ev 'test|win32|bench|browse|deps_log|\\.in\\.'); "
         "do echo \"#include \\\"$f\\\"\"; done > all.cc")
EDGES = [("a.o", ["a.c"]), ("b.o", ["b.c", "a header with a rather long name.h"]),
         ("app", ["a.o", "b.o"])]


def ninja():
    command = [cxx.LIBCXX_COMPILERS[VERSION], "-g", "-w", *cxx.libcxx_headers(VERSION), "all.cc",
               "src/deps_log.cc", *cxx.libcxx_libraries(VERSION), "-o", "ninja"]
    return Program(debian_source("ninja-build", BUILD, shlex.join(command)) / "ninja")


def write_project(folder):
    """Gives each file's time in nanoseconds, which is 0 to Ninja if it is missing."""
    times = {output: 0 for output, _ in EDGES}
    manifest = "rule cc\n  command = true\n"
    for output, inputs in EDGES:
        manifest += f"build {output}: cc {' '.join(n.replace(' ', '$ ') for n in inputs)}\n"
        for name in (name for name in inputs if name not in times):
            times[name] = (1000 + len(times)) * 10**9
            (folder / name).touch()
            os.utime(folder / name, ns=(times[name], times[name]))
    (folder / "build.ninja").write_text(manifest)
    return times


@pytest.mark.one_version
def test_finding_what_is_out_of_date(dbg):
    times = write_project(dbg.folder)
    dbg.launch(ninja(), "DependencyScan::RecomputeDirty", args=["-n"])
    dbg.save("pre")
    dbg.run_to("Builder::AlreadyUpToDate")
    text, diff = dbg.run("memdiff pre"), dbg.diff("pre")
    assert len(text.splitlines()) <= SCREEN and ".__" not in text and not diff.warnings
    assert re.search(r"builder\.plan_\.want_ +size 0 -> 3; ", text)
    assert re.search(r"builder\.plan_\.ready_ +size 0 -> 2; ", text)
    assert verify(dbg)["verdict"] == "sound"
    kept = [c for c in diff.of_class("heap") if c["kind"] == "modified" and not c.get("fresh")]
    assert all(change["path"] and not change.get("guess") for change in kept)

    dbg.select_frame(2)
    for number, (_, inputs) in enumerate(EDGES):
        for place, name in enumerate(inputs):
            path = f"ninja.state_.edges_[{number}]->inputs_[{place}]->mtime_"
            assert dbg.diff(f"pre -- {path}").values() == {path: ("-1", str(times[name]))}

    # State::Dump lists the files in the order in which their hash table has them.
    dbg.evaluate("(ninja.state_.Dump(), (int)fflush(0))")
    order = re.findall(r"^(.*) (?:dirty|clean) \[id", dbg.program_output(), re.M)
    assert sorted(order) == sorted(times)
    by_place = {int(found[1]): change["new"] for change in kept
                if (found := re.search(r"paths_\[#(\d+)\]->mtime_$", change["path"]))}
    assert len(by_place) >= len(times) - 1
    assert by_place == {place: str(times[order[place]]) for place in by_place}
