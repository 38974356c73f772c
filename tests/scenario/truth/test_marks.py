"""Every format marks guesses and fresh values, and `via` is the best pointer into a block."""

import csv
import io

import pytest

from harness import build


@pytest.mark.one_version
@pytest.mark.parametrize("cc", ["gcc", "clang-19"])
def test_marks_and_via(dbg, cc):
    dbg.launch(build("truth/marks.c", cc=cc), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    dbg.save("post")
    diff = dbg.diff("pre post")
    expected = {"plain": (False, False), "samples[70]": (True, False),
                "request.agent->length": (False, True)}
    assert {p: ("guess" in diff[p], "fresh" in diff[p]) for p in expected} == expected
    assert [array["guess"] for array in diff.arrays.values()] == [True]

    table = csv.DictReader(io.StringIO(dbg.run("memdiff pre post --csv --marks")))
    marks = {row["path"]: (row["guess"] == "true", row["fresh"] == "true") for row in table}
    assert table.fieldnames[-3:] == ["new", "guess", "fresh"]
    assert expected.items() <= marks.items()
    assert "--csv" in dbg.error("memdiff pre post --marks")

    for options in ("", "-A"):
        text = " ".join(dbg.run(f"memdiff pre post {options}").split())
        assert "? +0x118 4 samples[70] 0 -> 3" in text and "11 -> 5" not in text
        assert text.index("plain") < text.index("samples") < text.index("{length = 5, hash = 7}")
        assert text.count("? marks") == text.count("(new) marks") == 1
    page = dbg.run("memdiff pre post --html")
    assert '"samples[70] ?"' in page and '"(new)","5"' in page
    assert page.count("? marks") == page.count("(new) marks") == 1

    assert {c["via"] for c in diff.changes if "via" in c} == {"request.pool", "owner->buffer"}
