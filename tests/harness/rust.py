"""Debian's two Rust compilers, and programs built with them."""

import functools
import os
from dataclasses import dataclass

from .paths import BUILD, unpacked
from .programs import build


@functools.cache
def _current_rustc():
    """A script that runs the unpacked compiler with its own libraries."""
    root = unpacked("rustc-web")
    script = BUILD / "test-programs" / "rustc-web"
    script.parent.mkdir(parents=True, exist_ok=True)
    draft = script.with_suffix(f".{os.getpid()}")
    draft.write_text(f'#!/bin/sh\nLD_LIBRARY_PATH=$(echo "{root}"/usr/lib/*-linux-gnu) '
                     f'exec "{root}/usr/bin/rustc" "$@"\n')
    draft.chmod(0o755)
    return str(draft.replace(script))


@dataclass(frozen=True)
class Rustc:
    is_current: bool
    flags: str = ""

    def __str__(self):
        return f"{'current' if self.is_current else '1.63'}{self.flags.replace(' ', '')}"

    @property
    def compiler(self):
        return _current_rustc() if self.is_current else "/usr/bin/rustc"

    @property
    def options(self):
        return ["--edition=2021", "--cap-lints=allow", "-g", *self.flags.split()]

    def build(self, source, flags=()):
        return build(source, cc=self.compiler, debug=" ".join(self.options), flags=flags)


OLD, CURRENT = Rustc(False), Rustc(True)
OLD_RELEASE = Rustc(False, "-O")
CURRENT_RELEASE = Rustc(True, "-O -Csymbol-mangling-version=v0")
ALL = [OLD, CURRENT, OLD_RELEASE, CURRENT_RELEASE]
