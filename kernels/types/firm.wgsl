// Arithmetic whose result is already settled. Where the compiler leaves `fma` alone, each is one
// `fma` with an operand that it cannot see, and the fence costs nothing.
// Types: any, narrow

{% if FIRM_FMA and T.kind == "f" and T.native and not T.narrow %}
fn firm_add_T(a: T, b: T) -> T { return add_by_fma_T(a, b); }
fn firm_sub_T(a: T, b: T) -> T { return sub_by_fma_T(a, b); }
fn firm_mul_T(a: T, b: T) -> T { return mul_by_fma_T(a, b); }
fn firm_fma_T(a: T, b: T, c: T) -> T { return fma_T(a, b, c); }
{% elif T.kind == "c" %}
fn firm_add_T(a: T, b: T) -> T { return T(firm_add(a.re, b.re), firm_add(a.im, b.im)); }
fn firm_sub_T(a: T, b: T) -> T { return T(firm_sub(a.re, b.re), firm_sub(a.im, b.im)); }
fn firm_mul_T(a: T, b: T) -> T {
    return T(
        firm_sub(firm_mul(a.re, b.re), firm_mul(a.im, b.im)),
        firm_add(firm_mul(a.re, b.im), firm_mul(a.im, b.re)),
    );
}
{% else %}
fn firm_add_T(a: T, b: T) -> T { return T(settle(a + b)); }
fn firm_sub_T(a: T, b: T) -> T { return T(settle(a - b)); }
fn firm_mul_T(a: T, b: T) -> T { return T(settle(a * b)); }
fn firm_fma_T(a: T, b: T, c: T) -> T { return T(settle(fma(a, b, c))); }
{% endif %}

fn firm_square_T(x: T) -> T { return firm_mul_T(x, x); }
