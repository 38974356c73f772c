"""LAPACK, from Debian's source, judged by its results and by GDB's own reading of Fortran."""

import re
import shutil

import pytest

from harness import Diff, Program, build
from harness.sources import debian_source
from harness.standalone import launcher_environment, memsnap

BLAS = "dgemm dsymm dtrmm dtrsm dsyrk dsyr2k dscal idamax lsame"
SOLVER = "dgesv dgetrf dgetrf2 dgetrs dlaswp ilaenv ieeeck iparmq xerbla"


@pytest.fixture(scope="module")
def lapack():
    blas = " ".join(f"BLAS/SRC/{name}.f" for name in BLAS.split())
    solver = " ".join(f"SRC/{name}.f*" for name in SOLVER.split()).replace("iparmq.f*", "iparmq.?")
    return debian_source("lapack", f"gfortran -g BLAS/TESTING/dblat3.f {blas} -o dblat3",
                         f"gfortran -g -c {blas} {solver} INSTALL/dlamch.f && ar rc solver.a *.o")


def test_a_solver_in_its_callers_terms_and_its_own(dbg, lapack):
    dbg.launch(build("fortran/factor.f90", cc="gfortran", flags=[lapack / "solver.a"]), "SOLVE")
    dbg.save("pre")
    dbg.run("memsnap trace dgetrf a(:,1:n) IPIV(1:n) --json -A -o calls.json")
    dbg.run_to("SOLVED")
    diff, text = dbg.diff("pre -A"), dbg.run("memdiff pre")
    dbg.run_to("END")
    printed = {path: float(value)
               for path, value in map(str.split, dbg.program_output().splitlines())}
    values = {path.split("::")[-1]: float(new) for path, (_, new) in diff.values().items()}
    assert values.pop("info") == 0 and values.items() <= printed.items()
    assert len(values) > 0.99 * len(printed) and all(diff.paths) and not diff.warnings
    assert len(text.splitlines()) < 24 and "real(kind=8) (0:74,75)" in text

    [call] = Diff.parse_lines((dbg.folder / "calls.json").read_text())
    assert len(call.changes) == len(values) - 70
    for path, (_, new) in call.values().items():
        own = re.sub(r"a\((\d+)", lambda row: f"matrix({int(row[1]) - 1}", path)
        assert float(new) == printed[own.replace("IPIV", "pivots")], path


@pytest.mark.one_debugger
def test_dgemm_writes_only_its_block(driver, lapack, tmp_path):
    def check(block, status):
        program = build("fortran/factor.f90", cc="gfortran", flags=[lapack / "solver.a"])
        return memsnap("check", "--debugger", driver.family, "--function", "dgemm", "--allow",
                       block, "--json", "-o", tmp_path / "found", "--", program, status=status,
                       env=launcher_environment(driver, tmp_path))

    check("c(1:m,1:n)", 0)
    check("C(2:M,1:N)", 1)
    first = Diff.parse_lines((tmp_path / "found").read_text())[0]
    assert [path.split("::")[-1] for path in first.paths] == ["matrix(1,2)"]


@pytest.mark.only("gdb")
def test_the_blas_tests_as_gdb_reads_them(dbg, lapack):
    shutil.copy(lapack / "BLAS/TESTING/dblat3.in", dbg.folder)
    dbg.load(Program(lapack / "dblat3"))
    stop = dbg.break_at("dchk1_")
    dbg.run("run < dblat3.in")
    dbg.delete_breakpoint(stop)
    dbg.select_frame(1)
    dbg.save("pre")
    dbg.run_to("dchk2_")
    dbg.select_frame(1)
    diff = dbg.diff("pre -A")
    own = [change for change in diff.of_class("global") if change["module"] == "dblat3"]
    assert len(own) > 100 and all(change["path"] and "+" not in change["path"] for change in own)
    for change in own:
        path = change["path"].removeprefix("MAIN__::")
        if "::" not in path and change["type"].startswith(("real", "integer")):
            assert dbg.address(path) == int(change["address"], 16), path
            assert float(dbg.run(f"output {path}")) == float(change["new"]), path
    assert diff["srnamt"]["new"] == "DSYMM"
