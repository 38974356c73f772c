"""Writes a correct Fortran program that changes random variables between two stops."""

import itertools
from dataclasses import dataclass, field

NUMBERS = ["integer(1)", "integer(2)", "integer(4)", "integer(8)", "real(4)", "real(8)"]
SCALARS = [*NUMBERS, "complex(4)", "complex(8)", "logical(4)", "character(5)"]


@dataclass
class Variable:
    """A variable or a component. `type` is a scalar's declaration, or a Derived."""

    name: str
    type: object
    bounds: list = field(default_factory=list)
    is_allocatable: bool = False

    def declare(self, attributes=""):
        own = self.type if isinstance(self.type, str) else f"type({self.type.name})"
        shape = ",".join(":" if self.is_allocatable else f"{low}:{high}"
                         for low, high in self.bounds)
        return (f"{own}{', allocatable' * self.is_allocatable}{attributes} :: {self.name}"
                + (f"({shape})" if shape else ""))


@dataclass
class Derived:
    name: str
    components: list


class Writer:
    def __init__(self, rng):
        self.rng, self.numbers, self.types = rng, itertools.count(1), []

    def bounds(self, rank, longest=5):
        lows = [self.rng.choice([1, 1, 0, -3, 7]) for _ in range(rank)]
        return [(low, low + self.rng.randrange(longest)) for low in lows]

    def variable(self, prefix, depth=0):
        rng, name = self.rng, f"{prefix}{next(self.numbers)}"
        if depth < 2 and rng.random() < 0.3:
            own = Derived(f"t{name}", [self.variable("c", depth + 1)
                                       for _ in range(rng.randint(1, 3))])
            self.types.append(own)
            return Variable(name, own, self.bounds(rng.choice([0, 1, 2]), 2), rng.random() < 0.5)
        if rng.random() < 0.1:
            return Variable(name, "character(:)", [], True)
        rank = rng.choice([0, 1, 2] if depth else [0, 1, 2, 2, 3, 4])
        return Variable(name, rng.choice(SCALARS), self.bounds(rank, 4), rng.random() < 0.5)

    def value(self, kind):
        number = self.rng.randint(1, 99)
        if kind.startswith("character"):
            return f"'{number:02}{'x' * self.rng.randrange(3) * (kind != 'character(:)')}'"
        return {"complex": f"({number},{self.rng.randint(1, 2)})",
                "logical": f"{number} > 50"}.get(kind.partition("(")[0], str(number))

    def section(self, bounds):
        """Subscripts with at least one range, and the extents of what they select."""
        texts, extents = [], []
        kept = self.rng.randrange(len(bounds))
        for axis, (low, high) in enumerate(bounds):
            first, last = sorted(self.rng.randint(low, high) for _ in range(2))
            first, last = self.rng.choice([(first, last), (low, high)])
            step = self.rng.choice([1, 1, 2, -1, -2])
            if axis != kept and self.rng.random() < 0.3:
                texts.append(str(first))
                continue
            texts.append(f"{first}:{last}:{step}" if step > 0 else f"{last}:{first}:{step}")
            extents.append((last - first) // abs(step) + 1)
        return f"({','.join(texts)})", extents

    def elements(self, path, variable):
        ranges = [range(low, high + 1) for low, high in variable.bounds]
        return [f"{path}({','.join(map(str, at))})" if at else path
                for at in itertools.product(*ranges)]

    def set_up(self, path, variable):
        if variable.is_allocatable and variable.type != "character(:)":
            shape = ",".join(f"{low}:{high}" for low, high in variable.bounds)
            yield f"allocate({path}({shape}))" if shape else f"allocate({path})"
        if isinstance(variable.type, str):
            yield f"{path} = {self.value(variable.type)}"
            return
        for element in self.elements(path, variable):
            for component in variable.type.components:
                yield from self.set_up(f"{element}%{component.name}", component)

    def change(self, path, variable, may_reshape=True):
        rng = self.rng
        if variable.is_allocatable and may_reshape and rng.random() < 0.25:
            yield f"deallocate({path})"
            bounds = variable.bounds
            if bounds:
                longer = [*bounds[:-1], (bounds[-1][0], bounds[-1][1] + 1)]
                bounds = rng.choice([bounds, longer, bounds[::-1], self.bounds(len(bounds), 2)])
            if rng.random() < 0.8:
                yield from self.set_up(path, Variable("", variable.type, bounds, True))
        elif not isinstance(variable.type, str):
            element = rng.choice(self.elements(path, variable))
            for component in variable.type.components:
                yield from self.change(f"{element}%{component.name}", component)
        elif variable.type == "character(:)" and rng.random() < 0.5:
            yield f"{path} = repeat('q', {rng.choice([1, 2, 3, 40])})"
        elif variable.bounds and rng.random() < 0.5:
            yield f"{path}{self.section(variable.bounds)[0]} = {self.value(variable.type)}"
        else:
            yield f"{rng.choice(self.elements(path, variable))} = {self.value(variable.type)}"

    def record(self, path, label, variable, depth=0):
        """`label` is an expression for the path as text."""
        indexes = [f"i{depth}{axis}" for axis in range(len(variable.bounds))]
        if variable.is_allocatable:
            yield f"if (allocated({path})) then"
        for axis, index in enumerate(indexes, 1):
            yield f"do {index} = lbound({path}, {axis}), ubound({path}, {axis})"
        if indexes:
            path += f"({','.join(indexes)})"
            label += "//'('//" + "//','//".join(f"s({index})" for index in indexes) + "//')'"
        if not isinstance(variable.type, str):
            for own in variable.type.components:
                yield from self.record(f"{path}%{own.name}", f"{label}//'%{own.name}'", own,
                                       depth + 1)
        elif variable.type.startswith("complex"):
            for half, part in enumerate(["re", "im"]):
                yield (f"call note({label}//'%{part}', loc({path}) + {half} * sizeof({path}) / 2, "
                       f"storage_size({path}) / 2)")
        else:
            yield f"call note({label}, loc({path}), storage_size({path}))"
        yield from ["end do"] * len(indexes) + ["end if"] * variable.is_allocatable


@dataclass
class Generated:
    source: str
    sections: list  # WHATs: (array, subscripts)


def write_source(rng):
    w = Writer(rng)
    own = [w.variable("v") for _ in range(rng.randint(5, 9))]

    def array(rank, is_allocatable):
        return Variable(f"v{next(w.numbers)}", rng.choice(NUMBERS), w.bounds(rank, 7),
                        is_allocatable)

    targets = [array(rng.randint(1, 3), rng.random() < 0.7) for _ in range(3)]
    lost, common, local = array(2, True), array(rng.randint(1, 2), False), w.variable("v")
    pointers, linking = [], []
    for target in targets[0], lost:
        subscripts, extents = w.section(target.bounds)
        pointers.append(Variable(f"v{next(w.numbers)}", target.type, [(1, n) for n in extents]))
        linking.append(f"{pointers[-1].name} => {target.name}{subscripts}")
    subscripts, extents = w.section(targets[1].bounds)
    low = rng.choice([1, 0, -2])
    assumed = Variable(f"v{next(w.numbers)}", targets[1].type,
                       [(low, low + n - 1) for n in extents])
    explicit = Variable(f"v{next(w.numbers)}", targets[2].type,
                        [(0, high - low) for low, high in targets[2].bounds])
    automatic = Variable(f"v{next(w.numbers)}", "real(8)", [(1, 3), (-1, 3)])
    sizes = [f"n{axis}" for axis in range(len(explicit.bounds))]
    fixed = [*targets, *pointers, common, assumed, explicit, automatic]
    lost_shape = ",".join(f"{low}:{high}" for low, high in lost.bounds)

    recording = ["call begin_stop()",
                 *(line for v in [*own, local, *fixed]
                   for line in w.record(v.name, f"'{v.name}'", v)),
                 "call end_stop()", "call stop_here()"]
    changes = [line for v in [*own, local] if rng.random() < 0.8 for line in w.change(v.name, v)]
    changes += [line for v in fixed if rng.random() < 0.7 for line in w.change(v.name, v, False)]
    lines = [
        "module things", "implicit none",
        *(line for t in w.types
          for line in [f"type {t.name}", *(c.declare() for c in t.components), "end type"]),
        *(v.declare() for v in own), *(v.declare(", target") for v in targets),
        *(f"{v.type}, pointer :: {v.name}({','.join(':' * len(v.bounds))})" for v in pointers),
        "contains",
        "subroutine link()", f"{lost.type}, pointer :: {lost.name}(:,:)",
        f"allocate({lost.name}({lost_shape}))", f"{lost.name} = 0", *linking, "end subroutine",
        f"subroutine work({assumed.name}, {explicit.name}, {', '.join(sizes)}, three)",
        "use truth", f"integer :: {', '.join(sizes)}, three",
        f"{assumed.type}, target :: {assumed.name}({','.join([f'{low}:'] * len(extents))})",
        f"{explicit.type}, target :: {explicit.name}({','.join(f'0:{n}' for n in sizes)})",
        f"real(8) :: {automatic.name}(three,-1:three)", local.declare(), common.declare(),
        f"common /shared/ {common.name}",
        "integer :: " + ", ".join(f"i{depth}{axis}" for depth in range(3) for axis in range(4)),
        *(line for v in [local, common, automatic] for line in w.set_up(v.name, v)),
        *recording, "if (command_argument_count() > 1) return", *changes, *recording,
        "end subroutine", "end module",
        "program main", "use things", "integer, pointer :: shift(:)",
        "allocate(shift(100 * command_argument_count()))",
        *(line for v in [*own, *targets] for line in w.set_up(v.name, v)), "call link()",
        f"call work({targets[1].name}{subscripts}, {targets[2].name}, "
        + "".join(f"{high}, " for _, high in explicit.bounds) + "3)",
        "end program"]
    return Generated("\n".join(lines) + "\n",
                     [(v.name, w.section(v.bounds)[0]) for v in rng.sample(fixed, 4)])
