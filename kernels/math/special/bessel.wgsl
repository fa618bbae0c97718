// Modified Bessel functions of the first kind: a polynomial in x^2 up to 12, and one in 1 / x for
// what is left of the function beyond, once exp(x) / sqrt(x) is taken out.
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
