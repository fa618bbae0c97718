// Quotients, roots, remainders and rounding of real floats.
// In float32 an adapter's own quotient and root are estimates, which exact residuals correct.
// Types: float
{% set largest = T.info.maxexp - 1 %}

{% if T.size == 8 %}
fn quotient_T(a: T, b: T) -> T { return div_T(a, b); }
fn divide_T(a: T, b: T) -> T { return div_T(a, b); }
fn positive_sqrt_T(x: T) -> T { return root_T(x); }
fn moderate_sqrt_T(x: T) -> T { return root_T(x); }
fn sqrt_T(x: T) -> T { return root_T(x); }
{% else %}
// The correctly rounded a / b, for finite operands far from overflow and underflow.
fn quotient_T(a: T, b: T) -> T {
{% if FUSED_FMA %}
    let estimate = T(fence(1 / b));
    let inverse = T(fma(residual(1, b, estimate), estimate, estimate));
    let first = fenced_mul_T(a, inverse);
    return T(fma(residual(a, b, first), inverse, first));
{% else %}
    let first = T(fence(a / b));
    return T(first + residual(a, b, first) / b);
{% endif %}
}

fn divide_T(a: T, b: T) -> T {
    if is_within_T(a, -60, 60) & is_within_T(b, -60, 60) {
        return quotient_T(a, b);
    }
    let top = split_T(a);
    let bottom = split_T(b);
    var size = ldexp_T(quotient_T(top.fraction, bottom.fraction), top.exponent - bottom.exponent);
    let vanishes = iszero_T(a) | isinf_T(b);
    let explodes = isinf_T(a) | iszero_T(b);
    size = T(select(select(size, 0, vanishes), highest(), explodes));
    size = select_T(size, nan_T(), (vanishes & explodes) | !ordered_T(a, b));
    return negate_if_T(size, signbit_T(a) != signbit_T(b));
}

// Under fast math the adapter's root may be several ULP off, and a Newton step brings it within one.
// By Tuckerman's test, a neighbour is then nearer if x lies beyond its product with the estimate.
fn careful_sqrt_T(x: T) -> T {
    let rough = T(fence(root(x)));
    let improved = T(fence(rough + residual(x, rough, rough) / (rough + rough)));
    let estimate = select_T(rough, improved, is_normal_T(rough));
    let below = from_bits_T(max(to_bits_T(estimate), 1u) - 1u);
    let above = from_bits_T(to_bits_T(estimate) + 1u);
    let lower = T(select(estimate, below, residual(x, below, estimate) <= 0));
    return T(select(lower, above, residual(x, above, estimate) > 0));
}

// The correctly rounded root of a number far from underflow. The moderate form takes zero too.
{% if QUICK_SQRT %}
fn positive_sqrt_T(x: T) -> T { return quick_sqrt_T(x); }
fn moderate_sqrt_T(x: T) -> T { return T(select(quick_sqrt(x), x, x == 0)); }
{% else %}
fn positive_sqrt_T(x: T) -> T { return careful_sqrt_T(x); }
fn moderate_sqrt_T(x: T) -> T { return careful_sqrt_T(x); }
{% endif %}

fn sqrt_T(x: T) -> T {
    if is_positive_within_T(x, -60, 120) {
        return positive_sqrt_T(x);
    }
    let parts = split_T(x);
    let fraction = T(parts.fraction * power_of_two_T(parts.exponent & 1));
    let root = T(positive_sqrt(fraction) * power_of_two_T(parts.exponent >> 1u));
    let positive = select_T(root, x, iszero_T(x) | !isfinite_T(x));
    return select_T(positive, nan_T(), signbit_T(x) & !iszero_T(x));
}
{% endif %}

fn reciprocal_T(x: T) -> T { return T(divide(1, x)); }

// pow(x, 0.5), which unlike the square root is positive at -0 and at minus infinity.
fn half_power_T(x: T) -> T { return T(sqrt(select(x, abs(x), iszero(x) || isinf(x)))); }

// An exponent near that of the larger operand, such that 2 to it and to its negative are normal.
fn common_exponent_T(a: T, b: T) -> i32 {
    return clamp(max(exponent_T(a), exponent_T(b)), {{ 1 - largest }}, {{ largest - 1 }});
}

fn hypot_T(a: T, b: T) -> T {
    let exponent = common_exponent_T(a, b);
    let x = fenced_mul_T(a, power_of_two_T(-exponent));
    let y = fenced_mul_T(b, power_of_two_T(-exponent));
    let size = T(moderate_sqrt(fenced_add(fenced_square(x), fenced_square(y))) * power_of_two_T(exponent));
    // Under fast math, the root of zero may have either sign.
    return T(select(select(abs(size), nan(), !ordered(a, b)), highest(), isinf(a) || isinf(b)));
}

// |a| modulo |b|, or -|a| if `negated`, for finite a and b other than zero: long division of the
// fractions, as many bits at a time as an estimated quotient gets right.
fn modulo_T(a: T, b: T, negated: bool) -> T {
    let top = split_T(a);
    let bottom = split_T(b);
    let inverse = T(1 / bottom.fraction);
    var rest = top.fraction;
    var bits = top.exponent - bottom.exponent;
    let smaller = (bits < 0) | iszero_T(a);
    loop {
        let step = clamp(bits, 0, {{ T.info.nmant - 4 }});
        let shifted = fenced_mul_T(rest, power_of_two_T(step));
        rest = T(residual(shifted, nearest_whole(shifted, inverse).value, bottom.fraction));
        bits -= step;
        if bits <= 0 {
            break;
        }
    }
    rest = negate_if_T(rest, negated);
    rest = T(select(rest, rest + bottom.fraction, rest < 0));
    let short = T(select(abs(a), abs(b) - abs(a), negated && !iszero(a)));
    return T(select(scale_T(rest, bottom.exponent), short, smaller));
}

fn remainder_T(a: T, b: T) -> T {
    let result = copysign_T(modulo_T(a, b, signbit_T(a) != signbit_T(b)), b);
    return T(select(result, nan(), !isfinite(a) || isnan(b) || iszero(b)));
}

// Python's method, so that a is (a // b) * b + a % b.
fn floor_divide_T(a: T, b: T) -> T {
    let ordinary = isfinite_T(a) & isfinite_T(b) & !iszero_T(b);
    let rest = T(select(0, modulo(a, b, false), ordinary));
    let negative = signbit_T(a) != signbit_T(b);
    let size = T(fence(divide(fence(abs(a) - rest), abs(b))));
    let near = negate_if_T(T(select(size, size + 1, negative && !iszero(rest))), negative);
    let below = T(round_down(near));
    return T(select(below, below + 1, isfinite(near) && near - below > 0.5));
}

fn floor_T(x: T) -> T { return T(copysign(round_down(x), x)); }
fn ceil_T(x: T) -> T { return T(copysign(round_down(-x), x)); }
fn trunc_T(x: T) -> T { return T(copysign(round_inward(x), x)); }
fn round_T(x: T) -> T { return T(copysign(round_even(x), x)); }

fn sign_T(x: T) -> T { return T(select(select(copysign(1, x), 0, iszero(x)), x, isnan(x))); }
