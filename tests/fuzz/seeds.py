"""Makes the fuzzers' subjects, seeds and dictionaries from the project's own programs."""

import io
import json
import random
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import ROOT, Program, build, cxx, drivers, footprint, rust
from harness.paths import PROGRAMS
from harness.python import ENVIRONMENT, interpreter, stripped_python
from harness.standalone import MEMSNAP

PARTS = "--region globals --region heap --region stack --region tls"


@dataclass
class Subject:
    """A program that is saved at two marks. Its first WHAT also stands for a device's buffer."""

    sources: tuple
    marks: tuple = ("BEFORE", "AFTER")
    what: str = ""
    flags: str = ""
    has_cores: bool = False
    rules: str = ""  # a description, which its file then carries
    rustc: rust.Rustc = None
    libcxx: int = None

    def build(self):
        if self.sources[0].endswith(".f90"):
            return build(*self.sources, cc="gfortran", flags=self.flags)
        if self.libcxx:
            return cxx.build_with(self.libcxx, *self.sources, flags=self.flags)
        return (self.rustc.build if self.rustc else build)(*self.sources, flags=self.flags)


SUBJECTS = [
    Subject(("heap_names.c", "heap_secret.c"), what=f"samples@n {PARTS}", has_cores=True),
    Subject(("containers.cpp",), ("VALUES", "SCRIBBLE")),
    Subject(("values.c",)),
    Subject(("travel.cpp",), what=f"grid world.level {PARTS}"),
    Subject(("heap_names.c", "heap_secret.c"), flags="-m32", has_cores=True),
    Subject(("allocator_misuse.c",), ("READY", "HEALTHY"),
            flags="-DJEMALLOC -pthread -l:libjemalloc.so.2"),
    Subject(("allocator_misuse.c",), ("READY", "HEALTHY"), flags="-pthread -l:libmimalloc.so.2"),
    Subject(("described/clauses.c",), rules="described/clauses.memtypes"),
    Subject(("described/pools.c",), flags="-pthread", rules="described/pools.memtypes"),
    Subject(("heap_churn.c",), flags="-pthread"),
    Subject(("fortran/kinds.f90",), ("VALUES", "END"), what=f"u(3:7:2,:) {PARTS}"),
    Subject(("fortran/solver.f90",)),
    Subject(("cxx/library.cpp",), ("VALUES", "NUMBERS"), flags="-std=c++20"),
    Subject(("cxx/library.cpp",), ("VALUES", "NUMBERS"), flags="-std=c++20", libcxx=22),
    Subject(("cxx/matrices.cpp",), ("VALUES", "RESIZED"), flags=" ".join(["-O0", *cxx.EIGEN])),
    Subject(("rust/world.rs",), rustc=rust.CURRENT),
]

ALLOCATOR_SUBJECTS = 4
PYTHON_SUBJECTS = [(["-S"], "objects.py", ""),
                   (["-S"], "objects.py", "conf point tags queue turns"),
                   ([], "arrays.py", "table backward people things state")]

# Pairs of runs that differ: the program, its flags, and the words of `memsnap run`.
RECORDED = [
    ("relax_steps.c", "-lOpenCL", "--kernels"),
    ("relax_steps.c", "-lOpenCL", "--kernels -- drift"),
    ("opencl_heat.c", "-lOpenCL", "--kernels --skip 9"),
    ("opencl_heat.c", "-lOpenCL", "--kernels --skip 8"),
    ("checked.c", "", "--function scale values@n calls"),
    ("checked.c", "", "--function scale values@n calls -- overrun"),
]


def output_of(*words, **options):
    done = subprocess.run([MEMSNAP, *words], capture_output=True, **options)
    # Each front end refuses to help with the others' commands.
    assert done.returncode < 2 or not words or words[0] == "help", done.stderr
    return done.stdout.decode(errors="replace")


