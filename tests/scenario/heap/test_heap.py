"""Names on the heap, blocks allocated and freed, and warnings of corruption."""

import re

import pytest

from harness import build

NAMES = {
    "db->pager->version": ("3", "4"),
    "db->title@40": ("draft", "final"),
    "db->cells[3].id": ("0", "33"),
    "db->opaque->uses": ("0", "1"),
    "samples[70]": ("0", "1.5"),
    "packet->words[0]": ("0", "1"),
    "packet->words[30]": ("0", "31"),
    "recycled->val": ("0", "8"),
    "per_thread[0]": ("0", "9"),
    "list->next->next->val": ("0", "22"),
    "list" + "->next" * 20 + "->val": ("0", "2020"),
}


def names_program(**options):
    return build("heap_names.c", "heap_secret.c", **options)


def run_between_marks(dbg, program, **options):
    dbg.launch(program, "BEFORE", **options)
    dbg.save("pre")
    dbg.run_to("AFTER")
    return dbg.diff("pre")


def test_natural_names_and_no_false_ones(dbg):
    diff = run_between_marks(dbg, names_program())
    heap = diff.of_class("heap")
    assert NAMES.items() <= diff.values("heap").items()
    assert not diff.warnings
    # Nothing but its block says how long these are.
    assert {c["path"] for c in heap if c.get("guess")} == {
        "db->title@40", "packet->words[0]", "packet->words[30]"}

    # A union shows its members, and is not an array of its struct's first member.
    members = {m["path"]: m["new"] for m in diff["db->cells[4].u"]["members"]}
    assert members == {"db->cells[4].u.i": "42", "db->cells[4].u.r": "2.08e-322"}
    assert "cell->u" in diff
    # A deep node has a short form to read, and a path that any debugger takes.
    deep, = [c for c in heap if c.get("label") == "list->next{999}->val"]
    assert deep["new"] == "9999" and len(deep["path"]) < 50
    assert list(dbg.diff("pre -- list->next{999}->val").values().values()) == [("0", "9999")]
    # Nothing is named through dead stack, a header taken for an array or for padding, the stale
    # slot of a free list, or an array whose length is a guess.
    unnamed = sorted((c.get("via", ""), c["block_offset"], c["new_hex"])
                     for c in heap if not c["path"])
    assert unnamed == [("", 0, "37"), ("", 0, "4d"), ("all_objects", 9, "03"),
                       ("all_objects", 24, "63"), ("db->untyped", 4, "05"), ("pagers", 60, "01")]
    assert not any(c.get("padding") for c in heap)
    assert len(heap) == len(NAMES) + 3 + len(unnamed)
    # A cast supplies what the debug info cannot.
    assert dbg.diff('pre -- "*(struct table *)all_objects"').values() == {
        "((struct table *)all_objects)->log_size": ("0", "3"),
        "((struct table *)all_objects)->slots[1]": ("0", "99")}

    assert "largest has 100" in dbg.diff("pre --shape 3x3").warnings["shape-unused"]
    assert not dbg.diff("pre --shape 10x10").warnings

    text = dbg.run("memdiff pre")
    assert re.search(r"db->pager->version +3 -> 4\n", text)
    assert re.search(r"list->next\{20\}->val +0 -> 2020\n", text)
    assert re.search(r"via pagers +00 -> 01  \(if an array: -- pagers@51\)\n", text)
    assert dbg.diff("pre -- pagers@51").values() == {"pagers[7].version": ("0", "1")}
    assert re.search(r"via db->untyped +00 -> 05\n", text)

    for change in heap:
        if change["path"]:
            assert dbg.diff(f'pre -- "{change["path"]}"').changes[0]["address"] == change["address"]
    # LLDB 14 and 16 cannot evaluate a thread-local.
    for change in heap:
        if change["path"] and not re.search("@|per_thread", change["path"]):
            assert dbg.address(change["path"]) == int(change["address"], 16), change


@pytest.mark.one_debugger
def test_a_caller_names_the_heap_and_registers_do_too(dbg):
    dbg.launch(names_program(flags="-O2"), "BEFORE")
    dbg.save("pre")
    dbg.run_to("change_what_has_no_variable")
    change = dbg.diff("pre")["db->pager->version"]
    assert change["new"] == "4" and change["frame"] > 0
    assert change["label"] == "main::db->pager->version"
    assert dbg.diff("pre -- main::db->pager->version").changes


@pytest.mark.one_debugger
@pytest.mark.parametrize("options, env, allocator", [
    ({}, {"LD_PRELOAD": "libtcmalloc_minimal.so.4"}, "libtcmalloc"),
    ({"flags": "-fsanitize=address -m32"}, {"ASAN_OPTIONS": "detect_leaks=0"}, "libasan"),
    ({"flags": "-fsanitize=leak"}, {"LSAN_OPTIONS": "detect_leaks=0"}, "liblsan")],
    ids=["tcmalloc", "asan-32", "lsan"])
def test_another_allocator(dbg, options, env, allocator):
    diff = run_between_marks(dbg, names_program(**options), env=env)
    values = diff.values("heap")
    for path in ("db->pager->version", "db->opaque->uses", "list->next->next->val"):
        assert values[path] == NAMES[path]
    assert list(diff.warnings) == ["no-block-bounds"]
    assert re.search(f"{allocator}.*block bounds are unknown", diff.warnings["no-block-bounds"])
    assert not any("block" in change for change in diff.changes)


