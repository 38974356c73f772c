"""Scripted breakpoints, and the recipes under scripts/recipes."""

import re

import pytest

from harness import PLUGIN, ROOT, build

RECIPES = ROOT / "scripts/recipes"


def steps_of(name, text):
    return re.findall(rf"{re.escape(name)}(?s:.*?)\s(\d+) -> (\d+)", text)


def test_commands_in_breakpoints(dbg):
    dbg.launch(build("ticker.c"), "main", args=[5])
    dbg.break_at("BEFORE", ["memsnap save pre total"], keep_going=True)
    dbg.break_at("AFTER", ["memdiff pre", "memsnap save post total"], keep_going=True)
    assert steps_of("total", dbg.resume()) == [("0", "5"), ("5", "10"), ("10", "15")]
    assert dbg.diff("pre post").values() == {"total": ("10", "15")}


@pytest.mark.only("lldb")
@pytest.mark.one_debugger
@pytest.mark.parametrize("save_at, name", [("BEFORE", "diff_pre"), ("main", "diff_step")])
def test_named_breakpoints(dbg, save_at, name):
    dbg.load(build("ticker.c"))
    dbg.run(f"command source {RECIPES}/breakpoints.lldb")
    dbg.run(f"breakpoint name add -N save_pre {dbg.break_at(save_at)}")
    dbg.run(f"breakpoint name add -N {name} {dbg.break_at('AFTER')}")
    assert steps_of("total", dbg.run("run")) == [("0", "1"), ("1", "2"), ("2", "3")]


@pytest.mark.only("lldb")
@pytest.mark.one_debugger
@pytest.mark.parametrize("function, status", [("twice", 0), ("add", 1)])
def test_pure_call(driver, tmp_path, function, status):
    done = driver.batch(tmp_path, [
        f"plugin load {PLUGIN}", f"target create {build('ticker.c')}", f"b {function}", "run",
        f"command source {RECIPES}/pure-call.lldb"])
    assert done.returncode == status
    assert steps_of("total", done.stdout.partition("memdiff")[2]) == [("0", "1")] * status


@pytest.mark.only("lldb")
@pytest.mark.one_debugger
def test_openmp_kernel(dbg):
    offload = "-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -Wl,-rpath,/usr/lib/llvm-19/lib"
    dbg.launch(build("recipe_saxpy.c", cc="clang-19", flags=offload), "main",
               env={"OMP_TARGET_OFFLOAD": "mandatory"})
    dbg.run(f"command source {RECIPES}/openmp-kernel.lldb")
    output = dbg.resume()
    assert "y[4] = 17" in dbg.program_output()
    # Of two floats, 1 to 9 and 11 changes two bytes each; then 17 and 21, one each.
    assert re.findall(r"(\d+) bytes changed", output) == ["4", "2"]

    typed = dbg.folder / "typed.lldb"
    recipe = (RECIPES / "openmp-kernel.lldb").read_text()
    typed.write_text(recipe.replace("--region heap", "y@64").replace("memdiff", "memdiff --csv"))
    dbg.run("breakpoint delete --force")
    dbg.restart("main")
    dbg.run(f"command source {typed}")
    assert re.findall(r"y\[\d+\],float,\d+,\d+", dbg.resume()) == [
        "y[4],float,1,9", "y[5],float,1,11", "y[4],float,9,17", "y[5],float,11,21"]
