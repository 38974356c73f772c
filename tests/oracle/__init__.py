"""Judges diffs of other people's programs, by what GDB and the programs' sources say."""
