// One of each of the standard library's types, changed between two stops.
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, RwLock};

/// Whatever it is given must be in memory there.
#[no_mangle]
#[inline(never)]
pub extern "C" fn stop_here(kept: *const ()) {
    unsafe { std::arch::asm!("/* {0} */", in(reg) kept) }
}

#[derive(Clone, Copy)]
struct Point {
    x: i32,
    y: i32,
}

enum Shape {
    Empty,
    Circle { r: f64 },
    Rect(u32, u32),
    Named(String),
}

enum Mode {
    Idle,
    Busy,
}

trait Animal {
    fn feed(&mut self);
}

struct Dog {
    meals: u32,
}

struct Cat {
    lives: u8,
    naps: u64,
}

impl Animal for Dog {
    #[inline(never)]
    fn feed(&mut self) {
        self.meals += 1;
    }
}

impl Animal for Cat {
    fn feed(&mut self) {
        self.naps += 1;
    }
}

struct Node {
    val: i64,
    next: Option<Box<Node>>,
}

/// Its fields have the names of RefCell's and Mutex's own.
struct Namesake {
    value: u32,
    inner: u32,
}

struct World {
    nums: Vec<i32>,
    pts: Vec<Point>,
    grow: Vec<u64>,
    field: Vec<f64>,
    name: String,
    shout: String,
    label: &'static str,
    map: HashMap<u32, u64>,
    ages: HashMap<String, u8>,
    grid: HashMap<(i8, i32), Point>,
    seen: HashSet<u16>,
    tree: BTreeMap<u32, u64>,
    index: BTreeMap<&'static str, Vec<u8>>,
    sorted: BTreeSet<i64>,
    dq: VecDeque<u16>,
    slice: Box<[f32]>,
    shared: Rc<[u16]>,
    boxed: Box<Point>,
    rc: Rc<RefCell<Point>>,
    keep: Option<Rc<RefCell<Point>>>,
    arc: Arc<Mutex<u64>>,
    lock: RwLock<Vec<u8>>,
    namesake: RefCell<Namesake>,
    opt: Option<u32>,
    present: Option<u32>,
    nested: Option<Option<u32>>,
    result: Result<u32, String>,
    shape: Shape,
    circle: Shape,
    stale: Shape,
    mode: Mode,
    pet: Box<dyn Animal>,
    other_pet: Box<dyn Animal>,
    stray: Rc<RefCell<dyn Animal>>,
    counter: Arc<dyn Fn() -> u32>,
    list: Node,
    chain: Option<Box<Node>>,
    ch: char,
    tup: (u8, u64),
}

static HITS: AtomicU32 = AtomicU32::new(0);
static LOG: Mutex<Vec<u32>> = Mutex::new(Vec::new());
thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static TRAIL: RefCell<Vec<u32>> = RefCell::new(vec![1, 2]);
}

fn chain(length: i64) -> Option<Box<Node>> {
    (0..length).rev().fold(None, |next, val| Some(Box::new(Node { val, next })))
}

#[inline(never)]
fn scale(out: &mut [f64], by: f64) {
    for x in out {
        *x *= by;
    }
}

