// Sine, cosine and tangent. The angle is reduced by quarter turns to within pi / 4 of zero: with
// three pieces of pi / 2 (Cody and Waite), or if it is huge, with the bits of 2 / pi that matter at
// its exponent (Payne and Hanek).
// Types: float
{% set huge = 17 if T.size == 4 else 40 %}

// quarters * pi / 2 + high + low.
struct Angle_T { high: T, low: T, quarters: u32 }

// For x >= 0. Infinity gives NaN.
fn reduced_T(x: T) -> Angle_T {
    let k = T(nearest_whole(x, {{ 2 / 3.141592653589793 }}));
    let first = T(residual(x, k.value, half_pi_high()));
    let second = T(two_product(k.value, -half_pi_low()));
    // Exact even if `first` is the smaller, since its last bit is the coarser.
    let sum = fast_two_sum_T(first, second.high);
    let low = T(fenced_fma(k.value, -half_pi_lowest(), fenced_add(sum.low, second.low)));
    var angle = Angle_T(sum.high, low, bitcast<u32>(k.integer));
    if !is_below_T(x, {{ huge }}) {
        angle = reduced_huge_T(x);
    }
    return angle;
}

// The same, rounded to its high part.
fn roughly_reduced_T(x: T) -> Angle_T {
    let k = T(nearest_whole(x, {{ 2 / 3.141592653589793 }}));
    let rest = T(residual(residual(x, k.value, half_pi_high()), k.value, half_pi_low()));
    var angle = Angle_T(T(fenced_fma(k.value, -half_pi_lowest(), rest)), T(0), bitcast<u32>(k.integer));
    if !is_below_T(x, {{ huge }}) {
        angle = reduced_huge_T(x);
    }
    return angle;
}

fn word_product_T(a: u32, b: u32) -> U64 { return U64(cast_u32_u64(a) * cast_u32_u64(b)); }

fn reduced_huge_T(x: T) -> Angle_T {
    {% set words = 3 if T.size == 4 else 6 %}
    {% set unit = 2 ** T.info.nmant %}
    let digits = encode_u64(cast_U_u64(U(to_bits_T(x) & {{ unit - 1 }} | {{ unit }})));
    // Earlier bits of the table only add whole turns.
    let start = u32(clamp(exponent_T(x), 0, {{ T.info.maxexp - 1 }}) + {{ 62 - T.info.nmant }});
    let shift = start % 32u;

    // The leading words of x / (2 pi) modulo 1, by long multiplication from the last.
    var turns = vec4(0u);
    var carry = U64(0);
    var later = two_over_pi_T(start / 32u + {{ words }}u);
    for (var i = {{ words }}u + p.zero; i > 0u; i--) {
        let earlier = two_over_pi_T(start / 32u + i - 1u);
        let word = (earlier << shift) | ((later >> 1u) >> (31u - shift));
        let sum = U64(word_product_T(digits.x, word) + (carry & 0xffffffff));
        carry = U64(word_product_T(digits.y, word) + (carry >> 32) + (sum >> 32));
        turns = vec4(encode_u64(sum).x, turns.xyz);
        later = earlier;
    }

    // The distance to the nearest quarter turn, with its leading bit moved to the top.
    let quarters = (turns.x + 0x20000000u) >> 30u;
    let negative = (turns.x & 0x20000000u) != 0u;
    turns = select(turns, ~turns, negative) & vec4(0x1fffffffu, vec3(0xffffffffu));
    let empty = turns.x == 0u;
    let rest = select(turns.xyz, turns.yzw, empty);
    let zeros = countLeadingZeros(rest.x | 1u);
    let top = (rest.xy << vec2(zeros)) | ((rest.yz >> vec2(1u)) >> vec2(31u - zeros));

    // Times pi / 4, which is 0xc90fdaa2_2168c234 / 2^64.
    let product = U64(
        word_product_T(top.x, 0xc90fdaa2u)
        + (word_product_T(top.x, 0x2168c234u) >> 32)
        + (word_product_T(top.y, 0xc90fdaa2u) >> 32)
    );
    let size = T(cast_u64_T(product) * power_of_two_T(-i32(zeros) - select(61, 93, empty)));
    return Angle_T(select_T(nan_T(), negate_if_T(size, negative), isfinite_T(x)), T(0), quarters);
}

