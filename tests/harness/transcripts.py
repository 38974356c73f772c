"""Runs the transcripts of a Markdown page, and compares. docs/testing.md is the guide."""

import contextlib
import difflib
import os
import re
import shutil
import subprocess
import textwrap
from dataclasses import dataclass

from . import drivers
from .debugger import TIMEOUT
from .paths import BUILD, PROGRAMS
from .programs import build
from .standalone import launcher_environment

BLOCK = re.compile(r"(?:^<!--(?P<comment>(?:(?!-->).)*)-->\s*)?^```\w*\n(?P<body>.*?)^```$",
                   re.M | re.S)
COMMENT = re.compile(r"\s*(run on|run|not run)(?::(.*)|\s*)", re.S)
PROMPT = re.compile(r"(\(lldb\)|\(gdb\)|\(memsnap\)|\$) (.*)")
IS_TRANSCRIPT = re.compile(r"^ *(\(lldb\) |\(gdb\) |\(memsnap\) |\$ .*memsnap)", re.M)
SKIP = "..."
# What a debugger says of its own accord as the program runs and stops.
CHATTER = re.compile(r"Process \d+ (launched|resuming|stopped)|\* thread #| +frame #\d+: 0x|"
                     r"\d+ locations? added|\[Thread debugging|Using host libthread_db")

# These depend on the kernel, the C library's release and the size of the environment.
NOISE = re.compile(r"(dead stack|allocator bookkeeping|freed blocks|loader|debugger pages|"
                   r"per-process words|relocated) [\d.,]+ \w*B(, )?")
TOTALS = re.compile(r"[\d,]+ bytes? changed in [\d,]+ runs?")
VARYING = [r"0x[0-9a-f]{9,}", r"(?<=pid )\d+( and \d+)?", r"(?<=rocess )\d+",
           r"\b[\d.]+ (us|ms|s)\b", r"\b\d\d:\d\d:\d\d\b",
           r"[\d.]+ \w*B(?= of the whole process)",
           r"_(sse\d|ssse3|avx|evex)\w*"]  # the C library picks its routines by processor


@dataclass
class Transcript:
    span: tuple  # of the block's text in the page
    line: int
    verb: str  # the comment's: "run", "run on", "not run", or "" without one
    setup: str
    steps: list  # (prompt, command, the lines shown after it)


def find(page):
    """The transcripts in a page's text."""
    for block in BLOCK.finditer(page):
        if not IS_TRANSCRIPT.search(block["body"]):
            continue
        steps = [("", "", [])]
        for line in block["body"].splitlines():
            if typed := PROMPT.fullmatch(line):
                steps.append((typed[1], typed[2], []))
            else:
                steps[-1][2].append(line)
        comment = COMMENT.fullmatch(block["comment"] or "")
        yield Transcript(block.span("body"), page.count("\n", 0, block.start("body")),
                         comment[1] if comment else "",
                         textwrap.dedent(comment[2] or "").strip() if comment else "", steps)


def masked(lines, patterns):
    """Each line as it is compared. Those that come out empty do not count."""
    for line in lines:
        if line.startswith("Not shown: "):
            line = re.sub(r"^Not shown: *$|, *$", "",
                          NOISE.sub("", line).replace("(--show CLASS)", ""))
        for pattern in patterns:
            line = re.sub(pattern, "#", line)
        yield SKIP if line.strip() == SKIP else line.rstrip()


def agree(shown, real):
    pattern = "".join(r"(?:.*\n)*?" if line == SKIP else re.escape(line) + "\n"
                      for line in shown if line)
    return re.fullmatch(pattern, "".join(line + "\n" for line in real if line))


