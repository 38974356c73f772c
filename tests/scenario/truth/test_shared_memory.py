"""Looking at shared memory does not make the kernel allocate it, or else says that it may."""

import os
import re
from pathlib import Path

import pytest

from harness import build

pytestmark = pytest.mark.one_version

MIB = 1 << 20
NOTE = "may have made the kernel allocate"


def resident(pid, address):
    """The bytes of a mapping that are in memory, according to the kernel."""
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    return 1024 * int(re.search(rf"^{address:x}-.*?^Rss:\s+(\d+)", smaps, re.M | re.S)[1])


def test_untouched_pages_stay_so(dbg):
    dbg.launch(build("truth/sparse_shared.c"), "BEFORE")
    starts = {name: dbg.evaluate(name)
              for name in ("anonymous", "system_v", "memfd", "private_copy", "too_long")}
    # Memory with no name and no descriptor can be asked about only with CAP_SYS_ADMIN.
    is_privileged = os.path.exists(next(Path(f"/proc/{dbg.pid()}/map_files").iterdir()))
    assert (NOTE in dbg.save("pre")) == (not is_privileged)
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")

    for name, start in starts.items():
        if is_privileged or name not in ("anonymous", "system_v"):
            assert resident(dbg.pid(), start) <= 4 * MIB, name  # two pages, perhaps huge ones
        found = {int(change["address"], 16) - start: (change["old_hex"], change["new_hex"])
                 for change in diff.changes if 0 <= int(change["address"], 16) - start < 16 * MIB}
        written = {5 * MIB: ("01", "07"), 9 * MIB: ("00", "07")}
        assert found == ({} if name == "too_long" else written)
    assert diff.totals["unreadable"] == MIB