def record(dbg, number, subject, folder):
    """N.full has the snapshots pre, post and other. N.pre-core and N.post-core are of N.exe."""
    program = subject.build()
    dbg.launch(program, subject.marks[0])
    if subject.rules:
        rules = shutil.copy(PROGRAMS / subject.rules, folder / f"{number}.memtypes")
        dbg.run(f"memsnap describe {rules}")
    for name in "pre", "post":
        if name == "post":
            dbg.run_to(subject.marks[1])
        dbg.save(f"{name} {subject.what}")
        if subject.has_cores:
            dbg.run(f"gcore {folder}/{number}.{name}-core")
    # A longer environment moves the stack, even where addresses cannot be randomised.
    dbg.restart(subject.marks[1], env={"PADDING": "x" * 100})
    dbg.save(f"other {subject.what}")
    dbg.run(f"memsnap export pre post other -o {folder}/{number}.full")
    if subject.rules:
        dbg.run(f"memsnap describe --remove {rules}")
    dbg.kill()
    shutil.copy(program, folder / f"{number}.exe")


def record_allocators(dbg, folder):
    """N.blocks has two snapshots of a program that is too large for the other targets."""
    library = build("python_blocks.c", flags="-shared -fPIC")
    python = Program(stripped_python(dbg.folder), library.sources)
    script = ["-S", ROOT / "tests/programs/python_blocks.py", library]
    runs = [(build("odd_blocks.c", cc="musl-gcc"), "ALLOCATED", [], {}),
            (build("odd_blocks.c", cc="clang-19", flags="-fsanitize=address"), "ALLOCATED", [], {}),
            (python, "COUNTED", script, {"PYTHONHOME": "/usr"}),
            (python, "COUNTED", script, {"PYTHONHOME": "/usr", "PYTHONMALLOC": "debug"})]
    assert len(runs) == ALLOCATOR_SUBJECTS
    for number, (program, end, args, env) in enumerate(runs):
        dbg.launch(program, "BEFORE", args=args, env=env)
        dbg.save("pre")
        dbg.run_to(end)
        dbg.save("post")
        dbg.run(f"memsnap export pre post -o {folder}/{number}.blocks")
        dbg.kill()


def record_python(dbg, folder):
    """N.python has two snapshots of a script."""
    for number, (options, script, what) in enumerate(PYTHON_SUBJECTS):
        dbg.launch(interpreter("stripped"), "getppid",
                   args=[*options, PROGRAMS / "python" / script], env=ENVIRONMENT)
        dbg.save(f"pre {what}")
        dbg.run_to("getppid")
        dbg.save(f"post {what}")
        dbg.run(f"memsnap export pre post -o {folder}/{number}.python")
        dbg.kill()


def make_subjects(folder, fuzzer):
    with tempfile.TemporaryDirectory() as home:
        with drivers.known()["gdb"].start(Path(home), echo=False) as dbg:
            # The C library's debug info would be most of the cost, and --prepare drops it.
            dbg.run(f"set debug-file-directory {home}")
            dbg.run("set disable-randomization off")
            for number, subject in enumerate(SUBJECTS):
                record(dbg, number, subject, folder)
            record_allocators(dbg, folder)
            record_python(dbg, folder)
    for number, (source, flags, words) in enumerate(RECORDED):
        options, _, arguments = words.partition(" -- ")
        subprocess.run([MEMSNAP, "run", "--debugger", "gdb", "-q", *options.split(), "--record",
                        folder / f"{number}.recording", "--", build(source, flags=flags),
                        *arguments.split()], check=True, stdout=subprocess.DEVNULL)
    subprocess.run([fuzzer, "--prepare", f"--subjects={folder}"], check=True)


def diff_of(folder, number, *options):
    file = folder / f"{number}.msnap"
    return output_of("diff", f"{file}:pre", f"{file}:post", *options)


