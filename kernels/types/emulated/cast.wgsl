// Conversions between floats and the other types, where either side is emulated. They follow the
// rules of ../cast.wgsl, which handles what is not declared here.
// Types: real

{% if T.kind != "f" %}
// The magnitude, with its leading bit on top.
fn soft_magnitude_T(x: T) -> SoftParts {
    let size = encode_u64(cast_U_u64(to_bits_T(T(select(x, -x, x < 0)))));
    return soft_raised(SoftParts(Words(size.x, size.y), 1074), 63u);
}
fn soft_sign_T(x: T) -> u32 { return select(0u, SOFT_SIGN, T(x < 0)); }

// From a whole magnitude and a sign, unless the magnitude is `beyond` the range.
fn soft_saturated_T(size: U64, negative: bool, beyond: bool, nan: bool) -> T {
    let value = cast_u64_T(size);
    let below = {{ "T(select(-value, lowest(), beyond))" if T.kind == "i" else "T(0)" }};
    return T(select(select(select(value, highest(), beyond), below, negative), 0, nan));
}
{% set limit = T.bits - (T.kind == "i") %}
{% endif %}

{% if T.kind != "f" and not T.native %}
fn cast_f32_T(x: f32) -> T {
    let beyond = magnitude_bits_f32(x) >= {{ (127 + limit) * 2 ** 23 }}u;
    return soft_saturated_T(wide_whole(abs(x)), signbit_f32(x), beyond, isnan_f32(x));
}
{% endif %}

{% if T.kind != "f" and not types.f64.native %}
fn cast_f64_T(x: F64) -> T {
    let parts = soft_parts(x);
    let significand = decode_u64(encode_f64(parts.significand));
    let size = U64(significand << 11 >> u32(clamp(1085 - parts.scale, 0, 63)));
    let whole = select_u64(size, U64(0), soft_field(x) < 1023u);
    let beyond = soft_field(x) >= {{ 1023 + limit }}u;
    return soft_saturated_T(whole, signbit_f64(x), beyond, isnan_f64(x));
}
{% endif %}

{% if T.name == "f32" and not types.i64.native %}
fn cast_i64_T(x: I64) -> T {
    return from_bits_T(soft_rounded_single(soft_sign_i64(x), soft_magnitude_i64(x)));
}
fn cast_u64_T(x: U64) -> T { return from_bits_T(soft_rounded_single(0u, soft_magnitude_u64(x))); }
{% endif %}

{% if T.name == "f32" and not types.f64.native %}
fn cast_f64_T(x: F64) -> T {
    // What is subnormal in binary64 rounds to zero whatever its leading bit.
    let parts = soft_parts(x);
    let raised = SoftParts(wide_left_shift(parts.significand, 11u), parts.scale - 11);
    let bits = soft_rounded_single(x.high, raised);
    return from_bits_T(bits | select(0u, 0x400000u, isnan_f64(x)));
}
{% endif %}

{% if T.name == "f64" and not T.native %}
fn soft_finite(sign: u32, size: SoftParts) -> T { return soft_rounded(sign, size, false, false); }

fn cast_i32_T(x: I32) -> T { return soft_finite(soft_sign_i32(x), soft_magnitude_i32(x)); }
fn cast_u32_T(x: U32) -> T { return soft_finite(0u, soft_magnitude_u32(x)); }
fn cast_i64_T(x: I64) -> T { return soft_finite(soft_sign_i64(x), soft_magnitude_i64(x)); }
fn cast_u64_T(x: U64) -> T { return soft_finite(0u, soft_magnitude_u64(x)); }

fn cast_f32_T(x: f32) -> T {
    let size = magnitude_bits_f32(x);
    let count = max(countLeadingZeros(size), 8u) - 8u; // at most 24
    let bits = size << count;
    let rebias = select(select(1792u, 896u - count, isfinite_f32(x)), 0u, size == 0u);
    return Words(bits << 29u, ((bits >> 3u) + (rebias << 20u)) | (to_bits_f32(x) & SOFT_SIGN));
}
{% endif %}
