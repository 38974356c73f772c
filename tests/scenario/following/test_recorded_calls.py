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


def test_an_argument_that_cannot_be_read_is_not_called_the_same(tmp_path):
    good, bad = record(tmp_path, LEVELS, debug="-g -Og"), record(tmp_path, LEVELS, "share")
    assert "share  ? -> 0.25: this argument could not be compared" in memsnap(
        "diff", good, bad, status=1).stdout
