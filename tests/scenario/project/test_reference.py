"""docs/reference.md is what the command tables say."""

import re
import subprocess

from harness import BUILD, ROOT
from harness.standalone import memsnap

REFERENCE = (ROOT / "docs/reference.md").read_text()


def test_it_is_not_stale():
    assert REFERENCE == (BUILD / "scripts/manual/reference.md").read_text(), \
        "rewrite it: cmake --build build --target update-reference"


def test_it_has_every_command_option_and_setting():
    for source in ROOT.glob("commands/cmd_*.c"):
        name = source.stem.removeprefix("cmd_")
        assert re.search(f"^### (memsnap )?{name}$", REFERENCE, re.M)
        for option in re.findall(r"^  (?:-\w, )?(--[\w-]+)", memsnap("help", name).stdout, re.M):
            assert re.search(rf"^\| `(-\w, )?{option}[ `]", REFERENCE, re.M), option
    settings = memsnap(input="set\n", status=0).stdout.splitlines()
    assert settings and all(f"\n{line.split()[0]} " in REFERENCE for line in settings)


def test_it_has_every_variable_of_ours():
    found = subprocess.check_output(["grep", "-rhoIE", '"MEMSNAP_[A-Z_]+"', "--include=*.c",
                                     "commands", "core", "plugin/shell"], cwd=ROOT, text=True)
    for variable in found.replace('"', "").split():
        assert f"| `{variable}` |" in REFERENCE, "add it to scripts/manual/manual.c"
