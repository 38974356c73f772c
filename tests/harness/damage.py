"""Verbs for hunting damage: `memsnap verify`, and typing the commands that it and a diff print."""

import json


def verify(dbg, words=""):
    """The JSON of `memsnap verify WORDS`. The command must succeed just if the heap is sound."""
    file = dbg.folder / "verify.json"
    file.unlink(missing_ok=True)
    result = dbg.attempt(f"memsnap verify --json -o {file} {words}")
    document = json.loads(file.read_text())
    assert result.ok == (document["verdict"] == "sound"), result.error
    return document


def doubts(document):
    return " ".join(entry["text"] for entry in document["not_checked"] if entry["doubt"])


def warning(diff, code):
    """The first warning with that code, with its `text` and its `next` commands."""
    found = [entry for entry in diff.document["warnings"] if entry["code"] == code]
    assert found, f"no {code} among {diff.warnings}"
    return found[0]


def writes(dbg):
    """What `memsnap blame` has recorded, the oldest first."""
    file = dbg.folder / "blame.json"
    dbg.run(f"memsnap blame --json -o {file}")
    return json.loads(file.read_text())["writes"]


def line_of(write):
    return write["file"].rsplit("/")[-1], write["line"]
