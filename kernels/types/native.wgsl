// The numbers that the adapter computes with itself.
// Types: native real

alias T = {{ T.name }};

{% if T.size == 4 %}
fn decode_T(word: u32) -> T { return bitcast<T>(word); }
fn encode_T(x: T) -> u32 { return bitcast<u32>(x); }
{% else %}
fn decode_T(words: vec2<u32>) -> T { return bitcast<T>(u64(words.x) | (u64(words.y) << 32u)); }
fn encode_T(x: T) -> vec2<u32> {
    let bits = bitcast<u64>(x);
    return vec2(u32(bits), u32(bits >> 32u));
}
{% endif %}

fn to_bits_T(x: T) -> U { return bitcast<U>(x); }
fn from_bits_T(bits: U) -> T { return bitcast<T>(bits); }

fn select_T(if_false: T, if_true: T, condition: bool) -> T {
    return select(if_false, if_true, condition);
}

fn add_T(a: T, b: T) -> T { return a + b; }
fn sub_T(a: T, b: T) -> T { return a - b; }
fn mul_T(a: T, b: T) -> T { return a * b; }
// Integers round towards zero. A float32 quotient may be 2 ULP off; `divide` rounds correctly.
{% if T.size == 8 and T.kind != "f" and not WIDE_DIVISION %}
fn div_T(a: T, b: T) -> T { return long_division_T(a, b); }
{% else %}
fn div_T(a: T, b: T) -> T { return a / b; }
{% endif %}

fn eq_T(a: T, b: T) -> bool { return a == b; }
fn lt_T(a: T, b: T) -> bool { return a < b; }
fn le_T(a: T, b: T) -> bool { return a <= b; }

{% if T.kind == "f" %}
// Compilers fold and contract float arithmetic, but cannot see through a zero known only at run time.
// It is added, since a second XOR would cancel the first, and a second OR would vanish.
fn fence_T(x: T) -> T { return bitcast<T>(bitcast<U>(x) + {{ U.name }}(p.zero)); }

// -x, but for the sign of zero. Unlike `neg`, it costs nothing as an operand.
fn minus_T(x: T) -> T { return T(0) - x; }
// Rounds once where FUSED_FMA, else twice.
fn fma_T(a: T, b: T, c: T) -> T { return fma(a, b, c); }
// May be a few ULP off; `sqrt` rounds correctly.
fn root_T(x: T) -> T { return sqrt(x); }
fn round_down_T(x: T) -> T { return floor(x); }
{% if T.size == 4 %}
fn round_inward_T(x: T) -> T { return trunc(x); }
fn round_even_T(x: T) -> T { return round(x); }
{% else %}
// Mesa 22 gets the float64 builtins wrong at ties, and above 2^24.
fn round_inward_T(x: T) -> T { return T(copysign(round_down(abs(x)), x)); }
fn round_even_T(x: T) -> T {
    let whole = T(fenced_sub(fenced_add(abs(x), {{ 2 ** 52 }}), {{ 2 ** 52 }}));
    return T(select(x, copysign(whole, x), is_below_T(x, 52)));
}
{% endif %}
{% else %}
fn fence_T(x: T) -> T { return x; }

fn neg_T(x: T) -> T { return T(0) - x; }
fn fma_T(a: T, b: T, c: T) -> T { return a * b + c; }

fn and_T(a: T, b: T) -> T { return a & b; }
fn or_T(a: T, b: T) -> T { return a | b; }
fn xor_T(a: T, b: T) -> T { return a ^ b; }
fn not_T(x: T) -> T { return ~x; }
// The count is below the width.
fn shl_T(x: T, count: u32) -> T { return x << count; }
fn shr_T(x: T, count: u32) -> T { return x >> count; }
{% endif %}
