// What the kernels of this folder share: exact scaling, reflectors and rotations. T is the element
// and R its real part. Matrices are first scaled so that their largest entry is near 1.
{% from "linalg/spectra/limits.wgsl" import bias, tiny with context %}

const NONE = 0xffffffffu;

fn larger(a: R, b: R) -> R { return R(select(a, b, a < b)); }
fn smaller(a: R, b: R) -> R { return R(select(a, b, b < a)); }

// The biased exponent of the larger part: 0 for zero, and NOT_FINITE for NaN and infinity.
const NOT_FINITE = {{ 2 * bias + 1 }}u;
fn magnitude_of(x: T) -> u32 {
    return u32(max(exponent_R(real_T(x)), exponent_R(imag_T(x))) + {{ bias }});
}
fn exponent_of(magnitude: u32) -> i32 { return i32(magnitude) - {{ bias }}; }

// x * 2^shift for finite x, through the bits, since arithmetic may flush subnormals.
fn rescaled(x: R, shift: i32) -> R {
{% if R.native %}
    let parts = split_R(x);
    let exponent = parts.exponent + shift;
    var size = highest_R();
    if iszero_R(x) || exponent < {{ -bias - R.info.nmant }} {
        size = R(0);
    } else if exponent < {{ 1 - bias }} {
        let above_one = R(fma(parts.fraction, power_of_two_R(exponent + {{ bias - 1 }}), 1));
        size = from_bits_R({{ R.unsigned }}(to_bits_R(above_one) - to_bits_R(R(1))));
    } else if exponent <= {{ bias }} {
        size = R(parts.fraction * power_of_two_R(exponent));
    }
    return copysign_R(size, x);
{% else %}
    return ldexp_R(x, shift);
{% endif %}
}

fn rescaled_element(x: T, shift: i32) -> T {
{% if T.kind == "c" %}
    return T(rescaled(x.re, shift), rescaled(x.im, shift));
{% else %}
    return rescaled(x, shift);
{% endif %}
}

// H = I - tau v v^H, where v is 1 and then the rest of x times `scale`. H^H x = (beta, 0, 0...).
struct Reflector { beta: R, tau: T, scale: T }

// From the first element of x and the sum of squares of the rest.
fn reflector_of(first: T, rest: R) -> Reflector {
    let alone = R(rest < {{ tiny }});
    if alone && R(imag_T(first) * imag_T(first) < {{ tiny }}) {
        return Reflector(real_T(first), T(0), T(0));
    }
    let beta = R(-copysign(root(abs2_T(first) + select(rest, 0, alone)), real_T(first)));
    let lead = T(first - cast_R_T(beta));
    return Reflector(beta, scaled_T(lead, R(-1 / beta)), T(select(1 / lead, 0, alone)));
}

// (c, s) * length = (f, g).
struct Rotation { c: R, s: R, length: R }

fn rotation_of(f: R, g: R) -> Rotation {
    let square = R(fma(f, f, g * g));
    if R(square < {{ tiny }}) {
        let negative = signbit_R(f);
        return Rotation(R(select(1, -1, negative)), R(0), abs_R(f));
    }
    let roots = roots_R(square);
    return Rotation(R(f * roots.inverse), R(g * roots.inverse), roots.root);
}
