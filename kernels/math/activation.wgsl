// The activations of neural networks. Each is written in terms of a factor that decays with |x|, so
// nothing overflows.
// Types: float

// a / (1 + exp(-x)). The power of two comes last, since a large `a` may keep the result normal.
fn times_sigmoid_T(a: T, x: T) -> T {
    let parts = exp_parts_T(neg_T(abs_T(limited_T(x, {{ T.info.nexp - 1 }}))), T(0));
    let fraction = exp_fraction_T(parts);
    let bottom = T(fenced_fma(fraction, power_of_two_T(max(parts.exponent, -64)), 1));
    let share = T(fence(quotient(select(1, fraction, signbit(x)), bottom)));
    return scale_T(fenced_mul_T(a, share), select(0, parts.exponent, signbit_T(x)));
}

// Limits x from below, so that minus infinity times a vanishing factor gives zero.
fn not_far_below_T(x: T) -> T { return select_T(x, limited_T(x, {{ T.info.nexp - 1 }}), signbit_T(x)); }

fn sigmoid_T(x: T) -> T { return T(times_sigmoid(1, x)); }
fn silu_T(x: T) -> T { return T(times_sigmoid(not_far_below(x), x)); }

fn softplus_T(x: T) -> T { return T(select(x, 0, signbit(x)) + log1p_scaled_T(T(exp(-abs(x))), 0)); }

// x Phi(x). The square in the exponent is exact, or its rounding would be magnified t^2 / 2 times.
fn gelu_T(x: T) -> T {
    let t = abs_T(limited_T(x, {{ 4 if T.size == 4 else 6 }}));
    let square = T(two_product(t, -0.5 * t));
    let parts = exp_parts_T(square.high, square.low);
    let inverse = T(quotient(1, t + 4));
    let tail = T(fenced_mul(gelu_series((t - 4) * inverse) * inverse, exp_fraction_T(parts)));
    let factor = T(select(1 - tail * power_of_two_T(max(parts.exponent, -64)), tail, signbit(x)));
    let exponent = select(0, max(parts.exponent, {{ 4 - 2 * T.info.maxexp }}), signbit_T(x));
    return scale_T(T(fenced_mul(select(x, -t, signbit(x)), factor)), exponent);
}
