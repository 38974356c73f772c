// Makes, changes and records values of the standard library's types. A program adds its own.
//
// A record is a line of PATH, KIND, ADDRESS, SIZE and VALUE, with tabs between. A path has no
// dereferences. A stop ends with an empty line.
use std::cell::{Cell, RefCell};
use std::collections::{hash_map::DefaultHasher, BTreeMap, BTreeSet, VecDeque};
use std::fmt::Write as _;
use std::hash::{BuildHasher, Hash, Hasher};
use std::io::Write as _;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, RwLock};

#[no_mangle]
#[inline(never)]
pub extern "C" fn stop_here(kept: *const ()) {
    unsafe { std::arch::asm!("/* {0} */", in(reg) kept) }
}

/// Orders a hash table by the number of the run, so that two runs differ and a seed repeats.
#[derive(Default)]
pub struct ByRun;
type HashMap<K, V> = std::collections::HashMap<K, V, ByRun>;
type HashSet<K> = std::collections::HashSet<K, ByRun>;
static RUN: AtomicU32 = AtomicU32::new(0);

impl BuildHasher for ByRun {
    type Hasher = DefaultHasher;
    fn build_hasher(&self) -> DefaultHasher {
        let mut hasher = DefaultHasher::new();
        hasher.write_u32(RUN.load(Ordering::SeqCst));
        hasher
    }
}

pub struct Random {
    state: u64,
    depth: u32, // of containers
}

impl Random {
    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.state >> 24
    }

    fn below(&mut self, limit: usize) -> usize {
        self.next() as usize % limit
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn many<T: Value>(&mut self) -> Vec<T> {
        let depth = self.depth;
        let most = match depth {
            0 if self.one_in(3) => 150,
            0 => 14,
            1 | 2 => 4,
            _ => 1,
        };
        self.depth += 1;
        let values = (0..self.below(most)).map(|_| T::make(self)).collect();
        self.depth -= 1;
        values
    }
}

pub struct Truth(String);

impl Truth {
    fn add<T: ?Sized>(&mut self, path: &str, kind: &str, place: &T, value: impl std::fmt::Display) {
        let (address, size) =
            (place as *const T as *const u8 as usize, std::mem::size_of_val(place));
        writeln!(self.0, "{path}\t{kind}\t{address}\t{size}\t{value}").unwrap();
    }

    fn append_to(self, file: &str) {
        let mut file = std::fs::OpenOptions::new().append(true).create(true).open(file).unwrap();
        writeln!(file, "{}", self.0).unwrap();
    }
}

pub trait Value {
    fn make(random: &mut Random) -> Self
    where
        Self: Sized;
    fn change(&mut self, random: &mut Random);
    fn record(&self, path: &str, truth: &mut Truth);
}

pub trait Key: Value + Ord + Hash + Clone {
    /// As a path has it, if it can.
    fn spelling(&self) -> Option<String>;
}

macro_rules! scalar {
    ($($type:ty: $kind:literal $make:expr;)*) => {$(
        impl Value for $type {
            fn make(random: &mut Random) -> Self {
                let make: fn(u64) -> Self = $make;
                make(random.next())
            }
            fn change(&mut self, random: &mut Random) {
                if random.one_in(2) {
                    *self = Self::make(random);
                }
            }
            fn record(&self, path: &str, truth: &mut Truth) {
                truth.add(path, $kind, self, format!("{self:?}"));
            }
        }
    )*};
}

scalar! {
    u8: "scalar" |n| n as u8;
    i16: "scalar" |n| n as i16;
    u32: "scalar" |n| n as u32 % 1000;
    i64: "scalar" |n| n as i64 - (1 << 39);
    u128: "scalar" |n| (n as u128) << 70;
    bool: "scalar" |n| n % 2 == 0;
    char: "scalar" |n| ['a', 'Z', '7', 'é', '√', '𝄞'][n as usize % 6];
    f32: "float" |n| (n % 4000) as f32 / 4.0;
    f64: "float" |n| n as f64 / 1024.0;
    std::num::NonZeroU32: "scalar" |n| (n as u32 | 1).try_into().unwrap();
}

macro_rules! number_key {
    ($($type:ty)*) => {$(
        impl Key for $type {
            fn spelling(&self) -> Option<String> {
                Some(self.to_string())
            }
        }
    )*};
}

number_key!(u8 i16 u32 i64);