#[inline(never)]
fn change(w: &mut World) {
    w.nums[2] = 99; // NUMS
    w.pts[1].y = 77;
    w.grow.push(5);
    scale(&mut w.field[10..10 * w.pts.len()], 1000.0);
    w.field[500] = f64::NAN;
    w.name.push_str("xandra");
    w.shout.make_ascii_uppercase();
    w.label = "second";
    *w.map.get_mut(&7).unwrap() = 700;
    w.ages.insert("cy".into(), 3);
    w.ages.remove("ann");
    w.grid.get_mut(&(-1, 2)).unwrap().x = 12;
    w.seen.insert(9);
    *w.tree.get_mut(&200).unwrap() = 1;
    w.index.get_mut("pear").unwrap()[1] = 8;
    w.sorted.remove(&2);
    w.sorted.insert(-5);
    w.dq.push_front(9);
    w.slice[1] = 2.5;
    Rc::get_mut(&mut w.shared).unwrap()[2] = 30;
    w.boxed.x = 11;
    w.rc.borrow_mut().y = 22;
    w.keep = Some(w.rc.clone());
    *w.arc.lock().unwrap() = 33;
    w.lock.write().unwrap()[0] = 4;
    w.namesake.borrow_mut().value = 6;
    w.opt = Some(44);
    w.present = Some(4);
    w.nested = Some(Some(1));
    w.result = Err("bad".into());
    w.shape = Shape::Rect(3, 4);
    if let Shape::Circle { r } = &mut w.circle {
        *r = 2.5;
    }
    // The last byte of a Shape is no part of Empty.
    let last = std::mem::size_of::<Shape>() - 1;
    unsafe { (&mut w.stale as *mut Shape as *mut u8).add(last).write_volatile(0x5a) };
    w.mode = Mode::Busy;
    w.pet.feed();
    w.other_pet = Box::new(Cat { lives: 9, naps: 0 });
    w.stray.borrow_mut().feed();
    (w.counter)();
    w.list.next.as_mut().unwrap().val = 55;
    let mut link = w.chain.as_mut().unwrap();
    while link.val < 300 {
        link = link.next.as_mut().unwrap();
    }
    link.val = -1;
    w.ch = 'é';
    w.tup.1 = 66;
    HITS.fetch_add(1, Ordering::SeqCst);
    LOG.lock().unwrap()[0] = 8;
    DEPTH.with(|depth| depth.set(depth.get() + 5));
    TRAIL.with(|trail| trail.borrow_mut()[1] = 20);
}

fn main() {
    let p = Point { x: 1, y: 2 };
    // These are moved out, and keep their bytes.
    let mut name = String::with_capacity(16);
    name.push_str("ale");
    let nums = vec![1, 2, 3];
    let boxed = Box::new(p);
    let calls = Cell::new(0);
    let mut w = World {
        nums,
        pts: vec![p; 3],
        grow: vec![1, 2, 3, 4],
        field: vec![1.0; 1000],
        name,
        shout: "hey".into(),
        label: "first",
        map: HashMap::from([(7, 70), (8, 80)]),
        ages: HashMap::from([("ann".into(), 1), ("bob".into(), 2)]),
        grid: HashMap::from([((-1, 2), p), ((3, 4), p)]),
        seen: HashSet::from([1, 2, 3]),
        tree: (0..500).map(|key| (key, 10 * key as u64)).collect(),
        index: BTreeMap::from([("fig", vec![1]), ("pear", vec![2, 3])]),
        sorted: BTreeSet::from([1, 2, 3]),
        dq: VecDeque::with_capacity(7),
        slice: vec![0.0; 3].into(),
        shared: vec![1, 2, 3].into(),
        boxed,
        rc: Rc::new(RefCell::new(p)),
        keep: None,
        arc: Arc::new(Mutex::new(3)),
        lock: RwLock::new(vec![1]),
        namesake: RefCell::new(Namesake { value: 1, inner: 2 }),
        opt: None,
        present: Some(3),
        nested: Some(None),
        result: Ok(1),
        shape: Shape::Circle { r: 1.5 },
        circle: Shape::Circle { r: 1.5 },
        stale: Shape::Empty,
        mode: Mode::Idle,
        pet: Box::new(Dog { meals: 0 }),
        other_pet: Box::new(Dog { meals: 7 }),
        stray: Rc::new(RefCell::new(Cat { lives: 9, naps: 0 })),
        counter: Arc::new(move || calls.replace(calls.get() + 1)),
        list: Node { val: 1, next: chain(1) },
        chain: chain(400),
        ch: 'a',
        tup: (1, 6),
    };
    w.dq.extend([1, 2]);
    let last = std::mem::size_of::<Shape>() - 1;
    unsafe { (&mut w.stale as *mut Shape as *mut u8).add(last).write_volatile(0) };
    LOG.lock().unwrap().push(1);
    TRAIL.with(|trail| trail.borrow().len());
    stop_here(&mut w as *mut World as *const ()); // BEFORE
    change(&mut w);
    stop_here(&mut w as *mut World as *const ()); // AFTER
    println!("{} {}", DEPTH.with(Cell::get), HITS.load(Ordering::SeqCst));
}
