"""The languages and compilers that a seed chooses from."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import Program, build, cxx

from . import layout, pieces

RUNTIME = Path(__file__).with_name("runtime")
# With assignment tracking, the debug info can leave out members of a local that are in memory.
CLANG_FLAGS = ["-Xclang", "-fexperimental-assignment-tracking=disabled"]
# LLDB 19 cannot unwind a function that is split into a hot and a cold part.
GCC_FLAGS = ["-fno-reorder-blocks-and-partition"]
OWN_FLAGS = {"gcc": GCC_FLAGS, "g++": GCC_FLAGS, "clang++-14": []}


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
    def pieces(self):
        """Lists of pieces, each with how many to choose."""
        return [(pieces.C, 2), (pieces.CPP, 3)] if self.language == "c++" else [(pieces.C, 5)]

    @property
    def describes_every_type(self):
        """Clang leaves std::string to libstdc++'s own debug info, unless it is told not to."""
        return "clang" not in self.compiler or "-fstandalone-debug" in self.flags

    @property
    def options(self):
        return ["-g", "-pthread", "-fno-strict-aliasing", *self.flags.split(),
                *OWN_FLAGS.get(self.compiler, CLANG_FLAGS)]

    @property
    def libraries(self):
        return []

    def library(self):
        """The flags that include the C++ library's headers, compiled ahead."""
        if self.language != "c++":
            return []
        # A checkout may touch the header, and leave it the same.
        timeless = ["-Xclang", "-fno-pch-timestamp"] * ("clang" in self.compiler)
        header = build(RUNTIME / "library.h", cc=self.compiler, name="library.h.gch",
                       debug=" ".join([*self.options, *timeless, "-x", "c++-header"]))
        if "clang" in self.compiler:
            return ["-include-pch", header]
        return ["-I", header.path.parent, "-include", "library.h"]

    def compile(self, source):
        runtime = build(RUNTIME / "truth.c", flags="-O1 -c -w", debug="", name="truth.o")
        program = source.with_suffix("")
        command = [self.compiler, "-w", "-pipe", *self.options, *self.library(), "-I", RUNTIME,
                   source, runtime, *self.libraries, "-o", program]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, f"{source} does not compile:\n{done.stderr[:3000]}"
        return Program(program)


@dataclass(frozen=True)
class LibraryToolchain(Toolchain):
    """For programs that are made of the C++ library's types: libstdc++'s, or else a libc++'s."""

    libcxx: int = None

    def __str__(self):
        return super().__str__() + (f" with libc++ {self.libcxx}" if self.libcxx else "")

    @property
    def pieces(self):
        return [(pieces.CPP, 1), (pieces.LIBRARY, 5)]

    @property
    def describes_every_type(self):
        return True

    @property
    def options(self):
        return super().options + (cxx.libcxx_headers(self.libcxx) if self.libcxx else [])

    @property
    def libraries(self):
        return cxx.libcxx_libraries(self.libcxx) if self.libcxx else []


C = [Toolchain("c", cc, level) for cc in ("gcc", "clang-19") for level in ("-O0", "-O2")]
CPP = [Toolchain("c++", "g++", "-std=c++17 -O0"),
       Toolchain("c++", "g++", "-std=c++17 -O2"),
       Toolchain("c++", "clang++-19", "-std=c++17 -O0"),
       Toolchain("c++", "clang++-19", "-std=c++17 -O2 -fstandalone-debug")]
# Consecutive seeds go through these in turn. C comes twice, since it is much cheaper to compile.
TOOLCHAINS = [*C, *CPP, *C]

LIBRARIES = [
    *(LibraryToolchain("c++", compiler, f"-std=c++20 {flags}", version)
      for flags in ("-O0", "-O2", "-O0 -fstandalone-debug", "-O2 -fstandalone-debug")
      for version, compiler in cxx.LIBCXX_COMPILERS.items()),
    *(LibraryToolchain("c++", compiler, f"-std=c++20 {level}")
      for level in ("-O0", "-O2") for compiler in ("g++", "clang++-19"))]

# The seeds from each of these numbers up to the next go through its toolchains.
SEED_RANGES = {0: TOOLCHAINS, 100_000: LIBRARIES}
