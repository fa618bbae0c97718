// The eigenvalues of a 2 x 2 block (a b; c d), in the complex type C.

fn complex_root(z: C) -> C {
    let size = larger(root_R(abs2_C(z)), larger(abs_R(z.re), abs_R(z.im)));
    let major = R(root(0.5 * (size + abs(z.re))));
    let minor = R(select(0, 0.5 * z.im / major, major > 0));
    return select_C(C(major, minor), C(minor, major), R(z.re < 0));
}

// The eigenvalues less d, the larger first. Those of a real block are real or exact conjugates.
struct Offsets { far: C, near: C }

fn offsets_of(a: T, b: T, c: T, d: T) -> Offsets {
    let half = scaled_T(T(a - d), R(0.5));
    let magnitude = max(max(magnitude_of(half), 1u), max(magnitude_of(b), magnitude_of(c)));
    let exponent = exponent_of(magnitude);
    let middle = cast_T_C(shifted_T(half, -exponent));
    let product = cast_T_C(T(shifted_T(b, -exponent) * shifted_T(c, -exponent)));
    let radical = complex_root(C(fma(middle, middle, product)));
    let opposed = R(middle.re * radical.re + middle.im * radical.im < 0);
    let far = C(middle + select(radical, -radical, opposed));
    var near = C(select(0, -product / far, R(abs2_C(far) > 0)));
{% if T.kind == "f" %}
    near = select_C(conj_C(far), near, iszero_R(far.im));
{% endif %}
    return Offsets(shifted_C(far, exponent), shifted_C(near, exponent));
}
