"""Bad input gets a failed status and a message that names the cause, and loses no snapshot."""

import re

import pytest

from harness import build

pytestmark = pytest.mark.one_version

# command: what its message must mention
MISTAKES = {
    "memsnap save": "NAME",
    "memsnap save now": "now",
    "memsnap save a/b": "a/b",
    "memsnap save -x": "-x",
    "memsnap save pre nosuch": "nosuch",
    "memsnap save pre config nosuch": "nosuch",
    "memsnap save pre config.nosuch": "nosuch",
    "memsnap save pre config.slots[": "expected|syntax error",
    "memsnap save pre *config.uid": "config.uid",
    'memsnap save pre "*(struct nosuch *)callers"': "nosuch",
    'memsnap save pre "1 + 2"': "1 \\+ 2",
    "memsnap save pre ramp@0": "0",
    "memsnap save pre ramp@-1": "-1",
    "memsnap save pre ramp@nosuch": "nosuch",
    "memsnap save pre callers@0x7fffffffffffffff": "wrap|fit",
    "memsnap save pre 0x2000..0x1000": "0x2000",
    "memsnap save pre 0x1000..0x1000": "0x1000",
    "memsnap save pre 0x1000+-16": "-16",
    "memsnap save pre 0xfffffffffffff000+8K": "wrap|address space",
    "memsnap save pre 0x1000+99999999999999999999": "9999",
    "memsnap save pre 0x1000+4K": "0x1000|read",
    "memsnap save pre --section .nosuch": ".nosuch",
    "memsnap save pre --module nosuch.so": "nosuch.so",
    "memsnap save pre --region nosuch": "heap",
    "memsnap save pre --section": "--section",
    "memsnap save pre ramp -t nosuch": "nosuch",
    "memsnap show nosuch": "(?s)nosuch.*pre",
    "memsnap delete": "NAME",
    "memsnap delete pre nosuch": "nosuch",
    "memsnap nosuch": "nosuch",
    "memsnap set nosuch 1": "nosuch",
    "memsnap set reader nosuch": "debugger",
    "memsnap set threads -1": "-1",
    "memsnap set memory-limit lots": "lots",
    "memsnap set never-read 0x2000..0x1000": "reversed",
    "memdiff nosuch": "(?s)nosuch.*pre",
    "memdiff pre nosuch": "nosuch",
    "memdiff pre pre pre": "memdiff",
    "memdiff pre --nosuch": "--nosuch",
    "memdiff pre --update -- nosuch": "nosuch",
    "memdiff pre --update --ignore nosuch": "nosuch",
    "memdiff pre --update -o /nonexistent/file": "/nonexistent/file",
    "memdiff pre -c": "-c",
    "memdiff pre -c -1": "-1",
    "memdiff pre -c 1x": "1x",
    "memdiff pre --show nosuch": "dead-stack",
    "memdiff pre --json --csv": "--csv",
}


def test_mistakes(dbg):
    assert re.search("no (target|program|process)", dbg.error("memsnap save pre"))
    dbg.load(build("values.c"))
    assert re.search("no process|not running|not been started", dbg.error("memsnap save pre"))
    dbg.restart("BEFORE")
    dbg.save("pre config")
    assert re.search("(?i)null|0x0", dbg.error("memsnap save pre *config.next"))
    dbg.run_to("AFTER")
    expected = dbg.diff("pre").document

    results = {command: dbg.attempt(command) for command in MISTAKES}
    wrong = [f"{command}: {result}" for command, result in results.items()
             if result.ok or not re.search(MISTAKES[command], result.error)]
    assert not wrong, "\n".join(wrong)
    assert dbg.diff("pre").document == expected

    dbg.save("post config")
    dbg.resume()
    for command in "memsnap save pre", "memdiff pre":
        assert re.search("exited|ended|no process", dbg.error(command))
    assert dbg.diff("pre post").changes == expected["changes"]


@pytest.mark.one_debugger
def test_a_what_that_would_take_for_ever(dbg):
    dbg.launch(build("heap_names.c", "heap_secret.c"), "BEFORE")
    dbg.save("pre list->next[list->next->val].next{2}")
    assert "repeats" in dbg.error("memsnap save pre list->next[list->next{2}->val].next{2}")
    assert "longer than" in dbg.error("memsnap save pre x" + ".a" * 30000)
    assert "no variable" in dbg.error("memsnap save pre x" + ".a" * 8000)
