// The logarithm of the gamma function, and its derivative. Negative arguments are reflected.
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
