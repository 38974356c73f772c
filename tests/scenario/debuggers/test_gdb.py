"""What is GDB's own: loading, help, completion, inferiors, Python's errors, and stepping."""

import shutil
import subprocess
import sys

import pexpect
import pytest

from harness import BUILD, build, drivers
from harness.cuda import standin_driver
from harness.debugger import TIMEOUT
from harness.drivers.gdb import SCRIPT

pytestmark = pytest.mark.only("gdb")


def test_loading(start_debugger, tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "a prefix"], check=True)
    [installed] = tmp_path.glob("a prefix/**/memsnap-gdb.py")
    (tmp_path / "link.py").symlink_to(installed)
    shutil.copy(installed, tmp_path / "alone.py")
    dbg = start_debugger(plugin=False)
    assert "cannot be loaded" in dbg.attempt(f"source {tmp_path}/alone.py").error

    # This is how a GDB that was built without Python reads the file.
    dbg.run("set script-extension off")
    assert dbg.attempt(f"source {SCRIPT}").output.startswith("memsnap needs a GDB with Python")
    dbg.run("set script-extension soft")

    dbg.run(f"source {tmp_path}/link.py")
    dbg.launch(build("ticker.c"), "BEFORE")
    dbg.save("pre total")
    dbg.run(f"source {SCRIPT}")
    dbg.run_to("AFTER")
    assert dbg.diff("pre").values() == {"total": ("0", "1")}


def test_help_and_completion(dbg):
    assert "memsnap save -- " in dbg.run("help memsnap")
    assert "Usage: memdiff" in dbg.run("help memdiff") and "--raw" in dbg.run("help memdiff")
    assert "save" in dbg.run("memsnap") and "nosuch" in dbg.error("memsnap nosuch")
    assert "not closed" in dbg.error('memsnap save pre "total')

    dbg.launch(build("values.c"), "BEFORE")
    dbg.save("first-one config")

    def endings(line):
        return [match[len(line):] for match in dbg.run(f"complete {line}").splitlines()]

    assert endings("memsnap sav") == ["e"]
    assert endings("memdiff --exit") == ["-code"]
    assert endings("memdiff first-") == ["one"]
    assert endings("memdiff --show dead") == ["-stack"]
    assert "ig" in endings("memsnap save x conf")
    assert "e" in endings("memsnap save x config.stat")
    assert endings("memdiff 'nosuch") == []


def test_inferiors_do_not_mix(dbg):
    for step in 1, 5:
        dbg.launch(build("ticker.c"), "BEFORE", args=[step])
        assert "pre" not in dbg.run("memsnap list").split()
        dbg.save("pre total")
        dbg.run_to("AFTER")
    for number, total in (1, "1"), (2, "5"):
        dbg.run(f"inferior {number}")
        assert dbg.diff("pre").values() == {"total": ("0", total)}
    assert dbg.run("memsnap where total").count("ticker") >= 2
    assert dbg.evaluate("total") == 5


def test_the_selection_and_the_history_are_left_alone(dbg):
    dbg.launch(build("workers.c", flags="-pthread"), "BEFORE")
    dbg.run("thread 2")
    dbg.select_frame(1)
    dbg.run("print 7")
    views = "thread", "frame", "show values", "show backtrace past-main", "info breakpoints"
    before = [dbg.run(view) for view in views]
    dbg.run("memsnap trace work")
    dbg.save("pre")
    dbg.run("memdiff")
    assert [dbg.run(view) for view in views] == before


@pytest.mark.parametrize("problem, message", [("ValueError('broken')", "ValueError: broken"),
                                              ("KeyboardInterrupt()", "interrupted")])
def test_an_exception_in_python_is_a_clean_error(dbg, problem, message):
    dbg.launch(build("ticker.c"), "BEFORE")
    dbg.run("memsnap set reader debugger")
    dbg.save("pre total")
    dbg.run("python import memsnap_gdb.cuda as patched; sound = patched.require_host_focus\n"
            f"python\ndef fail(): raise {problem}\nend\n"
            "python patched.require_host_focus = fail")
    assert message in dbg.error("memsnap save pre")
    dbg.run("python patched.require_host_focus = sound")
    dbg.run_to("AFTER")
    assert dbg.diff("pre").values() == {"total": ("0", "1")}


def test_a_trace_leaves_stepping_alone(dbg):
    dbg.launch(build("ticker.c"), "BEFORE")
    dbg.run("memsnap trace add total")
    dbg.next()
    assert "0 -> 1" in dbg.next() and "AFTER" in dbg.run("frame")
    assert "1 -> 11" in dbg.run("call add(10)")

    # With threads, a hit is a real stop, except during a step.
    dbg.launch(build("workers.c", flags="-pthread"), "BEFORE")
    dbg.run("memsnap trace pthread_barrier_wait generation")
    dbg.next()
    assert "generation = 3" in dbg.next()


