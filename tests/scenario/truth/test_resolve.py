"""`memsnap resolve`, and the check of every diff's paths that rests on it."""

import json

import pytest

from harness import build
from harness.resolving import check_paths

pytestmark = pytest.mark.one_version


@pytest.fixture(scope="module")
def stopped(module_dbg):
    dbg = module_dbg
    dbg.launch(build("truth/resolve.c", flags="-pthread"), "BEFORE")
    dbg.first = dbg.evaluate("current")
    dbg.save("pre")
    dbg.save("part *current")
    dbg.run_to("AFTER")
    dbg.save("post")
    return dbg


def answers(dbg, words, ok=True):
    file = dbg.folder / "answers.json"
    assert dbg.attempt(f"memsnap resolve --json -o {file} {words}").ok == ok
    return json.loads(file.read_text())["answers"]


def address(dbg, words):
    return int(answers(dbg, words)[0]["address"], 16)


def test_pointers_are_followed_through_the_chosen_memory(stopped):
    now = stopped.evaluate("current")
    assert answers(stopped, "current->id current->tries") == [
        {"what": "current->id", "address": hex(now), "size": 4, "type": "int"},
        {"what": "current->tries", "address": hex(now + 4), "size": 1, "type": None,
         "bit_offset": 1, "bit_size": 5}]
    assert address(stopped, "--in pre *current") == stopped.first != now
    assert stopped.run("memsnap resolve *later") == f"*later  {now:#x}+8  struct job\n"


def test_threads_and_frames(stopped):
    in_step = stopped.address("count")
    stopped.select_frame(1)
    in_main = stopped.address("count")
    stopped.select_frame(0)
    for side in "", "--in pre":
        assert address(stopped, f"{side} count") == in_step
        assert address(stopped, f"{side} --frame 1 count") == in_main
        assert address(stopped, f"{side} --thread 2 work::count") == \
            stopped.evaluate("workers_count")
        assert address(stopped, f"{side} --thread 2 own") == stopped.evaluate("workers_own")


def test_what_leads_nowhere(stopped):
    null, fine, value, hard = answers(stopped, "--in pre later->id later 7 'count + count'", False)
    assert "null pointer" in null["error"] and not null["unread"]
    assert fine["size"] == 8 and "no address" in value["error"] and "error" in hard
    assert answers(stopped, "--in part later->id", False)[0]["unread"]
    assert "1 of 2" in stopped.error("memsnap resolve nosuch later")
    for words, cause in [("", "at least one"), ("--in nosuch later", "nosuch"),
                         ("--thread 9 later", "no thread 9"), ("--frame 99 later", "no frame 99"),
                         ("--frame -99 later", "no frame -99"), ("--frame x later", "a number")]:
        assert cause in stopped.error(f"memsnap resolve {words}")


def test_the_harness_refuses_a_path_that_leads_elsewhere(stopped):
    diff = stopped.diff("pre post -A", resolve=False)
    [change] = diff.changes = [c for c in diff.of_kind("modified")
                               if (c["path"] or "").endswith("->id")]
    check_paths(diff, stopped.resolve, "pre", "post")
    del change["fresh"]
    with pytest.raises(AssertionError, match="->id in OLD"):
        check_paths(diff, stopped.resolve, "pre", "post")
    change.update(fresh=True, path="current->done")
    with pytest.raises(AssertionError, match="->done in NEW"):
        check_paths(diff, stopped.resolve, "pre", "post")
