"""Runs `memsnap size`, builds the firmware that it is tried on, and asks binutils for the truth."""

import json
import os
import subprocess
from dataclasses import dataclass

from .paths import BUILD, PROGRAMS

FIRMWARE = PROGRAMS / "firmware"
SOURCES = ["app/main", "app/startup", "drivers/spi/port", "drivers/uart/port"]
COLUMNS = (".text", ".data", ".bss")
GCC = ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-Os"]


def size(*words, status=0):
    """The finished process of `memsnap size WORDS`."""
    done = subprocess.run([BUILD / "memsnap", "size", *map(str, words)], capture_output=True,
                          text=True, timeout=120)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def refusal(*words):
    """The message of a run that must end in trouble, and print no table."""
    done = size(*words, status=2)
    assert done.stdout == ""
    return done.stderr


def column_sums(rows):
    return tuple(sum(row[i] for row in rows) for i in range(len(COLUMNS)))


@dataclass
class Table:
    """From module to (text, data, bss)."""

    rows: dict
    deltas: dict
    summary: dict

    @property
    def totals(self):
        return column_sums(self.rows.values())

    @property
    def changed(self):
        return {module: delta for module, delta in self.deltas.items() if any(delta)}


def table(*words):
    *rows, last = json.loads(size("--json", *words).stdout)
    assert len({row["module"] for row in rows}) == len(rows)

    def figures(suffix):
        return {row["module"]: tuple(row["size"][c + suffix] for c in COLUMNS) for row in rows}

    return Table(figures(""), figures("-delta"), last["summary"])


def berkeley(elf):
    """(text, data, bss) according to binutils."""
    return tuple(map(int, subprocess.check_output(["size", elf], text=True).split()[6:9]))


def run(command, folder, **env):
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True,
                          env={**os.environ, **env})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def firmware(folder, flags=(), linker="bfd", script=FIRMWARE / "firmware.ld"):
    """Builds it in `folder`, with objects named by absolute path. Returns (ELF file, map)."""
    objects = [folder / f"{source}.o" for source in SOURCES]
    for source, made in zip(SOURCES, objects):
        made.parent.mkdir(parents=True, exist_ok=True)
        run([*GCC, "-g", "-ffunction-sections", "-fdata-sections", *flags, "-c",
             FIRMWARE / f"{source}.c", "-o", made], folder)
    link = ["-T", script, *objects, "-o", "firmware.elf"]
    if linker == "lld":
        libc = run([*GCC, "-print-file-name=libc.a"], folder).strip()
        run(["ld.lld", "--gc-sections", "-Map=firmware.map", *link, libc], folder)
    else:
        run([*GCC, *flags, "-nostartfiles", "--specs=nosys.specs",
             "-Wl,--gc-sections,-Map=firmware.map", *link], folder)
    return folder / "firmware.elf", folder / "firmware.map"
