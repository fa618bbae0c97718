// Logarithms with a factor, and the logistic function.
// Types: float

fn xlogy_T(x: T, y: T) -> T { return T(select(x * log(y), 0, iszero(x) && !isnan(y))); }
fn xlog1py_T(x: T, y: T) -> T { return T(select(x * log1p(y), 0, iszero(x) && !isnan(y))); }

fn is_negative_T(x: T) -> bool { return signbit_T(x) & !iszero_T(x) & !isnan_T(x); }

fn entr_T(x: T) -> T { return T(select(xlogy(-x, x), lowest(), is_negative(x))); }

fn rel_entr_T(x: T, y: T) -> T {
    if !ordered_T(x, y) {
        return nan_T();
    }
    if T(is_negative(x) || is_negative(y) || iszero(x) || iszero(y)) {
        return T(select(highest(), 0, iszero(x) && !is_negative(y)));
    }
    let ratio = T(divide(x, y));
    if is_within_T(ratio, -1, 1) {
        return T(x * log1p(divide(fence(x - y), y)));
    }
    if is_normal_T(ratio) {
        return T(x * log(ratio));
    }
    return T(x * (log(x) - log(y)));
}

fn expit_T(x: T) -> T {
    let small = T(exp(-abs(x)));
    return T(select(1, small, signbit(x)) / (1 + small));
}

// From the nearer end, where the odds less one are formed without cancellation.
fn logit_T(share: T) -> T {
    let upper = T(share > 0.5);
    let near = T(select(share, fence(1 - share), upper));
    if T(is_negative(near) || isnan(share)) {
        return nan_T();
    }
    if is_below_T(near, -60) {
        return negate_if_T(log_T(near), upper);
    }
    return negate_if_T(T(log1p(fence(1 - 2 * near) / near)), T(share < 0.5));
}
