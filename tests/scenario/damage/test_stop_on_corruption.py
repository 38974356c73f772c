"""`--stop-on corruption` ends the run at the first call after which there is new damage."""

import pytest

from harness import build
from harness.damage import verify
from harness.standalone import launcher_environment, memsnap

TRACE = "memsnap trace serve -q --stop-on corruption"


def run(dbg, when):
    dbg.restart("main", args=[when])
    dbg.run(TRACE)
    return dbg.resume()


@pytest.mark.one_version
def test_the_guilty_call(dbg):
    dbg.load(build("damage/requests.c"))
    output = run(dbg, "during")
    assert "Stopped after function #6 serve: it corrupted memory" in output
    assert output.count("malloc header of") == 2 and "memsnap blame 0x" in output
    assert (verify(dbg)["verdict"], verify(dbg, "_prev")["verdict"]) == ("damaged", "sound")
    # That damage does not stop it again.
    assert "Stopped" not in dbg.resume()

    assert "#6 serve: it corrupted memory" in run(dbg, "field")
    output = run(dbg, "after")
    assert "#7 serve: the heap was damaged before it began" in output and "(early_next)" in output

    output = run(dbg, "before-during")
    assert output.count("before function #1 serve: the heap was damaged already") == 1
    assert "(early)" in output and "Stopped after function #6" in output
    assert "Traced 10 calls of serve; no new corruption.\n" in run(dbg, "never")

    assert "leave the WHAT out" in dbg.error("memsnap trace serve user --stop-on corruption")
    assert "add --region heap" in dbg.error("memsnap trace --kernels --stop-on corruption")


@pytest.mark.one_debugger
@pytest.mark.parametrize("when, status, text", [
    ("never", 0, "no new corruption"), ("during", 1, "function #6 serve: it corrupted memory"),
    ("before", 2, "the heap was damaged before the first traced call")])
def test_from_a_shell(driver, tmp_path, when, status, text):
    done = memsnap("run", "--function", "serve", "-q", "--stop-on", "corruption",
                   "--debugger", driver.family, "--",
                   build("damage/requests.c"), when, status=status,
                   env=launcher_environment(driver, tmp_path))
    assert text in done.stdout + done.stderr


@pytest.mark.one_version
@pytest.mark.parametrize("flags", ["", "-static"])
def test_a_musl_program_is_seen_to_exit(driver, tmp_path, flags):
    done = memsnap("run", "--function", "serve", "-q", "--debugger", driver.family, "--",
                   build("damage/requests.c", cc="musl-gcc", flags=flags), "never", status=0,
                   env=launcher_environment(driver, tmp_path))
    assert "Traced 10 calls of serve" in done.stdout + done.stderr
