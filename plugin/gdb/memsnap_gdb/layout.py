"""The memory map and the loaded files."""

from __future__ import annotations

import functools
import os
import re
import tempfile
from pathlib import Path

import gdb

from . import cores, cuda, sections, strings, target
from .bridge import Reply, service

ON_TARGET = "target:"  # begins the name of a file that GDB reads through its stub

_images: dict[int, list[int | str | None]] = {}  # by process_id


@functools.lru_cache(maxsize=None)
def _downloads() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="memsnap-")


def _stub_has(path: str) -> bool:
    link = gdb.selected_inferior().connection
    if not hasattr(link, "send_packet") or "\n" in path:
        return False
    reply = link.send_packet(f"vFile:open:{os.fsencode(path).hex()},0,0")
    opened = re.fullmatch(rb"F(\w+)", reply or b"")
    if opened:
        link.send_packet(b"vFile:close:" + opened[1])
    return bool(opened)


def _fetch(path: str, folder: str) -> Path | None:
    if not _stub_has(path):
        return None
    copy = Path(folder, os.path.basename(path))
    words = (re.sub(r"""([\s'"\\])""", r"\\\1", word) for word in (path, str(copy)))
    strings.run("remote get " + " ".join(words))
    return copy


@service
def process_maps() -> Reply:
    """The text of /proc/PID/maps, if the target has one.

    Where a stub serves no files, `info proc mappings` shows this machine's process of that pid.
    """
    path = f"/proc/{gdb.selected_inferior().pid}/maps"
    file = Path(path) if target.connection() == "native" else _fetch(path, _downloads().name)
    try:
        return [os.fsdecode(file.read_bytes())] if file else []
    except OSError:
        return []


@service
def core_mappings() -> Reply:
    core = cores.of(target.process_id())
    for segment in core.segments:
        yield from (segment.start, segment.end)
        yield from ("READONLY" not in segment.flags, "CODE" in segment.flags)
        yield core.names.get(segment.start, "")


def _is_here(path: str, build_id: str | None) -> bool:
    try:
        with open(path, "rb") as file:
            return bool(build_id) and bytes.fromhex(build_id or "") in file.read(1 << 14)
    except OSError:
        return False


@functools.lru_cache(maxsize=None)
def _fetch_program(path: str, version: str | int) -> Path | None:
    return _fetch(path, tempfile.mkdtemp(dir=_downloads().name))


def _local_path(objfile: gdb.Objfile, is_executable: bool) -> str:
    """A remote file's twin on this machine. Only the program is worth the time of a download."""
    name = strings.paths_of(objfile)[0]
    if not name.startswith(ON_TARGET):
        return name
    path = name[len(ON_TARGET):]
    if target.connection() in ("native", "core"):
        return path if objfile.build_id else f"/proc/{gdb.selected_inferior().pid}/root{path}"
    if _is_here(path, objfile.build_id):
        return path
    copy = is_executable and _fetch_program(path, objfile.build_id or target.process_id())
    return str(copy or name)


def _debug_path(objfile: gdb.Objfile) -> str:
    name = strings.paths_of(objfile)[0]
    if name.startswith(ON_TARGET) and target.connection() == "native":
        return f"/proc/{gdb.selected_inferior().pid}/root{name[len(ON_TARGET):]}"
    return name[len(ON_TARGET):] if name.startswith(ON_TARGET) else name


def _list_images() -> Reply:
    space = gdb.current_progspace()
    listed = {file.path: file.sections for file in sections.of_all_files()}
    debug_paths = {strings.paths_of(objfile.owner)[0]: _debug_path(objfile)
                   for objfile in space.objfiles() if objfile.owner}
    for objfile in space.objfiles():
        # Another's debug info, or code with no file: the vdso's, or a JIT compiler's.
        if objfile.owner or not getattr(objfile, "is_file", True):
            continue
        path, given_path = strings.paths_of(objfile)
        loaded = listed.get(path) or listed.get(given_path) or []
        code = [section for section in loaded if section.name == ".text"]
        if loaded and not cuda.is_device_code(path):
            anchor = (code or loaded)[0]
            is_executable = path == strings.program_path()
            yield from (_local_path(objfile, is_executable), objfile.build_id, anchor.name,
                        anchor.start, is_executable, debug_paths.get(path))


@service
def images() -> Reply:
    process_id = target.process_id() if gdb.selected_inferior().pid else 0
    if not process_id or process_id not in _images:
        _images[process_id] = list(_list_images())
    return _images[process_id]


for _event in "new_objfile", "clear_objfiles", "free_objfile":
    if hasattr(gdb.events, _event):
        getattr(gdb.events, _event).connect(lambda _: _images.clear())
