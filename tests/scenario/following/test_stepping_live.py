"""Stepping and blame where LLDB does not wait for the program: at its prompt, and in an editor."""

import pytest

from harness import build
from harness.editor import Editor
from harness.terminal import Terminal

pytestmark = pytest.mark.only("lldb")


def writers_program():
    return build("writers.c", flags="-fno-builtin -pthread")


def test_at_the_prompt(driver, tmp_path):
    with Terminal(driver, tmp_path, writers_program()) as terminal:
        terminal.launch("START")
        terminal.break_at("PLAIN")
        terminal.type("memsnap next", r"(?s)step #1.*0.* -> .*1.*stop reason")
        terminal.type("", r"(?s)step #2.*1.* -> .*2.*stop reason")
        assert "step #" not in terminal.type("next", "stop reason")
        terminal.run("memsnap blame counter")
        if driver.version >= 21:  # its status line shows stops in passing
            terminal.run("settings set show-statusline false")
        assert "atchpoint" not in terminal.type("continue", "stop reason")
        assert "11 changes by 2 writers" in terminal.run("memsnap blame")


@pytest.mark.min_lldb(16)
def test_in_an_editor(driver, tmp_path):
    with Editor(driver, tmp_path) as editor:
        thread = editor.launch(writers_program(), "START")
        editor.type("memsnap next")
        editor.receive("event", "stopped")
        editor.await_output("0 -> 1")
        editor.type("memsnap auto on")
        editor.request("next", threadId=thread)
        editor.receive("event", "stopped")
        editor.await_output("1 -> 2")