impl Key for (u8, i64) {
    fn spelling(&self) -> Option<String> {
        Some(format!("({},{})", self.0, self.1))
    }
}

impl Key for (String, u8) {
    fn spelling(&self) -> Option<String> {
        None
    }
}

impl Key for String {
    fn spelling(&self) -> Option<String> {
        (!self.is_empty()).then(|| format!("{self:?}"))
    }
}

impl Key for &'static str {
    fn spelling(&self) -> Option<String> {
        Some(format!("{self:?}"))
    }
}

impl Value for String {
    fn make(random: &mut Random) -> Self {
        (0..random.below(20)).map(|_| (b'a' + random.below(26) as u8) as char).collect()
    }
    fn change(&mut self, random: &mut Random) {
        match random.below(8) {
            0 => *self = Self::make(random),
            1 => self.push('x'),
            2 => self.truncate(self.len() / 2),
            3 => self.make_ascii_uppercase(),
            _ => {}
        }
    }
    fn record(&self, path: &str, truth: &mut Truth) {
        truth.add(path, "text", self, self);
        truth.add(path, "characters", self.as_str(), self);
    }
}

impl Value for &'static str {
    fn make(random: &mut Random) -> Self {
        ["red", "tan", "green", "blue", "pink", "violet", "grey"][random.below(7)]
    }
    fn change(&mut self, random: &mut Random) {
        if random.one_in(2) {
            *self = Self::make(random);
        }
    }
    fn record(&self, path: &str, truth: &mut Truth) {
        truth.add(path, "text", self, self);
    }
}

impl<A: Value, B: Value> Value for (A, B) {
    fn make(random: &mut Random) -> Self {
        (A::make(random), B::make(random))
    }
    fn change(&mut self, random: &mut Random) {
        self.0.change(random);
        self.1.change(random);
    }
    fn record(&self, path: &str, truth: &mut Truth) {
        self.0.record(&format!("{path}.0"), truth);
        self.1.record(&format!("{path}.1"), truth);
    }
}

fn change_some<'a, T: Value + 'a>(values: impl Iterator<Item = &'a mut T>, random: &mut Random) {
    random.depth += 1;
    for value in values {
        if random.one_in(4) {
            value.change(random);
        }
    }
    random.depth -= 1;
}

fn record_each<'a, T: Value + 'a>(
    values: impl Iterator<Item = &'a T>,
    path: &str,
    truth: &mut Truth,
) {
    for (i, value) in values.enumerate() {
        value.record(&format!("{path}[{i}]"), truth);
    }
}

impl<T: Value> Value for [T; 3] {
    fn make(random: &mut Random) -> Self {
        [T::make(random), T::make(random), T::make(random)]
    }
    fn change(&mut self, random: &mut Random) {
        change_some(self.iter_mut(), random);
    }
    fn record(&self, path: &str, truth: &mut Truth) {
        record_each(self.iter(), path, truth);
    }
}

macro_rules! sequence {
    ($type:ty, |$values:ident, $random:ident| $resize:expr) => {
        impl<T: Value> Value for $type {
            fn make(random: &mut Random) -> Self {
                random.many().into()
            }
            fn change(&mut self, $random: &mut Random) {
                change_some(self.iter_mut(), $random);
                let $values = self;
                $random.depth += 1;
                for _ in 0..$random.below(6).saturating_sub(2) {
                    $resize;
                }
                $random.depth -= 1;
            }
            fn record(&self, path: &str, truth: &mut Truth) {
                truth.add(path, "sequence", self, self.len());
                record_each(self.iter(), path, truth);
            }
        }
    };
}

sequence!(Box<[T]>, |values, random| if random.one_in(4) {
    *values = random.many().into();
});
sequence!(Vec<T>, |values, random| match random.below(4) {
    0 => drop(values.pop()),
    1 => values.insert(0, T::make(random)),
    _ => values.push(T::make(random)),
});
sequence!(VecDeque<T>, |values, random| match random.below(4) {
    0 => drop(values.pop_front()),
    1 => drop(values.pop_back()),
    2 => values.push_front(T::make(random)),
    _ => values.push_back(T::make(random)),
});

