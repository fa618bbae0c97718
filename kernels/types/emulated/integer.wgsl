// int64 and uint64 as pairs of words, in two's complement.
// Types: emulated integer

fn add_T(a: T, b: T) -> T {
    let low = a.low + b.low;
    return Words(low, a.high + b.high + u32(low < a.low));
}
fn sub_T(a: T, b: T) -> T { return Words(a.low - b.low, a.high - b.high - u32(a.low < b.low)); }
fn neg_T(x: T) -> T { return T(0 - x); }

fn mul_T(a: T, b: T) -> T {
    return Words(a.low * b.low, wide_carry(a.low, b.low) + a.low * b.high + a.high * b.low);
}
fn fma_T(a: T, b: T, c: T) -> T { return T(a * b + c); }
fn div_T(a: T, b: T) -> T { return long_division_T(a, b); }

{% set Half = "i32" if T.kind == "i" else "u32" %}
fn eq_T(a: T, b: T) -> bool { return ((a.low ^ b.low) | (a.high ^ b.high)) == 0u; }
fn lt_T(a: T, b: T) -> bool {
    let by_high = bitcast<{{ Half }}>(a.high) < bitcast<{{ Half }}>(b.high);
    return select(by_high, (a.low < b.low), a.high == b.high);
}
fn le_T(a: T, b: T) -> bool { return !lt_T(b, a); }

fn and_T(a: T, b: T) -> T { return Words(a.low & b.low, a.high & b.high); }
fn or_T(a: T, b: T) -> T { return Words(a.low | b.low, a.high | b.high); }
fn xor_T(a: T, b: T) -> T { return Words(a.low ^ b.low, a.high ^ b.high); }
fn not_T(x: T) -> T { return Words(~x.low, ~x.high); }

fn shl_T(x: T, count: u32) -> T { return wide_left_shift(x, count); }
fn shr_T(x: T, count: u32) -> T {
    let fill = {{ "bitcast<u32>(bitcast<i32>(x.high) >> 31u)" if T.kind == "i" else "0u" }};
    let places = count & 31u;
    let high = bitcast<u32>(bitcast<{{ Half }}>(x.high) >> places);
    let low = (x.low >> places) | ((x.high << 1u) << (31u - places));
    return select_T(Words(high, fill), Words(low, high), count < 32u);
}
