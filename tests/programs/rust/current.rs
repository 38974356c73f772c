// What Rust 1.63 does not have.
use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, OnceLock};

#[no_mangle]
#[inline(never)]
pub extern "C" fn stop_here() {}

static LIMIT: OnceLock<u32> = OnceLock::new();
static COUNTS: LazyLock<Mutex<HashMap<char, u32>>> =
    LazyLock::new(|| Mutex::new(HashMap::from([('a', 1)])));

fn main() {
    let once = OnceCell::new();
    let mut wide = std::num::NonZeroU128::new(0);
    LazyLock::force(&COUNTS);
    stop_here();
    LIMIT.set(7).unwrap();
    *COUNTS.lock().unwrap().get_mut(&'a').unwrap() = 2;
    once.set("set").unwrap();
    wide = std::num::NonZeroU128::new(1 << 64);
    stop_here();
}
