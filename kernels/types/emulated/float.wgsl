// IEEE 754 binary64 in integer arithmetic, correctly rounded, subnormal numbers included.
//
// Drivers inline every call, so each operation is one short path with neither branches nor loops:
// it computes the finite case, and then selects an infinity or NaN instead.
// Types: emulated float

fn soft_less(a: T, b: T) -> bool {
    let negative = (a.high | b.high) >= SOFT_SIGN;
    let by_bits = select(U(to_bits_T(a) < to_bits_T(b)), U(to_bits_T(b) < to_bits_T(a)), negative);
    return by_bits & !(iszero_T(a) & iszero_T(b));
}

fn lt_T(a: T, b: T) -> bool { return soft_less(a, b) & !(isnan_T(a) | isnan_T(b)); }
fn le_T(a: T, b: T) -> bool { return !(soft_less(b, a) | isnan_T(a) | isnan_T(b)); }
fn eq_T(a: T, b: T) -> bool {
    return (U(to_bits_T(a) == to_bits_T(b)) & !isnan_T(a)) | (iszero_T(a) & iszero_T(b));
}

fn isfinite_T(x: T) -> bool { return soft_field(x) != 0x7ffu; }

fn add_T(a: T, b: T) -> T {
    let swap = U(magnitude_bits_T(a) < magnitude_bits_T(b));
    let larger = select_T(a, b, swap);
    let smaller = select_T(b, a, swap);
    let opposed = (a.high ^ b.high) >= SOFT_SIGN;
    let big = soft_parts(larger);
    let small = soft_parts(smaller);
    let term = wide_sticky_shift(U(small.significand << 9), u32(big.exponent - small.exponent));
    let sum = U((big.significand << 9) + select(term, -term, opposed));

    // Cancellation is made up for only as far as the least exponent.
    let room = u32(big.exponent + 1075);
    let zero = U(sum == 0);
    let count = min(wide_leading_zeros(sum) - 1u, room);
    let sign = select(larger.high, a.high & b.high, zero) & SOFT_SIGN;
    let field = select(room - count, 0u, zero);
    let finite = soft_packed(sign, field, wide_sticky_shift(U(sum << count), 8u));
    return soft_unless(finite, !isfinite_T(larger), isnan_T(larger) | zero, sign);
}

fn sub_T(a: T, b: T) -> T { return add_T(a, neg_T(b)); }

// All 128 bits of the product of two numbers below 2^63, from the lowest word up.
fn soft_product(a: U, b: U) -> vec4<u32> {
    let low = wide_product(wide_low(a), wide_low(b));
    let across = U(wide_product(wide_low(a), wide_high(b)) + wide_product(wide_high(a), wide_low(b)));
    let middle = U(across + wide_word(wide_high(low)));
    let high = U(wide_product(wide_high(a), wide_high(b)) + wide_word(wide_high(middle)));
    return vec4(wide_low(low), wide_low(middle), encode_U(high));
}

fn soft_undefined_product(a: T, b: T) -> bool {
    return isnan_T(a) | isnan_T(b) | iszero_T(a) | iszero_T(b);
}

fn mul_T(a: T, b: T) -> T {
    let x = soft_normalised(a);
    let y = soft_normalised(b);
    let product = soft_product(U(x.significand << 10), U(y.significand << 10));
    let significand = wide_join(product.z | min(product.x | product.y, 1u), product.w);
    let sign = (a.high ^ b.high) & SOFT_SIGN;
    let finite = soft_rounded(sign, SoftParts(significand, x.exponent + y.exponent + 44));
    let special = !(isfinite_T(a) & isfinite_T(b));
    return soft_unless(finite, special, soft_undefined_product(a, b), sign);
}

// Long division with three digits of 18 bits. The remainder stays below twice the divisor.
fn div_T(a: T, b: T) -> T {
    let x = soft_normalised(a);
    let y = soft_normalised(b);
    let inverse = WIDE_CAUTION * 262144.0 / wide_estimate(y.significand);
    var quotient = U(0);
    var rest = x.significand;
    {% for _ in range(3) %}
    let digit{{ loop.index }} = wide_word(u32(wide_estimate(rest) * inverse));
    quotient = U((quotient << 18) + digit{{ loop.index }});
    rest = U((rest << 18) - digit{{ loop.index }} * y.significand);
    {% endfor %}
    let short = U(rest >= y.significand);
    let inexact = U(rest != 0) & U(rest != y.significand);
    let significand = U((quotient << 1) + wide_word(2u * u32(short) + u32(inexact)));

    let sign = (a.high ^ b.high) & SOFT_SIGN;
    let exponent = select(-9999, x.exponent - y.exponent - 55, isfinite_T(b));
    let finite = soft_rounded(sign, SoftParts(significand, exponent));
    let nan = isnan_T(a) | isnan_T(b) | !isfinite_T(b) | iszero_T(a);
    return soft_unless(finite, !isfinite_T(a) | isnan_T(b) | iszero_T(b), nan, sign);
}

// A float32 root gives 27 bits, the last few too low. Two Newton steps from below add 10 and 17.
// The remainders are small, so they are right modulo 2^64.
fn root_T(a: T) -> T {
    let x = soft_normalised(a);
    let square = U(x.significand << u32(x.exponent & 1));
    let estimate = sqrt(wide_estimate(square));
    let slope = WIDE_CAUTION * 0.5 / estimate;
    var root = wide_word(u32(estimate * WIDE_CAUTION));
    root = U((root << 10) + wide_word(u32(wide_estimate(U(square - root * root)) * slope * 1024.0)));
    var rest = U((square << 20) - root * root);
    root = U((root << 17) + wide_word(u32(wide_estimate(rest) * slope * 128.0)));
    rest = U((square << 54) - root * root);

    let next = U((root << 1) + 1);
    let short = U(rest >= next);
    let inexact = U(rest != 0) & U(rest != next);
    let significand = U((root << 1) + wide_word(2u * u32(short) + u32(inexact)));
    let finite = soft_packed(0u, u32((x.exponent >> 1u) + 1048), significand);
    let result = soft_unless(finite, a.high >= SOFT_INFINITY, signbit_T(a) | isnan_T(a), 0u);
    return select_T(result, a, iszero_T(a));
}

// The bits below the binary point, for a magnitude of at least one.
fn soft_fraction_mask(x: T) -> U { return U(0xfffffffffffff >> u32(min(soft_field(x) - 1023u, 52u))); }

// Adds `nudge` to the bits and drops the fraction. A magnitude below one becomes one if `up`.
fn soft_whole(x: T, nudge: U, up: bool) -> T {
    let whole = from_bits_T(U(to_bits_T(x) + nudge & ~soft_fraction_mask(x)));
    let small = Words(0u, (x.high & SOFT_SIGN) | select(0u, 0x3ff00000u, up));
    return select_T(whole, small, soft_field(x) < 1023u);
}

fn round_inward_T(x: T) -> T { return soft_whole(x, U(0), false); }
fn round_down_T(x: T) -> T {
    let nudge = select_U(U(0), soft_fraction_mask(x), signbit_T(x));
    return soft_whole(x, nudge, signbit_T(x) & !iszero_T(x));
}
fn round_even_T(x: T) -> T {
    let mask = soft_fraction_mask(x);
    let odd = U(to_bits_T(x) & mask + 1 != 0);
    let nudge = U(mask + wide_word(u32(odd)) >> 1);
    return soft_whole(x, nudge, U(magnitude_bits_T(x) > to_bits_T(T(0.5))));
}
