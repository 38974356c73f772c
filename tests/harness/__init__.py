"""Drives real debuggers over real programs, for scenarios and benchmarks."""

from .debugger import CommandFailed, Debugger, Result
from .diff import Diff
from .paths import BUILD, CACHE, PLUGIN, PROGRAMS, ROOT
from .programs import Program, build

__all__ = ["BUILD", "CACHE", "PLUGIN", "PROGRAMS", "ROOT", "CommandFailed", "Debugger", "Diff",
           "Program", "Result", "build"]
