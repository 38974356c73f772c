"""Large processes, and what happens past the limits in docs/limits.md."""

import os
import re

import pytest

from harness import build
from harness.crowd import crowd

SHARE = 1 if os.environ.get("MEMSNAP_TEST_LONG") else 10
THREADS, LIBRARIES, MAPPINGS, FRAMES = (count // SHARE for count in (200, 500, 50_000, 10_000))


@pytest.mark.one_version
def test_many_threads_libraries_mappings_and_frames(dbg):
    with crowd(dbg, THREADS, LIBRARIES, MAPPINGS, FRAMES) as pages:
        dbg.save("pre")
        dbg.run_to("AFTER")
        changes = dbg.diff("pre").changes
        assert len(dbg.run("memdiff pre").splitlines()) < 80

    def named(name):
        return [c for c in changes if (c["path"] or "").endswith(name) and c["new"] == "1"]

    assert len({c["thread"] for c in named("progress")}) == THREADS
    assert len({c["thread"] for c in named("per_thread")}) == THREADS
    assert len({c["path"] for c in named("member_count")}) == LIBRARIES
    assert len({c["frame"] for c in named("link.visits")}) == FRAMES
    assert {int(c["address"], 16) for c in changes} >= set(
        range(pages, pages + MAPPINGS * 4096, 2 * 4096))


@pytest.mark.one_debugger
def test_past_each_limit_under_caps_on_memory_and_time(start_debugger, tmp_path):
    dbg = start_debugger(wrapper=["prlimit", f"--data={2 << 30}", "--cpu=20"])
    source = tmp_path / "deep.c"
    source.write_text(
        "struct s0 { int x; };\n"
        + "".join(f"struct s{n + 1} {{ struct s{n} m; }};\n" for n in range(200))
        + "struct s100 within; struct s200 beyond;\n"
        + f"int rank16{'[1]' * 16}, rank17{'[1]' * 17}, flat[64];\n"
        + "int main(void) {\n"
        + "    *(int *)&within = *(int *)&beyond = *(int *)rank16 = *(int *)rank17 = 1; // BEFORE\n"
        + "    return 0; // AFTER\n}\n")
    dbg.launch(build(source), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")

    diff = dbg.diff("pre")
    assert diff["within" + ".m" * 100 + ".x"]["new"] == "1"
    assert diff["rank16" + "[0]" * 16]["new"] == "1"
    for name in "beyond", "rank17":
        [change] = [c for c in diff.changes if (c["path"] or "").startswith(name)]
        assert change["new_hex"].startswith("01")

    dbg.save("n" * 200 + " flat")
    dbg.save("a " + "(" * 50 + "flat" + ")" * 50)
    for command, limit in {
            "memsnap save " + "n" * 201: "200",
            "memsnap save a " + "(" * 5000 + "flat" + ")" * 5000: "200 deep",
            "memsnap save a " + "*" * 5000 + "flat": "200 deep",
            "memsnap save a flat -t int" + "*" * 5000: "type",
            f"memsnap save a flat@{1 << 62}": "do not fit",
            "memdiff pre --shape " + "x".join("1" * 9) + " -- flat": "up to 8",
            "memsnap set threads 65": "1 to 64",
            "memsnap set device-timeout 1000001": "1 to 1000000",
            "memsnap blame flat": "4 hardware watchpoints",
    }.items():
        assert re.search(limit, dbg.error(command))
    assert dbg.diff("pre").values() == diff.values()
