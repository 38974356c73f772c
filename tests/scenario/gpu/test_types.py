"""The names and types of device buffers and of kernels' arguments, with no flags and with -t."""

import random

import pytest

from harness import PROGRAMS, build
from harness.cuda import standin_driver
from harness.traces import Trace, calls, warned
from scenario.gpu.test_opencl import POCL, oclgrind
from scenario.gpu.test_openmp import FLAGS as OPENMP

DECLARATIONS = """
#include "shapes.h"
#if PRECISION == 32
typedef float real;
#elif defined(cl_khr_fp64) && PRECISION == 64
typedef double real;
#endif
#define GLOBAL(type, name) __global type *restrict name
kernel void plain(GLOBAL(real, v), GLOBAL(int, n)) { v[7] = NAN; n[1] = -1; }
kernel void move(global atom *a) { a[5].place[1].y = NAN; a[5].id = -1; }
kernel void bytes(global uchar *image, global uchar *mask)
{
    *(global float *)(image + 28) = NAN;
    mask[0] = mask[1] = mask[2] = mask[3] = 255;
}
"""
SHAPES = """
#ifndef __SHAPES_H__
#define __SHAPES_H__
typedef struct atom atom;
enum { ENDS = 1 << 1 };
struct atom { char kind; struct { short x; float y; } place[ENDS]; int id; };
#endif
"""


def new_values(diff):
    return {path: new for path, (_, new) in diff.values().items()}


def guessed(diff):
    return {change["path"] for change in diff.changes if change.get("guess")}


def arguments(diff):
    return {each["name"]: each["value"] for each in diff.document["call"]["arguments"]}


def kernel_arguments(dbg, how, source, options, kernels):
    dbg.load(build("opencl_kernels.c", flags="-lOpenCL"))
    (dbg.folder / "shapes.h").write_text(SHAPES)
    (dbg.folder / "kernels.cl").write_text(source)
    return [how, dbg.folder / "kernels.cl", options, *kernels.split()]


def trace_kernels(dbg, source, options, kernels, words="", how="source", env=POCL):
    args = kernel_arguments(dbg, how, source, options, kernels)
    trace = Trace(dbg, f"--kernels {words}")
    dbg.restart(None, args, env)
    return trace.take()


@pytest.mark.one_version
def test_typedefs_structs_and_casts(dbg):
    plain, move, raw = trace_kernels(dbg, DECLARATIONS, "-DPRECISION=64", "plain move bytes")
    assert new_values(plain) == {"v[7]": "nan", "n[1]": "-1"} and plain["v[7]"]["size"] == 8
    assert new_values(move) == {"a[5].place[1].y": "nan", "a[5].id": "-1"}
    assert new_values(raw) == {"image[7]": "nan", **{f"mask[{i}]": "255" for i in range(4)}}
    assert not guessed(plain) and not guessed(move) and guessed(raw) == {"image[7]"}
    assert dbg.program_output() == "built with '-DPRECISION=64'\n"


@pytest.mark.one_debugger
def test_a_program_built_before_the_trace(dbg):
    args = kernel_arguments(dbg, "source", DECLARATIONS, "-DPRECISION=32", "plain move")
    dbg.restart("BUILT", args, POCL)
    trace = Trace(dbg, "--kernels")
    dbg.run_to("DONE")
    assert [new_values(diff) for diff in trace.take()] == [
        {"arg0[7]": "nan", "arg1[1]": "-1"}, {"arg0[5].place[1].y": "nan", "arg0[5].id": "-1"}]


@pytest.mark.one_debugger
def test_a_linked_program(dbg):
    source = '#include "embedded.h"\nkernel void k(global real *v) { v[2] = NAN; }'
    (diff,) = trace_kernels(dbg, source, "-DUNUSED", "k", how="linked")
    assert new_values(diff) == {"v[2]": "nan"} and diff["v[2]"]["size"] == 8


@pytest.mark.one_debugger
def test_a_program_from_a_binary(dbg):
    source = """
        typedef struct { int key; float value; } pair;
        typedef float secret;
        kernel void k(global double *v, global pair *p, global secret *s)
        { v[2] = p[3].value = s[4] = NAN; }"""
    (diff,) = trace_kernels(dbg, source, "-DUNUSED", "k", how="binary")
    assert [(change["type"], change["new"]) for change in diff.changes if change["type"]] == [
        ("double", "nan"), ("float", "nan")]
    assert guessed(diff) == {"p[3].value"} and "v[2]" in diff and len(diff.changes) == 3


@pytest.mark.one_debugger
def test_what_only_the_compiler_knows_is_refused(dbg):
    source = """
        #ifdef __IMAGE_SUPPORT__
        typedef int cell;
        #else
        typedef float cell;
        #endif
        #pragma pack(1)
        typedef struct { char c; int i; } tight;
        kernel void k(global cell *a, global tight *b) { a[0] = -1; b[0].i = -1; }"""
    (diff,) = trace_kernels(dbg, source, "-w", "k", env=oclgrind())
    assert len(diff.changes) == 2 and not any(change.get("type") for change in diff.changes)


