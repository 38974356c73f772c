"""CPython's objects, by the names that its source gives them."""

import json
import re
import shutil

import pytest

from generator.python.trial import run_seed
from harness import ROOT
from harness.python import ENVIRONMENT, interpreter
from harness.standalone import diff_files

from .common import SCRIPTS, assigned, elements, start

ASSIGNED = {
    "total": ("1000", "1001"), "shared": ("[0]", "'rebound'"), "level[0]": ("0", "'deepest'"),
    "numbers[1]": ("2", "99"), 'conf["mode"]': ("'idle'", "'busy'"), "conf[5]": ("1.5", "2.5"),
    'conf["5"]': ("6", "7"), "conf[(1,2)]": ("'t'", "b'z'"), 'conf["é"]': ("1", "-1e+22"),
    "conf[None]": ("0", "True"), "point.x": ("1", "Point(x=7, y=8)"),
    "with_dict.y": ("4", "(1, [2])"), "slotted.left": ("1", "2"),
    "slotted.right": ("<unbound>", "'new'"), "pair[0][0]": ("1", "5"), "raw[1]": ("98", "0"),
    "Point.made": ("0", "1"), "turns.turn": ("1", "2"), "name": ("'a-b-c'", "'a-b-cd'"),
    "big": (str(2 ** 70), str(2 ** 70 + 1)), "ratio": ("2.5", "4.5")}
ELEMENTS = {
    "growing[1]": (None, "2.5"), "growing[2]": (None, "'s'"), "growing[3]": (None, "None"),
    'conf["gone"]': ("3", None), "point.z": (None, "5"), "queue[3]": (None, "4"),
    "idle::jobs[1]": (None, "'running'"), "__main__.added": (None, "{1: 2}"),
    "__main__.doomed": ("7", None)}


def assert_tells_all(diff):
    assert ASSIGNED.items() <= assigned(diff).items()
    assert ELEMENTS.items() <= elements(diff).items()
    assert {(e.get("old"), e.get("new")) for c in diff.changes for e in c.get("elements", ())
            if e["path"].startswith("tags[")} == {("1", None), (None, "9")}


@pytest.mark.parametrize("build", ["stripped", "debug"])
def test_every_kind_of_object(dbg, build):
    start(dbg, "objects.py", build, ["-S"])
    dbg.save("pre")
    dbg.save("gone doomed")
    dbg.save("some numbers growing total conf[5] point")
    dbg.resume()
    diff = dbg.diff("pre")
    assert_tells_all(diff)
    assert not diff.warnings
    text = dbg.run("memdiff pre")
    assert "refcnt" not in text and "Python's reference counts" in text
    assert re.search(r"\.ob_refcnt +\d+ -> \d+", dbg.run("memdiff pre -A"))

    some = dbg.diff("some")
    assert assigned(some) == {"work::total": ASSIGNED["total"], **{
        path: ASSIGNED[path] for path in ("numbers[1]", "conf[5]", "point.x")}}
    assert set(elements(some)) == {"growing[1]", "growing[2]", "growing[3]", "point.z"}
    assert not some.warnings
    assert assigned(dbg.diff("pre -- pair[-2]")) == {"pair[0][0]": ("1", "5")}
    assert "numbers[1]" not in dbg.diff("pre --ignore numbers")
    assert "no change" in dbg.run("memdiff pre -- untouched")
    assert "does not exist" in dbg.run("memdiff gone")

    dbg.save("post")
    dbg.run("memsnap export pre post -o both.msnap")
    assert_tells_all(diff_files("both.msnap", cwd=dbg.folder))


@pytest.mark.one_version
def test_names_for_other_commands(dbg):
    start(dbg, "objects.py", options=["-S"], env={"PYTHONMALLOC": "malloc"})
    dbg.save("pre")
    dbg.resume()
    assert_tells_all(dbg.diff("pre"))
    words = ["descend::level", "descend#3::level", "level", "numbers", "os.path.sep"]
    outer, inner, own, numbers, _ = dbg.resolve(None, None, None, words)["answers"]
    assert outer["target"] != inner["target"] == own["target"]
    assert numbers["target_type"] == "list"
    assert "numbers[1]" in dbg.run(f"memsnap where {int(numbers['elements'], 16) + 8:#x}")
    assert re.search(r"Point +point\.x", dbg.run("memdiff pre --growth -A"))
    assert "name" in dbg.run("memsnap find a-b-cd")
    for what, problem in [("numbers[3]", "no element"), ("point.w", "no attribute 'w'"),
                          ("conf[other]", "no key"), ("big[0]", "no elements")]:
        assert problem in dbg.error(f"memsnap save bad {what}")
    if dbg.driver.family == "gdb":
        for typed, offered in ("numb", ["numbers"]), ("point.", ["point.x", "point.y", "point.z"]):
            lines = dbg.run(f"complete memsnap save x {typed}").splitlines()
            assert [line.split()[-1] for line in lines] == offered