// A hash table is changed in the order of its keys, so that every run does the same.
macro_rules! map {
    ($($map:ident)*) => {$(
        impl<K: Key, V: Value> Value for $map<K, V> {
            fn make(random: &mut Random) -> Self {
                random.many().into_iter().collect()
            }
            fn change(&mut self, random: &mut Random) {
                let mut entries: Vec<_> = self.iter_mut().collect();
                entries.sort_by(|a, b| a.0.cmp(b.0));
                let keys: Vec<K> = entries.iter().map(|entry| entry.0.clone()).collect();
                change_some(entries.into_iter().map(|entry| entry.1), random);
                for key in keys.iter().take(random.below(2) * 5).filter(|_| random.one_in(2)) {
                    self.remove(key);
                }
                if random.one_in(2) {
                    self.extend(random.many::<(K, V)>());
                }
            }
            fn record(&self, path: &str, truth: &mut Truth) {
                truth.add(path, "map", self, self.len());
                for (i, (key, value)) in self.iter().enumerate() {
                    let key = key.spelling().unwrap_or(format!("#{i}"));
                    value.record(&format!("{path}[{key}]"), truth);
                }
            }
        }
    )*};
}

map!(HashMap BTreeMap);

macro_rules! set {
    ($($set:ident)*) => {$(
        impl<K: Key> Value for $set<K> {
            fn make(random: &mut Random) -> Self {
                random.many().into_iter().collect()
            }
            fn change(&mut self, random: &mut Random) {
                if let Some(least) = self.iter().min().cloned().filter(|_| random.one_in(2)) {
                    self.remove(&least);
                }
                if random.one_in(2) {
                    self.insert(K::make(random));
                }
            }
            fn record(&self, path: &str, truth: &mut Truth) {
                truth.add(path, "set", self, self.len());
                record_each(self.iter(), path, truth);
            }
        }
    )*};
}

set!(HashSet BTreeSet);

impl<T: Value> Value for Option<T> {
    fn make(random: &mut Random) -> Self {
        (!random.one_in(3)).then(|| T::make(random))
    }
    fn change(&mut self, random: &mut Random) {
        match self {
            Some(value) if !random.one_in(4) => value.change(random),
            _ => *self = Self::make(random),
        }
    }
    fn record(&self, path: &str, truth: &mut Truth) {
        truth.add(path, "enum", self, if self.is_some() { "Some" } else { "None" });
        self.iter().for_each(|value| value.record(path, truth));
    }
}

macro_rules! holder {
    ($($type:ident $kind:literal |$own:ident| $exclusive:expr, $shared:expr;)*) => {$(
        impl<T: Value> Value for $type<T> {
            fn make(random: &mut Random) -> Self {
                Self::new(T::make(random))
            }
            fn change(&mut self, random: &mut Random) {
                if random.one_in(8) {
                    *self = Self::make(random);
                }
                let $own = self;
                T::change($exclusive, random);
            }
            fn record(&self, path: &str, truth: &mut Truth) {
                let $own = self;
                let value: &T = &$shared;
                truth.add(path, $kind, self, value as *const T as usize);
                value.record(path, truth);
            }
        }
    )*};
}

holder! {
    Box "pointer" |own| own, own;
    Rc "pointer" |own| Rc::get_mut(own).unwrap(), own;
    Arc "pointer" |own| Arc::get_mut(own).unwrap(), own;
    Cell "cell" |own| own.get_mut(), *unsafe { &*own.as_ptr() };
    RefCell "cell" |own| own.get_mut(), own.borrow();
    Mutex "cell" |own| own.get_mut().unwrap(), own.lock().unwrap();
    RwLock "cell" |own| own.get_mut().unwrap(), own.read().unwrap();
}

impl Value for AtomicU32 {
    fn make(random: &mut Random) -> Self {
        Self::new(u32::make(random))
    }
    fn change(&mut self, random: &mut Random) {
        self.get_mut().change(random);
    }
    fn record(&self, path: &str, truth: &mut Truth) {
        truth.add(path, "scalar", self, self.load(Ordering::SeqCst));
    }
}

impl Value for Box<dyn Value> {
    fn make(random: &mut Random) -> Self {
        match random.below(3) {
            0 => Box::new(<(u8, i64)>::make(random)),
            1 => Box::new(Vec::<u32>::make(random)),
            _ => Box::new(<(String, f32)>::make(random)),
        }
    }
    fn change(&mut self, random: &mut Random) {
        if random.one_in(4) {
            *self = Self::make(random);
        }
        (**self).change(random);
    }
    fn record(&self, path: &str, truth: &mut Truth) {
        truth.add(path, "pointer", self, &**self as *const dyn Value as *const u8 as usize);
        (**self).record(path, truth);
    }
}
