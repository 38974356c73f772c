"""A host array, or a NumPy one, against a device buffer; and device buffers as NumPy arrays."""

import numpy as np
import pytest

from harness import Diff, build
from harness.cuda import standin_driver
from harness.standalone import diff_files

from .test_opencl import POCL
from .test_openmp import FLAGS

pytestmark = pytest.mark.one_version


def memdiff(dbg, words):
    dbg.run(f"memdiff --json -o paired.json {words}")
    return Diff.parse((dbg.folder / "paired.json").read_text())


def test_openmp(dbg):
    dbg.launch(build("stale_openmp.c", cc="clang-19", flags=FLAGS), "STALE")
    dbg.save("h v@64")
    dbg.save("d --device v@64")
    stale = {f"v[{i}]": ("0", "1") for i in range(64)}
    for words in "h d", "h --device v@64":
        diff = memdiff(dbg, words)
        assert diff.values("device") == stale and list(diff.warnings) == ["note"]
        assert diff.warnings["note"].startswith("paired 'v@64' in h (host) with 'v@64' in ")
    assert set(memdiff(dbg, "d h").values().values()) == {("1", "0")}
    assert not memdiff(dbg, "h d --atol 1 --exit-code").changes

    dbg.save("hosts w@64 v@64")
    dbg.save("devices --device v@64 --device w@64")
    dbg.save("process")
    assert memdiff(dbg, "hosts devices").values() == {**stale, "w[9]": ("0", "1")}
    assert memdiff(dbg, "process devices -- w@64").values() == {"w[9]": ("0", "1")}
    assert "say which to pair" in dbg.error("memdiff h devices")
    assert "say which to pair" in dbg.error("memdiff process d")
    assert "types differ" in dbg.error("memdiff hosts devices --device v@64 -- w@64")

    dbg.run("memsnap export h d -o both.msnap")
    assert diff_files(dbg.folder / "both.msnap", resolve=False).values() == stale
    dbg.save("both v@64 --device v@64")
    dbg.run("memsnap export both --npz -o both.npz")
    arrays = np.load(dbg.folder / "both.npz")
    assert {key: list(arrays[key]) for key in arrays} == {"v": [0] * 64, "v_device": [1] * 64}


def test_opencl(dbg):
    dbg.launch(build("stale_opencl.c", flags="-lOpenCL"), "STALE", env=POCL)
    dbg.save("h matrix")
    dbg.save("d --device buffer")
    dbg.save("short shorter")
    diff = memdiff(dbg, "h d --ulp 1")
    assert diff.values("device") == {"buffer[1][1]": ("5", "3")} and diff.hidden["tolerance"]
    assert "lengths differ" in dbg.error("memdiff short d")

    matrix = np.zeros((4, 8), "f4")
    matrix[0, 0], matrix[1, :2] = 1, (2, 3)
    np.save(dbg.folder / "matrix.npy", matrix)
    dbg.run("memsnap import matrix.npy")
    assert not memdiff(dbg, "matrix --device buffer --exit-code").changes
    dbg.run("memsnap export d --npz -t float -o d.npz")
    assert np.array_equal(np.load(dbg.folder / "d.npz")["buffer"], matrix.ravel())


def test_cuda(dbg):
    dbg.launch(build("cuda/stale.c", flags=[standin_driver()]), "STALE")
    dbg.save("h h_y")
    dbg.save("d --device d_y@n -t float")
    assert memdiff(dbg, "d h").values("device") == {"d_y[5]": ("2", "0")}
    assert memdiff(dbg, "h --device d_y").values("device") == {"d_y[5]": ("0", "2")}
