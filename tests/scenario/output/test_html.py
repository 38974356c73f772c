"""The HTML pages, drawn by a real browser."""

import subprocess

import pytest

from harness import BUILD, build
from harness.browser import ask, documents
from harness.footprint import size

MARKUP = "<img src=x onerror=window.injected=1></script>"
FEW_MEGABYTES = 5 << 20


def tone(color):
    red, green, blue = color
    if blue > 190 and red < 100:
        return "blue"
    if red > 240 and green > 235 and blue < 215:
        return "light yellow"
    return "dark red" if red < 160 and green + blue < 30 else "other"


def write_map(path, sizes):
    """A GNU ld map with one function in each object."""
    rows, address = [], 0x1000
    for file, length in sizes.items():
        rows.append(f" .text.f{len(rows)} {address:#x} {length:#x} {file}\n")
        address += length
    path.write_text(f"*default* 0x0 0xffffffff\n.text 0x1000 {address - 0x1000:#x}\n"
                    f"{''.join(rows)}.bss 0x80000000 0x40\n .bss 0x80000000 0x40 {file}\nOUTPUT(a)")
    return path


def test_size_page(tmp_path):
    hostile = "</script><img src=x onerror=window.injected=1>.o"
    old = write_map(tmp_path / "old", {"a/same.o": 1000, "a/grew.o": 500, "b/shrank.o": 4000,
                                       "b/gone.o": 1000, hostile: 1000})
    new = write_map(tmp_path / "new", {"a/same.o": 1000, "a/grew.o": 1500, "b/shrank.o": 500,
                                       hostile: 1000})
    size(old, new, "--html", "-o", tmp_path / "size.html", "--budget", "flash=3999", status=1)
    seen = ask(tmp_path / "size.html", """
        const frame = (name) => withText(".frame", name);
        const share = (name) => frame(name).offsetWidth / frame("ROM").offsetWidth;
        const seen = {
          headings: texts("h2, .warning"), share: share("grew.o"), tip: hover(frame("grew.o")),
          colors: ["same.o", "grew.o", "shrank.o"].map((name) => colorOf(frame(name))),
          rows: rowsOf(all("table")[0]),
        };
        mouse("click", frame("a"));
        seen.zoomed = [share("grew.o"), !!frame("shrank.o")];
        mouse("click", frame("ROM"));
        enter(all("select")[0], "old size");
        seen.gone = hover(frame("gone.o"));
        enter(all("input")[0], "SHRANK");
        return {...seen, found: texts(".frame.found"), found_rows: rowsOf(all("table")[0]).length};
    """)
    assert seen["headings"][0].startswith("ROM4,000 bytes · -3,500")
    assert "1 byte over the budget" in seen["headings"][1] and "RAM64" in seen["headings"][2]
    assert list(map(tone, seen["colors"])) == ["light yellow", "dark red", "blue"]
    assert seen["share"] == pytest.approx(1500 / 4000, abs=0.01)
    assert "a/grew.o" in seen["tip"] and "+1,000 bytes (200%)" in seen["tip"]
    assert seen["zoomed"] == [pytest.approx(1500 / 2500, abs=0.01), False]
    assert "removed" in seen["gone"]
    assert seen["found"][0] == "shrank.o" and seen["found_rows"] == 1
    assert [hostile, "1,000 (+0)", "0 (+0)", "64 (+0)"] in seen["rows"]


def test_a_huge_build_makes_a_small_page_that_keeps_its_change(tmp_path):
    sizes = {f"d{i % 50}/{'long' * 30}{i}.o": 100 + i % 1000 for i in range(40000)}
    old = write_map(tmp_path / "old", {"d1/small.o": 8, **sizes})
    new = write_map(tmp_path / "new", {"d1/small.o": 48, **sizes})
    size(old, new, "--html", "-o", tmp_path / "size.html")
    assert (tmp_path / "size.html").stat().st_size < FEW_MEGABYTES
    _, total, _, *folders = documents(tmp_path / "size.html")[0]["memories"][0]["tree"]
    assert total == sum(folder[1] for folder in folders) == sum(sizes.values()) + 48
    assert all(folder[1] == sum(child[1] for child in folder[3:]) for folder in folders)
    assert ["small.o", 48, 8] in [child[:3] for folder in folders for child in folder[3:]]


