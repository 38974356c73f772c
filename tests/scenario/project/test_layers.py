"""The layering check finds what it is there to find."""

import subprocess

import pytest

from harness import ROOT


@pytest.mark.parametrize("file, header, allowed", [
    ("core/diff/a.c", '"core/heap/b.h"', True),
    ("core/elf/a.c", "<elfutils/libdw.h>", True),
    ("tests/unit/a.c", '"commands/b.h"', True),
    ("core/base/a.h", '"core/types/b.h"', False),
    ("core/device/a.c", '"core/file/b.h"', False),
    ("core/diff/a.c", '"../report/b.h"', False),
    ("commands/a.c", "<gelf.h>", False),
    ("plugin/lldb/a.cpp", "<readline/readline.h>", False),
    ("core/base/a.cpp", "<vector>", False),
    ("core/unplanned/a.c", "<stdio.h>", False),
])
def test_an_include(tmp_path, file, header, allowed):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {header}\n")
    done = subprocess.run([ROOT / "scripts/check-layers.sh", file], cwd=tmp_path, text=True,
                          capture_output=True)
    assert (done.returncode == 0) == allowed == (file not in done.stdout)
