// exp and its relatives. With x = k ln 2 + r, exp(x) is 2^k times a polynomial in r.
// Types: float
{% set saturated = T.info.nexp - 1 %}

// (1 + head + tail) * 2^exponent, where `head` is exact and `tail` is much smaller.
struct Exponential_T { head: T, tail: T, exponent: i32 }

// exp(x + low), for |x| up to 256 (2048 in float64) and a tiny `low`.
fn exp_parts_T(x: T, low: T) -> Exponential_T {
    let k = T(nearest_whole(x, log2_e_high()));
    let head = T(fenced_fma(k.value, -ln2_high(), x));
    let rest = T(fma(k.value, -ln2_low(), low));
    let r = T(head + rest);
    return Exponential_T(head, T(fenced_fma(r * r, exp_series(r), rest)), k.integer);
}

fn exp_fraction_T(parts: Exponential_T) -> T { return T(fenced_add(1, fenced_add(parts.head, parts.tail))); }

// exp(x + low), for any x and a `low` below its last bit.
fn exp_sum_T(x: T, low: T) -> T {
    let inside = is_below_T(x, {{ saturated }});
    let parts = exp_parts_T(limited_T(x, {{ saturated }}), T(select(0, low, inside)));
    return scale_T(exp_fraction_T(parts), parts.exponent);
}

{% if QUICK_EXP and T.size == 4 %}
fn exp_T(x: T) -> T { return quick_exp_T(x); }
{% else %}
fn exp_T(x: T) -> T { return T(exp_sum(x, 0)); }
{% endif %}

// The 1 is taken from the exact head, before anything is rounded.
fn exp_minus_one_T(parts: Exponential_T) -> T {
    let exponent = max(parts.exponent, -64);
    let lead = T(fenced_sub(1, power_of_two_T(-min(exponent, 64))));
    return scale_T(T(fenced_add(fenced_add(lead, parts.head), parts.tail)), exponent);
}

fn expm1_T(x: T) -> T {
    return copysign_T(exp_minus_one_T(exp_parts_T(limited_T(x, {{ saturated }}), T(0))), x);
}

// The hyperbolic sine and cosine, each to be multiplied by 2^exponent.
struct Hyperbolic_T { sinh: T, cosh: T, exponent: i32 }

// For the arguments of `exp_parts`.
fn hyperbolic_T(x: T) -> Hyperbolic_T {
    let parts = exp_parts_T(abs_T(x), T(0));
    let rising = exp_fraction_T(parts);
    let falling = T(power_of_two_T(max(-2 * parts.exponent, -100)) / rising);
    let near = T(fma(x * x * x, sinh_series(x * x), x) * power_of_two_T(1 - parts.exponent));
    let sinh = T(copysign(select(rising - falling, near, is_below_T(x, 0)), x));
    return Hyperbolic_T(fence_T(sinh), fenced_add_T(rising, falling), parts.exponent - 1);
}

fn sinh_T(x: T) -> T {
    let both = hyperbolic_T(limited_T(x, {{ saturated }}));
    return scale_T(both.sinh, both.exponent);
}

fn cosh_T(x: T) -> T {
    let both = hyperbolic_T(limited_T(x, {{ saturated }}));
    return scale_T(both.cosh, both.exponent);
}

fn tanh_T(x: T) -> T {
    let size = abs_T(limited_T(x, 5));
    let parts = T(exp_parts(size + size, 0));
    let far = T(1 - 2 / fma(exp_fraction_T(parts), power_of_two_T(parts.exponent), 1));
    let near = T(fma(size * size * size, tanh_series(size * size), size));
    return T(copysign(select(far, near, size < 0.625), x));
}
