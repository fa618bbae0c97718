// The complex logarithm and power. The squared modulus is formed exactly, as a pair, since near the
// unit circle its logarithm is all cancellation.
// Types: complex

// (high + low) * 2^exponent.
struct Squared_T { high: R, low: R, exponent: i32 }

// |z + re_low|^2, for a `re_low` below the last bit of the real part.
fn squared_modulus_T(z: T, re_low: R) -> Squared_T {
    let exponent = common_exponent_R(z.re, z.im);
    let near = shifted_T(z, -exponent);
    let x = two_product_R(near.re, near.re);
    let y = two_product_R(near.im, near.im);
    let sum = two_sum_R(x.high, y.high);
    let low = R(fma(near.re, re_low * power_of_two_R(1 - exponent), x.low + y.low + sum.low));
    return Squared_T(sum.high, low, 2 * exponent);
}

// `ordinary` for a finite z other than zero, else log|z|.
fn log_modulus_special_T(z: T, square: Squared_T, ordinary: R) -> R {
    let finite = R(select(ordinary, lowest(), iszero(square.high)));
    return R(select(select(finite, nan(), isnan_T(z)), highest(), isinf_T(z)));
}

fn log_sum_T(z: T, re_low: R) -> T {
    let square = squared_modulus_T(z, re_low);
    let parts = centred_R(square.high);
    let logarithm = log_from_R(R(fence(parts.fraction - 1)), parts.exponent + square.exponent);
    let size = R(0.5 * log_join_R(logarithm, R(square.low / square.high)));
    return T(log_modulus_special_T(z, square, size), atan2(z.im, z.re));
}

fn log_T(z: T) -> T { return log_sum_T(z, R(0)); }
fn log2_T(z: T) -> T { return scaled_T(fence_T(log_T(z)), log2_e_high_R()); }
fn log10_T(z: T) -> T { return scaled_T(fence_T(log_T(z)), log10_e_high_R()); }

fn log1p_T(z: T) -> T {
    let sum = R(two_sum(1, z.re));
    return log_sum_T(T(sum.high, z.im), sum.low);
}

// a * x + b * y. Where that is not finite, the low part is zero.
fn pair_combination_T(a: R, x: Pair_R, b: R, y: Pair_R) -> Pair_R {
    let first = two_product_R(a, x.high);
    let second = two_product_R(b, y.high);
    let sum = two_sum_R(first.high, second.high);
    let low = R(fma(a, x.low, fma(b, y.low, first.low + second.low + sum.low)));
    return Pair_R(sum.high, R(select(0, low, is_below_R(low, -4))));
}

// exp(w log z), with the logarithm and the product carried as pairs.
fn pow_T(z: T, w: T) -> T {
    let square = squared_modulus_T(z, R(0));
    let twice = fine_log_R(square.high, square.exponent);
    let size = Pair_R(
        log_modulus_special_T(z, square, shifted_R(twice.high, -1)),
        shifted_R(R(twice.low + square.low / square.high), -1),
    );
    let angle = fine_atan2_R(z.im, z.re);
    // The real part of the product, then the imaginary. An emulated type keeps the loop.
    var growth = size;
    var turn = size;
    for (var part = {{ "0u" if T.native else "p.zero" }}; part < 2u; part++) {
        growth = turn;
        turn = pair_combination_T(
            select_R(w.im, w.re, part == 0u), size,
            select_R(w.re, neg_R(w.im), part == 0u), angle
        );
    }

    let reduced = reduced_R(abs_R(turn.high));
    let rest = R(two_sum(reduced.high, reduced.low + negate_if_R(turn.low, signbit_R(turn.high))));
    let unit = cis_R(Angle_R(rest.high, rest.low, reduced.quarters));
    let parts = exp_parts_R(limited_R(growth.high, {{ R.info.nexp }}), growth.low);
    let result = exp_times_T(growth.high, parts, T(unit.re, negate_if_R(unit.im, signbit_R(turn.high))));
    return select_T(result, T(1), iszero_T(w));
}
