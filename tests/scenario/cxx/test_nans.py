"""NaN stops, summaries and heat maps for containers, whether or not their numbers stay in place."""

import re

import pytest

from harness.browser import documents
from harness.cxx import EIGEN, build_with

# The path at which each function of the program stores its one NaN.
MADE = {"grid": "grid(3,2)", "values": "values[3]", "floats": "floats[3]", "moved": "moved(700)",
        "grown": "grown(7,4)", "roots": "roots[3]", "copied": "copied[53]", "pushed": "pushed[2]",
        "points": "points[7](1)", "rows": "rows[1][3]", "entries": "entries[3]",
        "queue": "queue[2]", "maybe": "maybe.value()", "either": "either.get<1>()"}
LIBRARIES = ["g++", 19]


def program(library):
    return build_with(library, "cxx/nans.cpp", flags=["-std=c++17", *EIGEN])


@pytest.mark.one_version
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("has_what", [False, True])
def test_a_trace_stops_only_at_the_call_that_made_a_nan(dbg, library, has_what):
    dbg.launch(program(library))
    for name in MADE:
        dbg.run(f"memsnap trace step_{name} {name * has_what} --stop-on nan -q")
    dbg.break_at("END")
    for name, path in MADE.items():
        text = dbg.resume()
        assert f"Stopped after function #3 step_{name}: it made a new NaN" in text, text
        assert re.search(rf"  {re.escape(path)}  (\S+ -> )?nan\n", text), text
    assert "Stopped after" not in dbg.resume()


@pytest.mark.one_version
@pytest.mark.parametrize("library", LIBRARIES)
def test_summaries_and_heat_maps(dbg, library):
    dbg.launch(program(library), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    text = dbg.run("memdiff pre")
    for row in ("shape (1000), reallocated; all 1,000 changed; max abs 4 at (0); "
                "1 new NaN at (700)",
                "shape (7,6) -> (8,6), reallocated; (1,2) 3 -> 4; 1 new NaN at (7,4)",
                "size 10, reallocated; [0](2) 2 -> 3, [1](2) 2 -> 3, [2](2) 2 -> 3, ...; "
                "1 new NaN at [7](1)"):
        assert row in text, text
    text = dbg.run("memdiff pre --atol 5 -- moved points")
    assert "999 within atol 5, 1 beyond: (700)" in text
    assert "[7](1) 0 -> nan; 10 within tolerance" in text

    dbg.run("memdiff pre --html -o page.html -- grid values floats")
    page = documents(dbg.folder / "page.html")[0]
    maps = {heat["path"].split("@")[0]: heat for heat in page["heat"]}
    assert maps["values"]["states"] == "3an96a" and maps["floats"]["states"] == "3an196a"
    assert "41 of 1,200 changed" in maps["grid"]["summary"]
    assert "1 new NaN at (3,2)" in maps["grid"]["summary"]
    assert maps["grid"]["states"].count("n") == 1 and sorted(maps["grid"]["shape"]) == [30, 40]

    dbg.run_to("END")
    dbg.save("pre")
    dbg.run_to("SCATTERED")
    assert "First new NaN: cloud[80](0)  0 -> nan" in dbg.run("memdiff pre")


@pytest.mark.one_debugger
def test_a_matrix_with_another_shape_in_another_run(dbg):
    dbg.launch(program("g++"), "BEFORE")
    dbg.save("first")
    dbg.restart("AFTER")
    text = dbg.run("memdiff first -- grown")
    assert "shape (7,6) -> (8,6); (1,2) 3 -> 4" in text
    assert not re.search(r"grown\(.*\(new\)", text), text
