"""Runs the stand-alone program."""

import shlex
import subprocess

from .debugger import TIMEOUT, clean_environment
from .diff import Diff
from .paths import BUILD

MEMSNAP = BUILD / "memsnap"


def memsnap(*words, status=None, **options):
    """A CompletedProcess, given subprocess.run's options. `status` is the one it must have."""
    command = [str(MEMSNAP), *map(str, words)]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(command, capture_output=True, text=True, errors="backslashreplace",
                          timeout=TIMEOUT, **options)
    print(shlex.join(command), done.stdout[:6000], done.stderr[:3000], sep="\n")
    assert done.returncode == status or (status is None and done.returncode in (0, 1, 2))
    return done


def trouble(*words, **options):
    """The message of a run that must end with status 2."""
    return memsnap(*words, status=2, **options).stderr


def diff_files(*words, status=1, **options):
    """`memsnap diff WORDS` as a Diff."""
    return Diff.parse(memsnap("diff", "--json", *words, status=status, **options).stdout)


def launcher_environment(driver, home):
    """Makes `memsnap lldb`, `memsnap gdb` and `memsnap check` run this driver's debugger."""
    if driver.family != "lldb":
        return clean_environment(home)
    return driver.environment(home, {"MEMSNAP_LLDB": driver.tool()})
