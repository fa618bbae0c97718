// Sine and cosine in fixed point. Quarter turns are taken from the angle modulo 2, in units of 2^-95.
// Types: emulated float

// quarters * pi / 2 plus or minus fraction * 2^exponent, where the fraction is at least 1 / 2.
struct FixedAngle { fraction: Words, exponent: i32, negative: bool, quarters: u32 }

// For |x|. A huge angle, or one that leaves too few bits, takes the long way.
fn fixed_angle(x: T) -> FixedAngle {
    let size = fixed_float(x);
    let places = u32(clamp(size.exponent, 0, 30));
    let eighths = fixed_mul(fixed_head(size.words), FIXED_QUARTERS).high >> (31u - places);
    let quarters = select((eighths + 1u) >> 1u, 0u, size.exponent < 0);
    let halved = fixed_lowered(fixed_head(size.words), 1u);
    let angle = fixed_long_raised(vec3(0u, halved.low, halved.high), places);
    let last = vec3(fixed_carry(FIXED_QUARTER.x, quarters), 0u, 0u);
    let rest = fixed_long_add(angle, ~fixed_long_add(fixed_long_times(FIXED_QUARTER.yzw, quarters), last));
    let negative = rest.z >= 0x80000000u;
    let distance = fixed_long_flip(rest, negative);
    let zeros = countLeadingZeros(distance.z | 1u);

    var reduced = FixedAngle(fixed_head(fixed_long_raised(distance, zeros)), 1 - i32(zeros), negative, quarters);
    if quarters == 0u {
        reduced = FixedAngle(fixed_head(size.words), size.exponent, false, 0u);
    } else if size.exponent > 30 || distance.z < 16u {
        let far = reduced_huge_T(abs_T(x));
        let parts = fixed_float(far.high);
        reduced = FixedAngle(fixed_head(parts.words), parts.exponent, signbit_T(far.high), far.quarters);
    }
    return reduced;
}

// The sine of the angle plus `turns` quarter turns.
@flat fn fixed_sine(angle: FixedAngle, turns: u32, undefined: bool) -> Words {
    let quarters = angle.quarters + turns;
    let odd = (quarters & 1u) != 0u;
    let r = wide_sticky_shift(angle.fraction, u32(-angle.exponent));
    let u = fixed_mul(r, r);
    let lead = fixed_select(angle.fraction, Words(0u, 0x80000000u), odd);
    let size = fixed_sub(lead, fixed_mul(lead, fixed_mul(fixed_sine_series(u, odd), u)));
    let sign = (quarters << 30u) ^ select(0u, SOFT_SIGN, angle.negative && !odd);
    return fixed_rounded(sign, size, select(angle.exponent, 1, odd), undefined);
}

// Half a turn changes the sign. Zero and subnormal numbers are their own sines.
fn fixed_sin(x: T, angle: FixedAngle) -> T {
    let sine = fixed_sine(angle, select(0u, 2u, signbit_T(x)), !isfinite_T(x));
    return select_T(sine, x, soft_field(x) == 0u);
}

fn sin_T(x: T) -> T { return fixed_sin(x, fixed_angle(x)); }
fn cos_T(x: T) -> T { return fixed_sine(fixed_angle(x), 1u, !isfinite_T(x)); }

// cos(x) + i sin(x).
fn sincos_T(x: T) -> C {
    let angle = fixed_angle(x);
    return C(fixed_sine(angle, 1u, !isfinite_T(x)), fixed_sin(x, angle));
}
