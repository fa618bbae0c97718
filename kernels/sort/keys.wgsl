// Elements are sorted as bits, by unsigned keys in the same order.

{% set sign = 2 ** (U.bits - 1) %}
{% set infinity = 0x7f800000 if U.size == 4 else 0x7ff00000 * 2 ** 32 %}

// Both zeros have one key, and every NaN has the last.
fn float_key(bits: U) -> U {
    let magnitude = U(bits & {{ sign - 1 }});
    let key = U(select({{ sign }} + magnitude, {{ sign }} - magnitude, bits >= {{ sign }}));
    return U(select(key, {{ 2 * sign - 1 }}, magnitude > {{ infinity }}));
}

// `flip` reverses the order. An integer counts from the least that may occur, so that a narrow
// range has few digits.
fn key_of(bits: U) -> U {
    let flipped = U(bits ^ scalar_flip());
    return {{ "float_key(flipped)" if floating else "U(flipped - scalar_least())" }};
}

fn key_from(bits: U, shift: u32) -> u32 {
    return cast_U_u32(U(key_of(bits) >> shift));
}
