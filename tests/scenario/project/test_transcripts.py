"""The transcripts in the manual are what memsnap prints."""

import difflib
import os

import pytest

from harness import ROOT
from harness.transcripts import corrected, find, reconcile

PAGES = [page for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
         if any(find(page.read_text()))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page(page, tmp_path):
    written = page.read_text()
    true = corrected(written, tmp_path)
    if true != written and os.environ.get("MEMSNAP_UPDATE_DOCS"):
        page.write_text(true)
    elif true != written:
        changes = difflib.unified_diff(written.splitlines(True), true.splitlines(True),
                                       page.name, "what memsnap prints")
        pytest.fail(f"{''.join(changes)}\nMEMSNAP_UPDATE_DOCS=1 rewrites the page", pytrace=False)


@pytest.mark.parametrize("shown, real, expected", [
    ("a|...|d", "a|b|c|d", "a|...|d"),
    ("a|...|d|", "A|b|c|D", "A|...|D|"),
    ("a|b", "a|b|c", "a|b|c"),
    ("x 0x555555558040 pid 1", "x 0x7ffff7a00010 pid 22", "x 0x555555558040 pid 1"),
    ("+0x10  1 -> 2", "+0x14  1 -> 2", "+0x14  1 -> 2"),
    ("3 bytes changed in 2 runs", "4 bytes changed in 2 runs", "4 bytes changed in 2 runs"),
    ("3 bytes changed in 2 runs", "9 bytes changed in 4 runs||Not shown: loader 6 B (--show CLASS)",
     "3 bytes changed in 2 runs"),
    ("Not shown: loader 1 B, ignored 5 B", "Not shown: ignored 6 B", "Not shown: ignored 6 B"),
])
def test_what_counts_as_drift(shown, real, expected):
    assert reconcile(shown.split("|"), real.split("|")) == expected.split("|")


def test_a_transcript_is_run_or_says_why_not(tmp_path):
    block = "```\n$ memsnap complete siz\nsized\n```\n"
    assert corrected("<!-- run -->\n" + block, tmp_path).endswith("siz\nsize\n```\n")
    assert corrected("<!-- not run: it needs a GPU -->\n" + block, tmp_path).endswith(block)
    for comment in "", "<!-- a remark -->\n", "<!-- not run -->\n":
        with pytest.raises(AssertionError, match="the transcript at line"):
            corrected(comment + block, tmp_path)
