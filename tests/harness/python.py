"""Debian's CPython as a user without its debug package has it."""

import subprocess


def stripped_python(folder):
    """A copy for which no debug file is found."""
    subprocess.run(["objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink",
                    "/usr/bin/python3.11", folder / "python3.11"], check=True)
    return folder / "python3.11"
