"""`memsnap restore` writes back what differs, and nothing at all if any check fails."""

import pytest

from harness import build


def test_restore(dbg):
    dbg.launch(build("rewind.c"), "BEFORE")
    total, flags, shared = dbg.address("total"), dbg.address("flags"), dbg.evaluate("shared")
    dbg.save("pre")
    dbg.save("small total")
    dbg.run_to("VISITING")

    assert "--force" in dbg.error("memsnap restore pre")
    assert "not in the snapshot" in dbg.error("memsnap restore small total flags")
    assert "'visitor' is on the stack" in dbg.error("memsnap restore pre total visitor")
    assert dbg.peek(total, 1) == bytes([20])
    assert dbg.run("memsnap restore small") == "Restored 1 byte from small.\n"
    assert dbg.peek(total, 1) == bytes([1]) and dbg.evaluate("total") == 1
    assert "Nothing to restore" in dbg.run("memsnap restore pre total")
    dbg.run("memsnap restore pre flags.mode")
    assert dbg.peek(flags, 1) == bytes([5 << 3])

    # It returns from a call that the snapshot knows nothing of, and prints the old values.
    assert "shared memory stays" in dbg.run("memsnap restore pre --force")
    dbg.run_to("SEALED")
    assert dbg.program_output() == "1 10 first 1\n"
    assert "Restored 2 bytes" in dbg.run("memsnap restore pre shared@4")
    assert dbg.peek(shared, 4) == bytes(4)

    assert "read-only" in dbg.error("memsnap restore pre total sealed@1")
    assert "is gone" in dbg.error("memsnap restore pre total gone@1")
    assert "is gone" in dbg.error("memsnap restore pre --force")
    assert dbg.peek(total, 1) == bytes([30])

    dbg.kill()
    dbg.restart("VISITING")
    assert "another run" in dbg.error("memsnap restore small --force")


@pytest.mark.one_version
def test_an_exec_begins_another_run(dbg):
    """Though the pid, the file and every address are the same."""
    dbg.launch(build("page_churn.c"), "CHURNED", args=[1, 0])
    dbg.save("pre state")
    if dbg.driver.family == "lldb":
        dbg.run("settings set target.process.stop-on-exec false")
    dbg.run_to("ROUND")
    assert "another run" in dbg.error("memsnap restore pre")


@pytest.mark.one_version
def test_a_freed_block_is_not_written(dbg):
    dbg.launch(build("freed.c"), "BEFORE")
    kept, lost = dbg.evaluate("kept"), dbg.evaluate("lost")
    dbg.save("pre kept@8 lost@8")
    dbg.run_to("AFTER")
    freed = dbg.peek(lost, 64)
    assert "corrupt the heap" in dbg.error("memsnap restore pre")
    assert (dbg.peek(kept, 1), dbg.peek(lost, 64)) == (b"\2", freed)
    dbg.run("memsnap restore pre kept@8")
    assert dbg.peek(kept, 1) == b"\1"
    dbg.run("memsnap restore pre --force")
    assert dbg.peek(lost, 64) == bytes(64)