def line_seeds(folder):
    """The examples in the help, and the paths and types in the subjects' diffs."""
    names = [path.stem[len("cmd_"):] for path in sorted(ROOT.glob("commands/cmd_*.c"))]
    script = "".join(f"help {name}\n" for name in names)
    manual = output_of(input=script.encode()) + "".join(output_of("help", name) for name in names)
    lines = re.findall(r"^  (?:memsnap |(?=memdiff))(.*)", manual, re.M)
    lines += ["memdiff other post --html", "show post", "memdiff pre post -t f16 -- 0x1000+4K"]
    seeds = [(0, "c", re.sub(r"^memdiff pre (?!post)", "memdiff pre post ", line))
             for line in lines]
    seeds += [(0, "t", "_Z5scaleIfEviPKT_"), (0, "t", "k(int, float4 const*)"),
              (0, "w", "*(struct pager *)db->untyped"), (0, "w", "0x1000..0x2000")]
    words = set(re.findall(r"--[\w-]+", manual)) | {"->", "::", "..", "0x", "[#", "pre", "other"}
    for number in range(len(SUBJECTS) - 1):
        changes = json.loads(diff_of(folder, number, "--json", "-c", "60"))["changes"]
        paths = sorted({change["path"] for change in changes if change["path"]}, key=len)[:30]
        types = {change["type"] for change in changes if change["type"]}
        seeds += [(number, "w", path) for path in paths]
        seeds += [(number, "t", f"{name} *[2]") for name in sorted(types)]
        seeds += [(number, "c", f"memdiff pre post -- {path[:-1]}") for path in paths[::10]]
        words |= set(re.findall(r"\w{2,}", " ".join([*paths, *types])))
    return [bytes([number]) + (letter + text).encode() for number, letter, text in seeds], words


def size_seeds(folder):
    """The firmware's map from GNU ld and from lld, a program's from gold, and a record."""
    files = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for linker in "bfd", "lld":
            _, made = footprint.firmware(scratch, linker=linker)
            files.append(made.read_bytes())
        output_of("size", made, "--previous", scratch / "record")
        files.append((scratch / "record").read_bytes())
    files.append((build("leaf.c", flags="-fuse-ld=gold -Wl,-Map=map").path.parent / "map")
                 .read_bytes())
    (folder / "0.map").write_bytes(files[1])
    seeds = [bytes([options]) + file for file in files for options in range(7)]
    seeds.append(b"\0" + files[1].decode().encode("utf-16"))
    return seeds, set(re.findall(r"\*\w+\*|\.[a-z_]+|\b[A-Z]{3,}\b", b"".join(files).decode()))


def replay_seeds(folder):
    (folder / "old.bin").write_bytes(bytes(4096))
    (folder / "new.bin").write_bytes(b"\1\2\0\0\xff" + bytes(4090) + b"\7")
    dumps = output_of("diff", folder / "old.bin", folder / "new.bin", "--replay")
    buffers = diff_of(folder, 0, "--replay", "--", "samples@n", "db->cells@6")
    return [b"\0" + dumps.encode(), b"\1" + buffers.encode()], {"# samples", "4095", "255"}


def npy_seeds(_):
    """Headers to be completed, then whole .npy and .npz files, all as NumPy writes them."""
    inner = [("flag", "?"), ("w", ">f2", (2,))]
    record = np.dtype([("id", "u1"), (("Title", "pos"), ">f8", (2, 3)), ("é\n", inner, (2,))], True)
    dtypes = ["<f4", ">i8", "?", ">c16", "g", "S3", ">U2", "V2", "M8[ns]", record]
    seeds = []
    for number, dtype in enumerate(dtypes):
        for shape, order in ((3, 2, 2), "F"), ((5,), "C"), ((), "C"):
            array = np.ones(shape, dtype, order)
            header = repr(np.lib.format.header_data_from_array_1_0(array))
            seeds.append(bytes([0, number]) + header.encode())
        file = io.BytesIO()
        (np.save, np.savez, np.savez_compressed)[number % 3](file, np.ones((2, 3), dtype, "F"))
        seeds.append(bytes([1, number]) + file.getvalue())
    return seeds, {"True", "False", "('', '|V4')", "[('a', ", ")]", ", (2,)", "4294967296", "'>u2'"}


def rules_seeds(folder):
    """Each subject's own rules, whole and singly, and the start of each shipped description."""
    shipped = [path.read_text() for path in sorted(ROOT.glob("core/**/*.memtypes"))]
    seeds, words = [], {"->", " if ", ", ", "<", ">", "*", "?", "<<", "/ 0", "-1", "1L << 40"}
    for number, subject in enumerate(SUBJECTS):
        if subject.rules:
            text = (folder / f"{number}.memtypes").read_text()
            parts = [text, *text.replace("\\\n", "").splitlines(), *(t[:1500] for t in shipped)]
            seeds += [bytes([number, i, i]) + part.encode() for i, part in enumerate(parts)]
            words |= set(re.findall(r"\w+", (PROGRAMS / subject.sources[0]).read_text() + text))
    keywords = ("as is to text list map also never plain count shows noise last pool free room "
                "header from size end slot unused next until where key value let requires self it "
                "index NULL strlen sizeof offsetof container_of")
    return seeds, words | set(keywords.split())


