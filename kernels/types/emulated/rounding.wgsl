// A binary64 number taken apart, and put together again with rounding to nearest, ties to even.
// Signs travel as the top bit of a word.

const SOFT_SIGN = 0x80000000u;
const SOFT_INFINITY = 0x7ff00000u;
const SOFT_NAN = 0x7ff80000u;

// A magnitude: significand * 2^exponent.
struct SoftParts { significand: U64, exponent: i32 }

fn soft_field(x: Words) -> u32 { return (x.high >> 20u) & 0x7ffu; }

// A subnormal number keeps its leading zeros.
fn soft_parts(x: Words) -> SoftParts {
    let field = soft_field(x);
    let high = (x.high & 0xfffffu) | (min(field, 1u) << 20u);
    return SoftParts(wide_join(x.low, high), i32(max(field, 1u)) - 1075);
}

// Moves the leading bit, if there is one, up to bit number `top`.
fn soft_raised(x: SoftParts, top: u32) -> SoftParts {
    let count = min(wide_leading_zeros(x.significand), 63u) + top - 63u;
    return SoftParts(U64(x.significand << count), x.exponent - i32(count));
}

fn soft_normalised(x: Words) -> SoftParts { return soft_raised(soft_parts(x), 52u); }

// The significand has 55 bits, of which the last is sticky; or fewer, if `field` is zero. Its
// leading bit, and a carry from rounding, add themselves to the exponent field.
fn soft_packed(sign: u32, field: u32, significand: U64) -> Words {
    let tie_break = 1u + ((wide_low(significand) >> 2u) & 1u);
    let bits = U64(significand + wide_word(tie_break) >> 2);
    let overflow = field > 2045u;
    let high = select(wide_high(bits) + (field << 20u), SOFT_INFINITY, overflow);
    return Words(select(wide_low(bits), 0u, overflow), high | sign);
}

// The significand is zero, or has at least 55 bits of which the last is sticky.
fn soft_rounded(sign: u32, x: SoftParts) -> Words {
    let high = wide_high(x.significand);
    let count = max(9 - i32(countLeadingZeros(high)), -1076 - x.exponent);
    let field = select(u32(x.exponent + count + 1076), 0u, high == 0u);
    return soft_packed(sign, field, wide_sticky_shift(x.significand, u32(count)));
}

// Where `special`, NaN or else an infinity takes the place of `finite`.
fn soft_unless(finite: Words, special: bool, nan: bool, sign: u32) -> Words {
    return select_f64(finite, Words(0u, select(SOFT_INFINITY | sign, SOFT_NAN, nan)), special);
}

// The same rounding, to binary32. The significand is zero or has 64 bits.
fn soft_rounded_single(sign: u32, x: SoftParts) -> u32 {
    let count = max(38, -151 - x.exponent);
    let kept = wide_low(wide_sticky_shift(x.significand, u32(count)));
    let field = select(u32(min(x.exponent + count + 151, 255)), 0u, kept == 0u);
    return sign | min((field << 23u) + ((kept + 1u + ((kept >> 2u) & 1u)) >> 2u), 0x7f800000u);
}
