// The gamma function, its logarithm and that one's derivative, and the beta function.
// Types: float
{% set pi = 3.141592653589793 %}

// sin(pi x), for |x| <= 1/2.
fn sine_of_turn_T(x: T) -> T { return T(x * fit_sine(x * x)); }

// Below 3, the argument is moved into [1, 2], where the fit keeps both zeros exact.
fn gammaln_positive_T(x: T) -> T {
    let below_one = is_below_T(x, 0);
    let below_two = is_below_T(x, 1);
    let below_three = T(x < 3);
    let less_one = T(fence(x - 1));
    let logarithm = T(log(select(x, select(less_one, 1, below_two), below_three && !below_one)));
    if !below_three {
        return T(fma(x - 0.5, logarithm - 1, fit_stirling(1 / x)));
    }
    let v = T(select(select(fence(x - 2), less_one, below_two), x, below_one));
    return T(fma(v * fence(v - 1), fit_gammaln(v), negate_if(logarithm, below_one)));
}

// A negative argument is reflected.
fn gammaln_T(x: T) -> T {
    if !isfinite_T(x) {
        return x;
    }
    let reflected = is_negative_T(x);
    let value = T(gammaln_positive(select(x, 1 - x, reflected)));
    if !reflected {
        return value;
    }
    let fraction = T(abs(fence(x - round_even(x))));
    let size = T(-log(fraction * (fit_sine(fraction * fraction) * {{ 1 / pi }})));
    return T(select(size - value, highest(), iszero(fraction)));
}

fn psi_T(x: T) -> T {
    if iszero_T(x) {
        return T(copysign(highest(), -x));
    }
    if !isfinite_T(x) {
        return T(select(x, nan(), signbit(x)));
    }
    // psi(x) = psi(x + 1) - 1 / x = psi(1 - x) - pi cot(pi x)
    var correction = T(0);
    var moved = x;
    if signbit_T(x) {
        let fraction = T(fence(x - round_even(x)));
        let slope = T({{ pi }} * sine_of_turn(fence(0.5 - abs(fraction))) / sine_of_turn(fraction));
        correction = T(select(slope, nan(), iszero(fraction)));
        moved = T(1 - x);
    } else if is_below_T(x, 0) {
        correction = T(1 / x);
        moved = T(1 + x);
    }
    return T(log(moved) - fit_psi(4 / (moved + 3)) / moved - correction);
}

fn is_integral_T(x: T) -> bool { return T(equal(x, round_down(x))); }

// Whether the floor of x is odd.
fn is_odd_step_T(x: T) -> bool { return !is_integral_T(T(0.5 * round_down(x))); }

fn is_pole_T(x: T) -> bool { return T(x <= 0 && is_integral(x)); }

fn gamma_is_negative_T(x: T) -> bool { return is_negative_T(x) & is_odd_step_T(x); }

// The recurrence moves x into [1, 2], so that factorials are exact. The product starts from the
// small factors, and overflows only where the result does, or underflows.
fn gamma_T(x: T) -> T {
    let whole = T(round_down(x));
    let below_one = T(x < 1);
    var offset = T(select(1 - whole, -whole, below_one));
    let step = T(select(1, -1, below_one));
    let count = select(256u, cast_T_u32(T(abs(whole - 1))), is_below_T(x, 8));
    let v = T(fence(x - whole));
    let base = T(exp(v * fence(v - 1) * fit_gammaln(v)));
    var product = T(select(base, 1, below_one));
    for (var turn = p.zero; turn < count; turn++) {
        product = T(product * fence(x + offset));
        offset = T(offset + step);
    }
    product = T(select(highest(), abs(product), is_below_T(x, 8)));
    let value = T(negate_if(select(product, base / product, below_one), gamma_is_negative(x)));
    let undefined = isnan_T(x) | (is_negative_T(x) & is_integral_T(x));
    let endless = T(select(value, copysign(highest(), x), iszero(x) || isinf(x)));
    return T(select(endless, nan(), undefined));
}

struct LogBeta_T { size: T, negative: bool }

// gammaln(b) + gammaln(a) - gammaln(a + b), for |b| <= a. Stirling's formula takes the place of the
// terms whose arguments are large, since those would cancel.
fn ordered_betaln_T(a: T, b: T) -> T {
    let sum = T(a + b);
    let large = T(a >= 3 && sum >= 3);
    let both = large & T(b >= 3);
    var points = array<T, 3>(b, a, sum);
    var total = T(0);
    for (var i = p.zero; i < 3u; i++) {
        var term: T;
        if select(large, both, i == 0u) {
            term = T(fit_stirling(1 / points[i]));
        } else {
            term = gammaln_T(points[i]);
        }
        total = add_T(total, negate_if_T(term, i == 2u));
    }
    // Each logarithm is of 1 plus a number, so that one call serves all.
    var weights = array<T, 3>(T(0.5 - a), T(select(-b, -0.5, both)), T(0.5 - b));
    var excesses = array<T, 3>(T(b / a), T(sum - 1), T(a / b));
    for (var i = p.zero; i < 2u * u32(large) + u32(both); i++) {
        total = T(fma(weights[i], log1p(excesses[i]), total));
    }
    return T(select(total, total - weights[1], large));
}

fn log_beta_T(x: T, y: T) -> LogBeta_T {
    let swap = T(abs(x) < abs(y) || y == -abs(x));
    var a = select_T(x, y, swap);
    var b = select_T(y, x, swap);
    var factor = T(1);
    if is_negative_T(a) {
        // beta(a, b) = beta(1 - a - b, b) sin(pi (a + b)) / sin(pi a)
        let rest = T(fence(a - round_even(a)));
        var angles = array<T, 2>(T(rest + b), rest);
        for (var i = p.zero; i < 2u; i++) {
            let nearest = T(round_even(angles[i]));
            angles[i] = T(negate_if(sine_of_turn(fence(angles[i] - nearest)), is_odd_step(nearest)));
        }
        factor = T(select(angles[0] / angles[1], negate_if(1, is_odd_step(b)), is_integral(b)));
        let reflected = T(fence(-a - b) + 1);
        a = T(maximum(reflected, b));
        b = T(minimum(reflected, b));
    }
    if isnan_T(x) | isnan_T(y) {
        return LogBeta_T(nan_T(), false);
    }
    // Where both are poles, the sign is the one that SciPy happens to give.
    if is_pole_T(b) | isinf_T(factor) {
        return LogBeta_T(highest_T(), is_pole_T(x) && is_pole_T(y) && is_odd_step_T(y));
    }
    let limit = T(copysign(highest(), -b));
    let size = T(select(ordered_betaln(a, b) + log(abs(factor)), limit, isinf(a)));
    let negative = (gamma_is_negative_T(b) != gamma_is_negative_T(add_T(a, b))) != signbit_T(factor);
    return LogBeta_T(size, negative && !isinf_T(a));
}

fn betaln_T(a: T, b: T) -> T { return log_beta_T(a, b).size; }

fn beta_T(a: T, b: T) -> T {
    let logarithm = log_beta_T(a, b);
    return negate_if_T(exp_T(logarithm.size), logarithm.negative);
}
