"""`memsnap check` passes only on evidence."""

import pytest

from harness import Diff, build
from harness.standalone import launcher_environment, memsnap, trouble

ALLOWED = "--allow values@n --allow calls"


@pytest.fixture
def check(driver, tmp_path):
    def run(options, *arguments, status, wrapper=(), debug="-g"):
        return memsnap("check", "--debugger", driver.family, *options.split(), "--",
                       *wrapper, build("checked.c", debug=debug), *arguments, status=status,
                       input="x", cwd=tmp_path, env=launcher_environment(driver, tmp_path))
    return run


def test_a_pass_leaves_the_program_its_arguments_input_and_signals(check, tmp_path):
    words = ["a b", "$HOME", "`1+1`", "*", "'\"\\", "; touch made", "\nquit 0", "", "--help"]
    done = check(f"--function scale {ALLOWED}", "fail", *words, status=0)
    assert done.stdout.startswith("".join(f"<{word}>\n" for word in words) + "106 x\n")
    assert "in 3 calls" in done.stdout and "status 3" in done.stdout
    assert not (tmp_path / "made").exists()


@pytest.mark.one_version
def test_one_element_too_many_fails(check, tmp_path):
    done = check(f"--function scale {ALLOWED} --json -o found", "overrun", status=1)
    assert "1 of 3 calls" in done.stderr
    [diff] = Diff.parse_lines((tmp_path / "found").read_text())
    assert diff.values() == {"values[4]": ("5", "10")} and diff.document["call"]["index"] == 2


@pytest.mark.one_version
def test_a_pure_function_passes_behind_exec_and_without_debug_info(check):
    done = check("--function sum", status=0, wrapper=["env"], debug="")
    assert "nothing in 1 call" in done.stdout


@pytest.mark.one_version
def test_a_crash_is_never_a_pass(check):
    assert "signal 11" in check("--function sum", "crash", status=2).stderr


@pytest.mark.one_debugger
@pytest.mark.parametrize("options, how, reason", [
    ("--function nosuch", "", "never called"),
    ("--function sum --allow nosuch", "", "--allow"),
    ("--function sum", "unreadable", "could not be read"),
    ("--function misbehave", "exit", "did not return"),
    ("--function misbehave", "jump", "longjmp"),
])
def test_what_cannot_be_told_is_status_2(check, options, how, reason):
    assert reason in check(options, how, status=2).stderr


def test_a_debugger_that_says_nothing_is_status_2(tmp_path):
    program, debugger = build("checked.c"), tmp_path / "lldb"
    debugger.write_text("#!/bin/sh\necho check passed\nexit 0\n")
    debugger.chmod(0o755)
    words = ["check", "--function", "sum", "--"]
    assert "without a verdict" in trouble(*words, program, env={"PATH": str(tmp_path)})
    assert "neither" in trouble(*words, program, env={"PATH": "/nonexistent"})
    assert "not a program" in trouble(*words, "./nosuch")
    assert "usage" in trouble(*words)
    assert "usage" in trouble("check", "--", program)
