"""Compiles the programs under tests/programs, once for each set of sources and flags."""

import contextlib
import fcntl
import hashlib
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .paths import BUILD, PROGRAMS

MARK = re.compile(r"// ([A-Z][A-Z0-9_]*)\s*$")


@dataclass(frozen=True)
class Program:
    """A file to debug. It stands for its path in strings and in arguments."""

    path: Path
    sources: tuple = ()

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def mark(self, name):
        """The (file, line) that ends with the comment `// NAME`, or None."""
        for source in self.sources:
            for number, line in enumerate(source.read_text().splitlines(), 1):
                found = MARK.search(line)
                if found and found[1] == name:
                    return source.name, number
        return None

    def symbol(self, name):
        """The (link-time address, size) of a symbol, according to nm."""
        listing = subprocess.check_output(["nm", "--format=posix", "-C", self.path], text=True)
        found = re.search(rf"^{re.escape(name)} \w (\w+) (\w+)", listing, re.M)
        assert found, f"{self.path} has no symbol {name}"
        return int(found[1], 16), int(found[2], 16)

    @contextlib.contextmanager
    def running(self, *args):
        """Runs it outside any debugger. Yields its Popen once it has printed one line."""
        with subprocess.Popen([self.path, *map(str, args)], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, text=True) as process:
            try:
                process.first_line = process.stdout.readline()
                yield process
            finally:
                process.kill()


def _fingerprint(command, sources):
    headers = sorted({h for source in sources for h in source.parent.glob("*.h")})
    digest = hashlib.sha256(repr(command).encode())
    for file in [*sources, *headers]:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def build(*sources, cc=None, flags=(), debug="-g", name=None):
    """Compiles and links sources, named from tests/programs, with gcc or g++ unless `cc` says.

    `flags` follow the sources, so they may name libraries, or another Program. The result is
    shared between tests: copy it before changing it.
    """
    sources = tuple(PROGRAMS / source for source in sources)
    cc = cc or ("g++" if sources[0].suffix == ".cpp" else "gcc")
    flags = flags.split() if isinstance(flags, str) else [str(flag) for flag in flags]
    name = name or sources[0].stem
    command = [cc, *debug.split(), *map(str, sources), *flags, "-o", name]

    folder = BUILD / "test-programs" / _fingerprint(command, sources)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "built").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, f"{' '.join(command)}\n{done.stderr}"
            (folder / "built").touch()
    return Program(folder / name, sources)