def test_a_trace_follows_exec(dbg):
    dbg.load("/usr/bin/env")
    dbg.run("memsnap trace add total")
    dbg.restart(None, args=[build("ticker.c")])
    assert "2 -> 3" in dbg.run("memsnap log 3")


def test_symbols_that_have_no_object_file(dbg):
    """A JIT reader makes them, as cuda-gdb does on a machine with a GPU."""
    dbg.run(f"jit-reader-load {build('jit_reader.c', flags='-DREADER -shared -fPIC').path}")
    dbg.launch(build("jit_reader.c"), "REGISTERED")
    assert "<< JIT" in dbg.run("python print([file.filename for file in gdb.objfiles()])")
    dbg.save("pre")
    dbg.run_to("COUNTED")
    values = dbg.diff("pre").values()
    assert values["count"] == ("0", "1") and values["opterr"] == ("1", "0")


def test_a_program_that_executes_itself_is_another_run(dbg):
    dbg.launch(build("again.c"), "STARTED")
    dbg.save("pre")
    dbg.run_to("STARTED")
    assert "paired by object" in dbg.run("memdiff pre")


def test_a_reserved_address_may_be_a_gpus(dbg):
    dbg.launch(build("mappings.c"), "BEFORE", env={"LD_PRELOAD": standin_driver()})
    assert "--device" in dbg.save("pre forbidden@16")
    assert "--device" not in dbg.save("pre locked@16")


def test_a_core_is_not_padded_from_the_program(dbg):
    program = build("ticker.c")
    dbg.launch(program, "AFTER")
    dbg.save("live total")
    dbg.run("memsnap export live -o live.msnap")
    dbg.run("gcore whole.core")
    dbg.run("python open(f'/proc/{gdb.selected_inferior().pid}/coredump_filter', 'w').write('0')")
    dbg.run("gcore empty.core")

    dbg.load(program, core="whole.core")
    dbg.run("memsnap import live.msnap")
    assert dbg.diff("live --exit-code").totals["compared"] == 4
    dbg.load(program, core="empty.core")
    assert "can be read" in dbg.error("memsnap save part total")


def test_files_move_between_debuggers(dbg, tmp_path):
    program = build("ticker.c")
    with drivers.known()[drivers.DEFAULT].start(tmp_path / "lldb") as lldb:
        texts = []
        for one in dbg, lldb:
            one.launch(program, "BEFORE")
            one.save("pre total step i")
            one.run(f"memsnap export pre -o {tmp_path}/{one.driver.family}.msnap")
            one.run_to("AFTER")
            texts.append(one.run("memdiff pre"))
        assert texts[0] == texts[1]
        for one, other in (dbg, "lldb"), (lldb, "gdb"):
            one.run(f"memsnap import {tmp_path}/{other}.msnap --as theirs")
            assert one.diff("theirs").values() == {"total": ("0", "1")}


def test_on_a_terminal(driver, tmp_path):
    program = build("gigabyte.c", flags="-O2")
    gdb = pexpect.spawn(driver.program, ["-nx", "-q", "-ix", str(SCRIPT), str(program)],
                        cwd=tmp_path, timeout=TIMEOUT, encoding="utf-8", dimensions=(200, 200),
                        env=driver.environment(tmp_path, {"TERM": "xterm"}))
    gdb.logfile_read, gdb.delaybeforesend = sys.stdout, None

    def run(command):
        gdb.sendline(command)
        gdb.expect_exact("gdb) ")
        return gdb.before

    with gdb:
        gdb.expect_exact("gdb) ")
        for mark in "FILLED", "ALTERNATED":
            run("break {}:{}".format(*program.mark(mark)))
        run("run 64")
        run("memsnap save pre phase data@size")
        run("continue")
        assert "\033[31m0\033[0m -> \033[32m2" in run("memd\tpr\t-- pha\t")
        assert "phase" not in run(""), "Enter does not repeat it"
        run("set style enabled off")
        assert "0 -> 2" in run("memdiff pre -- phase")

        gdb.sendline("memdiff pre --raw -A -o /dev/null")
        gdb.expect_exact("/dev/null")
        with pytest.raises(pexpect.TIMEOUT):
            gdb.expect_exact("gdb) ", timeout=0.3)
        gdb.sendintr()
        gdb.expect_exact("gdb) ")
        assert "interrupted" in gdb.before and "Traceback" not in gdb.before
        assert "0 -> 2" in run("memdiff pre -- phase")

        run("continue &")
        assert "running" in run("memdiff pre")
        run("with confirm off -- kill")
