// Logarithms, and the inverse hyperbolic functions. With x = 2^k (1 + f) and u = f / (1 + f / 2),
// log(x) is k ln 2 + 2 atanh(u / 2), a short series in u.
// Types: float
{% set huge = T.info.nmant + 2 %}

// A positive normal x as a fraction between the roots of 1/2 and of 2, times a power of two.
fn centred_normal_T(x: T) -> Split_T {
    {% set shift = T.info.nmant % 32 %}
    let word = high_word_T(x);
    let exponent = bitcast<i32>(word - high_word_T(T({{ 0.5 ** 0.5 }}))) >> {{ shift }}u;
    return Split_T(with_high_word_T(x, word - (bitcast<u32>(exponent) << {{ shift }}u)), exponent);
}

// The same for |x|, which may be subnormal.
fn centred_T(x: T) -> Split_T {
    let parts = split_T(x);
    let near = centred_normal_T(parts.fraction);
    return Split_T(near.fraction, parts.exponent + near.exponent);
}

// k ln 2 + head + tail, where `head` is exact and `tail` is much smaller.
struct Logarithm_T { k: T, head: T, tail: T }

// As u = f - u f / 2, the error of the quotient reaches only the tail.
fn log_from_T(f: T, exponent: i32) -> Logarithm_T {
    let u = T(f / fma(f, 0.5, 1));
    let z = T(u * u);
    return Logarithm_T(cast_i32_T(exponent), f, T(u * fma(z, log_series(z), -0.5 * f)));
}

// Where the logarithm is infinite or NaN, so is `k`.
fn log_parts_T(x: T) -> Logarithm_T {
    var centred = centred_normal_T(x);
    var k = cast_i32_T(centred.exponent);
    if !is_positive_within_T(x, {{ T.info.minexp }}, {{ T.info.maxexp }}) {
        centred = centred_T(x);
        k = log_special_T(x, cast_i32_T(centred.exponent));
    }
    let parts = log_from_T(T(fenced_sub(centred.fraction, 1)), 0);
    return Logarithm_T(k, parts.head, parts.tail);
}

// The logarithm plus a small correction.
fn log_join_T(parts: Logarithm_T, correction: T) -> T {
    let small = T(fenced_fma(parts.k, ln2_low(), parts.tail + correction));
    return T(fma(parts.k, ln2_high(), fenced_add(parts.head, small)));
}

// `ordinary` for a positive finite x, else the logarithm of x to any base.
fn log_special_T(x: T, ordinary: T) -> T {
    let special = T(select(select(x, nan(), signbit(x)), lowest(), iszero(x)));
    return select_T(special, ordinary, U(to_bits_T(x) - 1 < to_bits_T(T({{ T.info.max | float }}))));
}

fn log_T(x: T) -> T { return log_join_T(log_parts_T(x), T(0)); }

fn log2_T(x: T) -> T {
    let parts = log_parts_T(x);
    let small = T(fma(parts.head, log2_e_low(), fence(parts.tail) * log2_e_high()));
    return T(parts.k + fenced_fma(parts.head, log2_e_high(), small));
}

fn log10_T(x: T) -> T {
    let parts = log_parts_T(x);
    let small = T(fma(parts.head, log10_e_low(), parts.k * log10_2_low()));
    let rest = T(fenced_fma(parts.head, log10_e_high(), fma(fence(parts.tail), log10_e_high(), small)));
    return T(fma(parts.k, log10_2_high(), rest));
}

// log((1 + x) * 2^exponent), for finite x above -1. The rounded sum only chooses k; then f is
// x / 2^k + (1 / 2^k - 1).
fn log1p_scaled_T(x: T, exponent: i32) -> T {
    let k = centred_normal_T(T(fenced_add(1, x))).exponent;
    let quadruple = power_of_two_T(2 - k);
    let f = T(fenced_fma(fenced_mul(x, quadruple), 0.25, fenced_fma(quadruple, 0.25, -1)));
    return log_join_T(log_from_T(f, k + exponent), T(0));
}

fn log1p_T(x: T) -> T { return T(copysign(log_special(fenced_add(1, x), log1p_scaled_T(x, 0)), x)); }

fn logaddexp_T(a: T, b: T) -> T {
    let larger = maximum_T(a, b);
    let gap = T(two_sum(select(a, b, b < a), -larger));
    let result = T(larger + log1p_scaled_T(exp_sum_T(gap.high, gap.low), 0));
    return T(select(larger, result, isfinite(larger)));
}

// Far out, both asinh and acosh are log(2 x).
fn asinh_T(x: T) -> T {
    let size = abs_T(x);
    let far = !is_below_T(x, {{ huge }});
    let excess = T(size + size * size / (1 + root(fma(size, size, 1))));
    let result = log1p_scaled_T(select_T(excess, size, far), i32(far));
    return T(select(x, copysign(result, x), isfinite(x)));
}

fn acosh_T(x: T) -> T {
    let far = !is_below_T(x, {{ huge }});
    let above = T(fenced_sub(x, 1));
    let excess = T(above + moderate_sqrt(fma(above, above, above + above)));
    let result = log1p_scaled_T(select_T(excess, x, far), i32(far));
    return T(select(select(x, result, isfinite(x)), nan(), signbit(above)));
}

fn atanh_T(x: T) -> T {
    let size = abs_T(x);
    let excess = T(2 * fma(size, quotient(size, fenced_sub(1, size)), size));
    let edge = T(select(nan(), highest(), size == 1 && !isnan(x)));
    return T(copysign(select(edge, 0.5 * log1p_scaled_T(excess, 0), is_below_T(x, 0)), x));
}
