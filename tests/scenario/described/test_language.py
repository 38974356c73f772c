"""A user's description, on a program that has one structure for each clause."""

import json
import re
import shutil

import pytest

from harness import build
from harness.paths import PROGRAMS
from harness.programs import Program
from harness.standalone import diff_files, memsnap, trouble
from harness.workload import check

RULES = PROGRAMS / "described/clauses.memtypes"

# What change() stores, by the names that the rules give.
CHANGES = {
    "table.rows[2].score": ("0", "22"),
    "token.start[0]@5": ("while", "While"),
    "values[0].u.number": ("1", "2"),
    "values[1].data->chars[0]@5": ("hello", "jello"),
    "values[2].u.row->score": ("70", "71"),
    "cell.row->score": ("80", "81"),
    "root->second": ("2", "20"),
    "queue[1].state": ("0", "4"),
    'server.rows["eve"]->score': ("10", "11"),
    'server.rows["say %22hi%22%1B%5B2J"]->score': ("30", "31"),
    'server.counters["bob"]': ("102", "200"),
    "server.tagged->score": ("90", "91"),
    "title[0]@16": ("draft", "report"),
}


def program(**options):
    return build("described/clauses.c", **options)


def facts(diff):
    return {c["path"]: (c["old"], c["new"]) for c in diff.of_kind("modified")
            if c["path"] and not c.get("fresh") and not c.get("guess")}


def run_change(dbg, built=None):
    dbg.launch(built or program(), "BEFORE")
    dbg.save("pre")
    dbg.run_to("AFTER")
    dbg.save("post")


@pytest.mark.parametrize("cc, flags", [("gcc", ""), ("clang-19", "-gdwarf-4")])
def test_every_clause(dbg, cc, flags):
    run_change(dbg, program(cc=cc, flags=flags))
    undescribed = set(facts(dbg.diff("pre")))
    assert undescribed & set(CHANGES) <= {"values[0].u.number", "token.start[0]@5"}
    assert "\n  anything: as TYPE *\n" in dbg.run("memdiff pre")

    dbg.run(f"memsnap describe {RULES}")
    diff = dbg.diff("pre")
    assert facts(diff) == CHANGES
    assert not diff.warnings
    assert diff["table.rows[5].score"]["fresh"]
    assert [c["path"] for c in diff.at(dbg.evaluate("server.scratch") + 4)] == [None]
    text = dbg.run("memdiff pre -A")
    assert 'size 4; + ["zoe"] = 5, - ["ann"] = 100' in text
    assert "\033[2J" not in text
    # The entry and its key.
    assert [c["via"] for c in diff.of_kind("added")] == ["server.counters"] * 2

    for what, path in [('server.rows["eve"]->score',) * 2, ("queue[1]", "queue[1].state"),
                       ("*root", "root->second"), ("title", "title[0]@16")]:
        assert facts(dbg.diff(f"pre -- {what}")) == {path: CHANGES[path]}
    assert "has no key" in dbg.error('memdiff pre -- server.rows["nobody"]')
    assert "values[2].u.row->score" in dbg.run("memsnap find 71")
    dbg.run("memsnap verify")

    dbg.run(f"memsnap describe --remove {RULES}")
    assert "root->second" not in dbg.diff("pre")


@pytest.mark.one_version
def test_blame_and_restore_take_described_names(dbg):
    dbg.launch(program(), "BEFORE")
    dbg.run(f"memsnap describe {RULES}")
    dbg.save("pre")
    dbg.run('memsnap blame server.rows["eve"]->score')
    dbg.run_to("AFTER")
    assert "clauses.c:%d" % dbg.program.mark("EVE")[1] in dbg.run("memsnap blame")
    dbg.run("memsnap restore pre -- queue[1].state")
    assert dbg.evaluate("((struct job *)((char *)queue.head->next - 8))->state") == 0


