// The error function, the normal distribution and their inverses.
//
// A tail is exp(-x^2) times a slowly varying factor, and one polynomial in 4 / (x + 4) gives that
// factor on the whole half-line. So there are no branches, and one quotient.
// Types: float

// exp(x^2) erfc(x), for x >= 0.
fn erfcx_positive_T(x: T) -> T {
    let v = T(4 / (x + 4));
    return T(select(v * fit_erfcx(v), 1, is_below_T(x, {{ T.info.negep }})));
}

// exp(-rate * x^2), for a rate that is a power of two. The square's rounding error matters: the
// exponential multiplies it by the exponent.
fn bell_T(x: T, rate: T) -> T {
    let square = two_product_T(x, x);
    let value = T(exp(-rate * square.high));
    return T(fma(value, -rate * square.low, value));
}

// |x|, but at most 64, where every tail has vanished.
fn tail_argument_T(x: T) -> T { return T(select(64, abs(x), is_below_T(x, 6))); }

fn erfc_T(x: T) -> T {
    let size = tail_argument_T(x);
    let tail = T(bell(size, 1) * erfcx_positive(size));
    return T(select(select(tail, 2 - tail, signbit(x)), x, isnan(x)));
}

fn erfcx_T(x: T) -> T {
    let tail = T(erfcx_positive(abs(x)));
    if !is_negative_T(x) {
        return tail;
    }
    let size = tail_argument_T(x);
    let square = two_product_T(size, size);
    return T(2 * exp_sum(square.high, square.low) - tail);
}

fn erf_T(x: T) -> T {
    if is_below_T(x, 0) {
        return T(x * fit_erf(x * x));
    }
    return T(copysign(1 - erfc(abs(x)), x));
}

// exp(x^2 / 2) ndtr(-x), for x >= 0.
fn mills_T(x: T) -> T { return T(0.5 * erfcx_positive(x * {{ 0.5 ** 0.5 }})); }

fn ndtr_T(x: T) -> T {
    let size = tail_argument_T(x);
    let tail = T(bell(size, 0.5) * mills(size));
    return T(select(select(1 - tail, tail, signbit(x)), x, isnan(x)));
}

fn log_ndtr_T(x: T) -> T {
    let factor = T(mills(abs(x)));
    if signbit_T(x) {
        return T(select(log(factor) - fence(0.5 * x) * x, x, !isfinite(x)));
    }
    return T(select(log1p(-(bell(tail_argument(x), 0.5) * factor)), x, isnan(x)));
}

// erfinv(y), given also 1 - y^2, which the caller can form without cancellation.
fn inverse_erf_T(y: T, complement: T) -> T {
    let w = T(-log(complement));
    if !isfinite_T(w) {
        return T(copysign(w, y));
    }
    if T(w < 6.25) {
        return T(y * fit_erfinv_middle(w));
    }
    let estimate = T(root(w));
    return T(copysign(estimate * fit_erfinv_tail(1 / root(estimate)), y));
}

fn erfinv_T(y: T) -> T { return T(inverse_erf(y, fence(1 - y) * fence(1 + y))); }

fn ndtri_T(share: T) -> T {
    return T({{ 2 ** 0.5 }} * inverse_erf(fence(2 * share - 1), 4 * share * fence(1 - share)));
}
