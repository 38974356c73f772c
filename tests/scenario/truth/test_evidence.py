"""A name is a fact, a deduction or a marked guess. Expected values come from evidence.c."""

import re

import pytest

from harness import build

pytestmark = pytest.mark.one_version


@pytest.mark.parametrize("cc", ["gcc", "clang-19"])
def test_names_rest_on_evidence(dbg, cc):
    dbg.launch(build("truth/evidence.c", cc=cc), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    reused = [c for c in diff.of_class("heap") if c.get("via") == "untyped"]
    assert reused and not [path for path in diff.paths if path and "under_untyped" in path]
    heap = [c for c in diff.of_class("heap") if c not in reused]
    assert {c["path"]: c["new"] for c in heap if c["path"] and not c.get("guess")} == {
        "request.in->start[30]": "1",
        "machine->ops": "15",
        "stack.items[0]->z": "3",
        "small_stack.slots[0]->z": "4",
        "counted->words[30]": "31",
        "first_field[0]": "6",
        "weights[5]": "1.5",
    }
    assert {c["path"]: c["new"] for c in heap if c.get("guess")} == {
        "first_field[1]": "7", "title@24": "hello",
        "under_text->balance": str(int.from_bytes(b"Cars", "little"))}
    # The accounts, the price, what follows the span, and what only a disputed slot leads to.
    assert sorted(c["new_hex"] for c in heap if not c["path"]) == ["05", "08", "09", "0c", "4d"]
    assert not diff.warnings and not any("also" in c for c in heap)

    text = dbg.run("memdiff pre")
    assert re.search(r"\n\? .* first_field\[1\] +0 -> 7", text) and text.count("? marks") == 1
    assert "two types" not in text
    assert "is a guess" in dbg.run(f"memsnap where {diff['first_field[1]']['address']}")
    assert "is a guess" not in dbg.run(f"memsnap where {diff['weights[5]']['address']}")
