"""
Each side of the limits in docs/limits.md, under caps on memory and time. Past a limit there is a
refusal or there are fewer names, but never a false name or a lost byte.
"""

import json
import random
import re

import pytest

from harness import build
from harness.standalone import memsnap, trouble

pytestmark = pytest.mark.one_debugger


@pytest.fixture
def capped(start_debugger):
    return start_debugger(wrapper=["prlimit", f"--data={2 << 30}", "--cpu=30"])


def around(dbg, name, declarations, before, change, **options):
    """Builds a program from these parts, and gives the diff of its `change`."""
    source = dbg.folder / name
    source.write_text(f"{declarations}\nint main() {{\n{before}\n"
                      f"    {change} // BEFORE\n    return 0; // AFTER\n}}\n")
    dbg.launch(build(source, **options), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    return dbg.diff("pre")


def marked(dbg, diff, pointer):
    """The one change at the byte that a pointer of the program's holds."""
    [change] = [c for c in diff.at(dbg.evaluate(pointer)) if c["kind"] == "modified"]
    return change


def test_refusals(capped):
    diff = around(capped, "flat.c", "int flat[64];", "", "flat[1] = 1;")
    capped.save("n" * 200 + " flat")
    capped.save("a " + "(" * 50 + "flat" + ")" * 50)
    capped.save("a flat -t int" + "*" * 32)
    for command, limit in {
            "memsnap save " + "n" * 201: "200",
            "memsnap save a " + "(" * 5000 + "flat" + ")" * 5000: "200 deep",
            "memsnap save a " + "*" * 5000 + "flat": "200 deep",
            "memsnap save a flat" + "[0]" * 6000: "longer than",
            "memsnap save a flat -t int" + "*" * 33: "type",
            f"memsnap save a flat@{1 << 62}": "do not fit",
            "memdiff pre --shape " + "x".join("1" * 9) + " -- flat": "up to 8",
            "memsnap set threads 65": "1 to 64",
            "memsnap set device-timeout 1000001": "1 to 1000000",
            "memsnap blame flat": "4 hardware watchpoints",
    }.items():
        assert re.search(limit, capped.error(command))
    assert capped.diff("pre").values() == diff.values()
    assert "longer than" in trouble("check", "--function", "main", "--allow", "x" * 40_000, "--",
                                    capped.program, cwd=capped.folder)


def test_types(capped):
    diff = around(
        capped, "types.c",
        "struct s0 { int x; };\n"
        + "".join(f"struct s{n + 1} {{ struct s{n} m; }};\n" for n in range(200))
        + f"struct s100 within; struct s200 beyond; int rank16{'[1]' * 16}, rank17{'[1]' * 17};\n"
        + f"_BitInt(128) wide; _BitInt(256) wider; int {'*' * 30}stars30, {'*' * 40}stars40;",
        "",
        "*(int *)&within = *(int *)&beyond = *(int *)rank16 = *(int *)rank17 = 1; "
        "wide = wider = 1; stars30 = (void *)1; stars40 = (void *)1;", cc="clang-19")
    assert diff["within" + ".m" * 100 + ".x"]["new"] == "1"
    assert diff["rank16" + "[0]" * 16]["new"] == diff["wide"]["new"] == "1"
    for name in "beyond", "rank17", "wider":
        [change] = [c for c in diff.changes if (c["path"] or "").startswith(name)]
        assert change["new_hex"].startswith("01")
    assert diff["stars30"]["type"] == "int " + "*" * 30
    assert "..." in diff["stars40"]["type"]


def test_virtual_bases(capped):
    def child(name, count):
        return f"struct {name} : " + ", ".join(f"virtual b{n}" for n in range(count)) + " {};\n"

    diff = around(
        capped, "bases.cpp",
        "".join(f"struct b{n} {{ long m{n}; }};\n" for n in range(17))
        + child("few", 16) + child("many", 17) + "few within; many beyond; long *last;",
        "last = &beyond.m16;", "within.m15 = beyond.m16 = 1;")
    assert diff["within.m15"]["new"] == "1"
    change = marked(capped, diff, "last")
    assert change["path"].startswith("beyond") and not re.search(r"\.m(?!16)", change["path"])
    assert "padding" not in str(change) and not diff.warnings


def test_nested_scopes(capped):
    source = capped.folder / "scopes.c"
    source.write_text(
        "int *deepest;\nint main(void) {\n"
        + "".join(f"{{ int v{n} = 0;\n" for n in range(300))
        + "deepest = &v299;\nv200 = v299 = 1; // BEFORE\nv0 = 0; // AFTER\n" + "}" * 301)
    capped.launch(build(source), "BEFORE")
    capped.save("pre")
    capped.run_to("AFTER")
    diff = capped.diff("pre")
    assert diff["v200"]["new"] == "1"
    assert not re.match(r"v\d", marked(capped, diff, "deepest")["path"] or "")


def test_paths_to_the_heap(capped):
    """A path that turns at random has no repeated step to fold."""
    turns = random.Random(1).choices(["left", "right"], k=400)
    steps = ["".join(f"->{turn}" for turn in turns[:count]) for count in (40, 400)]
    diff = around(
        capped, "paths.c",
        "#include <stdlib.h>\n#include <string.h>\n"
        "struct node { struct node *left, *right; long value; } *root;\n"
        "char *text; unsigned long far, tail;",
        "{ struct node *n = root = calloc(1, sizeof *n);"
        + "".join(f"n = n->{turn} = calloc(1, sizeof *n);" for turn in turns)
        + "far = (unsigned long)&n->value; n = 0; }"
        "text = memset(calloc(1, 9000), 'a', 8999); tail = (unsigned long)(text + 8000);",
        f"root{steps[0]}->value = root{steps[1]}->value = 1; text[8000] = 'b';")
    [near] = diff.at(capped.evaluate(f"&root{steps[0]}->value"))
    assert near["path"].startswith("root->")
    for change in near, marked(capped, diff, "far"):
        assert change["path"].endswith("value")
        again = capped.diff(f'pre -- "{change["path"]}"')
        assert [c["address"] for c in again.changes] == [change["address"]]
    assert "62" in marked(capped, diff, "tail")["new_hex"]


def test_containers(capped):
    diff = around(
        capped, "nests.cpp",
        "#include <map>\n#include <string>\n#include <vector>\n"
        "struct nest { std::vector<nest> inner; long value; } outer;\n"
        "std::map<std::string, int> table; std::vector<nest> later; unsigned long deepest;"
        "std::string *texts = new std::string;",
        "nest *n = &outer; for (int i = 0; i < 1000; i++) n = &n->inner.emplace_back();"
        "deepest = (unsigned long)&n->value; n = 0;"
        "int &a = table[std::string(40, 'a')], &b = table[std::string(60, 'b')];",
        "a = 1; b = 2; *(long *)deepest = 3; later.push_back(outer);", flags="-std=c++17")
    values = diff.values("heap")
    assert values[f'table["{"a" * 40}"]'] == ("0", "1")
    assert values["table[#1]"] == ("0", "2")
    assert marked(capped, diff, "deepest")["new"] == "3"
    assert len(capped.run("memdiff pre").splitlines()) < 80
    # Nearly all of these are unmapped, and to ask the debugger for each would take minutes.
    capped.run("memsnap set reader debugger")
    assert "too many" not in capped.save("many texts@9M")


def test_many_heap_objects_and_warnings_fit_a_screen(capped):
    diff = around(
        capped, "many.c",
        "#include <stdlib.h>\nstruct item { char flag; long count; } *items[5000];",
        "for (int i = 0; i < 5000; i++) items[i] = calloc(1, sizeof **items);",
        "for (int i = 0; i < 5000; i++) (&items[i]->flag)[i % 2] = 1;")
    assert {f"items[{i}]->flag" for i in range(0, 5000, 2)} <= set(diff.paths)
    text = capped.run("memdiff pre")
    assert len(text.splitlines()) < 80 and 1 <= text.count("warning") <= 9


def test_sizes(tmp_path):
    def size_of(name, *sections):
        lines = [f" .text{i} 0x1000 {size:#x} {path}" for i, (size, path) in enumerate(sections)]
        total = sum(size for size, _ in sections)
        (tmp_path / name).write_text("\n".join([
            "*default* 0x0 0xffffffffffffffff", f".text 0x1000 {total:#x}", *lines,
            "OUTPUT(a.out elf64-x86-64)", ""]))
        return "size", tmp_path / name, "--json", "--depth", "all"

    rows = json.loads(memsnap(*size_of("deep", (16, "d/" * 200 + "a.o")), status=0).stdout)
    [row] = [row for row in rows if "module" in row]
    assert row["size"][".text"] == 16 and row["module"].count("/") <= 64
    assert "64 PiB" in trouble(*size_of("huge", (1 << 57, "a.o")))
