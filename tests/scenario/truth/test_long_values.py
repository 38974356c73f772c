"""Text and unions of more than 4 KiB are listed by their changed stretches."""

import csv
import io

import pytest

from harness import build


@pytest.mark.one_version
def test_every_format_lists_stretches(dbg):
    dbg.launch(build("truth/long_values.cpp"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    dbg.save("post")
    stretches = {
        "arena[500000]": ("97", "98"),
        "arena[600000]@9": ("aaaaaaaaa", "one a two"),
        "zeros[70000]@3": ("000000", "780079"),
        "line[0]@6": ("hello", "help"),
        "rewritten[0]@4096": ("", "r" * 4096),
        "rewritten[4096]@4096": ("", "r" * 4096),
        "rewritten[8192]@1808": ("", "r" * 1808),
        "either+4000": ("00", "75"),
        "allocated[7000]@4": ("mmmm", "heap"),
        "edited[9000]@6": ("eeeeee", "string"),
        "grown": ("size 1048576", "size 1048580"),
    }
    diff = dbg.diff("pre post")
    assert stretches.items() <= diff.values().items()
    assert diff["limit"]["size"] == 4096 and not diff.warnings
    assert diff["zeros[70000]@3"]["type"] is None
    assert {m["path"]: m["new"] for m in diff["either+4000"]["members"]} == {
        "either.text[4000]": "117", "either.numbers[1000]": "117"}
    for path in ("arena[600000]@9", "allocated[7000]@4", "edited[9000]@6"):
        [change] = dbg.diff(f"pre post -- {path}").changes
        assert (change["address"], change["new"]) == (diff[path]["address"], diff[path]["new"])

    table = dbg.run("memdiff pre post --csv")
    rows = {row["path"]: (row["old"], row["new"]) for row in csv.DictReader(io.StringIO(table))}
    assert stretches.items() <= rows.items()
    assert len(table) < 20_000 and len(dbg.run("memdiff pre post --json")) < 100_000

    text = " ".join(dbg.run("memdiff pre post -A").split())
    page = dbg.run("memdiff pre post --html")
    for row in ("arena[500000] 97 'a' -> 98 'b'", 'arena[600000]@9 "aaaaaaaaa" -> "one a two"',
                'line[0]@6 "hello" -> "help"', 'allocated[7000]@4 "mmmm" -> "heap"'):
        assert row in text and row.split()[0] in page
    assert "terminator" not in text
