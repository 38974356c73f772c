"""A diff's JSON, checked against the rules that every diff obeys."""

import json

HIDDEN_CLASSES = {"dead-stack", "allocator", "freed", "loader", "debugger", "per-process",
                  "relocated", "ignored", "tolerance", "noise", "leftover"}
CLASSES = {"global", "local", "tls", "heap", "device", "other"} | HIDDEN_CLASSES
CORRUPTION = {"heap-header-overwritten", "write-after-free", "field-overflow", "padding-changed",
              "double-free", "bad-free", "block-overflow", "objects-overlap"}


def differing_addresses(change):
    """The addresses of the bytes that differ in a modified change, from its own hex."""
    old, new = bytes.fromhex(change["old_hex"]), bytes.fromhex(change["new_hex"])
    assert len(old) == len(new) == change["size"], change
    start = int(change["address"], 16)
    return [start + i for i, (a, b) in enumerate(zip(old, new)) if a != b]


def _reject(constant):
    raise ValueError(f"{constant} is not JSON")


class Diff:
    """`diff["config.id"]` is the one change with that path; `document` is the whole JSON."""

    def __init__(self, document):
        self.document = document
        self.changes = document["changes"]
        self.totals = document["totals"]
        self.hidden = self.totals["hidden"]
        self.arrays = {array["path"]: array for array in document["arrays"]}
        self.warnings = {warning["code"]: warning["text"] for warning in document["warnings"]}
        self._check()

    @classmethod
    def parse(cls, text):
        return cls(json.loads(text, parse_constant=_reject))

    @classmethod
    def parse_lines(cls, text):
        """The diffs of a trace, which writes one a line."""
        return [cls.parse(line) for line in text.splitlines()]

    def _check(self):
        assert self.document["schema"] == 1
        assert set(self.hidden) <= HIDDEN_CLASSES
        for change in self.changes:
            assert change["kind"] in ("modified", "added", "removed"), change
            assert change["class"] in CLASSES, change
        if not self.document["complete"]:
            return
        listed = len({(change["space"], address) for change in self.of_kind("modified")
                      for address in differing_addresses(change)})
        totals = self.totals
        assert listed + totals["omitted"] + sum(self.hidden.values()) == totals["changed"], \
            f"{listed} listed bytes do not complete {totals}"
        assert totals["runs"] <= totals["changed"] <= totals["compared"], totals

    def __getitem__(self, path):
        found = [change for change in self.changes if change["path"] == path]
        assert len(found) == 1, f"{len(found)} changes of {path} among {self.paths[:60]}"
        return found[0]

    def __contains__(self, path):
        return path in self.paths

    def __repr__(self):
        return f"Diff({self.totals}, {self.paths[:60]})"

    @property
    def paths(self):
        return [change["path"] for change in self.changes]

    def of_kind(self, kind):
        return [change for change in self.changes if change["kind"] == kind]

    def of_class(self, name):
        return [change for change in self.changes if change["class"] == name]

    def at(self, address):
        """The changes whose bytes include this address."""
        return [c for c in self.changes if 0 <= address - int(c["address"], 16) < c["size"]]

    def values(self, *classes):
        """{path: (old, new)} of the named, modified changes, of these classes or of all."""
        return {c["path"]: (c.get("old"), c.get("new")) for c in self.of_kind("modified")
                if c["path"] and (not classes or c["class"] in classes)}
