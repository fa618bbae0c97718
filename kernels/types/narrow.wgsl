// 8- and 16-bit types. A value is held in 32 bits, and `fence` cuts it back to the true width.
// Types: narrow

alias T = {{ T.computed.name }};

{% if T.kind == "f" %}
// The adapter's own conversions may truncate, flush subnormals, and make anything of an overflow.
fn careful_decode_T(word: u32) -> T {
    let magnitude = word & 0x7fffu;
    let normal = (magnitude << 13u) + select(0x38000000u, 0x70000000u, magnitude >= 0x7c00u);
    let subnormal = to_bits_f32(f32(magnitude) * {{ 2.0 ** -24 }});
    return from_bits_f32(select(normal, subnormal, magnitude < 0x400u) | ((word & 0x8000u) << 16u));
}
fn careful_encode_T(x: T) -> u32 {
    let magnitude = magnitude_bits_f32(x);
    let normal = min((magnitude - 0x38000000u + 0xfffu + ((magnitude >> 13u) & 1u)) >> 13u, 0x7c00u);
    // Beside 0.5, the last place of a float32 is the step of the subnormals.
    let subnormal = to_bits_f32(abs_f32(x) + 0.5) - to_bits_f32(0.5);
    let half = select(select(normal, subnormal, magnitude < 0x38800000u), 0x7e00u, isnan_f32(x));
    return half | ((to_bits_f32(x) >> 16u) & 0x8000u);
}

// Even where they are sound, they may drop the sign of a NaN.
fn quick_decode_T(word: u32) -> T {
    return copysign_f32(unpack2x16float(word).x, from_bits_f32(word << 16u));
}
fn quick_encode_T(x: T) -> u32 {
    return (pack2x16float(vec2(x, 0.0)) & 0x7fffu) | ((to_bits_f32(x) >> 16u) & 0x8000u);
}

{% set way = "quick" if QUICK_HALF else "careful" %}
fn decode_T(word: u32) -> T { return {{ way }}_decode_T(word); }
fn encode_T(x: T) -> u32 { return {{ way }}_encode_T(x); }
fn fence_T(x: T) -> T { return decode_T(encode_T(fence_f32(x)) ^ p.zero); }
{% else %}
fn decode_T(word: u32) -> T { return extractBits(bitcast<T>(word), 0u, {{ T.bits }}u); }
fn encode_T(x: T) -> u32 { return bitcast<u32>(x) & {{ 2 ** T.bits - 1 }}u; }
fn fence_T(x: T) -> T { return extractBits(x, 0u, {{ T.bits }}u); }

fn lowest_T() -> T { return T({{ T.info.min }}); }
fn highest_T() -> T { return T({{ T.info.max }}); }
{% endif %}
