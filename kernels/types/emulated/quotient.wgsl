// Quotients and roots in emulated binary64, by digits that are guessed in float32. A guess is never too
// large, and the remainders are small, so they are right modulo 2^64.
// Types: emulated float

// x * 2^places + digit, for fewer than 32 places but not none.
fn soft_appended(x: Words, places: u32, digit: u32) -> Words {
    let low = (x.low << places) + digit;
    return Words(low, ((x.high << places) | (x.low >> (32u - places))) + u32(low < digit));
}

// rest * 2^places - digit * factor, for fewer than 32 places.
fn soft_remainder(rest: Words, places: u32, digit: u32, factor: Words) -> Words {
    let low = rest.low << places;
    let high = (rest.high << places) | ((rest.low >> 1u) >> (31u - places));
    let taken = digit * factor.low;
    let above = digit * factor.high + wide_carry(digit, factor.low);
    return Words(low - taken, high - above - u32(low < taken));
}

// A result with nine more bits, the last of them sticky. It is one short if `rest` reaches `unit`.
fn soft_completed(result: Words, rest: Words, unit: Words) -> Words {
    let short = rest.high >= unit.high + u32(rest.low < unit.low);
    let inexact = (rest.low != select(0u, unit.low, short)) | (rest.high != select(0u, unit.high, short));
    return soft_appended(result, 9u, select(0u, 0x200u, short) | u32(inexact));
}

// Three digits of 18 bits. The remainder stays below twice the divisor.
@flat fn div_T(a: T, b: T) -> T {
    let x = soft_raised(soft_parts(a), 52u);
    let y = soft_raised(soft_parts(b), 52u);
    let inverse = WIDE_CAUTION * 262144.0 / wide_estimate(y.significand);
    let first = u32(wide_estimate(x.significand) * inverse);
    let after_first = soft_remainder(x.significand, 18u, first, y.significand);
    let second = u32(wide_estimate(after_first) * inverse);
    let after_second = soft_remainder(after_first, 18u, second, y.significand);
    let third = u32(wide_estimate(after_second) * inverse);
    let rest = soft_remainder(after_second, 18u, third, y.significand);
    let quotient = soft_appended(soft_appended(Words(first, 0u), 18u, second), 18u, third);

    let top = soft_key(a);
    let bottom = soft_key(b);
    let scale = select(x.scale - y.scale + 1011, -128, bottom == SOFT_INFINITY);
    let size = SoftParts(soft_completed(quotient, rest, y.significand), scale);
    let endless = (top >= SOFT_INFINITY) | (bottom - 1u >= SOFT_INFINITY);
    let undefined = (top - 1u >= SOFT_INFINITY) | (bottom >= SOFT_INFINITY);
    return soft_rounded(a.high ^ b.high, size, endless, undefined);
}

// A float32 root gives 27 bits, the last few too low. Two Newton steps from below add 13 and 14.
@flat fn root_T(a: T) -> T {
    let x = soft_raised(soft_parts(a), 52u);
    let square = wide_left_shift(x.significand, u32(x.scale & 1));
    let estimate = sqrt(wide_estimate(square));
    let slope = WIDE_CAUTION / estimate;
    let first = Words(u32(estimate * WIDE_CAUTION), 0u);
    let after_first = soft_remainder(square, 0u, first.low, first);
    let second = u32(wide_estimate(after_first) * slope * 4096.0);
    let after_second = soft_remainder(after_first, 26u, second, soft_appended(first, 14u, second));
    let both = soft_appended(first, 13u, second);
    let third = u32(wide_estimate(after_second) * slope);
    let rest = soft_remainder(after_second, 28u, third, soft_appended(both, 15u, third));
    let root = soft_appended(both, 14u, third);

    let key = soft_key(a);
    let significand = soft_completed(root, rest, soft_appended(root, 1u, 1u));
    let undefined = (a.high >= SOFT_SIGN) | (key > SOFT_INFINITY);
    let size = soft_packed(0u, significand, (x.scale >> 1u) + 511, a.high >= SOFT_INFINITY, undefined);
    return select_T(size, a, key == 0u);
}
