// log and pow in fixed point. With x = 2^k m, and c a short number near 1 / m from a table, log(x) is
// k ln 2 - log(c) + log(1 + z), where z = m c - 1 is exact and smaller than 1 / 32.
// Types: emulated float

struct FixedLogarithm { size: FixedFloat, negative: bool }

// log |x| to about 66 bits, since pow multiplies its error by up to 745. It is meaningless where |x| is
// 0, 1, infinite or NaN.
fn fixed_log(x: Words) -> FixedLogarithm {
    let parts = soft_raised(soft_parts(x), 52u);
    // A significand just below 2 counts as one just below 1, so that k and j are 0 on both sides of 1.
    let nearest = (parts.significand.high + 0x8000u) >> 16u;
    let wraps = nearest >> 5u;
    let k = parts.scale - 1022 + i32(wraps);
    let entry = fixed_log_table(nearest);
    let c = (entry.z >> 20u) << (5u - wraps);

    // z is in units of 2^-68, so the 1 drops off the top. Its size is in units of 2^-69.
    let z = fixed_add(fixed_product(parts.significand.low, c), Words(0u, parts.significand.high * c));
    let below = z.high >= 0x80000000u;
    let size = wide_left_shift(fixed_select(z, fixed_sub(Words(0u, 0u), z), below), 1u);
    let bend = fixed_mul(fixed_log_series(Words(~z.low, z.high ^ 0x7fffffffu)), size);

    // Where log(1 + z) is all there is, it is scaled up to keep its precision.
    let alone = k == 0 && (nearest & 15u) == 0u;
    let gain = select(0u, wide_leading_zeros(size) & 63u, alone);
    let first = wide_left_shift(size, gain);
    let second = fixed_mul(first, bend);
    let linear = fixed_long_flip(fixed_long_raised(vec3(first.low, first.high, 0u), 15u), below);
    let series = fixed_long_add(linear, ~fixed_long_raised(vec3(second.low, second.high, 0u), 10u));
    let twos = fixed_long_flip(fixed_long_times(FIXED_LN2, u32(abs(k))), k < 0);
    let sum = fixed_long_add(fixed_long_add(twos, vec3(entry.xy, entry.z & 0xfffffu)), series);

    let negative = sum.z >= 0x80000000u;
    let total = fixed_long_flip(sum, negative);
    let zeros = countLeadingZeros(total.z | 1u);
    return FixedLogarithm(FixedFloat(fixed_long_raised(total, zeros), 12 - i32(zeros + gain)), negative);
}

fn fixed_is_unit(x: Words) -> bool { return soft_key(x) == 0x3ff00000u; }

@flat fn log_T(x: T) -> T {
    let logarithm = fixed_log(x);
    let sign = select(0u, SOFT_SIGN, logarithm.negative);
    let ordinary = fixed_rounded(sign, fixed_head(logarithm.size.words), logarithm.size.exponent, false);
    let undefined = signbit_T(x) || isnan_T(x);
    let edge = select(select(SOFT_INFINITY, 0u, fixed_is_unit(x)), SOFT_NAN, undefined);
    let special = Words(0u, select(edge, SOFT_SIGN | SOFT_INFINITY, iszero_T(x)));
    return fixed_select(ordinary, special, x.high >= SOFT_INFINITY || iszero_T(x) || fixed_is_unit(x));
}

// The top 96 bits of a product, for a `b` whose lowest word is zero.
fn fixed_long_mul(a: vec3<u32>, b: vec3<u32>) -> vec3<u32> {
    let upper = fixed_long_times(vec3(a.yz, 0u), b.z);
    let least = fixed_add(Words(fixed_carry(a.x, b.z), 0u), Words(fixed_carry(a.y, b.y), 0u));
    let lower = fixed_add(fixed_product(a.z, b.y), least);
    return fixed_long_add(upper, vec3(lower.low, lower.high, 0u));
}

@flat fn pow_T(x: T, y: T) -> T {
    let logarithm = fixed_log(x);
    let factor = fixed_float(y);
    let words = fixed_long_mul(logarithm.size.words, factor.words);
    let product = fixed_long(FixedFloat(words, logarithm.size.exponent + factor.exponent));
    let extreme = iszero_T(x) || isinf_T(x);
    let trivial = fixed_is_unit(x) || iszero_T(y);
    let size = select(select(product, vec3(0u, 0u, 0x40000000u), extreme), vec3(0u), trivial);
    let shrinks = select(logarithm.negative, iszero_T(x), extreme) != signbit_T(y);
    let power = fixed_exp(fixed_long_flip(size, shrinks), false);

    // The units bit of y comes to the top, with its fraction below.
    let units = wide_left_shift(fixed_head(factor.words), u32(clamp(factor.exponent - 1, 0, 63)));
    let whole = factor.exponent > 0 && iszero_T(units);
    let sign = select(0u, x.high & units.high, whole);
    let is_one = x.high == 0x3ff00000u && x.low == 0u;
    let undefined = isnan_T(x) || isnan_T(y) || (signbit_T(x) && !whole && !extreme);
    return fixed_rounded(sign, power.fraction, power.k + 2, undefined && !is_one && !iszero_T(y));
}