def ledger(dbg, name):
    lines = (dbg.folder / name).read_text().splitlines()
    return {(int(address, 16), int(size)) for address, size in map(str.split, lines)}


@pytest.mark.one_debugger
@pytest.mark.parametrize("flags", ["", "-m32", "-static"])
def test_blocks_agree_with_the_programs_own_ledger(dbg, flags):
    """Only the 64-bit shared C library has debug info."""
    diff = run_between_marks(dbg, build("heap_churn.c", flags=f"-pthread {flags}"))
    before, after = ledger(dbg, "before"), ledger(dbg, "after")

    def blocks(kind):
        return {(int(c["address"], 16), c["size"]) for c in diff.of_kind(kind) if "block" in c}

    assert len(after - before) > 200 and max(size for _, size in after - before) > 300000
    assert blocks("added") == after - before
    assert blocks("removed") == before - after
    totals = diff.document["blocks"]
    assert totals["net_bytes"] == sum(s for _, s in after) - sum(s for _, s in before)
    assert (totals["allocated"], totals["freed"]) == (len(after - before), len(before - after))
    assert not diff.warnings
    assert diff.values()["account->balance"] == ("0", "250")
    assert diff.hidden["allocator"] > 1000 and diff.hidden["freed"] > 1000
    # Every heap change that is listed lies in a block that the program holds.
    for change in diff.of_class("heap"):
        if change["kind"] == "modified" and change["path"] != "account->balance":
            assert int(change["block"], 16) in dict(after), change
    assert not [c for c in diff.of_class("global") if c["module"].startswith("libc")]
    assert len(dbg.run("memdiff pre").splitlines()) <= 50
    assert dbg.diff("pre --show all").totals["hidden"] == {}


@pytest.mark.one_debugger
def test_more_blocks_than_get_a_record_each(dbg):
    count = 6000
    dbg.launch(build("heap_list.c"), "EMPTY", args=[count])
    dbg.save("empty")
    dbg.run_to("BUILT")
    dbg.save("built")
    added = [c for c in dbg.diff("empty").of_kind("added") if "block" in c]
    assert len({c["address"] for c in added if c["type"] == "struct node"}) == count
    text = dbg.run("memdiff empty")
    assert re.search(r"\+ 140.6 KiB +6,000 blocks  via head  struct node\n(?!  \.\.\.)", text)
    assert "Heap: 6,000 blocks allocated (140.6 KiB); net +140.6 KiB" in text
    assert re.search(r"- 140.6 KiB +6,000 blocks  via head", dbg.run("memdiff built empty"))
    text = dbg.run("memdiff empty -A")
    assert "*head  struct node {val = 0, next = 0x" in text
    assert len(re.findall(r"\+ +24 B", text)) == count
    assert len(dbg.diff("built empty").of_kind("removed")) >= count

    dbg.run_to("ALL_CHANGED")
    changes = dbg.diff("built").of_class("heap")
    assert sorted(int(c["new"]) for c in changes) == list(range(-count, 0))
    for change in changes:
        links = re.fullmatch(r"head->next\{(\d+)\}->val", change.get("label", ""))
        assert int(change["old"]) == (int(links[1]) if links else change["path"].count("->next"))
    assert len(re.findall(r"head->", dbg.run("memdiff built -A"))) == count
    assert len(dbg.diff("built -c 5500").changes) == 5500
    assert not dbg.diff("built --only increased").of_class("heap")


@pytest.mark.one_version
@pytest.mark.parametrize("flags", ["", "-m32"])
def test_corruption(dbg, flags):
    dbg.launch(build("heap_bugs.c", flags=flags), "CHURN")

    def until(mark):
        dbg.save("pre")
        dbg.run_to(mark)
        return dbg.diff("pre")

    churn = until("FIXED_WIDTH")
    assert not churn.warnings and not churn.of_class("heap")
    assert churn.hidden["freed"] == 1 and churn.document["blocks"]["dangling"] == "n"
    assert not until("STRUCT_COPY").warnings
    assert not until("FIELD_OVERFLOW").warnings

    spill = until("PADDING").warnings["field-overflow"]
    assert re.search("from g.name.* 2 bytes into g.uid", spill)
    assert "after .admin" in until("AFTER_FREE").warnings["padding-changed"]

    after_free = until("REUSE")
    assert "free in both snapshots" in after_free.warnings["write-after-free"]
    assert after_free.values() == {"n->val": ("2", "1234")}

    reuse = until("AFTER_REUSE")
    assert not reuse.warnings and [c["path"] for c in reuse.of_kind("added")] == ["*s"]
    victim, = until("FREE_LINK").of_class("heap")
    assert {victim["path"], victim["also"]} == {"s->balance", "n->val"}
    assert "two types point here" in dbg.run("memdiff pre")

    assert "m->key" in until("BLOCK_OVERFLOW").warnings["write-after-free"]

    overflow = until("END")
    assert list(overflow.warnings) == ["heap-header-overwritten"]
    assert re.search("0x21 -> 0x41414141.*36-byte change starts at buf.0.*layout from 'pre'",
                     overflow.warnings["heap-header-overwritten"])
    assert overflow["u->name"]["new"] == "AAAA"
    assert not overflow.of_kind("added") and not overflow.of_kind("removed")
