"""Other people's programs, built from Debian's source packages and kept in the test cache."""

import fcntl
import hashlib
import os
import platform
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

from .paths import CACHE

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def _run(command, folder):
    done = subprocess.run(command, cwd=folder, shell=isinstance(command, str), text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, errors="replace")
    assert done.returncode == 0, f"{command}\n{done.stdout[-4000:]}"
    return done.stdout


def _source_line():
    """A deb-src line for the mirror from which this machine gets its own release."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mirrors = _run(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)",
                    f"Release: {release}", "Component: main"], "/").split()
    assert mirrors, f"apt has no source for {release} main, so source packages cannot be fetched"
    mirror = next((uri for uri in mirrors if "debian" in uri), mirrors[0])
    return f"deb-src [signed-by={KEYRING}] {mirror} {release} main\n"


def _fetch(package, destination):
    """Unpacks it with Debian's patches. apt gets its own lists, and the machine's stay as is."""
    with tempfile.TemporaryDirectory(dir=destination.parent) as temporary:
        state = Path(temporary)
        for name in "lists/partial", "cache", "empty":
            (state / name).mkdir(parents=True)
        (state / "sources.list").write_text(_source_line())
        settings = {"Dir::Etc::SourceList": state / "sources.list",
                    "Dir::Etc::SourceParts": state / "empty",
                    "Dir::State::Lists": state / "lists",
                    "Dir::Cache": state / "cache",
                    "APT::Sandbox::User": pwd.getpwuid(os.geteuid()).pw_name,
                    "Acquire::Retries": 3}
        # The machine's hooks would refresh or clean its own caches after an update.
        (state / "apt.conf").write_text("#clear APT::Update::Pre-Invoke;\n"
                                        "#clear APT::Update::Post-Invoke;\n"
                                        "#clear APT::Update::Post-Invoke-Success;\n")
        apt = ["apt-get", "-q", "-c", state / "apt.conf",
               *(f"-o{name}={value}" for name, value in settings.items())]
        _run([*apt, "update", "--error-on=any"], state)
        _run([*apt, "source", "--download-only", "--only-source", package], state)
        _run(["dpkg-source", "--no-copy", "--extract", next(state.glob("*.dsc")), destination],
             state)


def debian_source(package, *commands):
    """The folder of a source package, after these shell commands have run in it, once."""
    recipe = hashlib.sha256(repr(commands).encode()).hexdigest()[:12]
    folder = CACHE / "sources" / f"{package}-{recipe}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "memsnap-built").exists():
            shutil.rmtree(folder, ignore_errors=True)
            _fetch(package, folder)
            for command in commands:
                _run(command, folder)
            (folder / "memsnap-built").touch()
    return folder