@pytest.mark.only("gdb")
def test_a_core_and_another_run(dbg):
    start(dbg, "objects.py", options=["-S"])
    dbg.run("gcore pre.core")
    dbg.save("pre")
    dbg.resume()
    dbg.run("gcore post.core")
    assert_tells_all(diff_files("pre.core", "post.core", cwd=dbg.folder))
    dbg.kill()
    dbg.restart(None, args=["-S", SCRIPTS / "objects.py"], env=ENVIRONMENT)
    dbg.resume()
    diff = dbg.diff("pre", resolve=False)
    for path in "numbers[1]", 'conf["mode"]', "point.x", "ratio", "total":
        assert assigned(diff)[path] == ASSIGNED[path]
    assert elements(diff)["growing[2]"] == ELEMENTS["growing[2]"]


@pytest.mark.one_debugger
def test_damaged_objects_get_no_false_names(dbg):
    start(dbg, "objects.py", options=["-S"])
    dbg.save("pre")
    dbg.resume()
    # Each loses a size or a pointer: (its name, the offset from the start of its block).
    damage = {"numbers": 32, "conf": 48, "tags": 48, "queue": 56, "point": 0, "slotted": 24}
    answers = dbg.resolve(None, None, None, list(damage))["answers"]
    with open(f"/proc/{dbg.pid()}/mem", "r+b", buffering=0) as memory:
        for answer, offset in zip(answers, damage.values()):
            memory.seek(int(answer["target"], 16) + offset)
            memory.write(b"\x41" * 8)
    diff = dbg.diff("pre", resolve=False)
    told = {**assigned(diff), **elements(diff)}
    assert not [path for path in told if re.match(rf"({'|'.join(damage)})[\[.](?!ob_|__)", path)]
    assert told["pair[0][0]"] == ("1", "5")
    for name in damage:
        assert "not-followed" in dbg.diff(f"pre -- {name}", resolve=False).warnings, name
    assert "0x4141" in dbg.run("memdiff pre -A") or "41 41" in dbg.run("memdiff pre -A")


@pytest.mark.one_debugger
def test_another_version_is_declined(dbg):
    """Without the symbol that came with 3.11, this one passes for an older one."""
    older = shutil.copy(interpreter("stripped"), dbg.folder / "python3.10")
    older.write_bytes(older.read_bytes().replace(b"\0Py_Version\0", b"\0Py_Versiox\0"))
    dbg.launch(older, "getppid", args=["-S", SCRIPTS / "swaps.py"], env=ENVIRONMENT)
    dbg.save("pre")
    assert "CPython 3.11" in dbg.error("memsnap save some numbers")
    dbg.run_to("getppid")
    diff = dbg.diff("pre")
    assert "python3.10 is not laid out as CPython 3.11" in diff.warnings["note"]
    assert "numbers[1]" not in diff


@pytest.mark.one_version
def test_argparse_and_configparser(dbg):
    start(dbg, "parsers.py")
    dbg.save("pre")
    dbg.resume()
    diff = dbg.diff("pre")
    values = {path: new for path, (_, new) in {**assigned(diff), **elements(diff)}.items()
              if new and "#" not in path and "::" not in path and "%" not in path}
    assert values["options.level"] == "3" and values["options.name"] == "'none'"
    assert values['settings._sections["net"]["port"]'] == "'8080'"
    first_screen = dbg.run("memdiff pre").splitlines()[:24]
    assert [line for line in first_screen if re.search(r"options\.level +1 -> 3", line)]
    (dbg.folder / "paths.json").write_text(json.dumps(list(values)))
    dbg.resume()
    true = json.loads((dbg.folder / "values.json").read_text())
    plain = [path for path, value in true.items() if re.fullmatch(r"-?\d+|'.*'|None|True", value)]
    assert len(plain) >= 3
    assert {path: values[path] for path in plain} == {path: true[path] for path in plain}


@pytest.mark.one_debugger
@pytest.mark.parametrize("seed", range(4))
def test_generated_objects(dbg, seed):
    assert not run_seed(dbg, seed, dbg.folder / "seed").faults


@pytest.mark.one_version
def test_the_demo_starts_with_its_assignment(dbg):
    """scripts/demo.sh runs these commands."""
    commands = (ROOT / "scripts/demo/demo.lldb").read_text().splitlines()
    shutil.copy(ROOT / "scripts/demo/demo.py", dbg.folder)
    dbg.load(commands[0].split()[-1])
    dbg.break_at("os_getppid")
    dbg.restart(None, args=["-S", "demo.py"])
    dbg.resume()
    dbg.save("pre")
    dbg.resume()
    assert dbg.run(commands[-1]).splitlines()[3].endswith("numbers[1]  2 -> 99")


@pytest.mark.one_debugger
def test_none_is_the_same_in_two_runs(dbg):
    """Though another reference leads to None in only one of them."""
    script = dbg.folder / "runs.py"
    script.write_text("import os\nsame = [None]\n"
                      "other = [None if os.environ['RUN'] == '2' else []]\n"
                      "os.getppid()\n")
    start(dbg, script, options=["-S"], env={"RUN": "1"})
    dbg.save("first")
    dbg.kill()
    dbg.restart(None, args=["-S", script], env={**ENVIRONMENT, "RUN": "2"})
    assert "same[0]" not in dbg.run("memdiff first -A -- same")
    assert "[] -> None" in dbg.run("memdiff first -- other")
