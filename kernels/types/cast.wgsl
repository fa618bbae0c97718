// Conversion from any type S to any type T. Emulated types bring their own where floats are involved.
// A float becomes an integer by truncation. It saturates past the range, and NaN becomes zero.

fn cast_S_T(x: S) -> T {
{% if S is sameas T or (S.narrow and S.computed is sameas T) %}
    return x;
{% elif T.kind == "b" %}
    return !iszero_S(x);
{% elif S.kind == "b" and T.kind == "f" %}
    // Told that a number is 0 or 1, FXC draws false conclusions.
    return fence_{{ (T.computed if T.narrow else T).name }}(T(select(0, 1, x)));
{% elif S.kind == "b" and T.kind != "c" %}
    return T(select(0, 1, x));
{% elif S.kind == "c" and T.kind == "c" %}
    return T(cast_{{ S.real.name }}_R(x.re), cast_{{ S.real.name }}_R(x.im));
{% elif S.kind == "c" %}
    return cast_{{ S.real.name }}_T(x.re);
{% elif T.kind == "c" %}
    // A zero that the compiler can see may lose the sign that `conj` gives it.
    return T(cast_S_R(x), fence_R(R(0)));
{% elif S.narrow %}
    return cast_{{ S.computed.name }}_T(x);
{% elif S.name == "f64" and T.name == "f16" %}
    // Rounding to odd on the way keeps the second rounding from seeing a false tie.
    let near = cast_f64_f32(x);
    let back = cast_f32_f64(near);
    let inward = to_bits_f32(near) - u32(F64(abs(back) > abs(x)));
    let exact = F64(back == x) || !isfinite_f32(near);
    return fence_f16(select(from_bits_f32(inward | 1u), near, exact));
{% elif T.narrow and S.kind == "f" and T.kind != "f" %}
    return clamp(cast_S_{{ T.computed.name }}(x), lowest_T(), highest_T());
{% elif T.narrow %}
    return fence_T(cast_S_{{ T.computed.name }}(x));
{% elif S.name == "u32" and T.name == "f32" %}
    // Some adapters convert as if it were signed, and round again as they add 2^31.
    return fence_f32(f32(x >> 16u) * 65536.0 + f32(x & 0xffffu));
{% elif T.kind == "f" %}
    return fence_T({{ T.name }}(x));
{% elif S.kind == "f" %}
    let inside = T(select({{ T.name }}(x), highest(), S(x >= {{ T.info.max + 1 }})));
    // FXC takes a conversion there and back for `trunc`, unless something stands between.
    return T(select(inside, 0, isnan_S(x)) | cast_u32_T(p.zero));
{% elif S.size == T.size %}
    return decode_T(encode_S(x));
{% elif T.size == 4 %}
    return decode_T(encode_S(x).x);
{% else %}
    return decode_T(vec2(encode_S(x), {{ "encode_S(x >> 31u)" if S.kind == "i" else "0u" }}));
{% endif %}
}
