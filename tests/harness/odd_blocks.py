"""Runs tests/programs/odd_blocks.c under an allocator that knows exact sizes."""

from .workload import blocks_of


def assert_odd_blocks_agree(dbg, program, env=None):
    """Leaves it stopped at SOUND, with the snapshot `sound`."""
    dbg.launch(program, "BEFORE", env=env)
    dbg.save("pre")
    dbg.run_to("ALLOCATED")
    diff = dbg.diff("pre")
    addresses, sizes = ([int(diff.values().get(f"{array}[{i}]", "00")[1].split()[0], 0)
                         for i in range(6)] for array in ("odd", "usable"))
    assert sizes[1:] == [4 << 20, 256, 900001, 99, 131052]
    assert blocks_of(diff, "added") == set(zip(addresses, sizes))
    assert not blocks_of(diff, "removed") and not diff.warnings
    dbg.run_to("SOUND")
    dbg.save("sound")
