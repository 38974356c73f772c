// Two functions write one global, with a stop in a Rust frame between them.
#[no_mangle]
static mut TOTAL: u64 = 0;

#[no_mangle]
fn first() {
    unsafe { TOTAL = 1 } // FIRST
}

#[no_mangle]
fn second() {
    unsafe { TOTAL = 2 } // SECOND
}

#[no_mangle]
fn pause_here() {}

fn main() {
    pause_here(); // START
    first();
    pause_here(); // BETWEEN
    second();
    pause_here(); // END
}
