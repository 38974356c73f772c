"""What memsnap does about cuda-gdb, in a GDB that is given cuda-gdb's module and settings."""

import pytest

from .test_cuda import program

pytestmark = pytest.mark.only("gdb")

PRETENCE = '''python
import types
focus = None
if not hasattr(gdb, "cuda"):
    class Prefix(gdb.Command):
        pass
    for verb in "set", "show":
        Prefix(f"{verb} cuda", gdb.COMMAND_DATA, prefix=True)
    failures = gdb.Parameter("cuda api_failures", gdb.COMMAND_DATA, gdb.PARAM_ENUM,
                             ["ignore", "stop", "hide"])
    logs = gdb.Parameter("cuda driver_logs", gdb.COMMAND_DATA, gdb.PARAM_BOOLEAN)
    logs.value = True
gdb.cuda = types.SimpleNamespace(get_focus_physical=lambda: focus)
end'''


def settings(dbg):
    return dbg.run("python print(*map(gdb.parameter, ['cuda api_failures', 'cuda driver_logs']))")


def test_failures_are_hidden_only_while_kernels_are_traced(dbg):
    dbg.run(PRETENCE)
    dbg.run("set cuda api_failures stop")
    dbg.launch(program(), "FILLED")
    assert "until the trace ends" in dbg.run("memsnap trace --kernels --limit 2")
    assert settings(dbg) == "hide False\n"
    dbg.run_to("ALL_QUEUED")
    assert settings(dbg) == "stop True\n"


def test_no_call_is_made_after_a_stop_in_a_kernel(dbg):
    dbg.run(PRETENCE)
    dbg.launch(program(), "FILLED")
    dbg.run("python focus = 'in a kernel'")
    dbg.run_to("LOOKED_UP")
    assert "focus is in a kernel" in dbg.error("memsnap save no")
    dbg.run("python focus = None")
    assert "stopped in a kernel" in dbg.error("memsnap save no --device d_y")
    dbg.save("host")
    dbg.run_to("FIRST_QUEUED")
    dbg.save("pre --device d_y")
