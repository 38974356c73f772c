"""--record and --against for a function. The levels start at 64, and each call halves them."""

import pytest

from harness import build
from harness.standalone import diff_files, memsnap
from harness.traces import Trace

WHOLE, LEVELS = "drain", "drain t->levels@8"


def program(debug="-g"):
    return build("recorded_calls.c", debug=debug)


def record(folder, subject, *arguments, debug="-g"):
    file = folder / f"{''.join(arguments)}{debug}.msnap"
    memsnap("run", "--function", *subject.split(), "-q", "--record", file, "--", program(debug),
            *arguments, status=0)
    return file


@pytest.mark.one_version
@pytest.mark.parametrize("subject, path", [(LEVELS, "t->levels[5]"),
                                           (WHOLE, "reservoir->levels[5]")])
def test_stops_after_the_guilty_call(dbg, tmp_path, subject, path):
    good = record(tmp_path, subject)
    dbg.launch(program(), "main", ["good"])
    trace = Trace(dbg, f"{subject} --against {good}")
    assert "Traced 5 calls of drain; the same results" in dbg.resume()
    assert trace.take()[0].document["divergence"] is None

    dbg.restart("main", ["leak"])
    dbg.resume()
    (diff,) = trace.take()
    assert diff.values() == {path: ("8", "7")}
    assert diff.document["divergence"]["index"] == dbg.evaluate("call") == 3
    assert diff.document["divergence"]["inputs_differ"] is (None if subject == WHOLE else False)
    call = diff.document["call"]
    assert call["arguments"] == [{"name": "share", "value": "0.5"}]
    assert call["site"] == "{}:{}".format(*dbg.program.mark("CALL"))
    assert dbg.diff("_prev", resolve=False).values()[path] == ("16", "7")


@pytest.mark.parametrize("fault, inputs", [("leak", []), ("share", [("share", "caller")]),
                                           ("refill", [("t->levels", "copy")])])
def test_two_recordings_of_two_builds(tmp_path, fault, inputs):
    good, bad = record(tmp_path, LEVELS, debug="-g -no-pie"), record(tmp_path, LEVELS, fault)
    divergence = diff_files(good, bad, resolve=False).document["divergence"]
    assert (divergence["index"], divergence["inputs_differ"]) == (3, bool(inputs))
    assert [(each["name"], each["origin"]) for each in divergence["inputs"]] == inputs


@pytest.mark.one_version
@pytest.mark.parametrize("cc", ["g++", "clang++-19"])
def test_an_object_in_optimised_code(dbg, cc):
    """Its pointers differ in every run, and the function begins with another that is inlined."""
    dbg.load(build("recorded_objects.cpp", cc=cc, debug="-g -O2"))
    dbg.randomize()
    first = Trace(dbg, "advance domain --record good.msnap", "first.jsonl")
    dbg.restart(None)
    heights = first.take()[0].arrays["domain.heights"]
    assert (heights["elements"], heights["changed"]) == (64, 64)

    trace = Trace(dbg, "advance domain --against good.msnap")
    dbg.restart(None)
    assert trace.take()[0].document["divergence"] is None
    dbg.restart(None, [3])
    (diff,) = trace.take()
    assert diff.document["divergence"]["index"] == 2
    assert diff.values() == {f"domain.heights[{i}]": ("4", "5") for i in range(64)}
    assert [each["text"] for each in diff.document["divergence"]["inputs"]] == [
        "rate  2 -> 3: an argument from the host",
        "seed  ? -> ?: this argument could not be compared"]
