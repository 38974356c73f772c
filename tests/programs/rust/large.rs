// usage: large floats|HashMap|BTreeMap|names. Prints the seconds that filling a map takes.
use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

const MILLION: u64 = 1_000_000;

#[no_mangle]
#[inline(never)]
pub extern "C" fn stop_here(kept: *const ()) {
    unsafe { std::arch::asm!("/* {0} */", in(reg) kept) }
}

#[derive(Default)]
struct Large {
    floats: Vec<f32>,
    hashed: HashMap<u64, u64>,
    sorted: BTreeMap<u64, u64>,
    names: HashMap<String, u64>,
}

fn main() {
    let what = std::env::args().nth(1).unwrap();
    let mut large = Large::default();
    let start = Instant::now();
    match what.as_str() {
        // As in big_arrays.c.
        "floats" => large.floats = vec![f32::from_bits(0x3c3c3c3c); 64 << 20],
        "HashMap" => (0..MILLION).for_each(|key| drop(large.hashed.insert(key, key))),
        "BTreeMap" => (0..MILLION).for_each(|key| drop(large.sorted.insert(key, key))),
        _ => (0..MILLION).for_each(|key| drop(large.names.insert(format!("key{key}"), key))),
    }
    println!("{}", start.elapsed().as_secs_f64());
    stop_here(&mut large as *mut Large as *const ());
    for (i, value) in large.floats.iter_mut().enumerate() {
        *value += if i == 60 << 20 { 5000.0 } else { (i % 1000 + 1) as f32 };
    }
    let key = 777_777;
    let values =
        [large.hashed.get_mut(&key), large.sorted.get_mut(&key), large.names.get_mut("key777777")];
    values.into_iter().flatten().for_each(|value| *value = 1);
    stop_here(&mut large as *mut Large as *const ());
}
