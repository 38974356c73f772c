"""Runs the stand-alone program."""

import itertools
import json
import shlex
import subprocess
import tempfile
from pathlib import Path

from .debugger import TIMEOUT, clean_environment
from .diff import Diff
from .paths import BUILD
from .resolving import check_paths, resolve_command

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


def diff_files(*words, status=1, resolve=True, **options):
    """`memsnap diff WORDS` as a Diff, whose paths have been resolved on both sides."""
    diff = Diff.parse(memsnap("diff", "--json", *words, status=status, **options).stdout)
    files = list(itertools.takewhile(lambda word: not word.startswith("-"), map(str, words)))
    if len(files) == 1:
        files = [f"{files[0]}:{diff.document[side]['name']}" for side in ("old", "new")]
    opening = [f"{word}={value}" for word, value in zip(words, words[1:])
               if word in ("--exe", "--sysroot")]

    def resolve_in(file, *question):
        with tempfile.TemporaryDirectory() as folder:
            answers = Path(folder) / "resolved.json"
            lines = [shlex.join(["import", file, "--as", "side", *opening]),
                     resolve_command(answers, "side", *question)]
            memsnap(**{**options, "input": "\n".join(lines) + "\n"})
            return json.loads(answers.read_text()) if answers.exists() else None

    # A raw dump has no process, and so no variable for a path to start at.
    if resolve and len(files) == 2 and any(diff.document[side]["pid"] for side in ("old", "new")):
        check_paths(diff, resolve_in, *files)
    return diff


def launcher_environment(driver, home):
    """Makes `memsnap lldb`, `memsnap gdb` and `memsnap check` run this driver's debugger."""
    if driver.family != "lldb":
        return clean_environment(home)
    return driver.environment(home, {"MEMSNAP_LLDB": driver.tool()})