def edit_seeds(numbers, count):
    """Each subject untouched, and then with a few random edits of 13 bytes."""
    chance = random.Random(1)
    return [bytes([number, i, i]) + chance.randbytes(13 * (i % 4))
            for number in numbers for i in range(count)], ()


def elf_seeds(folder):
    """Programs from both compilers, and last an object with its sections placed, as by a JIT."""
    fixtures = ROOT / "tests" / "elf" / "fixtures"
    recipes = [("frames.c", "gcc", "-O2 -shared -fPIC"),
               ("frames.c", "clang-19", "-gdwarf-4 -O2 -shared -fPIC"),
               ("layouts.c other.c", "gcc", "-gdwarf-2 -m32"),
               ("classes.cpp keyed.cpp", "g++", ""), ("classes.cpp keyed.cpp", "clang++-19", "-O1"),
               ("../../programs/fortran/kinds.f90", "gfortran", ""),
               ("../../programs/fortran/solver.f90", "gfortran", "-O2"),
               ("symbols.c", "clang-19", "-O2"), ("frames.c", "gcc", "-c")]
    for number, (names, cc, flags) in enumerate(recipes):
        program = build(*(fixtures / name for name in names.split()), cc=cc, flags=f"-w {flags}")
        shutil.copy(program, folder / f"{number}.elf")
    places = [f"--change-section-address={name}={i + 1 << 16}"
              for i, name in enumerate([".text", ".data", ".bss"])]
    subprocess.run(["objcopy", *places, folder / f"{len(recipes) - 1}.elf"], check=True)
    return edit_seeds(range(len(recipes)), 4)


def snapshot_seeds(folder):
    seeds = [bytes([number, i * 4 + number % 4, i * 8 + number])
             + (folder / f"{number}.tables").read_bytes() + b"LIST\x28\0\0\0" + bytes(40)
             for number in range(len(SUBJECTS)) for i in range(3)]
    return seeds, ()


def recording_seeds(folder):
    seeds = [bytes([number, i, i * 5 + number]) + (folder / f"{number}.calls").read_bytes()
             + b"LIST\x10\0\0\0" + bytes(16) for number in range(len(RECORDED)) for i in range(4)]
    return seeds, ()


MAKERS = {
    "recording": recording_seeds,
    "snapshot": snapshot_seeds,
    "heap": lambda _: edit_seeds(range(len(SUBJECTS)), 4),
    "blocks": lambda _: edit_seeds(range(ALLOCATOR_SUBJECTS), 4),
    "python": lambda _: edit_seeds(range(len(PYTHON_SUBJECTS)), 4),
    "line": line_seeds,
    "core": lambda _: edit_seeds([n for n, s in enumerate(SUBJECTS) if s.has_cores], 4),
    "elf": elf_seeds,
    "size": size_seeds,
    "replay": replay_seeds,
    "rules": rules_seeds,
    "npy": npy_seeds,
    "mappings": lambda _: ([Path("/proc/self/maps").read_bytes()[-1000:].partition(b"\n")[2]], ()),
}


def make(folder, fuzzer):
    """Fills FOLDER/subjects, FOLDER/seeds/TARGET and FOLDER/seeds/TARGET.dict."""
    subjects = folder / "subjects"
    subjects.mkdir(parents=True)
    make_subjects(subjects, fuzzer)
    for target, maker in MAKERS.items():
        seeds, words = maker(subjects)
        (folder / "seeds" / target).mkdir(parents=True)
        for number, seed in enumerate(seeds):
            (folder / "seeds" / target / str(number)).write_bytes(seed)
        (folder / "seeds" / f"{target}.dict").write_text(
            "".join(f'"{word}"\n' for word in sorted({*words, " "})))
