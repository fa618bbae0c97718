// Steps on 64 bits that the emulations share. These work on a native uint64 too.

// The whole product of two words.
fn wide_product(a: u32, b: u32) -> U64 {
{% if types.u64.native %}
    return u64(a) * u64(b);
{% else %}
    let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
    return Words(a * b, (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u));
{% endif %}
}

fn wide_low(x: U64) -> u32 { return encode_u64(x).x; }
fn wide_high(x: U64) -> u32 { return encode_u64(x).y; }
fn wide_join(low: u32, high: u32) -> U64 { return decode_u64(vec2(low, high)); }
fn wide_word(x: u32) -> U64 { return wide_join(x, 0u); }

fn wide_leading_zeros(x: U64) -> u32 {
    let short = wide_high(x) == 0u;
    return countLeadingZeros(select(wide_high(x), wide_low(x), short)) + select(0u, 32u, short);
}

// Shifts right, and sets the last bit if any set bit was lost. That bit decides ties in rounding.
fn wide_sticky_shift(x: U64, count: u32) -> U64 {
    let places = min(count, 63u);
    let lost = U64(x << 1 << 63 - places != 0);
    return U64(x >> places | wide_word(u32(lost)));
}

// Within 2 ULP.
fn wide_estimate(x: U64) -> f32 { return f32(wide_high(x)) * 4294967296.0 + f32(wide_low(x)); }

// The whole part of a float in [0, 2^64). Each step is exact.
fn wide_whole(x: f32) -> U64 {
    let high = floor(x * {{ 2.0 ** -32 }});
    return wide_join(u32(x - high * 4294967296.0), u32(high));
}

// Quotient digits are guessed in float32. This factor outweighs the rounding errors of a guess,
// which is then never too large, and too small by less than one part in 2^19.
const WIDE_CAUTION = {{ 1 - 2.0 ** -20 }}f;

// Long division with digits of 19 bits: at most five turns. Like WGSL's, x / 0 is x.
fn wide_quotient(a: U64, b: U64) -> U64 {
    let divisor = U64(select(b, 1, b == 0));
    let inverse = WIDE_CAUTION / wide_estimate(divisor);
    var quotient = U64(0);
    var rest = a;
    while U64(rest >= divisor) {
        let digit = wide_whole(max(wide_estimate(rest) * inverse, 1.0));
        quotient = U64(quotient + digit);
        rest = U64(rest - digit * divisor);
    }
    return quotient;
}