@pytest.mark.one_debugger
def test_types_by_name(dbg):
    plain, move, raw = trace_kernels(
        dbg, DECLARATIONS, "-DPRECISION=64", "plain move bytes",
        "-t n=u16 -t buffer3=int -t float -t image=uint")
    assert new_values(plain) == {"v[7]": "nan", "n[2]": "65535", "n[3]": "65535"}
    assert new_values(move)["a[35]"] == "-1"
    assert set(raw.paths) == {"image[7]", "mask[0]"} and not guessed(raw)
    assert (raw["image[7]"]["type"], raw["mask[0]"]["type"]) == ("unsigned int", "float")
    assert "NAME=TYPE" in dbg.error("memsnap trace --kernels -t =float")


@pytest.mark.one_debugger
def test_ignoring_by_place_and_by_allocation(dbg):
    source = DECLARATIONS + "kernel void odd(global int *arg1, global int *b) { *arg1 = *b = -1; }"
    plain, move, raw, odd = trace_kernels(dbg, source, "-DPRECISION=64", "plain move bytes odd",
                                          "--ignore arg1 --ignore buffer3")
    assert (plain.paths, move.paths, raw.paths, odd.paths) == (["v[7]"], [], ["image[7]"], ["b[0]"])


@pytest.mark.one_debugger
def test_types_by_name_outside_a_trace(dbg):
    dbg.launch(build("opencl_launches.c", flags="-lOpenCL"), "CREATED", env=POCL)
    dbg.save("pre --device y --device hidden -t y=float -t hidden=u16")
    assert "named 'z'" in dbg.error("memsnap save no --device y -t z=float")
    assert "no type" in dbg.error("memsnap save no --device y -t y=flaot")
    assert "none is selected" in dbg.error("memsnap save no queue -t queue=float")
    dbg.run_to("SECOND_QUEUED")
    # The upper halves of the floats 1 and 6.
    assert dbg.diff("pre").values() == {"y[17]": ("1", "5"), "hidden[7]": ("16256", "16576")}
    dbg.save("post --device y --device hidden")
    assert new_values(dbg.diff("pre post -t hidden=float -- hidden")) == {"hidden[3]": "6"}
    assert new_values(dbg.diff("pre -t hidden=float")) == {"y[17]": "5", "hidden[3]": "6"}
    for words in "pre post -t z=float -- hidden", "post -t z=float":
        assert "named 'z'" in dbg.error(f"memdiff {words}")


SCALARS = ["char", "uchar", "short", "ushort", "int", "unsigned", "long", "unsigned long", "float",
           "double"]


def random_struct(rng, name, earlier):
    """Its definition, and the paths of its numbers as OpenCL C and as memsnap spell them."""
    fields, paths = [], []
    for i in range(rng.randint(1, 4)):
        kind, inner = rng.choice(SCALARS), [("", "")]
        if rng.random() < 0.3:
            lanes = rng.choice([2, 3, 4, 8])
            kind = f"{rng.choice(['uchar', 'short', 'float', 'long'])}{lanes}"
            inner = [(f".s{lanes - 1}", f"[{lanes - 1}]")]
        elif earlier and rng.random() < 0.3:
            kind, inner = rng.choice(earlier)
        count = rng.choice([0, 0, 2, 3])
        length, index = (f"[TWICE({count}) / 2]", f"[{count - 1}]") if count else ("", "")
        aligned = rng.choice([""] * 6 + [" ALIGN(4)", " ALIGN(2 * sizeof(long))"])
        fields.append(f"{kind} m{i}{length}{aligned};")
        paths += [(f".m{i}{index}{c}", f".m{i}{index}{ours}") for c, ours in inner]
    attribute = rng.choice([""] * 4 + ["__attribute__((packed))", "ALIGN(32)"])
    return f"typedef struct {{ {' '.join(fields)} }} {attribute} {name};", paths


@pytest.mark.one_debugger
def test_random_structs_are_laid_out_as_the_compiler_does(dbg):
    rng = random.Random(14)
    lines = ["#define ALIGN(n) __attribute__((aligned(n)))", "#define TWICE(n) ((n) + (n))"]
    structs, stores, expected = [], [], {}
    for i in range(40):
        definition, paths = random_struct(rng, f"t{i}", structs[:8])
        lines.append(definition)
        structs.append((f"t{i}", paths))
        for value, (spelt, path) in enumerate(paths, 1):
            stores.append(f"p{i}[1]{spelt} = {value};")
            expected[f"p{i}[1]{path}"] = str(value)
    parameters = ", ".join(f"global t{i} *p{i}" for i in range(40))
    lines.append(f"kernel void k({parameters}) {{ {' '.join(stores)} }}")
    (diff,) = trace_kernels(dbg, "\n".join(lines), "-w", "k")
    assert new_values(diff) == expected


