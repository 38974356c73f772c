"""What a diff says through a description."""

import collections

from .diff import differing_addresses

FIRST_SCREEN = 24  # lines


def named_shares(diff):
    """The share of changed heap bytes that have a name: without noise, and with it."""
    counts = collections.Counter()
    for change in diff.of_class("heap"):
        if change["kind"] == "modified":
            is_named = bool(change["path"] or change.get("container")) and not change.get("guess")
            counts[is_named, bool(change.get("noise"))] += len(differing_addresses(change))
    return (counts[True, False] / (counts[True, False] + counts[False, False]),
            (counts[True, False] + counts[True, True]) / sum(counts.values()))


def claims(diff):
    """(path, old, new) for each value that it names. A side that has no value gives None."""
    for change in diff.of_kind("modified"):
        if change.get("noise") or change.get("guess"):
            continue
        for element in change.get("elements", []):
            yield element["path"], element.get("old"), element.get("new")
        if change["path"]:
            yield (change["path"],
                   None if change.get("fresh") else change.get("old_value", change["old"]),
                   change.get("new_value", change["new"]))


def assert_step(dbg, name, *words, share=0.9):
    """`memdiff pre` has the words in one line of its first screen, and names that share."""
    screen = dbg.run("memdiff pre").splitlines()[:FIRST_SCREEN]
    assert any(all(word in line for word in words) for line in screen)
    diff = dbg.diff("pre")
    shares = named_shares(diff)
    print(f"named in {name}: {shares[0]:.0%} without noise, {shares[1]:.0%} with it")
    assert shares[0] >= share and not diff.warnings
    return diff
