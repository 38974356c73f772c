"""Puts pieces into globals, locals, thread-locals or the heap, and writes the C or C++ source."""

from dataclasses import dataclass

from .draft import Draft
from .shapes import Pointer

STOP = "stop_here"
PROLOGUE = f"""#include "truth.h"

#ifdef __clang__
#define TELLER __attribute__((optnone, noinline)) static void
#else
#define TELLER __attribute__((optimize("O0"), noinline)) static void
#endif

__attribute__((noinline)) void {STOP}(void) {{ __asm__ volatile("" ::: "memory"); }}

/* Keeps the optimiser from taking a trailing array's declared length for its real one. */
static void *opaque(void *address) {{ __asm__("" : "+r"(address)); return address; }}
"""


@dataclass
class Source:
    text: str
    variables: set  # all that the truth has at any stop


@dataclass
class Placed:
    piece: object
    holder: object
    name: str
    storage: str
    thread: int

    @property
    def pointer(self):
        return self.name if self.storage == "heap" else f"&{self.name}"

    @property
    def shape(self):
        return Pointer(self.holder) if self.storage == "heap" else self.holder

    def call(self, phase):
        return f"{phase}_{self.name}({self.pointer});"


def block(head, statements):
    lines = "\n".join(filter(None, statements)).replace("\n", "\n    ")
    return f"{head}{' ' * bool(head)}{{\n    {lines}\n}}"


class Layout:
    def __init__(self, rng, toolchain, only):
        self.rng, self.draft = rng, Draft(rng, toolchain)
        self.is_cpp = toolchain.language == "c++"
        self.workers = [2, 3][:rng.choice([0, 0, 0, 1, 2])]
        self.variables = set()
        makers = [maker for group, count in toolchain.pieces for maker in rng.sample(group, count)]
        self.placed = [self.place(maker) for maker in makers]
        self.placed = [p for p in self.placed if not only or p.name.startswith(only)]

    def place(self, maker):
        piece = maker(self.draft)
        placed = Placed(piece, self.draft.record("holder", piece.members),
                        self.draft.name(maker.__name__),
                        self.rng.choice(["global", "global", "static", "heap", "local", "tls"]),
                        self.rng.choice([1, 1, *self.workers]))
        if placed.storage == "heap":
            home = self.draft.object(placed.holder, plain=piece.is_plain)
            piece.objects.append(home)
            made = f"new ({home}) {placed.holder.name}()" if self.is_cpp else home
            piece.setup.insert(0, f"h = {placed.name} = {made};")
        return placed

    def tell(self, name, shape, plain=True):
        self.variables.add(name)
        return f'truth_variable("{name}", {self.draft.teller(shape)}, &{name}, {int(plain)});'

    def local(self, name, shape):
        return f"{shape.declare(name)} = {'{}' if self.is_cpp else '{0}'};"

    def definitions(self, placed):
        tls = "thread_local " if self.is_cpp else "_Thread_local "
        if placed.storage != "local":
            prefix = {"static": "static ", "tls": tls}.get(placed.storage, "")
            yield f"{prefix}{placed.shape.declare(placed.name)};"
        for phase in "setup", "change", "last":
            yield block(f"static void {phase}_{placed.name}({placed.holder.declare('*h')})",
                        getattr(placed.piece, phase))

    def scope(self, statements, tellings, outer):
        """Locals of one stop, whose slots the next may share. One may hide `outer`."""
        name, shape = self.draft.name("scoped"), self.draft.data(0)
        own = [self.local(name, shape), *self.draft.changes(shape, name), self.tell(name, shape)]
        tell_outer = self.tell(*outer)
        if self.rng.random() < 0.15:
            own += [tell_outer.replace(f'"{outer[0]}"', f'"{outer[0]}#1"'),
                    self.local(outer[0], shape), *self.draft.changes(shape, outer[0])]
            tell_outer = self.tell(outer[0], shape, plain=False)
        return block("", [*own, tell_outer, *tellings, *statements])

    def thread(self, number):
        """The body of a thread's function. A second run makes its changes before the first stop."""
        own = [placed for placed in self.placed if placed.thread == number]
        outer = self.draft.name("outer"), self.draft.data(0)
        objects = [o.initializer for placed in own for o in placed.piece.objects]
        self.rng.shuffle(objects)
        setups = [placed.call("setup") for placed in own]
        changes = [*(placed.call("change") for placed in own),
                   *self.draft.changes(outer[1], outer[0]),
                   *(placed.call("last") for placed in own)]
        tellings = [self.tell(p.name, p.shape, p.piece.is_plain) for p in own]
        turns = [f"truth_give_turn({worker});" for worker in self.workers]
        stop = [*turns, "truth_end_stop();", f"{STOP}();"] if number == 1 else ["truth_end_turn();"]
        return [
            self.local(*outer),
            *(self.local(p.name, p.shape) for p in own if p.storage == "local"),
            block("static const truth_object wanted[] =", [f"{o}," for o in objects or ["{0}"]]),
            f"; truth_allocate(wanted, {len(objects)});",
            *self.draft.changes(outer[1], outer[0]),
            block("if (truth_is_second_run())", [*reversed(setups), *changes]),
            block("else", setups),
            self.scope(stop, tellings, outer), *changes, self.scope(stop, tellings, outer),
            "__builtin_trap();"]

    def source(self):
        functions = [text for placed in self.placed for text in self.definitions(placed)]
        functions += [block(f"static void *worker{n}(void *unused)", self.thread(n))
                      for n in self.workers]
        functions.append(block("int main(int argc, char **argv)", [
            "truth_start(argv);", *(f"truth_spawn({n}, worker{n});" for n in self.workers),
            *self.thread(1)]))
        parts = [PROLOGUE, "\n".join(self.draft.types.values()), *self.draft.tellers.values(),
                 *functions]
        return Source("\n\n".join(parts) + "\n", self.variables)


def write_source(rng, toolchain, only=""):
    """With `only`, the pieces whose names do not start with it are left out."""
    return Layout(rng, toolchain, only).source()
