// A bool is one byte. Any byte but zero reads as true.
// Types: bool

alias T = bool;

fn decode_T(word: u32) -> T { return (word & 0xffu) != 0u; }
fn encode_T(x: T) -> u32 { return u32(x); }
fn fence_T(x: T) -> T { return x; }
fn select_T(if_false: T, if_true: T, condition: bool) -> T {
    return select(if_false, if_true, condition);
}

// FXC takes `a &= b` in a loop to stay true if it starts so.
fn and_T(a: T, b: T) -> T { return select(false, b, a); }
fn or_T(a: T, b: T) -> T { return a | b; }
fn xor_T(a: T, b: T) -> T { return a != b; }
fn not_T(x: T) -> T { return !x; }

fn add_T(a: T, b: T) -> T { return a | b; }
fn mul_T(a: T, b: T) -> T { return and_T(a, b); }
fn fma_T(a: T, b: T, c: T) -> T { return (a & b) | c; }

fn eq_T(a: T, b: T) -> bool { return a == b; }
fn lt_T(a: T, b: T) -> bool { return !a & b; }
fn le_T(a: T, b: T) -> bool { return !a | b; }

fn lowest_T() -> T { return false; }
fn highest_T() -> T { return true; }
