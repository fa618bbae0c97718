// Fixed-point arithmetic for the elementary functions of emulated float64, which round only once, at
// the end. `Words` hold a fraction in units of 2^-64 unless a comment says otherwise. A long number is
// three words, from the lowest up, in units of 2^-84, so its top word counts in units of 2^-20.

// The high word of a product, too low by at most 2.
fn fixed_carry(a: u32, b: u32) -> u32 {
{% if types.u64.native %}
    return wide_carry(a, b);
{% else %}
    return (a >> 16u) * (b >> 16u) + (((a >> 16u) * (b & 0xffffu)) >> 16u) + (((a & 0xffffu) * (b >> 16u)) >> 16u);
{% endif %}
}

fn fixed_product(a: u32, b: u32) -> Words { return Words(a * b, wide_carry(a, b)); }

fn fixed_add(a: Words, b: Words) -> Words {
    let low = a.low + b.low;
    return Words(low, a.high + b.high + u32(low < b.low));
}

fn fixed_sub(a: Words, b: Words) -> Words { return Words(a.low - b.low, a.high - b.high - u32(a.low < b.low)); }

fn fixed_select(if_false: Words, if_true: Words, condition: bool) -> Words {
    return Words(select(if_false.low, if_true.low, condition), select(if_false.high, if_true.high, condition));
}

// Too low by less than 7 units.
fn fixed_mul(a: Words, b: Words) -> Words {
    let most = fixed_add(fixed_product(a.high, b.high), Words(fixed_carry(a.high, b.low), 0u));
    return fixed_add(most, Words(fixed_carry(a.low, b.high), 0u));
}

// A shift to the right by fewer than 32 places, but not none.
fn fixed_lowered(x: Words, places: u32) -> Words {
    return Words((x.low >> places) | (x.high << (32u - places)), x.high >> places);
}

// a / (2 b), for b of at least 1 / 2. A float32 guess g is a little below 1 / (2 b), and with
// e = 1 - 2 b g the quotient is a g (1 + e + e^2 + e^3).
fn fixed_half_quotient(a: Words, b: Words) -> Words {
    let guess = Words(0u, u32(WIDE_CAUTION * {{ 2.0 ** 61 }}f / f32(b.high >> 1u)) << 1u);
    let error = wide_left_shift(fixed_sub(Words(0u, 0x80000000u), fixed_mul(b, guess)), 1u);
    let top = fixed_lowered(error, 16u).low;
    let square = fixed_carry(top, top);
    let series = fixed_add(error, Words(square + (fixed_carry(square, top) >> 16u), 0u));
    let first = fixed_mul(a, guess);
    return fixed_add(first, fixed_mul(first, series));
}

fn fixed_long_add(a: vec3<u32>, b: vec3<u32>) -> vec3<u32> {
    let sum = a + b;
    let first = sum.x < b.x;
    let second = (sum.y < b.y) || (first && sum.y == ~0u);
    return vec3(sum.x, sum.y + u32(first), sum.z + u32(second));
}

// The complement, which is one unit below the negative.
fn fixed_long_flip(x: vec3<u32>, wanted: bool) -> vec3<u32> { return x ^ vec3(select(0u, ~0u, wanted)); }

// The product modulo 2^96.
fn fixed_long_times(x: vec3<u32>, factor: u32) -> vec3<u32> {
    let upper = fixed_add(fixed_product(x.y, factor), Words(wide_carry(x.x, factor), x.z * factor));
    return vec3(x.x * factor, upper.low, upper.high);
}

// A shift to the left by fewer than 32 places.
fn fixed_long_raised(x: vec3<u32>, places: u32) -> vec3<u32> {
    return (x << vec3(places)) | vec3(0u, (x.xy >> vec2(1u)) >> vec2(31u - places));
}

// A magnitude: words / 2^96 * 2^exponent.
struct FixedFloat { words: vec3<u32>, exponent: i32 }

// The top bit is set even for zero and subnormal numbers, which thus stand for others as negligible.
fn fixed_float(x: Words) -> FixedFloat {
    let words = vec3(0u, x.low << 11u, (x.high << 11u) | (x.low >> 21u) | 0x80000000u);
    return FixedFloat(words, i32(soft_field(x)) - 1022);
}

fn fixed_head(x: vec3<u32>) -> Words { return Words(x.y, x.z); }

// As a long number, cut off at about 1024. One of the top two bits must be set.
fn fixed_long(x: FixedFloat) -> vec3<u32> {
    let count = u32(clamp(12 - x.exponent, 0, 95));
    let near = select(x.words, vec3(x.words.yz, 0u), count >= 32u);
    let words = select(near, vec3(x.words.z, 0u, 0u), count >= 64u);
    let places = count & 31u;
    let moved = (words >> vec3(places)) | vec3((words.yz << vec2(1u)) << vec2(31u - places), 0u);
    return vec3(moved.xy, min(moved.z, 0x40000000u));
}

// The float64 nearest to fraction * 2^exponent, where the fraction is zero or at least 1 / 4.
fn fixed_rounded(sign: u32, fraction: Words, exponent: i32, undefined: bool) -> Words {
    return soft_rounded(select(sign, 0u, undefined), SoftParts(fraction, exponent + 1010), undefined, true);
}