def reconcile(shown, real, varying=()):
    """`shown` if it is true. Otherwise `real`, with lines left out where `shown` skips them."""
    if not any(shown):
        return shown
    if not shown[-1]:  # a blank line before the next prompt is the author's
        return [*reconcile(shown[:-1], real, varying), ""]
    patterns = [*varying, *VARYING, *([TOTALS] if NOISE.search("".join(shown + real)) else [])]
    old, new = list(masked(shown, patterns)), list(masked(real, patterns))
    if agree(old, new):
        return shown
    lines = []
    for tag, i, i_end, j, j_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        skips = [k for k in range(i, i_end) if old[k] == SKIP]
        if tag == "equal":
            lines += shown[i:i_end]
        elif skips:
            head = min(j + skips[0] - i, j_end)
            tail = max(head, j_end - (i_end - 1 - skips[-1]))
            lines += [*real[j:head], shown[skips[0]], *real[tail:j_end]]
        else:
            lines += real[j:j_end]
    return lines


class Stage(contextlib.ExitStack):
    """The folder, the debugger and the names that the transcripts of one page share."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.varying, self.retyped = folder, [], {}
        self.driver = drivers.known()[drivers.DEFAULT]
        self.names = {"build": build, "folder": folder, "put": self.put, "sh": self.sh,
                      "varies": lambda *patterns: self.varying.extend(patterns),
                      "retype": self.retyped.__setitem__, "BUILD": BUILD}

    def put(self, file, name=""):
        return shutil.copy(file, self.folder / name)

    def sh(self, command, check=True, input=""):
        env = launcher_environment(self.driver, self.folder)
        env["PATH"] = f"{BUILD}{os.pathsep}{env['PATH']}"
        done = subprocess.run(["bash", "-c", command], cwd=self.folder, env=env, input=input,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              errors="backslashreplace", timeout=TIMEOUT)
        print(f"$ {command}\n{done.stdout}")
        assert done.returncode == 0 or not check, command
        return done.stdout

    def prepare(self, transcript):
        prompts = {prompt for prompt, _, _ in transcript.steps}
        if transcript.verb == "run":
            self.close()
            self.varying.clear()
            self.names.pop("dbg", None)
            self.driver = drivers.known()["gdb" if "(gdb)" in prompts else drivers.DEFAULT]
        if "dbg" not in self.names and (prompts & {"(lldb)", "(gdb)"} or "dbg" in transcript.setup):
            self.names["dbg"] = self.enter_context(self.driver.start(self.folder))
        exec(transcript.setup, self.names)

    def type(self, prompt, command, must_succeed):
        """The lines that it prints."""
        command = " ".join(self.retyped.get(word, word) for word in command.split(" "))
        if prompt == "$":
            output = self.sh(command, must_succeed)
        else:
            assert prompt == f"({self.driver.family})", f"{prompt} cannot be run here"
            result = self.names["dbg"].attempt(command)
            assert result.ok or not must_succeed, f"{command}\n{result.error}"
            output = result.output + result.error
        for place in self.folder, PROGRAMS:
            output = output.replace(f"{place}/", "")
        return [line for line in output.rstrip("\n").splitlines() if not CHATTER.match(line)]

    def play(self, transcript):
        """The block's text, corrected where it is not true."""
        self.prepare(transcript)
        lines = []
        for prompt, command, shown in transcript.steps:
            if prompt:
                real = self.type(prompt, command, {*shown} <= {"", SKIP})
                shown = [f"{prompt} {command}", *reconcile(shown, real, self.varying)]
            else:
                assert {*shown} <= {"", SKIP}, f"no command prints {shown}"
            lines += shown
        return "".join(line + "\n" for line in lines)


def corrected(page, folder):
    """The page's text with each transcript made true."""
    pieces, end = [], 0
    with Stage(folder) as stage:
        for transcript in find(page):
            where = f"the transcript at line {transcript.line}"
            assert transcript.verb, f"{where} needs <!-- run: SETUP --> or <!-- not run: WHY -->"
            if transcript.verb == "not run":
                assert transcript.setup, f"say why {where} cannot be run"
                continue
            print(f"== Running {where}")
            pieces += [page[end:transcript.span[0]], stage.play(transcript)]
            end = transcript.span[1]
    return "".join(pieces) + page[end:]
