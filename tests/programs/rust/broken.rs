// Containers and enums whose bytes make no sense at the second stop, and locals that own nothing.
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::mem::ManuallyDrop;

#[no_mangle]
#[inline(never)]
pub extern "C" fn stop_here() {}

trait Animal {
    fn legs(&self) -> u8;
}

impl Animal for u8 {
    fn legs(&self) -> u8 {
        *self
    }
}

#[repr(u64)]
enum Shape {
    Dot(u64),
    Line(u64, u64),
}

struct Parts {
    vector: Vec<u64>,
    text: String,
    slice: Box<[u64]>,
    ring: VecDeque<u64>,
    table: HashMap<u64, u64>,
    short_table: HashMap<u64, u64>,
    tree: BTreeMap<u64, u64>,
    cyclic_tree: BTreeMap<u64, u64>,
    shape: Shape,
    pet: Box<dyn Animal>,
}

struct Person {
    name: String,
    scores: Vec<u32>,
}

struct Tail<T: ?Sized> {
    head: u8,
    rest: T,
}

fn words<T>(value: &mut T) -> &mut [usize] {
    unsafe { std::slice::from_raw_parts_mut(value as *mut T as _, std::mem::size_of::<T>() / 8) }
}

/// Wherever a release keeps that word.
fn replace<T>(value: &mut T, word: usize, by: usize) {
    *words(value).iter_mut().find(|own| **own == word).unwrap() = by;
}

fn spoil(parts: &mut Parts) {
    const HUGE: usize = 1 << 40;
    replace(&mut parts.vector, 3, HUGE);
    replace(&mut parts.text, 3, HUGE);
    replace(&mut parts.slice, 3, HUGE);
    replace(&mut parts.ring, 3, HUGE);
    replace(&mut parts.table, 5, HUGE);
    // One more entry than it has, and one less to grow by.
    replace(&mut parts.short_table, 5, 6);
    replace(&mut parts.short_table, 2, 1);
    replace(&mut parts.tree, 5, 6);
    // A node starts with its parent.
    let root = *words(&mut parts.cyclic_tree).iter().max().unwrap();
    unsafe { *(root as *mut usize) = root };
    words(&mut parts.shape)[0] = 7;
    words(&mut parts.pet)[1] += 8;
}

fn main() {
    let entries = |count| (0..count).map(|key| (key, key));
    let mut parts = ManuallyDrop::new(Parts {
        vector: Vec::with_capacity(8),
        text: String::with_capacity(8),
        slice: vec![1, 2, 3].into(),
        ring: VecDeque::with_capacity(7),
        table: entries(5).collect(),
        short_table: entries(5).collect(),
        tree: entries(5).collect(),
        cyclic_tree: entries(50).collect(),
        shape: Shape::Dot(1),
        pet: Box::new(4),
    });
    parts.vector.extend([1, 2, 3]);
    parts.text.push_str("abc");
    parts.ring.extend([1, 2, 3]);

    let pushed = Person { name: "ann".into(), scores: vec![1, 2] };
    let mut people = vec![pushed];
    let found = Some(vec![1u16, 2]);
    let mut unwrapped = found.unwrap();
    let mut holder = Person { name: "bob".into(), scores: Vec::new() };
    let stored = vec![1, 2];
    holder.scores = stored;
    let dropped = vec![7u8; 200];
    drop(dropped);
    let mut successor = vec![1u32; 50];
    let mut previous = vec![1i8];
    let current = vec![2i8, 3];
    previous = current;
    let mut consumed = String::from("some text that is too long for any other block");
    let unsized_struct: &mut Tail<[u32]> = Box::leak(Box::new(Tail { head: 1, rest: [1, 2, 3] }));
    let unset: Vec<u8>;

    stop_here();
    spoil(&mut parts);
    people[0].scores[1] = 20;
    unwrapped[1] = 30;
    holder.scores[1] = 40;
    successor[1] = 50;
    previous[1] = 60;
    consumed.pop();
    drop(consumed);
    unsized_struct.rest[1] = 70;
    stop_here();
    unset = Vec::new();
}
