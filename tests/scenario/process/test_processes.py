"""Launched, attached and dead processes, their threads, and several of them in turn."""

import subprocess

import pytest

from harness import build


def workers():
    return build("workers.c", flags="-pthread")


def test_every_thread_of_an_attached_process(dbg, driver):
    with workers().running() as process:
        dbg.attach(workers(), process.pid)
        print(file=process.stdin, flush=True)
        dbg.run_to("BEFORE")
        dbg.save("pre")
        if has_tls(driver):
            dbg.save("tls --region tls")
        dbg.run_to("AFTER")
        diff = dbg.diff("pre")
        assert diff.values()["generation"] == ("2", "3")

        def per_thread(path, of=diff):
            changes = [change for change in of.changes if change["path"] == path]
            assert len({change["thread"] for change in changes}) == len(changes)
            return sorted((c["class"], int(c["old"]), int(c["new"])) for c in changes)

        assert per_thread("progress") == [("local", i, 100 * i) for i in (1, 2, 3)]
        if has_tls(driver):
            expected = [("tls", 5, new) for new in (6, 101, 201, 301)]
            assert per_thread("per_thread") == per_thread("per_thread", dbg.diff("tls")) == expected
            assert dbg.diff("pre -- per_thread").values() == {"per_thread": ("5", "6")}
        dbg.kill()


def has_tls(driver):
    return driver.family != "lldb" or driver.version >= 19


def test_a_core(dbg, tmp_path):
    core = tmp_path / "core"
    subprocess.run(["gdb", "-nx", "-batch", "-readnever", "-ex", "break getchar", "-ex", "run",
                    "-ex", f"gcore {core}", workers()], check=True, stdin=subprocess.DEVNULL)
    dbg.load(workers(), core)
    dbg.save("whole")
    dbg.save("one generation")
    same = dbg.diff("whole")
    assert same.totals["changed"] == 0 and same.totals["compared"] > 100_000

    dbg.restart("AFTER")
    assert dbg.diff("one").values() == {"generation": ("1", "3")}
    assert dbg.diff("whole").values("global")["generation"] == ("1", "3")


@pytest.mark.one_version
def test_snapshots_outlive_the_process(dbg):
    dbg.launch(build("ticker.c"), "BEFORE")
    dbg.save("start")
    dbg.run_to("END")
    dbg.save("end")
    dbg.save("sum total")
    dbg.resume()
    assert dbg.diff("start end").values("global") == {"total": ("0", "3")}
    dbg.restart("END", args=[10])
    assert dbg.diff("sum").values() == {"total": ("3", "30")}
    assert dbg.diff("end").values("global")["total"] == ("3", "30")
    assert dbg.diff("start end").values("global") == {"total": ("0", "3")}


@pytest.mark.only("lldb")
def test_two_targets_do_not_mix(dbg):
    dbg.launch(build("ticker.c"), "BEFORE")
    dbg.save("pre total")
    dbg.save("only_first total")
    dbg.launch(build("leaf.c"), "BEFORE")
    assert "only_first" not in dbg.run("memsnap list")
    dbg.save("pre sum")
    dbg.run_to("AFTER")
    assert dbg.diff("pre").values() == {"sum": ("1", "5")}

    # The first target's breakpoint commands run while the second is the selected one.
    dbg.run("target select 0")
    dbg.program = build("ticker.c")
    dbg.break_at("AFTER", ["memsnap save hit total"])
    dbg.run("script lldb.debugger.SetSelectedTarget(lldb.debugger.GetTargetAtIndex(1)); "
            "lldb.debugger.GetTargetAtIndex(0).process.Continue()")
    dbg.run("target select 1")
    assert "hit" not in dbg.run("memsnap list")
    dbg.run("target select 0")
    assert dbg.diff("pre hit").values() == {"total": ("0", "1")}
