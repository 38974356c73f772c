// Two enums, with changed bytes on both sides of their border.
#[repr(C)]
struct Limits {
    low: Option<u8>,
    high: Option<u8>,
}

#[no_mangle]
static mut LIMITS: Limits = Limits { low: Some(1), high: None };

fn main() {
    println!("stop 1"); // BEFORE
    unsafe {
        LIMITS.low = Some(2);
        LIMITS.high = Some(9);
    }
    println!("stop 2"); // AFTER
}
