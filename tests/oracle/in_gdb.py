"""Runs inside a GDB that has no memsnap, and says where paths lead in its process or core."""

import json
import re

import gdb

STEP = re.compile(r"(->|\.)(\w+)(?:\[(\d+)\])?")


def as_c(path):
    """GDB quotes a file before `::`, and has no way to name a library."""
    path = re.sub(r"[\w.+-]+\.so[\d.]*::", "", path)
    return re.sub(r"([\w.-]+\.c)::", r"'\1'::", path)


def plain(value):
    return value.type.strip_typedefs().unqualified()


def locate(path):
    """The (address, size) of a path. `@` follows a pointer, and `+` counts bytes."""
    expression, operator, number = re.fullmatch(r"(.*?)(?:([@+])(\d+))?", as_c(path)).groups()
    if operator == "+":
        return int(gdb.parse_and_eval(f"(unsigned long)&({expression})")) + int(number), None
    value = gdb.parse_and_eval(expression)
    if operator == "@" and plain(value).code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ARRAY):
        value = value if expression.startswith("*") else value[0]
    return int(value.address), value.type.sizeof * int(number or 1)


def operand_before(path, end):
    """The postfix expression that ends there."""
    depth = 0
    for start in range(end - 1, -1, -1):
        depth += {")": 1, "(": -1}.get(path[start], 0)
        if depth < 0 or (depth == 0 and path[start] == "*"):
            return path[start + 1:end]
    return path[:end]


def steps(path):
    """Each struct that the path passes through, and the element of a member that it goes on to."""
    path = as_c(path)
    for step in STEP.finditer(path, path.rfind("::") + 1):
        owner = gdb.parse_and_eval(operand_before(path, step.start()))
        owner = owner.dereference() if step[1] == "->" else owner
        member, rest = plain(owner[step[2]]), path[step.end():]
        is_starred = rest.startswith(")") or (path.startswith("*") and not rest)
        is_followed = is_starred or rest.startswith(("->", "@", "["))
        if member.code == gdb.TYPE_CODE_ARRAY and member.range()[1] > 0 and not is_followed:
            yield owner, step[2], None  # a slot of a fixed array exists even when it is not in use
        else:
            yield owner, step[2], int(step[3] or 0) if step[3] or is_followed else None


def objection(path, facts, free):
    """Why the program's source says that this is no object, or None."""
    for owner, member, index in steps(path):
        tag, address = plain(owner).tag, int(owner.address)
        if tag not in facts["free_types"] and any(a <= address < b for a, b in free):
            return f"the {tag} at {address:#x} is in a free slot"
        length = facts["lengths"].get(f"{tag}.{member}")
        if length and index is not None:
            gdb.set_convenience_variable("it", owner.address)
            count = int(gdb.parse_and_eval(length))
            if index >= count:
                return f"{tag}.{member} has {count} elements"
    return None


def free_slots(facts):
    for head, link, size in facts["free_lists"]:
        slot, size = gdb.parse_and_eval(head), int(gdb.parse_and_eval(size))
        while int(slot):
            yield int(slot), int(slot) + size
            slot = slot[link]


def value_text(path):
    """An integer or a pointer, in decimal; otherwise None."""
    if re.search(r"[@+]\d+$", path):
        return None
    value = gdb.parse_and_eval(as_c(path))
    is_number = plain(value).code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR)
    return str(int(value)) if is_number else None


def answer(question, facts, free):
    path = question["path"]
    try:
        gdb.execute(f"frame {question['frame']}", to_string=True)
        address, size = locate(path)
        held = gdb.selected_inferior().read_memory(question["address"], question["size"])
        return {"address": address, "size": size, "hex": bytes(held).hex(),
                "value": value_text(path), "objection": objection(path, facts, free)}
    except (gdb.error, TypeError) as problem:
        return {"error": str(problem)}


def answer_all(questions_file, answers_file):
    with open(questions_file) as file:
        asked = json.load(file)
    free = list(free_slots(asked["facts"]))
    with open(answers_file, "w") as file:
        json.dump([answer(question, asked["facts"], free) for question in asked["paths"]], file)
