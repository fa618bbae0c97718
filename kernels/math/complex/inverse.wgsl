// The inverse trigonometric and hyperbolic functions of a complex number.
//
// For z = x + iy, let `major` be the half axis of the ellipse through z with foci at 1 and -1. Then
// sin(Re asin z) = x / major and cosh(Im asin z) = major. The differences major - 1 and major - x
// are formed without cancellation, after Hull, Fairgrieve and Tang.
// Types: complex
{% set huge = R.info.nmant + 2 %}

// Re asin z is the angle of the point (adjacent, opposite), and `height` is |Im asin z|.
struct Ellipse_T { opposite: R, adjacent: R, height: R }

fn ellipse_T(z: T) -> Ellipse_T {
    // Far out, scaling z changes only the height, by a multiple of ln 2.
    let exponent = max(common_exponent_R(z.re, z.im) - {{ huge }}, 0);
    var point = shifted_T(T(abs(z.re), abs(z.im)), -exponent);
    if !isfinite_T(z) {
        point = T(select(0, {{ 2 ** huge }}, isinf(z.re)), select(0, {{ 2 ** huge }}, isinf(z.im)));
    }
    let x = point.re;
    let y = point.im;
    let gap = R(abs(fence(x - 1)));
    let beyond = R(fence(x + 1));
    let to_left = R(root(fma(y, y, beyond * beyond)));
    let to_right = R(select(root(fma(y, y, gap * gap)), y, iszero(gap)));
    let major = R(0.5 * (to_left + to_right));

    // One difference is `wide`, and the other y^2 * narrow. The y is kept out of the roots.
    let left = R(0.5 / (to_left + beyond));
    let right = R(to_right + gap);
    let wide = R(fma(y * y, left, 0.5 * right));
    let narrow = R(left + 0.5 / right);
    let inside = R(x < 1);
    let outside = R(x > 1);
    let adjacent = R(root(select(wide, narrow, outside) * (major + x)) * select(1, y, outside));
    let minor = R(root(select(wide, narrow, inside) * (major + 1)) * select(1, y, inside));
    let height = log1p_scaled_R(R(minor + select(wide, y * y * narrow, inside)), exponent);
    return Ellipse_T(
        R(copysign(x, z.re)),
        R(select(adjacent, nan(), isnan_T(z) && !iszero(z.re))),
        R(select(select(height, nan(), isnan_T(z)), highest(), isinf_T(z))),
    );
}

fn asin_T(z: T) -> T {
    let ellipse = ellipse_T(z);
    return T(atan2(ellipse.opposite, ellipse.adjacent), copysign(ellipse.height, z.im));
}

fn acos_T(z: T) -> T {
    let ellipse = ellipse_T(z);
    return T(atan2(ellipse.adjacent, ellipse.opposite), copysign(ellipse.height, -z.im));
}

fn asinh_T(z: T) -> T { return over_i_T(asin_T(times_i_T(z))); }

fn acosh_T(z: T) -> T {
    let angle = acos_T(z);
    return T(abs(angle.im), copysign(angle.re, z.im));
}

// log1p(4x / ((1 - x)^2 + y^2)) / 4 + i atan2(2y, 1 - x^2 - y^2) / 2, with 1, x and y scaled alike.
fn atanh_T(z: T) -> T {
    let exponent = max(common_exponent_R(z.re, z.im) - 2, 0);
    let point = shifted_T(T(abs(z.re), z.im), -exponent);
    let one = power_of_two_R(-exponent);
    let gap = R(fence(one - point.re));
    let across = R(fma(gap, one + point.re, minus(point.im * point.im)));
    var angle = R(0.5 * atan2(2 * point.im * one, across));

    // Beside the pole at 1, a tiny y is scaled up, since its square would underflow.
    let lift = select(0, max(-40 - exponent_R(point.im), 0), iszero_R(gap) & (exponent == 0));
    let y = R(fence(point.im * power_of_two_R(lift)));
    let distance = R(fence(fma(gap, gap, y * y)));
    let excess = R(quotient(4 * point.re * one, distance));
    var size = R(select(0.25 * log1p_scaled_R(excess, 2 * lift), highest(), iszero(distance)));
    if !isfinite_T(z) {
        size = R(select(nan(), 0, isinf_T(z) || iszero(z.re)));
        angle = R(select(nan(), half_pi_high(), isinf_T(z) && !isnan(z.im)));
    }
    return T(copysign(size, z.re), copysign(angle, z.im));
}

fn atan_T(z: T) -> T { return over_i_T(atanh_T(times_i_T(z))); }
