"""NumPy's files as input to `memsnap diff`. NumPy writes each, and says what differs."""

import io
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy

from harness.standalone import diff_files, memsnap, trouble

NUMBERS = "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, array, version=None):
    with open(name, "wb") as file:
        npy.write_array(file, np.asanyarray(array), version)
    return name


def compare(old, new, *options, status=1):
    return diff_files(write("old.npy", old), write("new.npy", new), *options, status=status)


def path(index):
    return "array" + "".join(f"[{i}]" for i in index)


def numbers(diff):
    return {name: tuple(float(value.split()[0]) for value in pair)
            for name, pair in diff.values().items()}


def expected(old, new):
    return {path(index): (old[tuple(index)], new[tuple(index)])
            for index in np.argwhere(old != new)}


@pytest.mark.parametrize("code", NUMBERS)
def test_every_number_in_every_order(code):
    old = np.arange(60).reshape(3, 4, 5).astype(code)
    new = old.copy()
    new[0, 1, 2], new[2, 3, 0] = 100, 101 if code[0] == "u" else -101
    for order, layout, version in ("<", "F", (1, 0)), (">", "C", (2, 0)), (">", "F", (3, 0)):
        write("new.npy", np.array(new, order + code, order=layout), version)
        diff = diff_files(write("old.npy", old), "new.npy")
        assert numbers(diff) == expected(old, new)
        assert diff.arrays["array"]["type"] == f"{old.dtype.name}[3][4][5]"


@pytest.mark.parametrize("shape", [(1500, 1100), (3, 700, 2, 600), (2, 1, 900_001), (2,) * 12])
def test_fortran_order_over_many_tiles(shape):
    old = np.arange(np.prod(shape), dtype="i4").reshape(shape)
    new = old.copy()
    new.flat[np.random.default_rng(1).integers(old.size, size=20)] = -1
    new.flat[-1] = -2
    assert numbers(compare(old, np.asfortranarray(new).astype(">i4"))) == expected(old, new)


def test_other_dtypes():
    assert compare([True, False], [True, True]).values() == {"array[1]": ("false", "true")}
    assert compare([b"ab", b"cd"], [b"ab", b"ce"]).values() == {"array[1]": ("cd", "ce")}
    assert numbers(compare(["ab"], np.array(["aé"], ">U2"))) == {"array[0][1]": (98, ord("é"))}
    for code in "c8", "c16", "c32":
        diff = compare(np.array([1, 2j], code), np.array([1, 3j], ">" + code), "--ulp", 1)
        assert numbers(diff) == {"array[1][1]": (2, 3)}
    days = np.array(["1970-01-02", "1970-01-05"], "M8[D]")
    assert numbers(compare(days[:1], days[1:])) == {"array[0]": (1, 4)}
    assert "datetime64[s]" in trouble("diff", "old.npy", write("s.npy", days[:1].astype("M8[s]")))


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_structured():
    def dtype(order):
        inner = [("flag", "?"), ("w", order + "f2", (2,))]
        return np.dtype([("id", "u1"), ("pos", order + "f8", (2, 3)), (("Title", "ж'"), "<i4"),
                         ("é", order + "i2"), ("parts", inner, (3,))], align=True)

    old, new = np.zeros((2, 2), dtype("<")), np.zeros((2, 2), dtype(">"), order="F")
    for array in old, new:
        array["pos"], array["parts"]["w"], array["ж'"] = 1.5, 2, 7
    new["pos"][0, 1, 1, 2], new["parts"]["w"][1, 0, 2, 1], new["ж'"][1, 1] = 3, 4, 8
    new["é"][0, 0] = 9
    assert numbers(compare(old, new)) == {
        "array[0][1].pos[1][2]": (1.5, 3), "array[1][0].parts[2].w[1]": (2, 4),
        "array[1][1].ж'": (7, 8), "array[0][0].é": (0, 9)}
    assert compare(*(np.array([(i,)], [("é", "i2")]) for i in (1, 2))).paths == ["array[0].é"]
    renamed = write("renamed.npy", np.zeros(1, [("f", "i2")]))
    assert "dtypes differ" in trouble("diff", "old.npy", renamed)


def test_padding_is_no_difference():
    dtype = np.dtype([("a", "u1"), ("b", [("c", "g"), ("d", "i2")], (2,))], align=True)
    old, new = (np.frombuffer(bytearray([byte] * dtype.itemsize * 300), dtype) for byte in (1, 2))
    for array in old, new:
        array["a"], array["b"]["c"], array["b"]["d"] = 1, 2, 3
    assert np.array_equal(old, new) and old.tobytes() != new.tobytes()
    compare(old, new, status=0)
    new["b"]["d"][299, 1] = 4
    assert numbers(compare(old, new)) == {"array[299].b[1].d": (3, 4)}


def test_a_big_endian_dump_is_exported_in_its_own_order():
    np.array([1.5, -2], ">f4").tofile("big.bin")
    memsnap(input="import big.bin --big-endian\nexport big --npz -t float -o big.npz", status=0)
    [array] = np.load("big.npz").values()
    assert array.dtype == ">f4" and list(array) == [1.5, -2]


def test_no_dimensions_and_no_elements():
    assert numbers(compare(1.5, 2.5)) == {"array": (1.5, 2.5)}
    assert not compare(np.zeros((0, 3)), np.zeros((0, 3)), status=0).warnings
    assert "no change" in memsnap("diff", "old.npy", "new.npy", status=0).stdout
    assert "(0, 4)" in trouble("diff", "old.npy", write("wide.npy", np.zeros((0, 4))))


