// x^y = exp(y log x). The product multiplies the logarithm's error by up to 88 (709 in float64), so
// the logarithm is carried as a pair, with the first two terms of its series exact.
// Types: float

// log(|x| * 2^exponent), for finite x other than zero.
fn fine_log_T(x: T, exponent: i32) -> Pair_T {
    let parts = centred_T(x);
    let k = cast_i32_T(parts.exponent + exponent);
    let f = T(fenced_sub(parts.fraction, 1));
    let half = T(0.5 * f);
    let inverse = T(1 / (1 + half));
    let u = fenced_mul_T(f, inverse);
    let u_low = T(residual(fenced_sub(f, u), u, half) * inverse);

    let square = two_product_T(u, u);
    let cube = two_product_T(square.high, u);
    let second = T(two_product(cube.high, twelfth_high()));
    let z = square.high;
    // The series has the slope 1 + z / 4 + z^2 / 16 and so on.
    var low = T(fma(u_low, fma(z, fma(z, 0.0625, 0.25), 1), second.low));
    low = T(fma(fma(square.low, u, cube.low), twelfth_high(), low));
    low = T(fma(cube.high, fma(z, fine_log_series(z), twelfth_low()), fma(k, ln2_low(), low)));

    let series = fast_two_sum_T(u, second.high);
    let sum = T(fast_two_sum(fenced_mul(k, ln2_high()), series.high));
    return T(fast_two_sum(sum.high, fenced_add(low + series.low, sum.low)));
}

fn pow_T(x: T, y: T) -> T {
    // Past this limit, y is even and every power is 0, 1 or infinite.
    let power = limited_T(y, 64);
    let logarithm = fine_log_T(x, 0);
    let product = two_product_T(logarithm.high, power);
    var result = T(exp_sum(product.high, fma(logarithm.low, power, product.low)));
    if U(to_bits_T(x) - 1 < to_bits_T(T({{ T.info.max | float }}))) & !isnan_T(y) {
        return result;
    }

    let whole = T(round_inward(power) == power);
    let half = T(fence(0.5 * power));
    let odd = whole & T(round_inward(half) != half);
    if iszero_T(x) | isinf_T(x) {
        result = T(select(0, highest(), bool(iszero_T(x) == signbit_T(y))));
    } else if !whole {
        result = nan_T();
    }
    result = select_T(nan_T(), negate_if_T(result, odd & signbit_T(x)), ordered_T(x, y));
    return T(select(result, 1, iszero(y) || equal(x, 1)));
}

// x^y for a multiple of 1/2 no larger than 4, from at most four rounded products, roots and
// quotients. All threads have the same y, so its branches are cheap.
fn small_power_T(x: T, y: T) -> T {
    {% set limit = T.info.maxexp // 5 %}
    let size = abs_T(y);
    let has_root = T(round_down(size) != size);
    if !is_within_T(x, {{ -limit }}, {{ limit }}) | (has_root & signbit_T(x)) {
        return pow_T(x, y);
    }
    let square = fenced_square_T(x);
    var power = T(select(select(x, square, size >= 2), 1, size < 1));
    var factor = T(select(select(1, x, size >= 3), square, size >= 4));
    if has_root {
        factor = positive_sqrt_T(x);
    }
    power = fenced_mul_T(power, factor);
    if signbit_T(y) {
        power = T(quotient(1, power));
    }
    return power;
}
