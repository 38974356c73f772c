"""SQLite from Debian's source package: what to compare, and what its source says."""

from dataclasses import dataclass

from harness import build
from harness.sources import debian_source

from .judge import Facts, judge

FACTS = Facts(
    lengths={
        "sqlite3.aDb": "$it->nDb",
        "Vdbe.aMem": "$it->nMem",
        "Vdbe.aOp": "$it->nOp",
        "Vdbe.aVar": "$it->nVar",
        "Vdbe.apCsr": "$it->nCursor",
        "Vdbe.aColName": "$it->nResColumn * 2",
        "Vdbe.pResultSet": "$it->nResColumn",
        "Vdbe.apArg": "0",  # only while a virtual table's method runs
        "Vdbe.pParse": "0",  # only while the statement is being compiled
        "VdbeCursor.aType": "$it->nField * 2",
        "VdbeCursor.aOffset": "$it->nField + 1",
        "BtCursor.apPage": "$it->iPage",  # the other slots exist, but are stale
        "Table.aCol": "$it->nCol",
        "Index.aiColumn": "$it->nColumn",
        "Index.azColl": "$it->nColumn",
        "Hash.ht": "$it->htsize",
        "PCache1.apHash": "$it->nHash",
        "Pager.aSavepoint": "$it->nSavepoint",
        "ExprList.a": "$it->nExpr",
        "SrcList.a": "$it->nSrc",
        "FKey.aCol": "$it->nCol",
        "KeyInfo.aColl": "$it->nAllField",
    },
    free_lists=[("db->lookaside.pInit", "pNext", "db->lookaside.szTrue"),
                ("db->lookaside.pFree", "pNext", "db->lookaside.szTrue"),
                ("db->lookaside.pSmallInit", "pNext", "128"),
                ("db->lookaside.pSmallFree", "pNext", "128")],
    free_types=["LookasideSlot"])


@dataclass(frozen=True)
class Case:
    """`measured` runs between two stops. `early` or `late` runs in only the second of two runs."""

    early: str = ""
    late: str = ""
    measured: str = ""
    plain: tuple = ()  # the ends of paths that must be listed, unmarked


CASES = {
    "update": Case(measured="update account set balance = balance + 1 where id < 50",
                   plain=("db->nTotalChange", "db->pVdbe->cacheCtr")),
    "insert": Case(measured="insert into entry values (7, 2.5, 'rent')",
                   plain=("db->lastRowid", "db->nTotalChange")),
    "create": Case(measured="create table branch(id integer primary key, city text unique)",
                   plain=("->schema_cookie",)),
    "runs-early": Case(early="create table extra(a, b); insert into extra values (1, 2)",
                       plain=("db->nTotalChange",)),
    "runs-select": Case(early="select upper('shifts what is allocated'), zeroblob(3000)"),
    "runs-late": Case(late="insert into entry values (7, 2.5, 'rent')",
                      plain=("db->lastRowid", "db->nTotalChange")),
}


def program(source="truth/sqlite_statements.c"):
    folder = debian_source("sqlite3", "./configure --disable-tcl --disable-readline",
                           "make sqlite3.c", "gcc -g -O0 -c sqlite3.c")
    return build(source, flags=[f"-I{folder}", folder / "sqlite3.o", "-lm"])


def compare(dbg, witness, case):
    """Runs a case in `dbg`, and returns (Diff, Judgement). Both are GDBs."""
    cores = dbg.folder / "old.core", dbg.folder / "new.core"
    # GDB cannot follow described paths, and the debug info alone is what is judged here.
    dbg.run("memsnap describe --remove sqlite")
    dbg.launch(program(), "BEFORE", args=["", "", case.measured])
    dbg.save("old")
    dbg.run(f"gcore {cores[0]}")
    if case.measured:
        dbg.run_to("AFTER")
    else:
        dbg.restart("BEFORE", args=[case.early, case.late, ""])
    diff = dbg.diff("old")
    dbg.run(f"gcore {cores[1]}")
    dbg.kill()
    judgement = judge(witness, program(), diff, *cores, FACTS)
    judgement.faults += [f"{end}: must be named, unmarked" for end in case.plain
                         if not any(path.endswith(end) for path in judgement.trusted)]
    return diff, judgement
