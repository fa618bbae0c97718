// Moduli, quotients and roots of complex numbers, scaled so that nothing overflows on the way.
// Types: complex

fn abs_T(z: T) -> R { return hypot_R(z.re, z.im); }
fn round_T(z: T) -> T { return T(round(z.re), round(z.im)); }

fn times_i_T(z: T) -> T { return T(-z.im, z.re); }
fn over_i_T(z: T) -> T { return T(z.im, -z.re); }

// z * 2^exponent, for the exponent of a normal number.
fn shifted_T(z: T, exponent: i32) -> T { return T(shifted_R(z.re, exponent), shifted_R(z.im, exponent)); }

// The sum of a part and a zero, which can change only the sign of another zero.
fn plus_zero_T(x: R, negative: bool) -> R { return select_R(x, abs_R(x), iszero_R(x) & !negative); }

// Smith's method, with the divisor scaled to about 1. The dividend is scaled only if it is
// extreme, since that may lose its smaller part.
fn divide_T(a: T, b: T) -> T {
    let a_size = common_exponent_R(a.re, a.im);
    let a_exponent = a_size - clamp(a_size, -60, {{ R.info.maxexp - 60 }});
    let b_exponent = common_exponent_R(b.re, b.im);
    let turned = R(abs(b.re) < abs(b.im));
    let top = shifted_T(select_T(a, over_i_T(a), turned), -a_exponent);
    let bottom = shifted_T(select_T(b, over_i_T(b), turned), -b_exponent);
    var size = bottom.re;
    var sums = top;
    if {{ "true" if R.native else "!iszero_R(bottom.im)" }} {
        let slope = R(fence(quotient(bottom.im, bottom.re)));
        size = R(bottom.re + fence(bottom.im * slope));
        sums = T(top.re + fence(top.im * slope), top.im - fence(top.re * slope));
    } else {
        // A real divisor is usual, and saves half of the emulated work. Its slope is a zero.
        let falls = signbit_R(bottom.im) != signbit_R(bottom.re);
        let re = plus_zero_T(top.re, signbit_R(top.im) != falls);
        sums = T(re, plus_zero_T(top.im, signbit_R(top.re) == falls));
    }
    let re = R(quotient(sums.re, size));
    let im = R(quotient(sums.im, size));
    if isfinite_T(a) & isfinite_T(b) & !iszero_T(b) {
        return T(ldexp_R(re, a_exponent - b_exponent), ldexp_R(im, a_exponent - b_exponent));
    }
    return select_T(div_T(a, b), scaled_T(a, highest_R()), iszero_T(b));
}

fn reciprocal_T(z: T) -> T { return T(divide(fence(1), z)); }

// An infinite part counts as 1 beside a finite one, as in NumPy.
fn sign_T(z: T) -> T {
    let near = shifted_T(z, -common_exponent_R(z.re, z.im));
    let size = moderate_sqrt_R(abs2_T(near));
    var unit = T(quotient(near.re, size), quotient(near.im, size));
    if isinf_T(z) {
        unit = T(select(0, sign(z.re), isinf(z.re)), select(0, sign(z.im), isinf(z.im)));
    }
    let undefined = isnan_T(z) | (isinf_R(z.re) & isinf_R(z.im));
    return select_T(select_T(unit, T(0), R(z.re == 0 && z.im == 0)), T(nan(), nan()), undefined);
}

// The larger part is sqrt((|z| + |re|) / 2), which has no cancellation, and gives the smaller.
fn sqrt_T(z: T) -> T {
    let half = common_exponent_R(z.re, z.im) >> 1u;
    let near = shifted_T(z, -2 * half);
    let root = R(moderate_sqrt(0.5 * (root(abs2_T(near)) + abs(near.re))));
    var large = R(root * power_of_two_R(half));
    var small = R(quotient(fence(abs(z.im) * power_of_two_R(-half - 1)), root));
    if !isfinite_T(z) | R(root == 0) {
        large = R(select(select(0, nan(), isnan_T(z)), highest(), isinf_T(z)));
        small = R(select(select(0, nan(), isnan_T(z)), highest(), isinf(z.im)));
    }
    let left = signbit_R(z.re);
    return T(select(large, small, left), copysign(select(small, large, left), z.im));
}

fn half_power_T(z: T) -> T { return sqrt_T(z); }

// z^|w| by repeated squaring, for a whole w below 128. Unlike exp and log, it keeps exact cases exact.
fn whole_power_T(z: T, w: T) -> T {
    var power = T(1);
    var square = z;
    var started = false;
    // A turn takes the square into the power if the count is odd, and else squares it.
    for (var count = cast_R_u32(abs_R(w.re)) & 127u; count != 0u;) {
        let odd = (count & 1u) != 0u;
        let product = fenced_mul_T(square, select_T(square, power, odd));
        if odd {
            power = select_T(square, product, started);
            started = true;
            count--;
        } else {
            square = product;
            count >>= 1u;
        }
    }
    return power;
}
