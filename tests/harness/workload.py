"""Judges what memsnap says of any allocator by tests/programs/allocator_workload.c's own record."""

from .programs import build
from .standalone import launcher_environment, memsnap

STOPS = ["START", "BEFORE", "AFTER"]


def workload(flags="", **options):
    return build("allocator_workload.c", flags=f"-pthread {flags}", **options)


def record(dbg, name):
    """{(address, usable size)} of the blocks in one of the program's files."""
    lines = (dbg.folder / name).read_text().splitlines()
    return {(int(address), int(usable)) for address, _, usable in map(str.split, lines)}


def run_workload(dbg, program, seed=1, env=None):
    """Leaves it stopped at AFTER, with the snapshots `start`, `before` and `after`."""
    dbg.launch(program, STOPS[0], args=[seed], env=env)
    for stop in STOPS:
        if stop != STOPS[0]:
            dbg.run_to(stop)
        dbg.save(stop.lower())


def blocks_of(diff, kind):
    return {(int(c["address"], 16), c["size"]) for c in diff.of_kind(kind) if "block" in c}


def assert_agrees(diff, old, new):
    """The diff has just the blocks that came and went, and lists nothing of the allocator's."""
    assert len(new - old) > 100
    assert blocks_of(diff, "added") == new - old
    assert blocks_of(diff, "removed") == old - new
    assert not diff.warnings
    starts = {address for address, _ in new}
    for change in diff.of_class("heap"):
        if change["kind"] == "modified" and change.get("path") != "account->balance":
            assert int(change.get("block", "0"), 16) in starts, change


def assert_blocks_agree(dbg):
    """After `run_workload`: every live block has its bounds, and every other one is free."""
    before, after = record(dbg, "before"), record(dbg, "after")
    assert_agrees(dbg.diff("start before"), set(), before)
    assert_agrees(dbg.diff("start after"), set(), after)
    diff = dbg.diff("before")
    assert_agrees(diff, before, after)
    assert diff.values()["account->balance"] == ("0", "250")
    return diff


def check(driver, folder, function, *command, status, options=""):
    """All that `memsnap check` prints of a function."""
    done = memsnap("check", "--debugger", driver.family, "--function", function, *options.split(),
                   "--", *command, status=status, cwd=folder,
                   env=launcher_environment(driver, folder))
    return done.stdout + done.stderr
