"""--record, --against, and the diff of two recordings. NumPy says what the rod should hold."""

import resource
import struct

import numpy as np
import pytest

from harness import Diff, build
from harness.standalone import diff_files, launcher_environment, memsnap, trouble
from harness.traces import Trace

from .test_opencl import POCL, oclgrind

LAUNCHES = 13


def program(debug="-g"):
    return build("opencl_heat.c", flags="-lOpenCL", debug=debug)


def rod_after(steps):
    rod = (np.arange(256) % 17 / np.float32(3)).astype(np.float32)
    for _ in range(steps):
        rod = rod + np.float32(0.25) * (np.roll(rod, 1) - 2 * rod + np.roll(rod, -1))
    return rod


@pytest.fixture(scope="module")
def record(driver, tmp_path_factory):
    """Records a run with these arguments, once, and returns the file."""
    folder = tmp_path_factory.mktemp("recordings")

    def run(*arguments, options="", status=0, env=POCL, debug="-g", **more):
        name = "-".join(map(str, [*arguments, *options.split(), *env, debug]))
        file = folder / f"{name}.msnap"
        environment = {**launcher_environment(driver, folder),
                       **{key: str(value) for key, value in env.items()}}
        if not file.exists():
            memsnap("run", "--debugger", driver.family, "--kernels", "-q", "--record",
                    file, *options.split(), "--", program(debug), *arguments,
                    status=status, env=environment, **more)
        return file
    return run


def compare(*words, status=1):
    diff = diff_files(*words, status=status, resolve=False)
    return diff, diff.document["divergence"]


def origins(divergence):
    return {(each["name"], each["origin"], each.get("index")) for each in divergence["inputs"]
            if each["counts"]}


def test_stops_at_the_guilty_launch(dbg, record):
    good = record()
    dbg.launch(program(), "main", ["kernel", 5], POCL)
    trace = Trace(dbg, f"--kernels --against {good}")
    said = dbg.resume()
    assert "kernel #5 spread (opencl_heat.c:" in said and "its inputs were the same" in said
    assert f"{rod_after(5)[200]:.4f}"[:-1] in said
    (diff,) = trace.take()
    divergence = diff.document["divergence"]
    assert [divergence[key] for key in ("index", "name", "inputs_differ")] == [5, "spread", False]
    assert diff.paths == ["out[200]", "out[201]", "out[202]"]
    for path, expected in zip(diff.paths, rod_after(5)[200:203]):
        assert float(diff[path]["old"]) == pytest.approx(expected, rel=1e-5)
        assert float(diff[path]["new"]) == pytest.approx(expected + 0.5, rel=1e-5)
    assert {"name": "step", "value": "5"} in diff.document["call"]["arguments"]
    dbg.run(f"memsnap export _prev --npz -o {dbg.folder / 'prev.npz'}")
    assert np.allclose(np.load(dbg.folder / "prev.npz")["in"], rod_after(4), rtol=1e-5)

    dbg.resume()
    later = trace.take()[0].document["divergence"]
    assert later["index"] == 6 and later["inputs_differ"]
    assert origins(later) == {("in", "launch", 5)}


@pytest.mark.one_version
def test_a_good_run_goes_to_its_end_with_few_words(dbg, record):
    good = record()
    dbg.launch(program(), "main", env=POCL)
    dbg.run(f"memsnap trace --kernels --against {good}")
    said = dbg.resume()
    assert f"Traced {LAUNCHES} kernel launches; the same results as {good}." in said
    assert "kernel #" not in said and "warning" not in said


@pytest.mark.one_debugger
@pytest.mark.parametrize("fault, inputs", [
    ("copy", {("in", "copy", 3)}), ("argument", {("rate", "caller", None)}),
    ("grid", {("grid", "caller", None)}),
    ("swap", {("in", "caller", None), ("out", "caller", None)})])
def test_inputs_that_already_differed(record, fault, inputs):
    _, divergence = compare(record(), record(fault, 4))
    assert (divergence["index"], divergence["inputs_differ"]) == (4, True)
    assert origins(divergence) == inputs


@pytest.mark.one_debugger
def test_swapped_buffers_with_equal_contents(record):
    diff, divergence = compare(record(), record("swap", 1))
    assert divergence["index"] == 1
    assert {change["allocation"] for change in diff.changes} == {1, 2}


@pytest.mark.one_debugger
@pytest.mark.parametrize("fault, names", [("extra", ("pairs", "spread")),
                                          ("exit", ("spread", "spread"))])
def test_other_sequences(record, fault, names):
    _, divergence = compare(record(), record(fault, 4))
    assert (divergence["kind"], divergence["index"]) == ("sequence", 4)
    assert (divergence["name"], divergence["good_name"]) == names
    assert compare(record(fault, 4), record())[1]["index"] == 4


@pytest.mark.one_debugger
def test_tolerances(record):
    good, slight = record(), record("slight", 3)
    assert compare(good, slight)[1]["index"] == 3
    assert compare(good, slight, "--atol", "1e-3", status=0)[1] is None
    assert "11 of them only within the tolerance, from #3 on" in memsnap(
        "diff", good, slight, "--atol", "1e-3", status=0).stdout
    assert compare(slight, record("kernel", 7), "--atol", "1e-3")[1]["inputs_differ"] is False
    assert compare(good, slight, "--ignore", "out")[1]["index"] == 4


