// Sums of products of emulated float64 numbers, in fixed point with float32 digits (Ozaki's scheme).
//
// The factors of one row share a scale, that of the largest, at which they lie between -1 and 1. Each
// is cut to 62 bits and written as seven digits from -256 to 256, in base 512. Products of digits are
// whole numbers, which float32 adds exactly, whatever a compiler contracts or reorders.
//
// Products below the seventh place are left out. With the cut, that changes a term by less than
// 2^-59.6, however small the term is. So the terms' sizes are summed too, to tell whether it matters.

// The scale of infinities and NaN.
const ENDLESS = 2046;

// Digit i counts units of 2^(-8 - 9i). The last component is the number's magnitude.
struct Digits { high: vec4<f32>, low: vec4<f32> }

fn digits_of(x: F64, scale: i32) -> Digits {
    let parts = soft_parts(x);
    let fixed = wide_sticky_shift(soft_padded(parts.significand), u32(scale - parts.scale));
    // Half the base is added to each digit but the first, and taken off again once they are apart.
{% set bias = 256 * (512 ** 6 - 1) // 511 %}
    let low = fixed.low + {{ bias % 2 ** 32 }}u;
    let high = fixed.high + {{ bias // 2 ** 32 }}u + u32(low < fixed.low);
    let upper = vec4(high >> 22u, high >> 13u, high >> 4u, (high << 5u) | (low >> 27u)) & vec4(511u);
    let lower = vec3(low >> 18u, low >> 9u, low) & vec3(511u);
    let sign = select(1.0, -1.0, signbit_f64(x));
    return Digits(
        sign * (vec4<f32>(upper) - vec4(0.0, 256.0, 256.0, 256.0)),
        vec4(sign * (vec3<f32>(lower) - 256.0), wide_estimate(fixed) * {{ 2.0 ** -62 }}f),
    );
}

// Place i counts units of 2^(-16 - 9i), and `top` takes the carries out of place 0.
struct Total { top: f32, {% for i in range(7) %}place{{ i }}: f32, {% endfor %}size: f32 }

// A term adds up to 7 * 2^16 to a place, which is exact up to 2^24.
const TERMS_PER_CARRY = 32u;

fn with_term(total: Total, a: Digits, b: Digits) -> Total {
{% set digit = ["high.x", "high.y", "high.z", "high.w", "low.x", "low.y", "low.z"] %}
    return Total(
        total.top,
{% for place in range(7) %}
        total.place{{ place }}{% for i in range(place + 1) %} + a.{{ digit[i] }} * b.{{ digit[place - i] }}{% endfor %},
{% endfor %}
        total.size + a.low.w * b.low.w,
    );
}

// Leaves every place between 0 and 511. `top` is exact for 2^16 terms.
fn carried(total: Total) -> Total {
{% for i in range(7) | reverse %}
    let sum{{ i }} = total.place{{ i }}{{ " + carry%d" % (i + 1) if i < 6 else "" }};
    let carry{{ i }} = floor(sum{{ i }} * {{ 1 / 512 }});
{% endfor %}
    return Total(total.top + carry0, {% for i in range(7) %}sum{{ i }} - 512.0 * carry{{ i }}, {% endfor %}total.size);
}

// Whether what was left out is below 0.63 sqrt(terms) 2^-53 of the sum of the terms' sizes. Rounding
// each term may lose `terms` 2^-53 of it. A size of zero means that every term is zero.
fn is_accurate(total: Total, terms: u32, scale_a: i32, scale_b: i32) -> bool {
    let large = 4096.0 * total.size * total.size >= f32(terms);
    return (large || total.size == 0.0) && max(scale_a, scale_b) < ENDLESS;
}

// The float64 nearest to a total that has been carried.
fn nearest(total: Total, scale_a: i32, scale_b: i32) -> F64 {
    let middle = u32(total.place3);
    let words = vec4(
        0u,
        (middle << 28u) | (u32(total.place4) << 19u) | (u32(total.place5) << 10u) | (u32(total.place6) << 1u),
        (u32(total.place0) << 23u) | (u32(total.place1) << 14u) | (u32(total.place2) << 5u) | (middle >> 4u),
        bitcast<u32>(i32(total.top)),
    );
    let negative = words.w >= SOFT_SIGN;
    let size = soft_long_increment(words ^ vec4(select(0u, ~0u, negative)), negative);
    let short = (size.z | size.w) == 0u;
    let head = select(size.zw, size.xy, short);
    let zeros = wide_leading_zeros(Words(head.x, head.y)) + select(0u, 64u, short);
    // The words count units of 2^-103, and a scale s stands for 2^(s - 1021).
    let scale = scale_a + scale_b - {{ 2 * 1021 + 103 - 64 - 1074 }} - i32(zeros);
    return soft_rounded(words.w, SoftParts(soft_long_head(size, zeros), scale), false, false);
}