@pytest.mark.one_debugger
def test_a_users_noise_is_hidden_and_counted(dbg, driver, tmp_path):
    run_change(dbg)
    dbg.run_to("COUNTED")
    assert "server.stat_hits" in dbg.diff("post")
    dbg.run(f"memsnap describe {RULES}")
    diff = dbg.diff("post")
    assert not diff.changes and diff.hidden["noise"] == 2
    assert dbg.diff("post --show noise").values("noise") == {
        "server.stat_hits": ("0", "1"), "server.stat_misses": ("0", "1")}
    check(driver, tmp_path, "count_hit", program(), status=1)
    check(driver, tmp_path, "count_hit", program(), status=0, options=f"--describe {RULES}")


@pytest.mark.one_debugger
@pytest.mark.parametrize("case, words, line, changed", [
    (1, "table.rows is not followed: its length is negative", 2, "table.rows + 1"),
    (2, "past the end of its block", 2, "table.rows + 1"),
    (3, "queue has a cycle", 15, "queue.head->next->next"),
    (4, "values[2].u has a tag with no case", 7, "&values[2].u"),
    (5, "token.start is not followed", 3, "token.start")])
def test_nonsense_gives_one_note_and_loses_no_change(dbg, case, words, line, changed):
    dbg.launch(program(), "COUNTED")
    dbg.run(f"memsnap describe {RULES}")
    dbg.write(dbg.address("nonsense"), bytes([case]))
    dbg.save("pre")
    dbg.run_to("SPOILED")
    diff = dbg.diff("pre")
    assert [warning["code"] for warning in diff.document["warnings"]] == ["description"]
    assert words in diff.warnings["description"]
    assert f"clauses.memtypes:{line})" in diff.warnings["description"]
    there = diff.at(dbg.evaluate(changed))
    assert there and (case in (3, 4) or not any(c["path"] for c in there))


@pytest.mark.one_debugger
def test_a_reused_node_is_another_entry(dbg):
    dbg.launch(program(), "SPOILED")
    dbg.run(f"memsnap describe {RULES}")
    dbg.save("pre")
    dbg.run_to("ROTATED")
    text = dbg.run("memdiff pre")
    assert re.search(r"size 3; \+ \[2\] = \{id = 9.* - \[0\] = \{id = 1", text, re.S)
    assert "reordered" not in text


@pytest.mark.one_version
def test_two_runs_are_paired_by_described_names(dbg):
    dbg.launch(program(), "BEFORE")
    dbg.run(f"memsnap describe {RULES}")
    dbg.save("one")
    dbg.kill()
    dbg.randomize()
    dbg.restart("BEFORE", args=["reversed"])
    assert not [path for path in facts(dbg.diff("one")) if path.startswith(("server", "values"))]
    dbg.run_to("AFTER")
    assert facts(dbg.diff("one")).items() >= CHANGES.items()
    assert '+ ["zoe"] = 5, - ["ann"] = 100' in dbg.run("memdiff one")


@pytest.mark.one_debugger
def test_files_carry_their_descriptions(dbg, tmp_path):
    built = program()
    run_change(dbg, Program(shutil.copy(built, tmp_path / "app"), built.sources))
    dbg.run(f"memsnap export pre post -o {tmp_path}/plain.msnap")
    dbg.run(f"memsnap describe {shutil.copy(RULES, tmp_path / 'rules')}")
    dbg.run(f"memsnap export pre post -o {tmp_path}/described.msnap")
    diff = diff_files(tmp_path / "plain.msnap", "--describe", RULES, resolve=False)
    assert facts(diff) == CHANGES
    assert "root->second" not in diff_files(tmp_path / "plain.msnap")
    dbg.kill()
    (tmp_path / "rules").unlink()
    (tmp_path / "app").unlink()
    assert facts(diff_files(tmp_path / "described.msnap")) == CHANGES


