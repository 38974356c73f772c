"""Programs that nvcc built, over the stand-ins for cudart and the driver. No GPU is involved.

test_cuda_hardware.py runs those in `Scenarios` on a GPU too.
"""

import collections
import re
import subprocess

import pytest

from harness import ROOT, build
from harness.cuda import build_on_standin, needs_nvcc, toolkit_headers
from harness.standalone import memsnap
from harness.traces import Trace, calls, is_uncompared, warned

pytestmark = [needs_nvcc, pytest.mark.one_version]

SECOND_BUMP = {"counter": ("1", "2"), "total": ("2", "4"), "hits[1]": ("1", "2"),
               "tally::sums[2]": ("0.5", "1")}


def is_complete(diffs):
    return not any(diff.document["gaps"] for diff in diffs)


class Scenarios:
    """What must hold on the stand-ins and on a GPU alike."""

    @staticmethod
    def build(source, flags=""):
        raise NotImplementedError

    @pytest.mark.parametrize("flags", ["", "--default-stream per-thread"])
    def test_streams_and_a_graph(self, dbg, flags):
        dbg.load(self.build("cuda/kernels.cu", flags))
        trace = Trace(dbg, "--kernels --stop-on nan")
        dbg.restart(None)
        saxpy, graph, divide = diffs = trace.take()
        assert calls(diffs) == [("saxpy", 1), ("graph", 2), ("divide", 3)] and is_complete(diffs)
        assert saxpy.values() == {"arg4[17]": ("1", "3"), "arg4[18]": ("1", "3"),
                                  "hits[1]": ("0", "1")}
        assert sorted(graph.values().values()) == [("1", "2"), ("1", "5")]
        assert divide.paths == ["arg0[100]"] and "nan" in divide["arg0[100]"]["new"]
        assert divide.document["call"]["site"] == "{}:{}".format(*dbg.program.mark("DIVIDE"))
        dbg.run_to("FAULT")
        assert dbg.program_output() == "3 5 cudaSuccess\n"

    def test_by_hand(self, dbg):
        dbg.launch(self.build("cuda/kernels.cu"), "FILLED")
        dbg.save("pre --device d_y@1024")
        dbg.run_to("QUEUED")
        assert dbg.diff("pre").values() == {"d_y[17]": ("1", "3"), "d_y[18]": ("1", "3")}

    def test_variables_that_were_registered_before_the_trace(self, dbg):
        dbg.launch(self.build("cuda/managed.cu"), "WARM")
        dbg.save("pre --device shared@1024")
        trace = Trace(dbg, "--kernels")
        dbg.run_to("STORED")
        bump, store = diffs = trace.take()
        assert bump.values() == SECOND_BUMP and is_complete(diffs)
        assert store.values() == {"arg0[3]": ("1", "7")}
        assert dbg.diff("pre").values() == {"shared[3]": ("1", "7")}

    def test_a_graph_from_before_the_trace(self, dbg):
        dbg.launch(self.build("cuda/late_graph.cu"), "INSTANTIATED")
        trace = Trace(dbg, "--kernels")
        dbg.run_to("LAUNCHED")
        divide, graph = trace.take()
        assert is_complete([divide]) and not is_complete([graph])
        assert "instantiated before the trace" in graph.warnings["not-covered"]

    def test_a_graph_that_was_only_captured_before_the_trace(self, dbg):
        dbg.launch(self.build("cuda/late_graph.cu"), "CAPTURED")
        trace = Trace(dbg, "--kernels")
        dbg.run_to("LAUNCHED")
        _, graph = trace.take()
        assert is_complete([graph]) and len(graph.changes) == 2
        assert [array["new_nan"] for array in graph.arrays.values()] == [1]

    def test_arguments_and_each_kind_of_memory(self, dbg):
        dbg.load(self.build("cuda/pipeline.cu"))
        trace = Trace(dbg, "--kernels")
        dbg.restart("DONE", ["right"])
        fill, scale, add, *_ = diffs = trace.take()
        assert is_complete(diffs) and fill.arrays["arg0@256"]["changed"] == 128
        assert [diff.values() for diff in diffs[1:]] == [
            {"arg1[5]": ("0", "4")}, {"arg0_8[5]": ("1", "5")}, {"arg0[7]": ("3", "6")},
            {"arg0[9]": ("2", "8")}, {"arg0_8[7]": ("1", "7")}]
        assert [diff.changes[0]["allocation"] for diff in diffs] == [2, 3, 4, 2, 1, 4]
        fill, add = fill.document["call"], add.document["call"]
        assert [each["value"] for each in fill["arguments"]] == ["128", "3"]
        assert (fill["grid"], fill["block"], add["block"]) == ([2], [64], [2, 2])
        assert "first = 4, count = 3" in add["arguments"][0]["value"]

    def test_against_a_good_run(self, dbg):
        """The runs differ in their addresses and, on the stand-in, in what new memory holds."""
        dbg.randomize()
        dbg.load(self.build("cuda/pipeline.cu"))
        for garbage, (name, args) in enumerate([("good", ["right"]), ("bad", ["wrong"])], 1):
            dbg.run(f"memsnap trace --kernels -q --record {name}.msnap")
            dbg.restart(None, args, {"STANDIN_GARBAGE": garbage})
            dbg.run("memsnap trace --off")
        report = memsnap("diff", "good.msnap", "bad.msnap", cwd=dbg.folder, status=1).stdout
        assert "kernel #4 stretch" in report and "2 -> 2.5" in report and "6 -> 7.5" in report

        dbg.run("memsnap trace --kernels --against good.msnap")
        dbg.restart("DONE", ["right"], {"STANDIN_GARBAGE": 3})
        dbg.resume()
        assert dbg.program_output() == "5 7 cudaSuccess\n"
        dbg.restart("STRETCH", ["wrong"], {"STANDIN_GARBAGE": 4})
        assert "Stopped after kernel #4" in dbg.resume()
        assert list(dbg.diff("_prev").values().values()) == [("3", "7.5")]
        # No launch writes most of this buffer, but it was not left uninitialised.
        dbg.restart("READY", ["filled"])
        assert "Stopped after kernel #2" in dbg.resume()

    def test_a_fault(self, dbg):
        dbg.launch(self.build("cuda/kernels.cu"), "FAULT")
        trace = Trace(dbg, "--kernels --stop-on nan")
        self.check_fault(dbg, trace, dbg.resume())

    def check_fault(self, dbg, trace, output):
        assert "faulted" in output and is_uncompared(trace.take()[0], "CUDA_ERROR_")

    @pytest.mark.parametrize("launches, size", [(500, 1024), (3, 16 << 20)])
    def test_the_cost_of_a_launch(self, dbg, capsys, launches, size):
        """The times are only printed."""
        program = self.build("cuda/many.cu")

        def microseconds(output):
            total, each = output.split()
            assert int(total) == 2 * launches
            return float(each)

        command = [program, str(launches), str(size)]
        times = {name: microseconds(subprocess.check_output([*command, *more], text=True))
                 for name, more in [("untraced", []), ("with its copies", ["copy"])]}
        dbg.load(program)
        for name, options in ("traced", "--stop-on nan"), ("left out", "--match nothing"):
            dbg.run(f"memsnap trace --kernels -q {options}")
            dbg.restart(None, command[1:])
            dbg.run("memsnap trace --off")
            times[name] = microseconds(dbg.program_output())
        self.show(capsys, f"A launch over {size:,} bytes, under {dbg.driver.name}: "
                  + ", ".join(f"{name} {each:,.1f} us" for name, each in times.items()))

    def show(self, capsys, line):
        print(line)


