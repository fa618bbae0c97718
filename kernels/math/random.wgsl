// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). An element's 128 random bits are a function
// of its index, the number of the draw and the key, so a draw is an elementwise operation.
// _core/philox.py has the same formulas for the host.

fn philox(index: U64, draw: U64, key: U64) -> vec4<u32> {
    var state = vec4(encode_u64(index), encode_u64(draw));
    var round_key = encode_u64(key);
{% for _ in range(10) %}
    state = philox_round(state, round_key);
    round_key += vec2(0x9e3779b9u, 0xbb67ae85u);
{% endfor %}
    return state;
}

fn whole_product(a: u32, b: u32) -> U64 {
    return {{ "u64(a) * u64(b)" if types.u64.native else "Words(a * b, wide_carry(a, b))" }};
}

fn philox_round(state: vec4<u32>, key: vec2<u32>) -> vec4<u32> {
    let a = encode_u64(whole_product(0xd2511f53u, state.x));
    let b = encode_u64(whole_product(0xcd9e8d57u, state.z));
    return vec4(b.y ^ state.y ^ key.x, b.x, a.y ^ state.w ^ key.y, a.x);
}

// The upper half of a 128-bit product.
fn upper_product(a: U64, b: U64) -> U64 {
    let x = encode_u64(a);
    let y = encode_u64(b);
    let first = U64(whole_product(x.y, y.x) + (whole_product(x.x, y.x) >> 32));
    let second = U64(whole_product(x.x, y.y) + (first & 0xffffffff));
    return U64(whole_product(x.y, y.y) + (first >> 32) + (second >> 32));
}

// The bits as a fraction, times `count`, rounded down. A count of zero stands for 2^64.
fn random_below_u64(index: U64, draw: U64, key: U64, count: U64) -> U64 {
    let bits = philox(index, draw, key);
    let coarse = decode_u64(bits.xy);
    let carry = U64(~(coarse * count) < upper_product(decode_u64(bits.zw), count));
    return U64(select(upper_product(coarse, count) + cast_u32_u64(u32(carry)), coarse, count == 0));
}

fn random_uniform32_u64(index: U64, draw: U64, key: U64) -> F32 {
    return f32(philox(index, draw, key).y >> 8u) * {{ 2.0 ** -24 }};
}

fn random_uniform64_u64(index: U64, draw: U64, key: U64) -> F64 {
    let bits = decode_u64(philox(index, draw, key).xy);
    return F64(cast_u64_f64(U64(bits >> 11)) * {{ 2.0 ** -53 }});
}

// Box and Muller's method, on half of the circle.
fn random_normal32_u64(index: U64, draw: U64, key: U64) -> F32 {
    let bits = philox(index, draw, key);
    let share = (cast_u32_f32(bits.y) + 0.5) * {{ 2.0 ** -32 }};
    let turn = f32(bitcast<i32>(bits.w)) * {{ 2.0 ** -32 }};
    return F32(root(-2 * log(share)) * sine_of_turn(turn));
}

fn random_normal64_u64(index: U64, draw: U64, key: U64) -> F64 {
    let bits = philox(index, draw, key);
    let share = F64((cast_u64_f64(decode_u64(bits.xy)) + 0.5) * {{ 2.0 ** -64 }});
    let turn = F64(cast_i64_f64(decode_i64(bits.zw)) * {{ 2.0 ** -64 }});
    return F64(root(-2 * log(share)) * sine_of_turn(turn));
}
