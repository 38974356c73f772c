"""The layering check finds what it is there to find."""

import subprocess

import pytest

from harness import ROOT


def is_allowed(folder, file, line):
    (folder / file).parent.mkdir(parents=True)
    (folder / file).write_text(f"{line}\n")
    done = subprocess.run([ROOT / "scripts/check-layers.sh", file], cwd=folder, text=True,
                          capture_output=True)
    assert (done.returncode == 0) == (file not in done.stdout)
    return done.returncode == 0


@pytest.mark.parametrize("file, header, allowed", [
    ("core/diff/a.c", '"core/heap/b.h"', True),
    ("core/elf/a.c", "<elfutils/libdw.h>", True),
    ("tests/unit/a.c", '"commands/b.h"', True),
    ("core/base/a.h", '"core/types/b.h"', False),
    ("core/heap/a.c", '"core/file/b.h"', False),
    ("core/diff/a.c", '"../report/b.h"', False),
    ("commands/a.c", "<gelf.h>", False),
    ("plugin/lldb/a.cpp", "<readline/readline.h>", False),
    ("core/base/a.cpp", "<vector>", False),
    ("core/unplanned/a.c", "<stdio.h>", False),
])
def test_an_include(tmp_path, file, header, allowed):
    assert is_allowed(tmp_path, file, f"#include {header}") == allowed


@pytest.mark.parametrize("file, line, allowed", [
    ("core/arch/a.c", ".machine = EM_ARM,", True),
    ("core/diff/a.c", "flags = OCL_MEM_READ_ONLY;", True),
    ("core/diff/a.c", "if (machine == EM_386)", False),
    ("plugin/lldb/a.cpp", "EM_X86_64,", False),
    ("core/value/libstdcxx.c", '"_M_impl"', True),
    ("core/value/a.c", '"_M_impl"', False),
    ("core/alloc/glibc/a.c", "MS_GLIBC_TCACHE,", True),
    ("core/alloc/a.c", "MS_GLIBC_TCACHE,", False),
])
def test_a_mention(tmp_path, file, line, allowed):
    assert is_allowed(tmp_path, file, line) == allowed
