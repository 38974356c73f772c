"""Traces that write JSON to a file."""

from .diff import Diff


class Trace:
    """Starts `memsnap trace WORDS`. Each `take` gives the diffs written since the last."""

    def __init__(self, dbg, words, file="trace.jsonl"):
        self.file = dbg.folder / file
        self.seen = 0
        result = dbg.attempt(f"memsnap trace {words} --json -o {self.file}")
        assert result.ok and "hit breakpoint" not in result.output + result.error, result
        self.reply = result.output

    def take(self):
        diffs = Diff.parse_lines(self.file.read_text())[self.seen:]
        self.seen += len(diffs)
        return diffs


def calls(diffs):
    return [(diff.document["call"]["name"], diff.document["call"]["index"]) for diff in diffs]


def warned(diff):
    """All of a diff's warnings, as one text."""
    return "\n".join(warning["text"] for warning in diff.document["warnings"])


def is_uncompared(diff, reason):
    """Nothing is claimed to be unchanged, and a warning says why."""
    return diff.totals["compared"] == 0 < diff.totals["unreadable"] and reason in warned(diff)
