// A binary64 number taken apart, and put together again with rounding to nearest, ties to even.
// A sign travels as the top bit of a word, whose other bits mean nothing.

const SOFT_SIGN = 0x80000000u;
const SOFT_SIZE = 0x7fffffffu;
const SOFT_INFINITY = 0x7ff00000u;
const SOFT_NAN = 0x7ff80000u;

// A word that is zero for zero, SOFT_INFINITY for an infinity, and larger only for NaN.
fn soft_key(x: Words) -> u32 { return (x.high & SOFT_SIZE) | min(x.low, 1u); }

fn soft_field(x: Words) -> u32 { return (x.high >> 20u) & 0x7ffu; }

// A magnitude: significand * 2^(scale - 1074).
struct SoftParts { significand: Words, scale: i32 }

// A subnormal number keeps its leading zeros, so the scale is never negative.
fn soft_parts(x: Words) -> SoftParts {
    let size = x.high & SOFT_SIZE;
    let scale = max(size >> 20u, 1u) - 1u;
    return SoftParts(Words(x.low, size - (scale << 20u)), i32(scale));
}

// Moves the leading bit, if there is one, up to bit number `top`.
fn soft_raised(x: SoftParts, top: u32) -> SoftParts {
    let count = wide_leading_zeros(x.significand) + top - 63u;
    return SoftParts(wide_left_shift(x.significand, count), x.scale - i32(count));
}

// A significand with nine bits to spare below it, and two above.
fn soft_padded(x: Words) -> Words { return Words(x.low << 9u, (x.high << 9u) | (x.low >> 23u)); }

// The significand has 63 bits, of which ten are rounded off; or fewer, if `scale` is zero. Its leading
// bit, and a carry from rounding, add themselves to the exponent field. An `endless` result is NaN
// if `undefined`, and else an infinity.
fn soft_packed(sign: u32, significand: Words, scale: i32, endless: bool, undefined: bool) -> Words {
    let nudge = 0x1ffu + ((significand.low >> 10u) & 1u);
    let low = significand.low + nudge;
    let high = significand.high + u32(low < nudge);
    let beyond = endless | (scale > 2045);
    let special = select(SOFT_INFINITY, SOFT_NAN, endless & undefined);
    return Words(
        select((low >> 10u) | (high << 22u), 0u, beyond),
        select((high >> 10u) + (u32(scale) << 20u), special, beyond) | (sign & SOFT_SIGN),
    );
}

// The significand is zero, or has 63 or 64 bits.
fn soft_rounded(sign: u32, x: SoftParts, endless: bool, undefined: bool) -> Words {
    let count = max(i32(x.significand.high >> 31u), -10 - x.scale);
    let scale = select(x.scale + count + 10, 0, x.significand.high == 0u);
    return soft_packed(sign, wide_sticky_shift(x.significand, u32(count)), scale, endless, undefined);
}

// x * 2^exponent.
@flat fn soft_ldexp(x: Words, exponent: i32) -> Words {
    let parts = soft_raised(soft_parts(x), 62u);
    let size = SoftParts(parts.significand, parts.scale + exponent);
    return soft_rounded(x.high, size, soft_key(x) >= SOFT_INFINITY, soft_key(x) > SOFT_INFINITY);
}

// The same rounding, to binary32. The significand is zero or has 64 bits.
fn soft_rounded_single(sign: u32, x: SoftParts) -> u32 {
    let count = max(38, 923 - x.scale);
    let kept = wide_sticky_shift(x.significand, u32(count)).low;
    let field = select(u32(min(x.scale + count - 923, 255)), 0u, kept == 0u);
    let size = (field << 23u) + ((kept + 1u + ((kept >> 2u) & 1u)) >> 2u);
    return (sign & SOFT_SIGN) | min(size, 0x7f800000u);
}
