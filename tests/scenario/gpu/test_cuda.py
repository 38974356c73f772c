"""CUDA's driver API, against the stand-in in tests/programs/cuda. No GPU is involved."""

import subprocess

import pytest

from harness import ROOT, build
from harness.cuda import standin_driver
from harness.standalone import launcher_environment, memsnap
from harness.traces import Trace, calls, is_uncompared, warned

RESULT = "1 2 3 4 5 6 7 8 9 1 1 12 error 700\n"


def program(flags=""):
    return build("cuda/launches.c", flags=[standin_driver(flags), *flags.split()])


def put(first, last, name="arg1"):
    return {f"{name}[{i}]": ("1", str(i + 1)) for i in range(first, last + 1)}


def test_the_agents_declarations():
    build("cuda/declarations.c", flags=f"-fsyntax-only -I{ROOT}")
    assert subprocess.check_output([program()], text=True) == RESULT


@pytest.mark.one_version
def test_a_breakpoint_by_name_stays_out_of_the_agent(dbg):
    """The agent has a function of this name, and calls it during a read."""
    dbg.launch(program(), "FILLED")
    dbg.save("pre --device d_y")
    listing = "info functions ^locate$" if dbg.driver.family == "gdb" else "image lookup -n locate"
    assert "agent" not in dbg.attempt(listing).output


def test_every_launch(dbg):
    dbg.load(program())
    dbg.run("memsnap set device-timeout 1")
    dbg.run("memsnap set device-limit 1M")
    trace = Trace(dbg, "--kernels --stop-on nan")
    dbg.restart("CAPTURING")
    assert [diff.values() for diff in trace.take()] == [put(i, i) for i in range(1, 7)]
    assert "being captured" in dbg.error("memsnap save no --device d_y")

    dbg.run_to("BEFORE_FREE")
    beside_capture, graph, tally = diffs = trace.take()
    assert calls(diffs) == [("put", 7), ("graph", 8), ("tally", 9)]
    assert beside_capture.values() == put(7, 7)
    assert sorted(graph.values().values()) == [("0", "10"), ("1", "9")]
    assert tally.values() == {"arg0_8[11]": ("1", "12"), "hits[1]": ("0", "1")}

    # The pool takes the address of a buffer that was freed, and is not mistaken for it.
    dbg.save("all --region device")
    dbg.run_to("REUSED")
    assert {c["kind"]: c["size"] for c in dbg.diff("all").changes} == {
        "added": 8 << 20, "removed": 256}

    assert "new NaN" in dbg.resume()
    pool, waiting, poisoned = trace.take()
    assert pool.values() == {"arg1[1]": ("0", "13")} and "only the first 1 MiB" in warned(pool)
    assert is_uncompared(waiting, "did not finish within 1 s")
    assert poisoned.values() == {"arg1[20]": ("1", "nan")}
    assert "the device faulted" in dbg.resume()
    assert is_uncompared(trace.take()[0], "CUDA_ERROR_ILLEGAL_ADDRESS")
    dbg.resume()
    assert dbg.program_output() == RESULT


@pytest.mark.one_version
def test_by_hand_and_in_mid_run(dbg):
    dbg.launch(program(), "FILLED")
    assert "can be read" in dbg.error("memsnap save host typed@n")
    dbg.save("pre --device typed@n")
    dbg.save("integer --device d_y@4 -t float")
    assert "has only 256 B" in dbg.error("memsnap save no --device typed@65")
    assert "not device memory" in dbg.error("memsnap save no --device y")

    dbg.run_to("LOOKED_UP")
    named = Trace(dbg, "--kernels --device d_y@4 -t float --skip 1 --limit 5")
    dbg.run_to("FIRST_QUEUED")
    assert dbg.diff("pre").values() == put(1, 1, "typed")
    dbg.run_to("ALL_QUEUED")
    diffs = named.take()
    assert calls(diffs) == [("put", i) for i in range(2, 7)]
    assert [diff.values() for diff in diffs] == [put(2, 2, "d_y"), put(3, 3, "d_y"), {}, {}, {}]
    assert dbg.diff("integer").values() == put(1, 3, "d_y")
    dbg.save("whole --device d_y")

    dbg.run("memsnap restore integer")
    assert dbg.diff("pre").values() == put(4, 6, "typed")
    dbg.run("memsnap restore whole")

    function = Trace(dbg, "use_a_graph --device d_y -t float", "function.jsonl")
    dbg.run_to("WAITING")
    assert [diff.values() for diff in function.take()] == [put(7, 8, "d_y")]

    # The call returns although the device never answers, and the program is none the worse.
    dbg.run("memsnap set device-timeout 100ms")
    assert is_uncompared(dbg.diff("pre"), "did not answer")
    dbg.run("memsnap set device-timeout 10")
    dbg.run_to("AFTER_FAULT")
    assert is_uncompared(dbg.diff("pre"), "ILLEGAL_ADDRESS")
    dbg.resume()
    assert dbg.program_output() == RESULT


