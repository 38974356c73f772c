"""Checks that each path of a diff leads to its address in NEW, and in OLD unless it is fresh."""

import collections
import re
import shlex

MOST_PATHS = 300
# Rust's types that a path sees through: as a WHAT, it is the whole of them.
HOLDER = re.compile(r"^(\w+::)*(Option|\w*Cell|Mutex|RwLock|\w+Lock|Key|Storage|ManuallyDrop)<")
# What these hold goes by their own name.
FORTRAN_HOLDER = re.compile(r", (allocatable|pointer) \(|len=:|__class_|\(kind=\d+\) \*$|"
                            r"^(\w+::\w+|\(anonymous type\)) \*$")
ADDRESS_ROOT = re.compile(r"\*\)0x[0-9a-f]+")


def resolve_command(file, snapshot, thread, frame, paths):
    """A `snapshot` of None is live memory, and a `thread` or `frame` of None the selected one."""
    options = {"--in": snapshot, "--thread": thread, "--frame": frame}
    words = [f"{name}={value}" for name, value in options.items() if value is not None]
    return shlex.join(["memsnap", "resolve", "--json", "-o", str(file), *words, "--", *paths])


def sample(diff):
    """Evenly among the named changes in host memory. LLDB would evaluate what is in backticks."""
    named = [change for change in diff.changes
             if change["path"] and change["space"] == "host" and "`" not in change["path"]]
    if len(named) <= MOST_PATHS:
        return named
    return [named[i * (len(named) - 1) // (MOST_PATHS - 1)] for i in range(MOST_PATHS)]


def has_type(answer, language, pattern):
    """Types of C and C++ may have the same names, and get no such allowance."""
    return answer.get("language") == language and re.search(pattern, answer["type"])


def is_characters(change, answer):
    """The characters of a string go by the string's own name, and so does a Vec's block."""
    if has_type(answer, "fortran", FORTRAN_HOLDER):
        return change["type"] != answer["type"] and int(change["address"], 16) != int(
            answer["address"], 16)
    is_elements = re.search(r"^char\[" if change["kind"] == "modified" else r"\]$",
                            change["type"] or "")
    if "@" in change["path"]:
        return False
    if is_elements and re.search(r"^(String|PathBuf|&.*|\w+<.*>)$", answer.get("type") or ""):
        return change["class"] == "heap"
    return (change["class"] == "heap" and "string" in (answer.get("type") or "")
            and not answer["type"].endswith("]") and "string" not in (change["type"] or ""))


def is_in_python_object(change, address, answer):
    """A Python object, and the block of its elements, go by the name of a reference to it."""
    target = int(answer["target"], 16)
    if change["kind"] == "modified":
        return change["type"] != "object" and (0 <= address - target < answer["target_size"]
                                               or address == int(answer.get("elements", "0"), 16))
    return any(0 <= int(answer.get(key, "0"), 16) - address < change["size"]
               for key in ("target", "elements"))


def objection(change, address, answer, document):
    """Why the answer is not the change's place, or None."""
    if "error" in answer:
        # A snapshot of a WHAT need not hold the pointers that led to it.
        return None if answer["unread"] and document["saved"] else answer["error"]
    found = int(answer["address"], 16)
    if "target" in answer and is_in_python_object(change, address, answer):
        return None
    if change["kind"] != "modified":
        is_right = address <= found < address + change["size"]
    elif has_type(answer, "rust", HOLDER) and change["type"] != answer["type"]:
        is_right = found <= address < found + answer["size"]
    else:
        is_right = found == address
    return None if is_right else f"it leads to {found:#x}, not {address:#x}"


def objections(resolve, snapshot, thread, frames, changes, key):
    """({path: objection} in the best of the frames, the first frame's document)"""
    first, found = None, {}
    for frame in frames:
        document = resolve(snapshot, thread, frame, [change["path"] for change in changes])
        first = first or document
        if not document:
            found = found or {change["path"]: "its frame is missing" for change in changes}
            continue
        answers = dict(enumerate(document["answers"]))
        strings = [i for i, change in enumerate(changes) if is_characters(change, answers[i])]
        if strings:
            firsts = resolve(snapshot, thread, frame, [f"{changes[i]['path']}[0]" for i in strings])
            answers.update(zip(strings, firsts["answers"]))
        pairs = [(change, objection(change, int(change.get(key, change["address"]), 16),
                                    answers[i], document)) for i, change in enumerate(changes)]
        changes = [change for change, problem in pairs if problem]
        found = {change["path"]: found.get(change["path"], problem)
                 for change, problem in pairs if problem}
        if not changes:
            break
    return found, first


def path_faults(diff, resolve, old, new):
    """`resolve(snapshot, thread, frame, paths)` gives the JSON of `memsnap resolve`, or None.

    `old` and `new` are what it takes as snapshots. `old` is None if that one is gone.
    """
    places, faults = collections.defaultdict(list), []
    for change in sample(diff):
        place = change.get("thread"), change.get("frame"), change["kind"] == "removed"
        places[place].append(change)
    for (thread, frame, is_removed), changes in places.items():
        # Frames are numbered from the innermost, so the outermost ones are the same on both sides.
        old_frames = [frame]
        if not is_removed:
            found, document = objections(resolve, new, thread, [frame], changes, "address")
            faults += [f"{path} in NEW: {problem}" for path, problem in found.items()]
            old_frames = [document["frame"] - document["frames"]] if document else []
            if frame is None:
                old_frames = [None, *old_frames, -1]
            changes = [c for c in changes if c["kind"] == "modified" and not c.get("fresh")
                       # An address means nothing in another process.
                       and not ("old_address" in c and ADDRESS_ROOT.search(c["path"]))]
        if old and changes:
            found, _ = objections(resolve, old, thread, old_frames, changes, "old_address")
            faults += [f"{path} in OLD: {problem}" for path, problem in found.items()]
    return faults


def check_paths(*arguments):
    faults = path_faults(*arguments)
    assert not faults, "\n".join([f"{len(faults)} paths do not lead to their change", *faults[:20]])
