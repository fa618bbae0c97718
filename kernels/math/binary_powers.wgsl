// Functions that take a float apart into its fraction and its power of two, or put it together.
// Types: float

fn has_fraction_T(x: T) -> bool { return isfinite_T(x) & !iszero_T(x); }

fn frexp_fraction_T(x: T) -> T {
    let parts = split_T(x);
    return T(select(x, copysign(0.5 * parts.fraction, x), has_fraction_T(x)));
}

fn frexp_exponent_T(x: T) -> T {
    return cast_i32_T(select(0, split_T(x).exponent + 1, has_fraction_T(x)));
}

// x * 2^exponent for a whole exponent. Starting from the fraction rounds a subnormal result once.
fn times_power_of_two_T(x: T, exponent: T) -> T {
    let parts = split_T(x);
    let total = clamp(parts.exponent + cast_T_i32(exponent), {{ 4 - 2 * T.info.maxexp }}, {{ T.info.maxexp }});
    let size = scale_T(parts.fraction, total);
    return T(select(x, copysign(size, x), has_fraction_T(x)));
}

// Exact for whole numbers.
fn exp2_T(x: T) -> T {
    let limited = limited_T(x, {{ T.info.nexp }});
    let whole = nearest_whole_T(limited, T(1));
    let rest = fenced_sub_T(limited, whole.value);
    let product = T(two_product(rest, ln2_high()));
    let parts = exp_parts_T(product.high, T(fma(rest, ln2_low(), product.low)));
    return ldexp_T(exp_fraction_T(parts), parts.exponent + whole.integer);
}

// One Newton step, whose residual is exact, makes the roots of cubes exact.
fn cbrt_T(x: T) -> T {
    let parts = split_T(x);
    let third = (parts.exponent + 3000) / 3 - 1000;
    let y = shifted_T(parts.fraction, parts.exponent - 3 * third);
    let guess = T(exp(log(y) * {{ 1 / 3 }}));
    let square = two_product_T(guess, guess);
    let error = T(residual(y, square.high, guess) - square.low * guess);
    let size = shifted_T(T(fenced_add(guess, error / (3 * square.high))), third);
    return T(select(x, copysign(size, x), has_fraction_T(x)));
}
