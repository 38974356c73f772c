"""Makes programs that write down their own truth, and judges memsnap's diffs of them by it.

Writing a program:  shapes (types), draft, pieces/, layout (where things live), toolchains, runtime/
Judging its diffs:  truth (what it wrote), paths (where a path leads in that), pairs, checks
Running:            trial (one seed), run (many)

Judging knows only the lines that truth.py describes, so any language that writes them can be added.
"""
