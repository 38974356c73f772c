"""Builds C++ with either standard library. The versions of libc++ are unpacked in the cache."""

from .paths import unpacked
from .programs import build

# A version's headers need a compiler that is about as new.
LIBCXX_COMPILERS = {14: "clang++-14", 16: "clang++-14", 19: "clang++-19", 22: "clang++-22"}
EIGEN = ["-isystem", "/usr/include/eigen3"]


def libcxx_prefix(version):
    return unpacked(f"libcxx-{version}") / f"usr/lib/llvm-{version}"


def libcxx_headers(version):
    return ["-nostdinc++", "-isystem", str(libcxx_prefix(version) / "include/c++/v1")]


def libcxx_libraries(version):
    """The static library, which is all that Debian 12 has of some versions."""
    return ["-nostdlib++", str(libcxx_prefix(version) / "lib/libc++.a"), "-pthread"]


def build_with(library, *sources, flags="", **options):
    """`library` is a version of libc++, or a compiler that uses libstdc++."""
    flags = flags.split() if isinstance(flags, str) else list(flags)
    if library not in LIBCXX_COMPILERS:
        return build(*sources, cc=library, flags=flags, **options)
    return build(*sources, cc=LIBCXX_COMPILERS[library], **options,
                 flags=[*flags, *libcxx_headers(library), *libcxx_libraries(library)])


def recorded(dbg):
    """{path: (old, new)}, as a program has written them down through programs/cxx/record.h."""
    rows = [line.split("\t") for line in (dbg.folder / "record").read_text().splitlines()]
    return {path.replace(", ", ","): (old, new) for path, old, new in rows}
