"""NumPy's arrays in a running interpreter."""

import numpy as np
import pytest

from .common import assigned, start


def test_arrays_have_their_dtypes_shapes_and_strides(dbg):
    start(dbg, "arrays.py")
    dbg.save("pre")
    dbg.save("some image state")
    dbg.resume()
    diff = dbg.diff("pre")
    assert {
        "image[10, 30]": ("0", "1.5"), "table[1, 1]": ("4", "7"), "turned[2, 1]": ("0", "-3"),
        "backward[1]": ("0", "9"), "waves[1].imag": ("0", "2"), "people[1].age": ("0", "30"),
        "people[1].name": ("", "Ada"), "things[0]": ("None", "'set'"),
        'state["loss"]': ("2.5", "1.25"),
        "replaced": ("ndarray((4,), float64)", "ndarray((2, 5), int32)"),
    }.items() <= assigned(diff).items()
    image = diff.arrays["image"]
    assert (image["type"], image["changed"], image["where"]) == (
        "float32[200, 300]", 100, "[10:20, 30:40]")
    # A view gives way to its owner, and stands only for its own elements.
    assert not [path for path in diff.paths if path and path.startswith("column[")]
    column = assigned(dbg.diff("pre -- column"))
    assert list(column) == [f"image[{i}, 35]" for i in range(10, 20, 2)]
    assert dbg.diff("pre -- image[12,:]").totals["changed"] == 20

    near = dbg.diff("some --atol 1e-6 -- state")
    assert assigned(near).keys() == {'state["weights"][7]', 'state["loss"]'}
    assert near.arrays['state["weights"]']["tolerated"] == 999
    dbg.run("memdiff some --html -o diff.html -- image")
    assert '"image"' in (dbg.folder / "diff.html").read_text()

    dbg.save("post image turned backward")
    dbg.run("memsnap export post --npz -o ours.npz")
    ours, true = np.load(dbg.folder / "ours.npz"), np.load(dbg.folder / "truth.npz")
    for name in "image", "turned", "backward":
        assert ours[name].dtype == true[name].dtype and np.array_equal(ours[name], true[name])
    assert "no ndarray" in dbg.error("memsnap export pre --npz -o no.npz -- state")

    dbg.run("memsnap restore pre image")
    assert not dbg.diff("pre -- image").changes


@pytest.mark.one_version
def test_stopping_on_a_nan(dbg):
    start(dbg, "arrays.py", "debug")
    dbg.resume()
    dbg.run("memsnap trace builtin_exec state --stop-on nan")
    for first in ('state["weights"][5]  1.000000001 -> nan', 'state["rate"]  0.5 -> nan',
                  'state["loss"][0]  nan'):
        assert first in dbg.resume()


@pytest.mark.one_debugger
def test_another_numpy_is_declined(dbg):
    (dbg.folder / "other.py").write_text(
        "import os, numpy\nnumpy.version.version = '2.1.0'\nsamples, n = numpy.zeros(4), [1]\n"
        "os.getppid()\nsamples[1] = n[0] = 2\nos.getppid()\n")
    start(dbg, dbg.folder / "other.py")
    dbg.save("pre")
    dbg.resume()
    diff = dbg.diff("pre")
    assert assigned(diff) == {"n[0]": ("1", "2")} and "NumPy 2.1.0" in diff.warnings["note"]
    assert "NumPy 2.1.0" in dbg.error("memsnap save one samples[1]")
