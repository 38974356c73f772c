// Containers that allocate while they change, in blocks that others have left dirty.
use std::collections::{BTreeMap, BTreeSet, HashMap};

#[no_mangle]
#[inline(never)]
pub extern "C" fn stop_here(kept: *const ()) {
    unsafe { std::arch::asm!("/* {0} */", in(reg) kept) }
}

struct Shop {
    prices: HashMap<String, u32>,
    notes: BTreeMap<String, String>,
    queue: Vec<u32>,
    rule: Box<dyn Fn(u32) -> u32>,
}

#[inline(never)]
fn restock(shop: &mut Shop, count: u32) {
    // The key takes the block of the note that is dropped.
    *shop.notes.get_mut("door").unwrap() = "shut".to_string();
    shop.notes.insert("a".to_string(), "new".to_string());
    shop.prices.insert("fig".to_string(), 9);
    shop.queue.extend(0..count);
    assert!(HashMap::<u32, u32>::new().is_empty());
}

#[inline(never)]
fn restock_and_leak(shop: &mut Shop) {
    shop.queue.extend(0..100_000);
    std::mem::forget(vec![1u8; 40]);
}

fn main() {
    let pear = std::env::args().nth(1).map_or(3, |word| word.parse().unwrap());
    let mut shop = Shop {
        prices: [("pear", pear), ("plum", 4), ("lime", 5)].map(|(k, v)| (k.to_string(), v)).into(),
        notes: [("door".to_string(), "open".to_string())].into(),
        queue: vec![7],
        rule: Box::new(move |price| price + pear / 100),
    };
    let mut labels: BTreeMap<u32, String> = (0..2000).map(|i| (i, "idle".to_string())).collect();
    // The vector moves to the start of a shorter block, which ends within an element.
    let mut sets = vec![BTreeSet::from([1]); 64];
    let fence = vec![1u8; 2000];
    let mut gap = [vec![1u8; 1096], vec![1u8; 4000]];
    let far_fence = vec![1u8; 2000];
    let mut target = vec![0u16; 4];
    let source = vec![5u16; 4];
    stop_here([&mut shop as *mut _ as usize, &mut sets as *mut _ as usize].as_ptr() as *const ());
    gap.fill(Vec::new());
    sets.push(BTreeSet::new());
    restock(&mut shop, 2);
    labels.get_mut(&1999).unwrap().make_ascii_uppercase();
    target = source;
    target[1] = 6;
    stop_here([&mut shop as *mut _ as usize, &mut sets as *mut _ as usize].as_ptr() as *const ());
    restock(&mut shop, 100_000);
    restock_and_leak(&mut shop);
    drop((fence, far_fence));
}
