// 8- and 16-bit types. A value is held in 32 bits, and `fence` cuts it back to the true width.
// Types: narrow

alias T = {{ T.computed.name }};

{% if T.kind == "f" %}
// The conversions may drop the sign of a NaN.
fn decode_T(word: u32) -> T {
    return copysign_f32(unpack2x16float(word).x, from_bits_f32(word << 16u));
}
fn encode_T(x: T) -> u32 {
    return (pack2x16float(vec2(x, 0.0)) & 0x7fffu) | ((to_bits_f32(x) >> 16u) & 0x8000u);
}
fn fence_T(x: T) -> T { return decode_T(encode_T(fence_f32(x)) ^ p.zero); }
{% else %}
fn decode_T(word: u32) -> T { return extractBits(bitcast<T>(word), 0u, {{ T.bits }}u); }
fn encode_T(x: T) -> u32 { return bitcast<u32>(x) & {{ 2 ** T.bits - 1 }}u; }
fn fence_T(x: T) -> T { return extractBits(x, 0u, {{ T.bits }}u); }

fn lowest_T() -> T { return T({{ T.info.min }}); }
fn highest_T() -> T { return T({{ T.info.max }}); }
{% endif %}
