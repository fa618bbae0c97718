// The complex exponential, and the hyperbolic and trigonometric functions made from it. The power of
// two in exp(x) is applied last, so a small cosine can still bring a huge factor into range.
// Types: complex
{% set saturated = R.info.nexp %}

// a * b * 2^exponent, where a zero wins even over NaN, whose sign means nothing.
fn vanishing_product_T(a: R, b: R, exponent: i32) -> R {
    let zero = negate_if_R(fence_R(R(0)), signbit_R(a) != (signbit_R(b) & !isnan_R(b)));
    return select_R(ldexp_R(R(fence(a * b)), exponent), zero, iszero_R(a) | iszero_R(b));
}

// (a cos + i b sin) * 2^exponent. An infinite size stays infinite whatever the angle.
fn polar_T(a: R, b: R, exponent: i32, unit: T, infinite: bool) -> T {
    let re = vanishing_product_T(a, unit.re, exponent);
    return T(
        select(re, highest(), bool(infinite & isnan_R(re))),
        vanishing_product_T(b, unit.im, exponent),
    );
}

// exp(x) * unit, given the parts of that exponential.
fn exp_times_T(x: R, parts: Exponential_R, unit: T) -> T {
    let size = R(select(exp_fraction_R(parts), 0, isinf(x) && signbit(x)));
    return polar_T(size, size, parts.exponent, unit, isinf_R(x));
}

fn exp_T(z: T) -> T {
    return exp_times_T(z.re, exp_parts_R(limited_R(z.re, {{ saturated }}), R(0)), sincos_R(z.im));
}

// Near the imaginary axis the real part is expm1(x) cos(y) - (1 - cos(y)).
fn expm1_T(z: T) -> T {
    let parts = exp_parts_R(limited_R(z.re, {{ saturated }}), R(0));
    let unit = sincos_R(z.im);
    let power = exp_times_T(z.re, parts, unit);
    let versine = R(select(1 - unit.re, unit.im * unit.im / (1 + unit.re), unit.re > 0.5));
    let near = R(fence(exp_minus_one_R(parts) * unit.re) - fence(versine));
    return T(select(power.re - 1, near, is_below_R(z.re, 0)), power.im);
}

fn sinh_T(z: T) -> T {
    let both = hyperbolic_R(limited_R(z.re, {{ saturated }}));
    return polar_T(both.sinh, both.cosh, both.exponent, sincos_R(z.im), isinf_R(z.re));
}

fn cosh_T(z: T) -> T {
    let both = hyperbolic_R(limited_R(z.re, {{ saturated }}));
    return polar_T(both.cosh, both.sinh, both.exponent, sincos_R(z.im), isinf_R(z.re));
}

// (sinh(x) cosh(x) + i sin(y) cos(y)) / (sinh(x)^2 + cos(y)^2), in which nothing cancels.
fn tanh_T(z: T) -> T {
    let both = hyperbolic_R(limited_R(z.re, {{ saturated - 1 }}));
    let unit = sincos_R(z.im);
    let shrink = power_of_two_R(-min(both.exponent, {{ R.info.maxexp - 2 }}));
    let cosine = R(fence(unit.re * shrink));
    let size = R(fence(both.sinh * both.sinh) + fence(cosine * cosine));
    let re = R(quotient(fence(both.sinh * both.cosh), size));
    let im = R(quotient(fence(unit.im * cosine), size) * shrink);
    return T(
        select(select(re, copysign(1, z.re), isinf(z.re)), z.re, iszero(z.re)),
        select(im, copysign(fence(0), z.im), isinf(z.re) || iszero(z.im)),
    );
}

fn sin_T(z: T) -> T { return over_i_T(sinh_T(times_i_T(z))); }
fn cos_T(z: T) -> T { return cosh_T(times_i_T(z)); }
fn tan_T(z: T) -> T { return over_i_T(tanh_T(times_i_T(z))); }
