// Exponents and powers of two. These work on the word of a float that holds its sign and exponent.
// Types: float
{% set shift = T.info.nmant % 32 %}
{% set bias = T.info.maxexp - 1 %}

{% if T.size == 4 %}
fn high_word_T(x: T) -> u32 { return encode_T(x); }
fn low_word_T(x: T) -> u32 { return encode_T(x); }
fn with_high_word_T(x: T, word: u32) -> T { return decode_T(word); }
{% else %}
fn high_word_T(x: T) -> u32 { return encode_T(x).y; }
fn low_word_T(x: T) -> u32 { return encode_T(x).x; }
fn with_high_word_T(x: T, word: u32) -> T { return decode_T(vec2(low_word_T(x), word)); }
{% endif %}

// -x if the condition holds, else x.
fn negate_if_T(x: T, condition: bool) -> T {
    return with_high_word_T(x, high_word_T(x) ^ select(0u, 0x80000000u, condition));
}

// Whether |x| < 2^high. False for NaN.
fn is_below_T(x: T, high: i32) -> bool {
    return (high_word_T(x) & 0x7fffffffu) < (u32(high + {{ bias }}) << {{ shift }}u);
}

// Whether 2^low <= |x| < 2^high. False for NaN.
fn is_within_T(x: T, low: i32, high: i32) -> bool {
    // Doubling drops the sign, and shares an instruction with the subtraction.
    let above = 2u * high_word_T(x) - (u32(low + {{ bias }}) << {{ shift + 1 }}u);
    return above < (u32(high - low) << {{ shift + 1 }}u);
}

// Whether 2^low <= x < 2^high. False for NaN.
fn is_positive_within_T(x: T, low: i32, high: i32) -> bool {
    return high_word_T(x) - (u32(low + {{ bias }}) << {{ shift }}u) < (u32(high - low) << {{ shift }}u);
}

fn is_normal_T(x: T) -> bool { return is_within_T(x, {{ 1 - bias }}, {{ bias + 1 }}); }

// The floor of log2|x|. Zero and subnormals give one less than the smallest normal number does;
// infinity and NaN give one more than the largest.
fn exponent_T(x: T) -> i32 {
    return i32((high_word_T(x) & 0x7fffffffu) >> {{ shift }}u) - {{ bias }};
}

// 2^exponent, which must be a normal number.
fn power_of_two_T(exponent: i32) -> T {
    return with_high_word_T(T(0), u32(exponent + {{ bias }}) << {{ shift }}u);
}

{% if T.native %}
// x * 2^exponent: for the exponent of a normal number, for up to twice that, and for any.
fn shifted_T(x: T, exponent: i32) -> T { return fenced_mul_T(x, power_of_two_T(exponent)); }

fn scale_T(x: T, exponent: i32) -> T {
    let half = exponent >> 1u;
    return T(shifted_T(x, half) * power_of_two_T(exponent - half));
}

fn ldexp_T(x: T, exponent: i32) -> T {
    let last = clamp(exponent, {{ 2 - 2 * bias }}, {{ 2 * bias }});
    let first = clamp(exponent - last, {{ 1 - bias }}, {{ bias }});
    return scale_T(shifted_T(x, first), last);
}
{% else %}
{% for name in ("shifted", "scale", "ldexp") %}
fn {{ name }}_T(x: T, exponent: i32) -> T { return soft_ldexp(x, exponent); }
{% endfor %}
{% endif %}

struct Split_T { fraction: T, exponent: i32 }

// |x| as a fraction in [1, 2) times a power of two, for finite x other than zero. A subnormal is
// read from its bits, so this is exact on adapters that flush them.
fn split_T(x: T) -> Split_T {
    let tiny = is_below_T(x, {{ 1 - bias }});
    let normal = T(select(x, unit_fraction(x) - 1, bool(tiny)));
    return Split_T(unit_fraction_T(normal), exponent_T(normal) + select(0, {{ 1 - bias }}, tiny));
}

fn unit_fraction_T(x: T) -> T {
    return with_high_word_T(x, (high_word_T(x) & {{ 2 ** shift - 1 }}u) | {{ bias * 2 ** shift }}u);
}

struct Whole_T { value: T, integer: i32 }

// The whole number nearest to x * factor, which is below 2^22 (2^51 in float64), and its low 32 bits.
// Adding a large constant rounds it and leaves it in the low bits, at no cost in conversions.
fn nearest_whole_T(x: T, factor: T) -> Whole_T {
    {% set large = 1.5 * 2 ** T.info.nmant %}
    let sum = T(fenced_fma(x, factor, {{ large }}));
    let integer = bitcast<i32>(low_word_T(sum) - low_word_T(T({{ large }})));
    return Whole_T(T(fenced_sub(sum, {{ large }})), integer);
}

// x, with its magnitude limited to 2^exponent. NaN stays.
fn limited_T(x: T, exponent: i32) -> T {
    {% set infinity = (2 ** T.info.nexp - 1) * 2 ** T.info.nmant %}
    let limit = power_of_two_T(exponent);
    let start = U(2 * to_bits_T(limit));
    return select_T(x, copysign_T(limit, x), U(2 * to_bits_T(x) - start <= {{ 2 * infinity }} - start));
}