@pytest.mark.one_debugger
def test_what_does_not_matter(record):
    """Another allocation, another build, another runtime, and bytes that nobody wrote."""
    good = record()
    for other in record("scratch"), record(debug="-O2"), record(env=oclgrind()):
        assert compare(good, other, "--rtol", "1e-5", status=0)[1] is None
    assert compare(record(env=oclgrind()), record("kernel", 9), "--rtol", "1e-5")[1]["index"] == 9
    unwritten = diff_files(f"{good}:after13", f"{record('scratch')}:after13", resolve=False)
    assert unwritten.changes


@pytest.mark.only("gdb")
def test_across_debuggers(record, tmp_path):
    file = tmp_path / "lldb.msnap"
    memsnap("run", "--debugger", "lldb", "--kernels", "-q", "--record", file, "--", program(),
            status=0)
    assert compare(file, record(), status=0)[1] is None


@pytest.mark.one_debugger
def test_one_launch_as_snapshots(record):
    diff = diff_files(f"{record()}:1", resolve=False)
    assert float(diff["out[0]"]["new"]) == pytest.approx(rod_after(1)[0])
    assert f"a recording of {LAUNCHES} launches" in trouble("diff", f"{record()}:14")
    assert "choose one" in trouble("diff", record())


@pytest.mark.one_debugger
def test_narrower_traces(record, tmp_path):
    def against(good, options, *arguments, status):
        return memsnap("run", "--kernels", "--against", good, *options.split(), "--", program(),
                       *arguments, status=status)

    said = against(record(), "--match pairs", "kernel", 5, status=1).stdout
    assert "kernel #1 pairs" in said and "a launch that was not compared" in said
    assert "kernel #7 spread" in against(record(), "--skip 6", "kernel", 5, status=1).stdout
    against(record(), "--limit 4", "kernel", 5, status=0)
    assert "--limit left it out" in against(record(options="--limit 4"), "", status=2).stderr
    assert "--match" in against(record(options="--match pairs"), "", status=2).stderr
    assert "not a recording" in against(program(), "", status=2).stderr


@pytest.mark.one_version
def test_a_killed_run_is_readable_and_never_the_same(record):
    killed = record("kill", 9, status=2)
    assert "after the first 8 launches" in trouble("diff", record(), killed)
    assert "cut short" in trouble("diff", killed, killed)
    assert compare(killed, record("kernel", 8))[1]["index"] == 8


@pytest.mark.one_debugger
def test_a_full_disk(record):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    big = build("opencl_loop.c", flags="-lOpenCL")
    file = record().with_name("full.msnap")
    done = memsnap("run", "--kernels", "-q", "--record", file, "--", big, 2000, 16384, 1,
                   status=2, preexec_fn=limit)
    whole = done.stderr.split("the recording ends after ")[1].split(":")[0]
    assert f"after the first {whole} launches" in trouble("diff", file, file)
    assert diff_files(f"{file}:{whole}", resolve=False).changes


def chunks(data):
    """(kind, end, size once unpacked) of each, as docs/format.md has them."""
    at = 12
    while at < len(data):
        kind, _, _, stored, size, _ = struct.unpack_from("<4sIQQQQ", data, at)
        at += 40 + stored
        yield kind, at, size


@pytest.mark.one_debugger
def test_cut_anywhere_or_damaged(record, tmp_path):
    whole, cut = record().read_bytes(), tmp_path / "cut.msnap"
    ends = [end for kind, end, _ in chunks(whole) if kind == b"CALL"]
    assert len(ends) == LAUNCHES
    for size in range(ends[0], len(whole), 211):
        cut.write_bytes(whole[:size])
        count = sum(end <= size for end in ends)
        assert f"after the first {count} launch" in trouble("diff", record(), cut)
    cut.write_bytes(whole[:ends[4] - 3] + b"???" + whole[ends[4]:])
    assert "damaged" in trouble("diff", record(), cut)
    last_data = max(end for kind, end, _ in chunks(whole) if kind == b"DATA" and end < ends[4])
    cut.write_bytes(whole[:last_data - 3] + b"???" + whole[last_data:])
    assert "damaged" in trouble("diff", cut, record("kernel", 5))


@pytest.mark.one_debugger
def test_each_distinct_page_is_stored_once(record):
    stored = sum(size for kind, _, size in chunks(record().read_bytes()) if kind == b"DATA")
    # The first rod, one after each step, and the sums before and after.
    assert stored == (1 + 12 + 2) * 1024


@pytest.mark.one_debugger
def test_bad_options(dbg, record, tmp_path):
    good = record()
    whole = good.read_bytes()
    dbg.load(program())
    assert "overwrite" in dbg.error(f"memsnap trace --kernels --record {good} --against {good}")
    assert "cannot create" in dbg.error(f"memsnap trace --kernels --record {tmp_path}/no/file")
    assert "is of launch" in dbg.error(f"memsnap trace launch --against {good}")
    dbg.run(f"memsnap trace --kernels --record {good}")
    assert good.read_bytes() == whole
    assert "MPI rank" in trouble("run", "--kernels", "--record", tmp_path / "%r", "--", program())


@pytest.mark.one_debugger
def test_the_json_of_a_clean_run(record, tmp_path):
    memsnap("run", "--kernels", "--against", record(), "--json", "-o", tmp_path / "out",
            "--", program(), status=0)
    diff = Diff.parse((tmp_path / "out").read_text())
    assert diff.document["divergence"] is None and not diff.warnings
    assert diff.totals["compared"] == LAUNCHES * 2 * 1024
