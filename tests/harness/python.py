"""Debian's CPython as a user without its debug package has it."""

import os
import subprocess
from pathlib import Path

from .paths import BUILD

# A copy finds its library through the first. The others keep threads and files out of a test.
ENVIRONMENT = {"PYTHONHOME": "/usr", "OPENBLAS_NUM_THREADS": 1, "PYTHONDONTWRITEBYTECODE": 1,
               "PYTHONHASHSEED": 0}


def stripped_python(folder):
    """A copy for which no debug file is found."""
    subprocess.run(["objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink",
                    "/usr/bin/python3.11", folder / "python3.11"], check=True)
    return folder / "python3.11"


def interpreter(build):
    """The "stripped" or the "debug" one."""
    if build == "debug":
        return Path("/usr/bin/python3.11-dbg")
    kept = BUILD / "stripped-python" / "python3.11"
    if not kept.exists() or kept.stat().st_mtime < Path("/usr/bin/python3.11").stat().st_ctime:
        scratch = kept.parent / str(os.getpid())
        scratch.mkdir(parents=True, exist_ok=True)
        stripped_python(scratch).replace(kept)
        scratch.rmdir()
    return kept
