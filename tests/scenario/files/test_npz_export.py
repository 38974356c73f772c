"""`memsnap export --npz`, as NumPy reads it; and a NumPy array against one of a program."""

import subprocess
import zipfile

import numpy as np
import pytest

from harness import Diff, build
from harness.standalone import MEMSNAP, diff_files, memsnap, trouble

GRID = np.arange(12, dtype="f4").reshape(3, 4) / 2


@pytest.fixture(scope="module")
def saved(module_dbg):
    module_dbg.launch(build("numpy_arrays.cpp"), "FILLED")
    module_dbg.save("all")
    module_dbg.save("named grid waves c_waves wide fixed scalar particles samples nothing counts@n")
    module_dbg.run("memsnap export all named -o both.msnap")
    module_dbg.run_to("CHANGED")
    return module_dbg


def export(dbg, words):
    report = dbg.run(f"memsnap export --npz -o out.npz {words}")
    assert zipfile.ZipFile(dbg.folder / "out.npz").testzip() is None
    return dict(np.load(dbg.folder / "out.npz")), report


def is_same(array, values, dtype):
    return array.dtype == np.dtype(dtype) and np.array_equal(array, np.array(values, dtype))


@pytest.mark.one_version
def test_dtypes_and_shapes(saved):
    arrays, report = export(saved, "named")
    particle = arrays.pop("particles")[1]
    expected = {"grid": (GRID, "f4"), "waves": ([1 + 2j, 3 - 4j], "c16"), "c_waves": ([1, 2], "c8"),
                "wide": ([0.5, 1.25], np.longdouble), "fixed": ([-1, 0, 1], "i8"),
                "scalar": (2.5, "f8"), "samples": ([1, 2, 3], "f8"), "nothing": ([], "f8"),
                "counts": ([0, 0, 0, 0, 4_000_000_000], "u4")}
    assert arrays.keys() == expected.keys()
    assert [key for key in expected if not is_same(arrays[key], *expected[key])] == []

    assert particle.dtype.itemsize == saved.evaluate("sizeof(Particle)")
    assert list(particle["position"]) == [1, 2, 3]
    fields = "tag@0", "name", "is_alive", "phase", "charge", "tag"
    assert [particle[field] for field in fields] == [7, b"neon", True, -1, -1.5, 8]
    bits = b"".join(bytes(particle[name]) for name in particle.dtype.names if "bits" in name)
    assert bits == (5 | 1 << 3).to_bytes(2, "little") and bytes(particle["either"]) == b"\11\0\0\0"
    assert "such as a union, is plain bytes" in report


@pytest.mark.one_debugger
def test_whats_and_keys(saved):
    arrays, _ = export(saved, "all -- grid[1] grid[1] counts[3]@2 particles[1].position")
    assert list(arrays) == ["grid_1", "grid_1_2", "counts", "particles_1_position"]
    assert is_same(arrays["grid_1_2"], GRID[1], "f4")
    assert is_same(arrays["counts"], [0, 4_000_000_000], "u4")

    halves = f"{saved.address('halves'):#x}+4"
    for option, values, dtype, remark in (("", [0, 0x3c, 0, 0xc0], "u1", "untyped bytes"),
                                          ("-t f16", [1, -2], "f2", "f16[2]"),
                                          ("-t bf16", [0x3c00, 0xc000], "u2", "no bf16")):
        arrays, report = export(saved, f"all {option} -- {halves}")
        assert is_same(*arrays.values(), values, dtype) and remark in report


@pytest.mark.one_debugger
def test_what_is_refused_leaves_no_file(saved):
    for words, cause in (("all", "say what to write"), ("named -- halves", "cannot show a hole"),
                         ("all -- counts", "is a pointer"), ("named all", "one snapshot"),
                         ("named --raw", "either"), ("all -t double -- 0x10+4", "whole number")):
        assert cause in saved.error(f"memsnap export --npz -o no.npz {words}")
    assert not list(saved.folder.glob("no.npz*"))


@pytest.mark.one_version
def test_a_reference_against_a_snapshot_and_live_memory(saved):
    def compare(*words, **options):
        return diff_files(*words, cwd=saved.folder, resolve=False, **options)

    reference = GRID.copy()
    reference[0, 1], reference[1, 1] = np.nextafter(GRID[0, 1], np.float32(9)), 7
    np.savez(saved.folder / "ref.npz", grid=reference, samples=[1.0, 2, 4], waves=[1 + 2j, 3 - 4j],
             counts=np.zeros((5, 1), "u4"), turned=GRID.T.copy())
    diff = compare("ref.npz:grid", "both.msnap:all", "--ulp", 1, "--", "grid")
    assert diff.values() == {"grid[1][1]": ("7", "2.5")}
    assert "paired ref.npz:grid with 'grid' in all" in diff.warnings["note"]
    assert compare("both.msnap:named", "ref.npz:samples", "--", "samples").values() == {
        "samples[2]": ("3", "4")}
    assert compare("ref.npz:counts", "both.msnap:named", "--", "counts").paths == ["counts[4][0]"]
    compare("ref.npz:waves", "both.msnap:named", "--", "waves", status=0)
    for key, what, cause in (("grid", "", "name one of 'named'"),
                             ("turned", "grid", "shapes differ"),
                             ("grid", "counts@5", "dtypes differ"),
                             ("counts", "0x1000+20", "none of"),
                             ("samples", "waves", "lengths differ")):
        assert cause in trouble("diff", f"ref.npz:{key}", "both.msnap:named", "--", *what.split(),
                                cwd=saved.folder)

    np.save(saved.folder / "particles.npy", export(saved, "named -- particles")[0]["particles"])
    compare("particles.npy", "both.msnap:named", "--", "particles", status=0)

    saved.run("memsnap import ref.npz:grid --as ref")
    saved.run("memdiff ref --ulp 1 --json -o live.json -- grid")
    assert Diff.parse((saved.folder / "live.json").read_text()).values() == {
        "grid[1][1]": ("7", "2.5"), "grid[2][1]": ("4.5", "-1")}
    assert "name the live one" in saved.error("memdiff ref")


def test_over_4_gib_with_flat_memory(tmp_path):
    """The .npz is stored sparsely, and NumPy reads the second array, which lies past 4 GiB."""
    size = (4 << 30) + 4096
    with open(tmp_path / "big.bin", "wb") as dump:
        dump.seek(size - 4)
        dump.write(b"\1\2\3\4")
    script = f"import big.bin\nexport big --npz -o /dev/stdout -- 0x0+{size} {size - 4:#x}+4\n"
    subprocess.run(["bash", "-o", "pipefail", "-c", f"ulimit -v 500000; '{MEMSNAP}' | tail -n +2 | "
                    "dd of=big.npz conv=sparse bs=1M iflag=fullblock status=none"],
                   input=script.encode(), cwd=tmp_path, check=True)
    arrays = np.load(tmp_path / "big.npz")
    assert list(arrays[f"at_{size - 4:#x}"]) == [1, 2, 3, 4]
    with arrays.zip.open("at_0x0.npy") as member:
        np.lib.format.read_magic(member)
        assert np.lib.format.read_array_header_1_0(member)[0] == (size,)
        assert arrays.zip.getinfo("at_0x0.npy").file_size == member.tell() + size
    np.save(tmp_path / "end.npy", np.array([1, 2, 3, 4], "u1"))
    memsnap("diff", f"big.npz:at_{size - 4:#x}", "end.npy", status=0, cwd=tmp_path)
