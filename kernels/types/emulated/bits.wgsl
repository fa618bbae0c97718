// Steps on 64 bits that the emulations share.

struct Words { low: u32, high: u32 }

// The high word of a product.
fn wide_carry(a: u32, b: u32) -> u32 {
{% if types.u64.native %}
    return u32((u64(a) * u64(b)) >> 32u);
{% else %}
    let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
{% endif %}
}

fn wide_leading_zeros(x: Words) -> u32 {
    let short = x.high == 0u;
    return countLeadingZeros(select(x.high, x.low, short)) + select(0u, 32u, short);
}

// A word's shift by 32 or more is undefined, so every count is masked. Bits cross from one word to
// the other in two shifts, so that none do for a count of zero.
fn wide_left_shift(x: Words, count: u32) -> Words {
    let places = count & 31u;
    let low = x.low << places;
    let high = (x.high << places) | ((x.low >> 1u) >> (31u - places));
    let near = count < 32u;
    return Words(select(0u, low, near), select(low, high, near));
}

// Shifts right, and sets the last bit if any set bit was lost. That bit decides ties in rounding.
fn wide_sticky_shift(x: Words, count: u32) -> Words {
    let places = min(count, 63u) & 31u;
    let far = count >= 32u;
    let low = select(x.low, x.high, far);
    let high = select(x.high, 0u, far);
    let back = 31u - places;
    let lost = ((low << 1u) << back) | select(0u, x.low, far);
    return Words((low >> places) | ((high << 1u) << back) | min(lost, 1u), high >> places);
}

// Within 2 ULP.
fn wide_estimate(x: Words) -> f32 { return f32(x.high) * 4294967296.0 + f32(x.low); }

// The whole part of a float in [0, 2^64). Each step is exact.
fn wide_whole(x: f32) -> Words {
    let high = floor(x * {{ 2.0 ** -32 }});
    return Words(u32(x - high * 4294967296.0), u32(high));
}

// Quotient digits are guessed in float32. This factor outweighs the rounding errors of a guess,
// which is then never too large, and too small by less than one part in 2^19.
const WIDE_CAUTION = {{ 1 - 2.0 ** -20 }}f;
