"""A process with as many threads, libraries, mappings and frames as are asked for."""

import contextlib
import shutil

from .programs import build


@contextlib.contextmanager
def crowd(dbg, threads=0, libraries=0, mappings=0, frames=1):
    """Attaches, since debuggers are slow to watch all that appear, and stops at BEFORE.

    Yields the address of the first mapping.
    """
    library = build("crowd_member.c", flags="-shared -fPIC -Wl,--build-id=none")
    for number in range(libraries):
        shutil.copy(library, dbg.folder / f"lib{number}.so")
    program = build("crowd.c", flags="-pthread")
    with program.running(threads, libraries, mappings, frames, dbg.folder) as process:
        dbg.attach(program, process.pid)
        print(file=process.stdin, flush=True)
        dbg.run_to("BEFORE")
        yield int(process.first_line, 16)
        dbg.kill()
