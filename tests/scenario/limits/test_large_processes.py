"""Processes with many threads, libraries, mappings and frames."""

import os

import pytest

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
