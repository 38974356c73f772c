"""Programs from Debian, whose answers are known from their sources."""

import pytest

from harness import ROOT, build

pytestmark = pytest.mark.one_version


def test_cpython_stores_a_small_integer(dbg):
    dbg.launch("/usr/bin/python3.11-dbg", "os_getppid", env={"PYTHONHASHSEED": 0},
               args=["-S", ROOT / "scripts/demo/demo.py"])
    dbg.run_to("os_getppid")
    dbg.save("pre")
    dbg.run_to("os_getppid")
    small_ints = {path.partition("small_ints")[2]: int(new) - int(old)
                  for path, (old, new) in dbg.diff("pre").values("global").items()
                  if path.startswith("_PyRuntime.global_objects.singletons.small_ints")}
    # The table starts at -5, and 99 takes the place of 2.
    assert small_ints == {"[7].ob_base.ob_base.ob_refcnt": -1,
                          "[104].ob_base.ob_base.ob_refcnt": +1}


def test_lua_with_a_dwz_debug_package(dbg):
    dbg.run("memsnap describe --remove lua")
    dbg.launch(build("lua_store.c", flags="-llua5.4"), "BEFORE")
    array = "((Table *)L->stack[1].val.value_.gc)->array"
    dbg.save(f'pre *L "{array}@3"')
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    assert int(diff["L->top"]["new"], 16) - int(diff["L->top"]["old"], 16) == -32
    members = {m["path"]: (m["old"], m["new"]) for m in diff[f"{array}[1].value_"]["members"]}
    assert members[f"{array}[1].value_.i"] == ("20", "99")