def test_tolerances_are_those_of_isclose():
    random = np.random.default_rng(2)
    old = random.normal(size=(40, 50))
    new = old * (1 + random.normal(size=old.shape) * 4e-7)
    new[3, 4] = np.nan
    diff = compare(old, new, "--rtol", "1e-6", "--atol", "1e-9")
    far = np.argwhere(~np.isclose(new, old, rtol=1e-6, atol=1e-9))
    assert diff.paths == list(map(path, far)) and 5 < len(far) < 100
    assert diff.arrays["array"]["new_nan"] == 1
    compare(old, np.nextafter(old, 9), "--ulp", 1, status=0)


def test_a_type_for_plain_bits():
    old, new = (np.array([1, x], "f4").view("u2")[1::2] for x in (2, -3))
    for code in "u2", "V2", "u1":
        diff = compare(old.copy().view(code), new.copy().view(code), "-t", "bf16")
        assert numbers(diff) == {"array[1]": (2, -3)}
    assert numbers(compare([1.0], [2.0], "-t", "double")) == {"array[0]": (1, 2)}
    assert "is of float64" in trouble("diff", "old.npy", "new.npy", "-t", "i64")


def test_what_cannot_be_compared_is_said():
    square = write("square.npy", np.zeros((4, 4), "f4"))
    assert "shapes differ: square.npy has (4, 4), but flat.npy has (16,)" in trouble(
        "diff", square, write("flat.npy", np.zeros(16, "f4")))
    assert "dtypes differ: square.npy has float32, but int.npy has int32" in trouble(
        "diff", square, write("int.npy", np.zeros((4, 4), "i4")))
    assert "Python objects" in trouble("diff", square, write("objects.npy", np.array([{}, 1])))
    assert diff_files(square, "int.npy", "--dump").totals["changed"] == 1


def test_damage_is_refused_with_its_cause(tmp_path):
    sound = (tmp_path / write("sound.npy", np.zeros((4, 4), "f4"))).read_bytes()
    cases = {
        "too short": sound[:5],
        "does not begin": b"x" + sound[1:],
        "version 4.0": sound[:6] + b"\4" + sound[7:],
        "truncated within": sound[:40],
        "need 64 bytes, and it has 63": sound[:-1],
        "192 bytes follow": sound + sound,
        "expected a length": sound.replace(b"(4, 4)", b"(-4,4)"),
        "expected True or False": sound.replace(b"False", b"false"),
        "one each of": sound.replace(b"descr", b"dtype"),
        "'<f3'": sound.replace(b"<f4", b"<f3"),
        "'<\\x1b4'": sound.replace(b"<f4", b"<\x1b4"),
        "do not fit": sound.replace(b"(4, 4), }" + b" " * 18, b"(4, 4" + b"0" * 18 + b"), }"),
    }
    for cause, contents in cases.items():
        (tmp_path / "bad.npy").write_bytes(contents)
        assert cause in trouble("diff", "sound.npy", "bad.npy")


def test_a_raw_dump_takes_the_arrays_type():
    old = np.arange(6.0).reshape(2, 3)
    np.where(old == 4, 9, old).tofile("new.bin")
    diff = diff_files(write("old.npy", old), "new.bin")
    assert numbers(diff) == {"array[1][1]": (4, 9)} and "paired old.npy" in diff.warnings["note"]
    old[0].tofile("short.bin")
    assert "lengths differ" in trouble("diff", "old.npy", "short.bin")


def test_npz(tmp_path):
    old = np.random.default_rng(3).integers(9, size=(300, 400))
    new = np.asfortranarray(old)
    new[299, 7] = -1
    np.savez("plain.npz", x=old, y=new)
    np.savez_compressed("packed.npz", x=old, y=new)
    np.savez("one.npz", new)
    for files in ("plain.npz:x", "packed.npz:y"), ("packed.npz:x", "one.npz"):
        assert numbers(diff_files(*files)) == expected(old, new)
    assert "2 arrays (x, y); choose one" in trouble("diff", "plain.npz", "packed.npz")
    assert "no array is named 'z'" in trouble("diff", "plain.npz:z", "one.npz")

    for name in "plain.npz", "packed.npz":
        contents = bytearray((tmp_path / name).read_bytes())
        (tmp_path / "cut").write_bytes(contents[:-30])
        assert "truncated or damaged" in trouble("diff", "cut", "one.npz")
        contents[zipfile.ZipFile(io.BytesIO(contents)).getinfo("y.npy").header_offset - 99] ^= 1
        (tmp_path / "flipped").write_bytes(contents)
        assert "truncated or damaged" in trouble("diff", "flipped:x", "one.npz")


def test_import_and_export_again():
    old = np.arange(6, dtype=">c8").reshape(2, 3).T
    write("old.npy", old)
    np.savez("new.npz", z=old + 1j)
    lines = ["import old.npy new.npz:z", "export old new-z -o both.msnap",
             "export old --npz -o again.npz"]
    memsnap(input="\n".join(lines), status=0)
    assert len(diff_files("both.msnap").paths) == old.size
    assert np.array_equal(np.load("again.npz")["array"], old)

    words = np.array([("é", b"ab", b"\1\0")], [("u", "U1"), ("s", "S3"), ("v", "V2")])
    memsnap(write("words.npy", words), input="export words --npz -o words.npz", status=0)
    again = np.load("words.npz")["array"]
    assert again.dtype == words.dtype and again.tobytes() == words.tobytes()
