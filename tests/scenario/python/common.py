"""Runs the scripts of tests/programs/python, which stop at each call of os.getppid()."""

from harness.paths import PROGRAMS
from harness.python import ENVIRONMENT, interpreter

SCRIPTS = PROGRAMS / "python"


def start(dbg, script, build="stripped", options=(), env=None):
    dbg.load(interpreter(build))
    dbg.break_at("getppid")
    dbg.restart(None, args=[*options, SCRIPTS / script], env={**ENVIRONMENT, **(env or {})})


def assigned(diff):
    """{path: (old, new)} of the references, scalars and elements that had a value before."""
    return {c["path"]: (c["old"], c["new"]) for c in diff.of_class("heap")
            if c["kind"] == "modified" and c["path"] and "elements" not in c
            and not c.get("fresh") and not c.get("noise")}


def elements(diff):
    """{path: (old, new)} from the rows of containers, with None for a side that lacks it."""
    return {e["path"]: (e.get("old"), e.get("new")) for c in diff.changes
            if not c.get("fresh") for e in c.get("elements", ())}