@pytest.mark.one_debugger
def test_an_array_across_mappings_and_a_kernel_without_a_description(dbg):
    dbg.launch(program(), "MAPPED", args=["virtual"])
    dbg.save("pre --device middle -t float")
    trace = Trace(dbg, "--kernels")
    dbg.run_to("PIECES_USED")
    forward, backward, undescribed = trace.take()
    assert forward.values() == {"arg1[130]": ("0", "1")}
    assert len(backward.changes) == len(undescribed.changes) == 1
    assert "does not describe" in warned(undescribed)
    by_hand = dbg.diff("pre")
    assert by_hand.values() == {"middle[0]": ("0", "3"), "middle[130]": ("0", "1")}
    assert "kernels on cuda:1 were not waited for" in warned(by_hand)


def edge_case(dbg, case):
    dbg.load(build("cuda/edges.c", flags=[standin_driver(), "-rdynamic", "-pthread"]))
    trace = Trace(dbg, "--kernels")
    dbg.restart(None, [case])
    return trace.take()


@pytest.mark.one_debugger
def test_variables_of_a_module_that_is_in_no_file(dbg):
    [tally] = edge_case(dbg, "ptx")
    assert tally.values() == {"count": ("0", "1")} and not warned(tally)


@pytest.mark.one_debugger
def test_a_variable_that_the_driver_does_not_find(dbg):
    assert "some variables" in edge_case(dbg, "lost")[0].warnings["not-covered"]


@pytest.mark.one_debugger
def test_a_handle_that_comes_to_mean_another_kernel(dbg):
    diffs = edge_case(dbg, "reuse")
    assert calls(diffs) == [("mark", 1), ("other", 2)]
    assert [diff.changes[0]["new_hex"] for diff in diffs] == ["01", "02"]


@pytest.mark.one_debugger
def test_copies_that_would_not_fit_in_memory(dbg):
    dbg.run("memsnap set device-limit 65536G")
    [mark] = edge_case(dbg, "large")
    assert [change["new_hex"] for change in mark.changes] == ["01"]
    assert "half of the host's free memory" in warned(mark) and mark.document["gaps"]


@pytest.mark.one_debugger
def test_a_copy_by_another_thread_during_a_kernel(dbg):
    assert "another thread copied into arg0" in warned(edge_case(dbg, "race")[0])


@pytest.mark.one_debugger
def test_only_the_first_collective_is_waited_for(dbg):
    dbg.run("memsnap set device-timeout 100ms")
    first, second = edge_case(dbg, "nccl")
    assert is_uncompared(first, "did not finish within") and is_uncompared(second, "NCCL")


@pytest.mark.one_debugger
def test_the_drivers_mappings_and_managed_memory(driver, tmp_path):
    def check(*arguments, status):
        return memsnap("check", "--debugger", driver.family, "--function", "submit", "--",
                       build("cuda/mappings.c"), *arguments, status=status, cwd=tmp_path,
                       env=launcher_environment(driver, tmp_path))

    check(status=0)
    assert "CUDA's managed memory was not read" in check("managed", status=2).stderr