@pytest.mark.only("gdb")
def test_a_description_beside_the_program_loads_by_itself(dbg, tmp_path):
    built = program()
    beside = tmp_path / "app.memtypes"
    shutil.copy(RULES, beside)
    dbg.launch(Program(shutil.copy(built, tmp_path / "app"), built.sources), "BEFORE")
    dbg.save("pre")
    dbg.run(f"gcore {tmp_path}/old.core")
    dbg.run_to("AFTER")
    dbg.run(f"gcore {tmp_path}/new.core")
    assert facts(dbg.diff("pre")) == CHANGES
    cores = diff_files(tmp_path / "old.core", tmp_path / "new.core")
    assert facts(cores).items() >= CHANGES.items()

    beside.write_text(RULES.read_text() + "anything: as struct row *\nanything: count 40\n")
    assert dbg.diff("pre").values()["anything[39].score"] == ("0", "40")
    # A mistake in it stops no diff.
    beside.write_text("table.rows: count\n")
    diff = dbg.diff("pre")
    assert "app.memtypes:1" in diff.warnings["description"] and "root->second" not in diff


@pytest.fixture(scope="module")
def exported(module_dbg):
    run_change(module_dbg)
    module_dbg.run("memsnap export pre post -o plain.msnap")
    return module_dbg.folder / "plain.msnap"


@pytest.mark.one_debugger
@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.encode("utf-8-sig"),
    lambda text: re.sub(r"(?<!\\)\n", " \n\n", text.replace("  ", "\t")).encode(),
    lambda text: text.rstrip().encode(),
    lambda text: ("# \xe9t\xe9\n" + text).encode("latin-1")],
    ids=["crlf", "bom", "tabs and blanks", "no last newline", "latin-1 comment"])
def test_a_file_as_people_save_it(exported, tmp_path, save):
    (tmp_path / "rules").write_bytes(save(RULES.read_text()))
    assert facts(diff_files(exported, "--describe", tmp_path / "rules", resolve=False)) == CHANGES


@pytest.mark.one_debugger
@pytest.mark.parametrize("rule, words", [
    ("table.rwos: count a", "'rows'"),
    ("table.rows: cuont a", "'count'"),
    ("token.start: text nn", "'n'"),
    ("value.u: is nubmer if kind == NUMBER", "'number'"),
    ("value.u: is number if kind == NUMBR", "'NUMBER'"),
    ("value.data: as struct strnig *", "string"),
    ("object: as struct list if type == &list_tpye", "'list_type'"),
    ("value.data: as struct string", "as struct string *"),
    ("table.a: count 3", "a pointer or an array"),
    ("table.rows count a", "':'"),
    ("table.rows: count (a", "')'"),
    ("table.rows: count " + "(" * 500 + "a" + ")" * 500, "deep"),
    ("table.rows: count " + "a + " * 2000 + "a", "long")])
def test_a_mistake_gives_file_line_cause_and_the_nearest_name(exported, module_dbg, tmp_path, rule,
                                                              words):
    file = tmp_path / "bad.memtypes"
    file.write_text(f"# a comment\n\n{rule}\n")
    for message in module_dbg.error(f"memsnap describe {file}"), \
            trouble("diff", exported, "--describe", file):
        assert "bad.memtypes:3" in message and words in message
    assert "bad.memtypes" not in module_dbg.run("memsnap describe")


@pytest.mark.one_debugger
def test_files_that_are_no_description(exported, module_dbg, tmp_path):
    file = tmp_path / "rules"
    for contents, words in [(RULES.read_text().encode("utf-16"), "UTF-16"),
                            (b"# padding\n" * 200_000, "1 MiB")]:
        file.write_bytes(contents)
        assert words in trouble("diff", exported, "--describe", file)
    assert "missing" in trouble("diff", exported, "--describe", tmp_path / "missing")
    file.write_text("tabel.rows: count a\n")
    remark = module_dbg.attempt(f"memsnap describe {file}")
    assert "rules:1" in remark.output + remark.error and "table" in remark.output + remark.error
    module_dbg.attempt(f"memsnap describe --remove {file}")
    assert json.loads(memsnap("diff", "--json", exported, status=1).stdout)["changes"]
