"""Random expressions mean in a description what they mean to gcc."""

import random

import pytest

from harness import build

MEMBERS = {"c": "signed char", "uc": "unsigned char", "s": "short", "us": "unsigned short",
           "i": "int", "u": "unsigned", "l": "long", "ul": "unsigned long"}
LEAVES = [*MEMBERS, "bits", "ubits", "inner.x", "next->inner.x", "list[1]", "*list", "p[2]",
          "(&list[2] - p)", "global", "LOW", "HIGH", "sizeof(struct inner)", "sizeof list", "'a'",
          "7", "010", "0x80000000", "4000000000", "3u", "5L", "9ul", "(p == list)"]
COUNT = 200


def expression(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(LEAVES)
    a, b, c = (expression(rng, depth - 1) for _ in range(3))
    sign = rng.choice("+ - * & | ^ < <= > >= == != && ||".split())
    return rng.choice([
        f"{a} {sign} {b}", f"({a} {sign} {b})", f"{rng.choice('-~!')}({a})",
        f"({rng.choice(list(MEMBERS.values()))})({a})", f"({a} ? {b} : {c})",
        f"({a}) {rng.choice('/%')} ((({b}) & 254) + 1)",
        f"(({a}) {rng.choice(['<<', '>>'])} {rng.randrange(32)})"])


@pytest.mark.one_debugger
@pytest.mark.parametrize("seed", range(3))
def test_expressions_agree_with_gcc(dbg, tmp_path, seed):
    rng = random.Random(seed)
    expressions = [expression(rng, 3) for _ in range(COUNT)]
    names = [*MEMBERS, "bits", "ubits", "inner", "next", "list", "p"]
    (tmp_path / "program.c").write_text("\n".join([
        "#include <stdio.h>",
        "enum { LOW = -2, HIGH = 70000 }; int global = HIGH + LOW;",
        "struct inner { long pad; short x; };",
        "struct all {", *(f"{type} {name};" for name, type in MEMBERS.items()),
        "int bits : 5; unsigned ubits : 7; struct inner inner; struct all *next;",
        "int list[3], *p;", *(f"long shown{n};" for n in range(COUNT)),
        "} all = {", *(f"{rng.getrandbits(64)}ul," for _ in range(len(MEMBERS) + 2)),
        "{0, -300}, &all, {-1, 2000000000, 3}, all.list};",
        "void store(void) {", *(f"all.shown{n} = 1;" for n in range(COUNT)), "}",
        *(f"#define {name} all.{name}" for name in names if name != "inner"),
        "#define inner_x all.inner.x",
        "int main(void) {",
        *('printf("%%ld\\n", (long)(%s));' % e.replace("next->inner.x", "inner_x")
          .replace("inner.x", "inner_x") for e in expressions),
        "fflush(stdout);", "store(); // BEFORE", "return 0; // AFTER", "}", ""]))
    (tmp_path / "rules").write_text("".join(
        f"all.shown{n}: shows shown{n} ? (long)({e}) : 0x5eedf00dL\n"
        for n, e in enumerate(expressions)))
    dbg.launch(build(tmp_path / "program.c", flags="-w -fwrapv"), "BEFORE")
    dbg.run(f"memsnap describe {tmp_path}/rules")
    dbg.save("pre")
    dbg.run_to("AFTER")
    diff = dbg.diff("pre")
    assert [(e, diff[f"all.shown{n}"].get("new_value")) for n, e in enumerate(expressions)] == \
        list(zip(expressions, dbg.program_output().split()))