@pytest.mark.one_debugger
def test_arguments_sub_buffers_and_contents(dbg):
    dbg.load(build("opencl_arguments.c", flags="-lOpenCL"))
    trace = Trace(dbg, "--kernels --stop-on nan")
    dbg.restart("POKED", env=POCL)
    blend, inside, after, before = trace.take()
    assert arguments(blend) == {
        "gain": "0.25", "count": "-5000000000", "axis": "{1, 2, 3}", "scratch": "256 local bytes",
        "given": "{mode = 7, rate = 1.5, steps = {8, 9}}", "unused": "NULL"}
    assert (blend.document["call"]["grid"], blend.document["call"]["block"]) == ([4, 6], [2, 3])
    assert new_values(inside) == {"v[255]": "42"} and inside["v[255]"]["allocation"] == 1
    assert inside.totals["compared"] == 1024 and not warned(inside)
    assert new_values(after) == {"(after v)[2]": "42"} and "out of bounds" in warned(after)
    assert new_values(before) == {"(before v)[255]": "42"} and "out of bounds" in warned(before)

    # A trace gives only a few such notes.
    halfway = dbg.break_at("HALFWAY")
    said = dbg.resume()
    dbg.delete_breakpoint(halfway)
    Trace(dbg, "--kernels --stop-on nan", "rest.jsonl")
    said += dbg.resume()
    assert ["never initialised" in line for line in said.splitlines()
            if "NaN before it began" in line] == [True, False, False, False, False, True]


def stops(dbg, program, count, args=()):
    """The place of the new NaN at each stop of a quiet trace with no other flags."""
    dbg.load(program)
    trace = Trace(dbg, "--kernels --stop-on nan")
    dbg.restart(None, args, {**POCL, "XDG_CACHE_HOME": dbg.folder})
    found = []
    for _ in range(count):
        last = trace.take()[-1]
        assert not guessed(last)
        found += [path for path, new in new_values(last).items() if new == "nan"]
        dbg.resume()
    return found


@pytest.mark.one_debugger
def test_clblast(dbg):
    program = build("opencl_blas.c", flags="-lclblast -lOpenCL")
    assert stops(dbg, program, 2) == ["ygm[77]", "xgm[78]"]
    assert dbg.program_output().split() == ["y[77]", "u[78]"]


@pytest.mark.one_debugger
def test_pyopencl(dbg):
    found = stops(dbg, "/usr/bin/python3", 3, ["-Wignore", PROGRAMS / "opencl_arrays.py"])
    assert found == [each.format(at) for each, at in zip(
        ["z__base[{}]", "z__base[{}].y", "p__base[{}].charge"], dbg.program_output().split())]
    assert len(found) == 3


@pytest.mark.one_debugger
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_openmp_members_and_lambdas(dbg, level):
    program = build("offload_types.cpp", cc="clang++-19", flags=f"{OPENMP} {level}")
    dbg.load(program)
    trace = Trace(dbg, "--kernels")
    dbg.restart(None)
    members, attached, captured, by_value = diffs = trace.take()
    assert calls(diffs)[0][0] == f"Field<double>::spoil:{program.mark('MEMBERS')[1]}"
    assert new_values(members) == {"this->values[9]": "nan", "this->marks[9]": "-1"}
    assert arguments(members) == {"at": "9", "by": "-1"}
    assert new_values(attached) == {"m.entries[5]": "nan", "m.columns[5]": "-1"}
    # Memory from omp_target_alloc has only a number.
    assert [(path[-3:], new) for path, new in new_values(captured).items()] == [("[3]", "nan")]
    assert sorted((path[-3:], new) for path, new in new_values(by_value).items()) == [
        ("[7]", "-1"), ("[7]", "nan")]


@pytest.mark.one_debugger
def test_cuda_templates_give_a_marked_guess(dbg):
    dbg.load(build("cuda/templates.c", flags=[standin_driver()]))
    trace = Trace(dbg, "--kernels")
    dbg.restart(None)
    each, gather, relax = trace.take()
    assert set(new_values(each).values()) == {"nan"} and guessed(each) == set(each.paths)
    assert new_values(gather) == {"arg0[1]": "nan", "arg1[1]": "-1"}
    assert guessed(gather) == {"arg0[1]", "arg1[1]"}
    assert new_values(relax) == {"arg0_0[2]": "-1", "arg0_0[3]": "-1",
                                 "arg0_8[2]": "nan", "arg0_8[3]": "nan"}
    assert not guessed(relax) and arguments(relax)["arg1"] == "0.5"

    trace = Trace(dbg, "--kernels --limit 1 -t int", "again.jsonl")
    dbg.restart(None)
    (each,) = trace.take()
    assert set(new_values(each).values()) == {"-1"} and not guessed(each)

    dbg.run("memsnap trace --kernels --limit 1")
    dbg.restart(None)
    report = dbg.run("memsnap log 1")
    rows = [line for line in report.splitlines() if "NaN" in line or "-> nan" in line]
    assert rows and all(row.startswith("?") for row in rows)
    assert "? marks a guess" in report and "-t NAME=TYPE" in report

    dbg.run("memsnap trace --kernels -q -t arg0_8=int -t nothing=int")
    dbg.restart("main")
    assert "-t nothing=int was not used" in dbg.resume()
