"""Writes a program: random types, a few variables of them, two stops and changes between."""

from pathlib import Path

SCALARS = ["u8", "i16", "u32", "i64", "u128", "bool", "char", "f32", "f64",
           "std::num::NonZeroU32", "AtomicU32", "String", "&'static str", "Box<dyn Value>"]
KEYS = ["u8", "i16", "u32", "i64", "String", "&'static str", "(u8, i64)", "(String, u8)"]
# Those of the standard library's own fields must not mislead.
FIELDS = ["value", "inner", "data", "len", "ptr", "a", "b", "count", "free", "next"]
HOLDERS = ["Box", "Rc", "Arc", "Cell", "RefCell", "Mutex", "RwLock"]
SEQUENCES = ["Vec<{}>", "Vec<{}>", "VecDeque<{}>", "Box<[{}]>", "[{}; 3]"]
LOCALS = ["first", "second", "third"]
VARIABLES = {*LOCALS, "world", "GLOBAL", "PER_THREAD"}

IMPL = """
impl Value for {name} {{
    fn make(random: &mut Random) -> Self {{ {make} }}
    fn change(&mut self, random: &mut Random) {{ {change} }}
    fn record(&self, path: &str, truth: &mut Truth) {{ {record} }}
}}
"""

MAIN = """
static mut GLOBAL: Option<{static}> = None;
thread_local! {{ static PER_THREAD: RefCell<Vec<{per_thread}>> = RefCell::new(Vec::new()); }}
struct World {{ {world} }}

fn main() {{
    let (file, run) = (std::env::args().nth(1).unwrap(), std::env::args().nth(2).unwrap());
    RUN.store(run.parse().unwrap(), Ordering::SeqCst);
    let random = &mut Random {{ state: {state}, depth: 0 }};
    let global = unsafe {{ &mut *std::ptr::addr_of_mut!(GLOBAL) }};
    *global = Some(Value::make(random));
    PER_THREAD.with(|own| *own.borrow_mut() = Value::make(random));
    {moved}
    let mut world = World {{ {fields} }};
    {locals}
    for round in 0..2 {{
        if round == 1 {{
            global.change(random);
            PER_THREAD.with(|own| own.borrow_mut().change(random));
            {changes}
        }}
        if round == 1 || run == "1" {{
            let mut truth = Truth(String::new());
            global.record("GLOBAL", &mut truth);
            PER_THREAD.with(|own| own.record("PER_THREAD", &mut truth));
            {records}
            truth.append_to(&file);
            stop_here([{addresses}].as_ptr() as *const ());
        }}
    }}
}}
"""


class Writer:
    def __init__(self, rng):
        self.rng, self.definitions = rng, []

    def type(self, depth, in_option=False):
        """An Option directly in an Option is a step of its own, which truth.rs does not write."""
        rng = self.rng
        kind = rng.choice(["scalar", "sequence", "map", "set", "holder", "option", "tuple",
                           "struct", "enum", "enum"]) if depth else "scalar"
        if kind == "sequence":
            return rng.choice(SEQUENCES).format(self.type(depth - 1))
        if kind == "map":
            return f"{rng.choice(['Hash', 'BTree'])}Map<{rng.choice(KEYS)}, {self.type(depth - 1)}>"
        if kind == "set":
            return f"{rng.choice(['Hash', 'BTree'])}Set<{rng.choice(KEYS)}>"
        if kind == "holder":
            holder, inner = rng.choice(HOLDERS), self.type(depth - 1, in_option)
            # The same goes for a lock directly in a lock.
            is_doubled = any(name in inner for name in ("RefCell<", "Mutex<", "RwLock<"))
            return f"{'Box' if is_doubled else holder}<{inner}>"
        if kind == "option" and not in_option:
            return f"Option<{self.type(depth - 1, True)}>"
        if kind == "tuple":
            return f"({self.type(depth - 1)}, {self.type(depth - 1)})"
        if kind in ("struct", "enum"):
            return getattr(self, kind)(depth - 1)
        return rng.choice(SCALARS)

    def fields(self, depth, least):
        """{name: type}. A tuple's have numbers."""
        count = self.rng.randint(least, 3)
        names = self.rng.choice([range(count), self.rng.sample(FIELDS, count)])
        return {name: self.type(self.rng.randint(0, depth)) for name in names}

    @staticmethod
    def declaration(fields):
        if 0 in fields:
            return f"({', '.join(fields.values())})"
        return f"{{ {', '.join(f'{name}: {type}' for name, type in fields.items())} }}"

    @staticmethod
    def uses(name, fields, step=""):
        """(constructor, pattern, changes, records)"""
        return (f"{name} {{ {' '.join(f'{field}: Value::make(random),' for field in fields)} }}",
                f"{name} {{ {' '.join(f'{field}: f{field},' for field in fields)} }}",
                " ".join(f"f{field}.change(random);" for field in fields),
                " ".join(f'f{field}.record(&format!("{{path}}{step}.{field}"), truth);'
                         for field in fields))

    def define(self, name, declaration, **bodies):
        self.definitions.append(declaration + IMPL.format(name=name, **bodies))
        return name

    def struct(self, depth):
        fields = self.fields(depth, 1)
        name = f"Struct{len(self.definitions)}"
        make, pattern, changes, records = self.uses(name, fields)
        return self.define(name, f"struct {name} {self.declaration(fields)}{';' * (0 in fields)}",
                           make=make, change=f"let {pattern} = self; {changes}",
                           record=f"let {pattern} = self; {records}")

    def enum(self, depth):
        variants = {f"V{i}": self.fields(depth, 0 if i else 1)
                    for i in range(self.rng.randint(1, 4))}
        name = f"Enum{len(self.definitions)}"
        uses = {v: self.uses(f"{name}::{v}", fields, f".{v}") for v, fields in variants.items()}
        listed = ", ".join(f"{v}{self.declaration(fields)}" for v, fields in variants.items())
        makes = " ".join(f"{i} => {use[0]}," for i, use in enumerate(uses.values()))
        changes = " ".join(f"{use[1]} => {{ {use[2]} }}" for use in uses.values())
        records = " ".join(f'{use[1]} => {{ truth.add(path, "enum", self, "{v}"); {use[3]} }}'
                           for v, use in uses.items())
        return self.define(
            name, f"{self.rng.choice(['', '', '', '#[repr(u8)] '])}enum {name} {{ {listed} }}",
            make=f"match random.below({len(uses)}) {{ {makes} _ => unreachable!() }}",
            change=f"if random.one_in(3) {{ *self = Self::make(random); }} "
                   f"match self {{ {changes} }}",
            record=f"match self {{ {records} }}")


def write_source(rng):
    writer = Writer(rng)
    world = {f"part{i}": writer.type(3) for i in range(5)}
    own = {name: writer.type(3) for name in LOCALS}
    places = [*own, *(f"world.{part}" for part in world)]
    main = MAIN.format(
        static=writer.type(2, True), per_thread=writer.type(1), state=rng.getrandbits(60),
        world=", ".join(f"{name}: {type}" for name, type in world.items()),
        moved=" ".join(f"let {name} = <{type}>::make(random);" for name, type in world.items()),
        fields=", ".join(world),
        locals=" ".join(f"let mut {name} = <{type}>::make(random);" for name, type in own.items()),
        changes=" ".join(f"{place}.change(random);" for place in places),
        records=" ".join(f'{place}.record("{place}", &mut truth);' for place in places),
        addresses=", ".join(f"&mut {name} as *mut _ as usize" for name in [*own, "world"]))
    return "\n".join([Path(__file__).with_name("truth.rs").read_text(), *writer.definitions, main])
