// The incomplete gamma and beta functions and Student's distribution, as cases of tails.wgsl.
// Types: f64

// A shape that no finite one notices beside it, where the weight does not vanish.
{% set endless = 1e150 %}

fn certain_T(condition: bool) -> T { return T(select(0, 1, condition)); }
fn outside_half_line_T(x: T) -> bool { return isnan_T(x) | is_negative_T(x); }

fn gamma_tail(a: T, x: T, upper: bool) -> T {
    let full = iszero_T(a) | isinf_T(x);
    let empty = iszero_T(x) | isinf_T(a);
    if outside_half_line_T(a) | outside_half_line_T(x) | (full & empty) {
        return nan_T();
    }
    if full | empty {
        return certain_T(full != upper);
    }
    let at = Beta(Side(a, T(0), x), Side(T({{ endless }}), T(1), a), T(a - x));
    let logarithms = beta_logarithms(at, 1u, u32(!upper));
    return beta_tail(beta_swapped(at, upper), T(gamma_weight(a) * exp(logarithms.weight)), logarithms);
}

fn gammainc_T(a: T, x: T) -> T { return gamma_tail(a, x, false); }
fn gammaincc_T(a: T, x: T) -> T { return gamma_tail(a, x, true); }
fn chdtr_T(freedom: T, x: T) -> T { return gamma_tail(T(0.5 * freedom), T(0.5 * x), false); }
fn chdtrc_T(freedom: T, x: T) -> T { return gamma_tail(T(0.5 * freedom), T(0.5 * x), true); }

// The loop keeps one copy of its formula in the kernel.
fn weighted_tail(at: Beta, upper: bool) -> T {
    let logarithms = beta_logarithms(at, 2u, u32(!upper));
    // The larger is divided by the sum first, so that nothing underflows on the way.
    let ordered = beta_swapped(at, T(at.near.shape < at.far.shape));
    var parts = array(ordered.near.shape, ordered.far.shape, T(at.near.shape + at.far.shape));
    for (var part = p.zero; part < 3u; part++) {
        parts[part] = gamma_weight(parts[part]);
    }
    let weight = T(parts[0] / parts[2] * parts[1] * exp(logarithms.weight));
    return beta_tail(beta_swapped(at, upper), weight, logarithms);
}

fn beta_integral(a: T, b: T, x: T, upper: bool) -> T {
    let y = T(1 - x);
    let full = iszero_T(a) | isinf_T(b);
    let empty = iszero_T(b) | isinf_T(a);
    let outside = outside_half_line_T(x) | is_negative_T(y);
    if outside | outside_half_line_T(a) | outside_half_line_T(b) | (full & empty) {
        return nan_T();
    }
    if full | empty | iszero_T(x) | iszero_T(y) {
        return certain_T(select(full | iszero_T(y), false, iszero_T(x)) != upper);
    }
    let total = fast_two_sum_T(T(select(a, b, a < b)), T(select(b, a, a < b)));
    let excess = T(fma(-total.low, x, fence(residual(a, total.high, x))));
    let at = Beta(Side(a, x, T(b * x)), Side(b, y, T(a * y)), excess);
    return weighted_tail(at, upper);
}

fn betainc_T(a: T, b: T, x: T) -> T { return beta_integral(a, b, x, false); }
fn betaincc_T(a: T, b: T, x: T) -> T { return beta_integral(a, b, x, true); }

fn stdtr_T(freedom: T, t: T) -> T {
    if outside_half_line_T(freedom) | iszero_T(freedom) | isnan_T(t) {
        return nan_T();
    }
    let a = T(select({{ endless }}, shifted_T(freedom, -1), freedom < {{ endless }}));
    let half_square = T(shifted_T(t, -1) * t);
    let total = T(a + half_square);
    let x = T(a / total);
    let y = T(half_square / total);
    var both_tails = certain_T(isfinite_T(total));
    if isfinite_T(total) & !iszero_T(y) {
        let near = Side(a, x, shifted_T(x, -1));
        let far = Side(T(0.5), y, T(a * y));
        both_tails = weighted_tail(Beta(near, far, T(far.cross - near.cross)), false);
    }
    let tail = shifted_T(both_tails, -1);
    return T(select(1 - tail, tail, signbit(t)));
}
