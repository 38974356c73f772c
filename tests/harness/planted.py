"""SQLite and Redis, each with one bug planted in a copy of one source file."""

import os
import re
from dataclasses import dataclass

from . import redis
from .paths import BUILD
from .programs import Program, build
from .sources import debian_source


@dataclass(frozen=True)
class Planted:
    program: Program
    file: str
    lines: range  # of the function that has the bug

    def line(self, text):
        """The (file, line) of the first line of that function with this text."""
        source = next(path for path in self.program.sources if path.name == self.file)
        lines = source.read_text().splitlines()
        return self.file, next(number for number in self.lines if text in lines[number - 1])


def _patch(original, function, right, wrong):
    """Returns a copy in which that function has `wrong` for `right`, and the function's lines."""
    text = original.read_text()
    body = re.search(rf"^(static )?void {function}\([^;]*?\{{\n.*?^\}}", text, re.M | re.S)
    assert body[0].count(right) == 1, f"{function} is not as it was"
    copy = BUILD / "test-programs" / f"planted-{function}" / original.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    # Another test may be reading it.
    draft = copy.with_suffix(f".{os.getpid()}")
    draft.write_text(text[:body.start()] + body[0].replace(right, wrong) + text[body.end():])
    draft.replace(copy)
    first = text.count("\n", 0, body.start()) + 1
    return copy, range(first, first + body[0].count("\n") + 1)


def sqlite_hex():
    """hex() leaves no room for its terminator."""
    folder = debian_source("sqlite3", "./configure --disable-tcl --disable-readline",
                           "make sqlite3.c", "gcc -g -O0 -c sqlite3.c")
    copy, lines = _patch(folder / "sqlite3.c", "hexFunc", "((i64)n)*2 + 1", "((i64)n)*2")
    program = build("damage/keys.c", copy, flags=[f"-I{folder}", "-lm"])
    return Planted(program, copy.name, lines)


def _redis(file, *change):
    source = redis.source() / "src"
    copy, lines = _patch(source / file, *change)
    listed = re.search(r"^REDIS_SERVER_OBJ=(.*)", (source / "Makefile").read_text(), re.M)[1]
    objects = [source / name for name in listed.split() if name != f"{copy.stem}.o"]
    deps = source.parent / "deps"
    includes = [source, *(deps / name for name in (
        "hiredis", "linenoise", "lua/src", "hdr_histogram", "jemalloc/include"))]
    libraries = [deps / name for name in (
        "hiredis/libhiredis.a", "lua/src/liblua.a", "hdr_histogram/libhdrhistogram.a",
        "jemalloc/lib/libjemalloc.a")]
    flags = ["-std=c11", "-O2", "-DREDIS_STATIC=", "-DUSE_JEMALLOC", "-rdynamic",
             *(f"-I{folder}" for folder in includes), *objects, *libraries, "-lm", "-pthread"]
    return Planted(build(copy, flags=flags, name="redis-server"), file, lines)


def redis_setrange():
    """SETRANGE grows the string only up to where the new text starts."""
    return _redis("t_string.c", "setrangeCommand", "sdsgrowzero(o->ptr,offset+sdslen(value))",
                  "sdsgrowzero(o->ptr,offset)")


def redis_rename():
    """RENAME takes no reference for the new key, so deleting the old one frees the value."""
    return _redis("db.c", "renameGenericCommand", "incrRefCount(o);", "")
