// Products. Each partial product is rounded, so that no compiler's choice of `fma` shows.
// Types: any

{% if T.kind == "c" %}
fn multiply_T(a: T, b: T) -> T {
    return T(fence(a.re * b.re) - fence(a.im * b.im), fence(a.re * b.im) + fence(a.im * b.re));
}
{% else %}
fn multiply_T(a: T, b: T) -> T { return mul_T(a, b); }
{% endif %}

fn positive_T(x: T) -> T { return x; }
fn square_T(x: T) -> T { return multiply_T(x, x); }
fn cube_T(x: T) -> T { return T(multiply(fence(square(x)), x)); }
