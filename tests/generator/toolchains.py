"""The languages and compilers that a seed chooses from."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import Program, build

from . import layout

RUNTIME = Path(__file__).with_name("runtime")
# With assignment tracking, the debug info can leave out members of a local that are in memory.
CLANG_FLAGS = ["-Xclang", "-fexperimental-assignment-tracking=disabled"]
# LLDB 19 cannot unwind a function that is split into a hot and a cold part.
GCC_FLAGS = ["-fno-reorder-blocks-and-partition"]


@dataclass(frozen=True)
class Toolchain:
    language: str
    compiler: str
    flags: str

    write_source = staticmethod(layout.write_source)

    def __str__(self):
        return f"{self.compiler} {self.flags}"

    @property
    def suffix(self):
        return ".cpp" if self.language == "c++" else ".c"

    @property
    def describes_every_type(self):
        """Clang leaves std::string to libstdc++'s own debug info, unless it is told not to."""
        return "clang" not in self.compiler or "-fstandalone-debug" in self.flags

    @property
    def options(self):
        return ["-g", "-pthread", "-fno-strict-aliasing", *self.flags.split(),
                *(CLANG_FLAGS if "clang" in self.compiler else GCC_FLAGS)]

    def library(self):
        """The flags that include the C++ library's headers, compiled ahead."""
        if self.language != "c++":
            return []
        header = build(RUNTIME / "library.h", cc=self.compiler, name="library.h.gch",
                       debug=" ".join([*self.options, "-x", "c++-header"]))
        if "clang" in self.compiler:
            return ["-include-pch", header]
        return ["-I", header.path.parent, "-include", "library.h"]

    def compile(self, source):
        runtime = build(RUNTIME / "truth.c", flags="-O1 -c -w", debug="", name="truth.o")
        program = source.with_suffix("")
        command = [self.compiler, "-w", "-pipe", *self.options, *self.library(), "-I", RUNTIME,
                   source, runtime, "-o", program]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, f"{source} does not compile:\n{done.stderr[:3000]}"
        return Program(program)


C = [Toolchain("c", cc, level) for cc in ("gcc", "clang-19") for level in ("-O0", "-O2")]
CPP = [Toolchain("c++", "g++", "-std=c++17 -O0"),
       Toolchain("c++", "g++", "-std=c++17 -O2"),
       Toolchain("c++", "clang++-19", "-std=c++17 -O0"),
       Toolchain("c++", "clang++-19", "-std=c++17 -O2 -fstandalone-debug")]
# Consecutive seeds go through these in turn. C comes twice, since it is much cheaper to compile.
TOOLCHAINS = [*C, *CPP, *C]
