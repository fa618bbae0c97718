// Bessel functions. Near zero each is a polynomial in x^2, or for the second kind that and a
// logarithm times the first kind. Beyond, a polynomial in 1 / x or the like gives what is left once
// 1 / sqrt(x) and the exponential, or the oscillation, are taken out.
// Types: float

{% macro body(order) %}
    let size = T(abs(x));
    var value: T;
    if T(size <= 12) {
        value = T({{ "size * " if order }}fit_i{{ order }}_near(x * x));
        if scaled {
            value = T(value * exp(-size));
        }
    } else {
        value = T(fit_i{{ order }}_far(1 / size) / root(size));
        if !scaled {
            // In two halves, since exp(x) overflows before the result does.
            let half = T(exp(0.5 * size));
            value = T(fence(value * half) * half);
        }
    }
    let limit = T(select(nan(), 0, scaled && isinf(x)));
    value = T(select(limit, value, isfinite(x)));
    return {{ "copysign_T(value, x)" if order else "value" }};
{% endmacro %}

fn bessel0_T(x: T, scaled: bool) -> T { {{ body(0) }} }
fn bessel1_T(x: T, scaled: bool) -> T { {{ body(1) }} }

fn i0_T(x: T) -> T { return bessel0_T(x, false); }
fn i0e_T(x: T) -> T { return bessel0_T(x, true); }
fn i1_T(x: T) -> T { return bessel1_T(x, false); }
fn i1e_T(x: T) -> T { return bessel1_T(x, true); }

{% macro oscillating(order) %}
    let v = T(1 / x);
    let factor = C(T(fit_hankel{{ order }}_real(v)), T(fit_hankel{{ order }}_imag(v)));
    return scaled_C(mul_C(factor, sincos_T(x)), T(1 / root(x)));
{% endmacro %}

// j + i y, for x >= 4.
fn hankel0_T(x: T) -> C { {{ oscillating(0) }} }
fn hankel1_T(x: T) -> C { {{ oscillating(1) }} }

fn j0_T(x: T) -> T {
    if is_below_T(x, 2) {
        return T(fit_j0_near(x * x));
    }
    return hankel0_T(abs_T(x)).re;
}

fn j1_T(x: T) -> T {
    if is_below_T(x, 2) {
        return T(x * fit_j1_near(x * x));
    }
    return negate_if_T(hankel1_T(abs_T(x)).re, signbit_T(x));
}

// `value` for x above zero.
fn with_pole_T(x: T, pole: T, value: T) -> T {
    return T(select(select(value, nan(), signbit(x) || isnan(x)), pole, iszero(x)));
}

fn y0_T(x: T) -> T {
    var value: T;
    if is_below_T(x, 2) {
        value = T(fma({{ 2 / 3.141592653589793 }} * log(x), fit_j0_near(x * x), fit_y0_near(x * x)));
    } else {
        value = hankel0_T(abs_T(x)).im;
    }
    return T(with_pole(x, lowest(), value));
}

fn y1_T(x: T) -> T {
    {% set factor = 2 / 3.141592653589793 %}
    var value: T;
    if is_below_T(x, 2) {
        value = T(x * fma({{ factor }} * log(x), fit_j1_near(x * x), fit_y1_near(x * x)) - {{ factor }} / x);
    } else {
        value = hankel1_T(abs_T(x)).im;
    }
    return T(with_pole(x, lowest(), value));
}

fn k0_T(x: T) -> T {
    var value: T;
    if is_below_T(x, 1) {
        value = T(fma(-log(x), fit_i0_near(x * x), fit_k0_near(x * x)));
    } else {
        value = T(exp(-x) * (fit_k0_far(4 / (x + 2)) / sqrt(x)));
    }
    return T(with_pole(x, highest(), value));
}

fn k1_T(x: T) -> T {
    var value: T;
    if is_below_T(x, 1) {
        value = T(fma(x * log(x), fit_i1_near(x * x), fit_k1_near(x * x) / x));
    } else {
        value = T(exp(-x) * (fit_k1_far(4 / (x + 2)) / sqrt(x)));
    }
    return T(with_pole(x, highest(), value));
}
