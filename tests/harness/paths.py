"""Where things are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("MEMSNAP_BUILD", ROOT / "build")).resolve()
PLUGIN = BUILD / "libmemsnap.so"

_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("MEMSNAP_TEST_CACHE") or _USER_CACHE / "memsnap-tests")


def unpacked(name):
    """The root of the packages that scripts/unpacked/NAME.txt lists."""
    assert (CACHE / name).is_dir(), f"{name} is missing: run scripts/unpack-packages.sh {name}"
    return CACHE / name
