"""`memsnap size` on real builds. Totals come from binutils, and rows from the sources."""

import csv
import io
import re
import shutil
import subprocess

import pytest

from harness import BUILD, PROGRAMS, ROOT, build
from harness.footprint import (FIRMWARE, berkeley, column_sums, firmware, refusal, run, size,
                               table)

ELF, MAP = 0, 1
either_input = pytest.mark.parametrize("kind", [ELF, MAP], ids=["elf", "map"])


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return firmware(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def printing(tmp_path_factory):
    return firmware(tmp_path_factory.mktemp("with printf (é)"), ["-DWITH_PRINTF"])


@pytest.fixture(scope="module")
def by_lld(tmp_path_factory):
    return firmware(tmp_path_factory.mktemp("lld"), linker="lld")


@either_input
@pytest.mark.parametrize("name", ["plain", "printing", "by_lld"])
def test_firmware_adds_up_to_binutils(request, name, kind):
    files = request.getfixturevalue(name)
    text, data, bss = berkeley(files[ELF])
    for depth in ["1", "2", "3", "all"]:
        found = table(files[kind], "--depth", depth)
        assert found.totals == (text, data, bss)
    assert table(files[kind], "--symbols").totals == (text, data, bss)
    assert found.summary["total_flash"] == text + data
    assert found.summary["static_ram"] == data + bss - 128, "two overlays share 128 bytes"
    assert found.summary["copied_text"] == 12, "erase_page runs from RAM"

    suffix = ".c" if kind == ELF else ".o"
    assert found.rows["drivers/spi/port" + suffix][1:] == (5 * 4, 0)
    assert found.rows["drivers/uart/port" + suffix][1:] == (0, 300)
    assert found.rows["app/main" + suffix][1:] == (4 + 256 + 128, 1000 + 4 * 4)
    assert found.rows["app/startup" + suffix] == (48 * 4 + 4, 0, 0), "the vectors, at address 0"
    assert found.rows["[fill]"][2] >= 512


@either_input
def test_printf_is_charged_to_the_library(plain, printing, kind):
    found = table(plain[kind], printing[kind])
    growth = tuple(new - old for old, new in zip(berkeley(plain[ELF]), berkeley(printing[ELF])))
    assert column_sums(found.deltas.values()) == growth
    assert found.summary["total_flash_delta"] == growth[0] + growth[1]
    assert found.deltas["[lib]/newlib" if kind == ELF else "[lib]/c.a"][0] > 20000
    assert found.deltas["drivers/spi"] == (0, 0, 0), "the builds line up across their folders"

    changed = table(plain[kind], printing[kind], "--changed", "--sort", "delta")
    assert changed.deltas == found.changed
    moved = [sum(map(abs, delta)) for delta in changed.deltas.values()]
    assert moved == sorted(moved, reverse=True)

    gone = size(printing[kind], plain[kind], "--depth", "all").stdout
    assert re.search(r"vfprintf\.[co] +\| +0\(-\d+\) \|", gone)


def test_text_and_csv_have_the_same_figures(plain, printing):
    found = table(plain[MAP], printing[MAP])
    lines = size(plain[MAP], printing[MAP]).stdout.splitlines()
    grid = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[0] == "|"]
    assert grid[0] == ["Module", ".text", ".data", ".bss"]
    assert len({len(line) for line in lines if line[0] == "|"}) == 1
    rows = {**found.rows, "Subtotals": found.totals}
    deltas = {**found.deltas, "Subtotals": column_sums(found.deltas.values())}
    assert grid[2:] == [[name, *(f"{a}({b:+})" for a, b in zip(rows[name], deltas[name]))]
                        for name in rows]
    assert ("Total Flash memory (text + data): {total_flash}({total_flash_delta:+}) bytes"
            .format(**found.summary)) in lines
    assert "(+" not in size(plain[MAP], printing[MAP], "--no-delta").stdout

    header, *cells = csv.reader(io.StringIO(size(plain[MAP], printing[MAP], "--csv").stdout))
    assert header == "module .text .data .bss .text-delta .data-delta .bss-delta".split()
    assert {row[0]: tuple(map(int, row[1:])) for row in cells} == {
        name: found.rows[name] + found.deltas[name] for name in found.rows}


def test_symbols_have_the_sizes_that_nm_gives(plain):
    rows = table(plain[ELF], "--symbols").rows
    by_symbol = {name.split(":")[-1]: sum(figures) for name, figures in rows.items()}
    listing = run(["arm-none-eabi-nm", "-S", "--size-sort", plain[ELF]], ROOT).splitlines()
    for _, length, _, name in map(str.split, listing):
        if not name.startswith("str"):  # newlib's strcmp claims bytes past its end
            assert by_symbol[name] == int(length, 16), name
    assert rows["app/main.c:idle_table"] == (0, 128, 0), "at the same address as boot_table"


def test_lto_has_stable_rows(tmp_path):
    first, second = (firmware(tmp_path / name, ["-flto"]) for name in "ab")
    from_maps = table(first[MAP], second[MAP])
    assert not from_maps.changed and from_maps.rows["[lto]"][0] > 200
    assert from_maps.totals == berkeley(second[ELF])
    resolved = table(second[ELF], "--depth", "3").rows
    assert resolved["drivers/spi/port.c"][1] == 20 and resolved["app/startup.c"][0] >= 48 * 4


@either_input
def test_noload_text_costs_no_flash(tmp_path, kind):
    script = tmp_path / "noload.ld"
    script.write_text((FIRMWARE / "firmware.ld").read_text().replace(
        "  .rodata :", "  .rodata_noload (NOLOAD) : { *(.rodata.uart_baud_rates) } > FLASH\n"
                       "  .rodata :"))
    files = firmware(tmp_path, script=script)
    found, (text, data, bss) = table(files[kind]), berkeley(files[ELF])
    assert found.totals == (text, data, bss)
    assert found.summary["total_flash"] == text + data - 10 * 4


