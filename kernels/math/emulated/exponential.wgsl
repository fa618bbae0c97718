// exp and tanh in fixed point. With x = (16 k + j) ln 2 / 16 + r, exp(x) is 2^k times an entry of a
// table times a polynomial in r.
// Types: emulated float

// The exponential is fraction * 2^(k + 2), and expm1(r) / r is 1 + excess.
struct FixedExponential { fraction: Words, k: i32, excess: Words }

// For a signed long number. The bias makes it positive, and the count of steps is never too large, so
// r is positive too. If x is `small`, from 0 to 1 / 16, then r is x itself.
fn fixed_exp(x: vec3<u32>, small: bool) -> FixedExponential {
    let biased = fixed_long_add(x, FIXED_BIAS);
    let steps = select(fixed_carry(biased.z, FIXED_STEPS) >> 15u, 0x8000u, small);
    let rest = fixed_long_add(~biased, fixed_long_times(FIXED_STEP, steps));
    let u = fixed_head(fixed_long_raised(~rest, 16u));
    let excess = fixed_mul(fixed_exp_series(u), u);
    let r = fixed_lowered(u, 4u);
    let growth = fixed_add(r, fixed_mul(r, excess));
    let entry = fixed_exp_table(steps);
    let power = Words(entry.x, entry.y);
    return FixedExponential(fixed_add(power, fixed_mul(power, growth)), i32(steps >> 4u) - 2048, excess);
}

@flat fn exp_T(x: T) -> T {
    let power = fixed_exp(fixed_long_flip(fixed_long(fixed_float(x)), signbit_T(x)), false);
    return fixed_rounded(0u, power.fraction, power.k + 2, isnan_T(x));
}

// (exp(2 x) - 1) / (exp(2 x) + 1). Where the difference would cancel, it is 2 x (1 + excess).
@flat fn tanh_T(x: T) -> T {
    let size = fixed_float(x);
    let small = size.exponent < -4;
    let power = fixed_exp(fixed_long(FixedFloat(size.words, size.exponent + 1)), small);
    let one = wide_sticky_shift(Words(0u, 0x40000000u), u32(power.k));
    let halved = fixed_lowered(fixed_head(size.words), 1u);
    let near = fixed_add(halved, fixed_mul(halved, power.excess));
    let top = fixed_select(fixed_sub(power.fraction, one), near, small);
    let bottom = fixed_add(power.fraction, one);
    let above = countLeadingZeros(top.high) & 31u;
    let below = 1u - (bottom.high >> 31u);
    let quotient = fixed_half_quotient(wide_left_shift(top, above), wide_left_shift(bottom, below));

    // Truncation may leave the quotient just below 1 / 4, which is too little to be rounded.
    let short = u32(quotient.high < 0x80000000u);
    let exponent = select(0, size.exponent, small) + 1 + i32(below) - i32(above + short);
    let result = fixed_rounded(x.high, wide_left_shift(quotient, short), exponent, isnan_T(x));
    return fixed_select(result, x, size.exponent < -30);
}
