"""Every way to say which memory."""

import pytest

from harness import build

# WHAT: the changes that database.c makes within it.
TYPED = {
    "config": {"config.port": ("80", "443"), "config.dirty": ("0", "1")},
    "config.dirty": {"config.dirty": ("0", "1")},
    "config.busy": {},
    "*db": {"db->pager.version": ("0", "4")},
    "db->pager": {"db->pager.version": ("0", "4")},
    "*db->current": {"db->current->rows": ("0", "11")},
    "db": {},
    "table[3]": {"table[3]": ("0", "3")},
    "table[3]@4": {"table[3]": ("0", "3"), "table[6]": ("0", "6")},
    "y@15": {"y[1]": ("0", "1.5")},
    "y@n": {"y[1]": ("0", "1.5"), "y[15]": ("0", "2.5")},
    "*y@n": {"y[1]": ("0", "1.5"), "y[15]": ("0", "2.5")},
    "shadowed": {"shadowed": ("10", "11")},
    "twin": {"twin": ("1", "2")},
    "libshared.so::exported": {"libshared.so::exported[1]": ("1", "2")},
    "count_query::queries": {"count_query::queries": ("0", "1")},
    "twin table[2]": {"twin": ("1", "2"), "table[2]": ("0", "2")},
}
CAST = '"*(struct table *)db->opaque"'
PARTS = ["--section .bss", "--section .data", "--module libshared.so", "--region globals",
         "--region heap", "--region stack", "--region heap --region stack", ""]


def library(name):
    return build("library.c", flags="-shared -fPIC", name=name)


def database(*libraries):
    return build("database.c", flags=["-Wl,--no-as-needed", *libraries])


class Saved:
    """A snapshot of each WHAT, taken at BEFORE, with the program now at AFTER."""

    def __init__(self, dbg):
        self.dbg, self.names, self.said = dbg, {}, {}
        dbg.launch(database(library("libshared.so"), library("libcopy.so")), "BEFORE")
        self.untouched = self.state()
        for what in [*TYPED, CAST, *PARTS]:
            self.save(what)
            dbg.diff(self.names[what])
        self.after_saving = self.state()

        self.y = dbg.evaluate("y")
        for what in (f"{self.y:#x}..{self.y + 60:#x}", f"{self.y:#x}+64",
                     f"{self.y:#x}+64 -t float", f"{self.y:#x}+1K", '"*(y + n - 1)"'):
            self.save(what)
        dbg.run_to("AFTER")

    def state(self):
        maps = self.dbg.maps()
        writable = [line.split()[0].split("-") for line in maps.splitlines() if " rw" in line]
        spans = [(int(start, 16), int(end, 16)) for start, end in writable]
        return maps, [hash(self.dbg.peek(start, end - start)) for start, end in spans]

    def save(self, what):
        self.names[what] = f"s{len(self.names)}"
        self.said[what] = self.dbg.save(f"{self.names[what]} {what}")

    def diff(self, what, options=""):
        return self.dbg.diff(f"{self.names[what]} {options}")


@pytest.fixture(scope="module")
def saved(module_dbg):
    return Saved(module_dbg)


def test_looking_changes_nothing(saved):
    assert saved.after_saving == saved.untouched


def test_objects(saved):
    for what, expected in TYPED.items():
        diff = saved.diff(what)
        assert (diff.values(), len(diff.changes)) == (expected, len(expected)), what


def test_what_narrows_a_whole_process(saved):
    saved.dbg.save("post")
    for what, expected in TYPED.items():
        assert saved.diff("", f"-- {what}").values() == expected, what
        assert saved.diff("", f"post -- {what}").values() == expected, what


def test_a_cast(saved):
    [change] = saved.diff(CAST).changes
    assert (change["old"], change["new"], change["type"][:4]) == ("0", "12", "long")
    assert saved.dbg.address(change["path"]) == saved.dbg.evaluate("db->opaque")


def test_a_bare_pointer_is_its_own_bytes_with_a_hint(saved):
    assert saved.diff("db").totals["compared"] == 8
    assert "*db" in saved.said["db"] and "db@" in saved.said["db"]


def test_a_tie_is_reported(saved):
    message = saved.dbg.error("memsnap save tie unexported")
    assert "libshared.so" in message and "libcopy.so" in message


def test_the_evaluator_is_the_last_resort_and_says_so(saved):
    [change] = saved.dbg.diff(saved.names['"*(y + n - 1)"'], resolve=False).changes
    assert (int(change["address"], 16), change["new"]) == (saved.y + 60, "2.5")
    assert "evaluat" in saved.said['"*(y + n - 1)"']
    assert not [what for what in [*TYPED, CAST] if "evaluat" in saved.said[what]]


def test_ranges(saved):
    y = saved.y
    excluding_the_end = saved.diff(f"{y:#x}..{y + 60:#x}")
    assert (excluding_the_end.totals["compared"], excluding_the_end.totals["changed"]) == (60, 2)
    assert saved.diff(f"{y:#x}+64").totals["changed"] == 4
    assert saved.diff(f"{y:#x}+1K").totals["compared"] == 1024
    floats = saved.diff(f"{y:#x}+64 -t float").changes
    assert [(int(c["address"], 16) - y, c["new"]) for c in floats] == [(4, "1.5"), (60, "2.5")]


def test_parts_of_the_process(saved):
    def classes(what):
        return {change["class"] for change in saved.diff(what).changes}

    bss, data = saved.diff("--section .bss"), saved.diff("--section .data")
    assert "table[2]" in bss and "table[2]" not in data
    assert "config.port" in data and "config.port" not in bss
    module = saved.diff("--module libshared.so")
    assert sorted(module.values().values()) == [("0", "2"), ("1", "2"), ("50", "51")]
    assert classes("--region globals") == {"global"}
    assert classes("--region heap") == {"heap"}
    assert saved.diff("--region stack").values() == TYPED["shadowed"]
    assert classes("--region heap --region stack") == {"heap", "local"}
    assert classes("") == {"global", "heap", "local"}
    assert saved.diff("").at(saved.y + 6)


def test_namesakes_keep_paths_that_lead_back_to_them(saved):
    for change in saved.diff("").of_class("global"):
        if "twin" in change["path"] or "unexported" in change["path"]:
            [again] = saved.diff("", f"-- '{change['path']}'").changes
            assert again["address"] == change["address"], change


@pytest.mark.one_debugger
def test_a_stripped_library_gets_no_false_name(dbg):
    stripped = build("library.c", flags="-shared -fPIC -s", name="libshared.so")
    dbg.launch(database(stripped), "BEFORE")
    dbg.save("pre --module libshared.so")
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    assert [path for path in diff.paths if path] == ["exported+4"]
    [unnamed] = diff.at(dbg.evaluate("in_library") + 4)
    assert (unnamed["path"], unnamed["type"], unnamed["class"]) == (None, None, "global")
    text = dbg.run("memdiff pre")
    assert "libshared.so" in text and ".data" in text


def test_registers(dbg):
    dbg.launch(build("scratch_registers.c", cc="clang-19", flags="-O2"), "middle")
    dbg.save("pre -- $rdi@16")
    dbg.run_to("inner")
    change, = dbg.diff("pre").changes
    assert int(change["address"], 16) == dbg.address("first[2]")
    # Clang's debug info says that it is in rdi for all of the call, and rdi now points at `second`.
    dbg.select_frame(2)
    assert "passed_on" in dbg.error("memsnap save no passed_on@4")