// sin(high + low) - high, and cos(high + low) - 1.
fn sin_tail_T(angle: Angle_T) -> T {
    let z = T(angle.high * angle.high);
    return T(fenced_fma(z * angle.high, sin_series(z), angle.low));
}

fn cos_tail_T(angle: Angle_T) -> T {
    let z = T(angle.high * angle.high);
    return T(fenced_fma(z, -0.5, fenced_fma(z * z, cos_series(z), minus(angle.high * angle.low))));
}

// cos + i sin.
fn cis_T(angle: Angle_T) -> C {
    let sine = T(angle.high + sin_tail_T(angle));
    let cosine = T(1 + cos_tail_T(angle));
    let odd = (angle.quarters & 1u) != 0u;
    return C(
        negate_if_T(select_T(cosine, sine, odd), ((angle.quarters + 1u) & 2u) != 0u),
        negate_if_T(select_T(sine, cosine, odd), (angle.quarters & 2u) != 0u),
    );
}

// cos(x) + i sin(x).
fn sincos_T(x: T) -> C {
    let unit = cis_T(reduced_T(abs_T(x)));
    return C(unit.re, negate_if_T(unit.im, signbit_T(x)));
}

// cos(pi x) + i sin(pi x).
fn sincospi_T(x: T) -> C {
    var size = abs_T(x);
    if !is_below_T(x, 20) {
        size = T(fence(fma(round_inward(0.5 * size), -2, size)));
    }
    let k = T(nearest_whole(size, 2));
    let rest = T(fenced_fma(size, 2, minus(k.value)));
    let angle = T(two_product(rest, half_pi_high()));
    let low = T(fma(rest, half_pi_low(), angle.low));
    let unit = cis_T(Angle_T(angle.high, low, bitcast<u32>(k.integer)));
    return C(unit.re, negate_if_T(unit.im, signbit_T(x)));
}

// sin(quarters * pi / 2 + x), for x within pi / 4 of zero.
fn turned_sine_T(x: T, quarters: u32) -> T {
    let z = T(x * x);
    let sine = T(fma(z * x, sin_series(z), x));
    let cosine = T(fma(z, fma(z, cos_series(z), -0.5), 1));
    let size = select_T(sine, cosine, (quarters & 1u) != 0u);
    return with_high_word_T(size, high_word_T(size) ^ ((quarters << 30u) & 0x80000000u));
}

fn sin_T(x: T) -> T {
    let angle = roughly_reduced_T(abs_T(x));
    let sine = turned_sine_T(angle.high, angle.quarters);
    return with_high_word_T(sine, high_word_T(sine) ^ (high_word_T(x) & 0x80000000u));
}

fn cos_T(x: T) -> T {
    let angle = roughly_reduced_T(abs_T(x));
    return turned_sine_T(angle.high, angle.quarters + 1u);
}

// The quotient of the sine and the cosine before either is rounded.
fn tan_T(x: T) -> T {
    let angle = reduced_T(abs_T(x));
    let sine = fast_two_sum_T(angle.high, sin_tail_T(angle));
    let cosine = fast_two_sum_T(T(1), cos_tail_T(angle));
    let odd = (angle.quarters & 1u) != 0u;
    let top = Pair_T(select_T(sine.high, cosine.high, odd), select_T(sine.low, cosine.low, odd));
    let bottom = Pair_T(select_T(cosine.high, sine.high, odd), select_T(cosine.low, sine.low, odd));
    let inverse = T(1 / bottom.high);
    let first = fenced_mul_T(top.high, inverse);
    let error = T(residual(top.high, first, bottom.high) + (top.low - first * bottom.low));
    // Under fast math, a zero that is computed may have either sign.
    return select_T(negate_if_T(T(fma(error, inverse, first)), odd != signbit_T(x)), x, iszero_T(x));
}