def test_raw_dumps_get_a_map_of_bytes(tmp_path):
    (tmp_path / "old").write_bytes(bytes(1024))
    (tmp_path / "new").write_bytes(bytes(100) + b"x" * 24 + bytes(900))
    subprocess.run([BUILD / "memsnap", "diff", "old", "new", "--html", "-o", "page"], cwd=tmp_path)
    assert [heat["states"] for heat in documents(tmp_path / "page")[0]["heat"]] == ["100u24a900u"]


@pytest.mark.one_debugger
def test_diff_page(dbg):
    dbg.launch(build("pictures.c"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    dbg.run("memdiff pre --html -o diff.html")
    page = dbg.folder / "diff.html"
    assert page.stat().st_size < FEW_MEGABYTES
    assert documents(page)[0]["tree"][1] == dbg.diff("pre -c 0").totals["changed"]
    seen = ask(page, """
        const map = (name) => withText("figure", name).querySelector("canvas");
        const nan = [(700001 % 8192) / 8192, (Math.floor(700001 / 8192) + 0.5) / 128];
        const seen = {
          tile: [pixel(map("tile"), 0.6, 0.3), pixel(map("tile"), 0.3, 0.6)],
          edge: [pixel(map("edge"), 0.97, 0.5), pixel(map("edge"), 0.985, 0.5)],
          edge_tip: hover(map("edge"), 0.996, 0.004),
          nan: [pixel(map("series"), ...nan), hover(map("series"), ...nan)],
          particle: hover(map("particles"), 4.5 / 32, 3.5 / 8),
          frame: hover(withText(".frame", "edge")),
        };
        enter(all("select")[0], "how much");
        seen.slope = [0.505, 0.74].map((x) => pixel(map("tile"), x, 0.3));
        enter(all("input")[0], "script>");
        return {...seen, rows: rowsOf(all("table")[0]).map((row) => row.slice(1, 4))};
    """)
    assert list(map(tone, seen["tile"])) == ["dark red", "light yellow"]
    assert list(map(tone, seen["edge"])) == ["dark red", "other"]
    assert seen["edge_tip"].startswith("edge[0..7][992..999]\npartly changed")
    assert tone(seen["nan"][0]) == "blue" and "series[699968..700031]\nnew NaN" in seen["nan"][1]
    assert seen["particle"] == "particles[100]\nall changed"
    assert "1,998,000 bytes changed" in seen["frame"]
    assert sum(seen["slope"][0]) > sum(seen["slope"][1]) + 100
    assert ["greeting", '"hello"', '"</script><!--"'] in seen["rows"]
    assert any(MARKUP in row[0] for row in seen["rows"])


@pytest.mark.one_debugger
def test_trace_page_is_whole_while_the_trace_runs(dbg):
    dbg.launch(build("opencl_pipeline.c", flags="-lOpenCL"), args=[5, 3])
    dbg.run("memsnap trace --kernels -t float --html -o trace.html")
    dbg.run_to("DONE")
    seen = ask(dbg.folder / "trace.html", """
        const chart = all(".launches canvas")[0];
        const lanes = texts(".lane");
        const laneOf = (name) => lanes.findIndex((lane) => lane.startsWith(name));
        const at = (call, name) => [(call - 0.5) / 10, (laneOf(name) + 0.5) / lanes.length];
        const seen = {
          warnings: texts(".warning"), heat: texts("figure p"), calls: rowsOf(all("table")[0]),
          colors: [pixel(chart, ...at(6, "place")), pixel(chart, ...at(6, "speed"))],
          tip: hover(chart, ...at(3, "speed")),
        };
        mouse("mousedown", chart, 0.25);
        mouse("mouseup", chart, 0.45);
        return {...seen, zoomed: texts(".launches .axis span")};
    """)
    assert seen["warnings"] == ["The first new NaN is in #6 move."]
    assert "1 new NaN at [3000]" in seen["heat"][0]
    assert [row[:2] for row in seen["calls"]] == [
        [str(i + 1), ["push", "move"][i % 2]] for i in range(10)]
    assert list(map(tone, seen["colors"])) == ["blue", "light yellow"]
    assert seen["tip"].startswith("#3 push\nspeed") and "of 16,384 bytes changed" in seen["tip"]
    assert seen["zoomed"] == ["#3", "#5"]