class TestOnStandin(Scenarios):
    build = staticmethod(build_on_standin)


@pytest.mark.one_debugger
def test_where_a_process_may_not_read_itself(dbg):
    dbg.load(build_on_standin("cuda/pipeline.cu"))
    trace = Trace(dbg, "--kernels --match stretch")
    refusal = build("cuda/no_process_vm_readv.c", flags="-shared -fPIC")
    dbg.restart(None, ["right"], {"LD_PRELOAD": refusal})
    assert [diff.paths for diff in trace.take()] == [["arg0[7]"], ["arg0[9]"]]


@needs_nvcc
def test_declarations():
    for source in "declarations.c", "standin.c":
        build(f"cuda/{source}", flags=f"-fsyntax-only -DUSE_TOOLKIT -I{toolkit_headers()} -I{ROOT}")


@pytest.mark.one_debugger
@pytest.mark.parametrize("flags", ["-G", "-arch=compute_80 -code=compute_80",
                                   "-Xfatbin -compress-all --compress-mode=speed"],
                         ids=["zstd", "ptx", "lz4"])
def test_each_form_of_device_code(dbg, flags):
    dbg.launch(build_on_standin("cuda/managed.cu", flags, shared_cudart=True), "WARM")
    trace = Trace(dbg, "--kernels")
    dbg.run_to("STORED")
    bump, _ = trace.take()
    assert bump.values() == SECOND_BUMP and not warned(bump)


@pytest.mark.one_debugger
def test_device_code_that_cannot_be_read(dbg, tmp_path):
    program = tmp_path / "managed"
    image = build_on_standin("cuda/managed.cu").path.read_bytes()
    program.write_bytes(image.replace(bytes.fromhex("50ed55ba0100"), b"unread"))
    program.chmod(0o700)
    dbg.load(program)
    trace = Trace(dbg, "--kernels")
    dbg.restart(None)
    assert "some variables" in trace.take()[0].warnings["not-covered"]


@pytest.mark.one_debugger
@pytest.mark.parametrize("driver_flags, failures", [("", 1), ("-DCOUNTS_PARAMETERS", 0)])
def test_the_driver_is_asked_once(dbg, driver_flags, failures):
    dbg.load(build_on_standin("cuda/libraries.cu", driver_flags=driver_flags))
    trace = Trace(dbg, "--kernels")
    dbg.restart(None, env={"STANDIN_LOG": 1})
    assert [diff.values() for diff in trace.take()] == [
        {"thrust_force": (str(i), str(i + 2))} for i in range(0, 20, 2)]
    asked = collections.Counter(re.findall(r"driver: (\w+) (\d+)", dbg.program_output()))
    assert set(asked.values()) == {1} and ("cuLibraryGetGlobal", "0") in asked
    assert sum(result != "0" for _, result in asked) == failures