@pytest.mark.parametrize("cc, flags", [
    ("g++", "-fuse-ld=bfd"), ("g++", "-fuse-ld=gold"), ("clang++-19", "-fuse-ld=lld -O1"),
    ("g++", "-static -O1 -ffunction-sections -gsplit-dwarf -gdwarf-4")])
def test_hosted_programs(cc, flags):
    program = build("footprint.cpp", cc=cc, flags=f"{flags} -Wl,-Map=program.map").path
    for file in [program, program.parent / "program.map"]:
        assert table(file).totals == berkeley(program), file
    rows = table(program, "--symbols").rows
    assert rows["footprint.cpp:store::table"] == (0, 400, 0)
    assert rows["footprint.cpp:per_thread"] == (0, 0, 240)
    assert rows["footprint.cpp:store::remember::history"] == (0, 0, 1000)


def test_translated_map(tmp_path):
    run(["gcc", "-c", PROGRAMS / "footprint.cpp"], tmp_path)
    for language in ["en", "fr", "zh_CN"]:
        run(["g++", "footprint.o", f"-Wl,-Map={language}.map"], tmp_path, LANGUAGE=language,
            LC_ALL="C.UTF-8")
    for translated in [tmp_path / "fr.map", tmp_path / "zh_CN.map"]:
        assert b"Memory Configuration" not in translated.read_bytes()
        found = table(tmp_path / "en.map", translated, "--symbols")
        assert not found.changed and found.totals == berkeley(tmp_path / "a.out")


def test_elf_files_with_less_in_them(plain, tmp_path):
    for option, note in [("--strip-debug", "no debug info"), ("--strip-all", "stripped")]:
        run(["arm-none-eabi-objcopy", option, plain[ELF], option[2:]], tmp_path)
        found = table(tmp_path / option[2:])
        assert found.totals == berkeley(plain[ELF]) and note in found.summary["notes"][0]
    assert table(tmp_path / "strip-debug").rows["[symbols]/uart_ring"] == (0, 0, 300)

    one_object = plain[ELF].parent / "app/main.o"
    found = table(one_object)
    assert found.totals == berkeley(one_object) and found.summary["overlaid_ram"] == 0

    run(["arm-none-eabi-objcopy", "--only-keep-debug", plain[ELF], "debug"], tmp_path)
    assert "only debug info" in refusal(tmp_path / "debug")
    (tmp_path / "half").write_bytes(plain[ELF].read_bytes()[:9000])
    assert "cut short" in refusal(tmp_path / "half")


def test_mold_is_recognised():
    program = build("footprint.cpp", flags="-fuse-ld=mold -Wl,-Map=program.map").path
    assert re.search("mold.*pass the ELF file", refusal(program.parent / "program.map"))
    assert table(program).totals == berkeley(program)


def test_budget(plain):
    text, data, bss = berkeley(plain[ELF])
    flash, ram = text + data, data + bss - 128
    assert "0 left" in size(plain[ELF], "--budget", f"flash={flash},ram={ram}").stdout
    over = size(plain[ELF], "--budget", f"flash={flash - 1}", "--budget", "ram=1M", status=1)
    assert "Subtotals" in over.stdout and "flash is 1 byte over" in over.stderr
    assert "RAM is" in size(plain[ELF], "--json", "--budget", "ram=1K", status=1).stderr
    assert "flash=256K" in refusal(plain[ELF], "--budget", "256K")


@either_input
def test_previous(plain, printing, tmp_path, kind):
    record, before = tmp_path / "record", plain[kind].read_bytes()
    assert not table(plain[kind], "--previous", record).summary["compared"]
    expected = table(plain[kind], printing[kind], "--symbols")
    for _ in range(2):
        assert table(printing[kind], "--previous", record, "--keep", "--symbols") == expected
    assert table(printing[kind], "--previous", record).changed
    again = size(printing[kind], "--previous", record, "--symbols").stdout
    assert set(re.findall(r"\([-+]\d+\)", again)) == {"(+0)"}

    record.write_bytes(record.read_bytes().replace(b"\n", b"\r\n"))
    assert not table(record, printing[kind], "--symbols").changed
    record.write_bytes(record.read_bytes()[:300])
    assert "damaged" in refusal(plain[kind], "--previous", record)

    assert "would overwrite" in refusal(printing[kind], "--previous", plain[kind])
    assert "would overwrite" in refusal(plain[kind], "-o", plain[kind])
    assert plain[kind].read_bytes() == before


def test_cmake_recipe_reports_each_build(tmp_path):
    source = shutil.copytree(FIRMWARE, tmp_path / "source")
    run(["cmake", "-S", source, "-B", "build", f"-DMEMSNAP_RECIPES={ROOT}/scripts/recipes",
         f"-DMEMSNAP_PROGRAM={BUILD}/memsnap"], tmp_path)
    assert "next build will be compared" in run(["cmake", "--build", "build"], tmp_path)
    before = berkeley(tmp_path / "build/firmware")

    main = source / "app/main.c"
    main.write_text("#define WITH_PRINTF\n" + main.read_text())
    done = subprocess.run(["cmake", "--build", tmp_path / "build"], capture_output=True, text=True)
    assert done.returncode != 0 and "over its budget of 16384" in done.stderr
    flash, growth = map(int, re.search(r"Flash memory.*: (\d+)\((.\d+)\)", done.stdout).groups())
    assert flash - growth == before[0] + before[1]
    assert re.search(r"\[lib\]/newlib +\| +\d+\(\+\d{5}\)", done.stdout)
    assert "drivers/spi" not in done.stdout
